from localagent.catalogue.entries import CATALOGUE, ENTRIES


def test_lists_every_entry(cli):
    assert len(cli("catalogue", "--json").json["entries"]) == len(ENTRIES)
    assert set(cli("catalogue").stdout.split()) >= {entry.key for entry in CATALOGUE}
    assert len(cli("catalogue", "Alpha191", "--json").json["entries"]) == 191


def test_finds_an_entry_in_either_language(cli):
    assert cli("catalogue", "量比", "--json").json["entries"][0]["formula"] == "volume / delay(ts_mean(volume, 5), 1)"
    assert cli("catalogue", "average", "true", "range").stdout.startswith("atr(d=14)")


def test_says_when_nothing_is_found(cli):
    assert cli("catalogue", "zzzz").stdout.startswith("Nothing found.")
    assert cli("catalogue", "zzzz", "--json").json == {"entries": []}
