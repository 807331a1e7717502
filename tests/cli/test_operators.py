from localagent.formula.operators import OPERATORS


def test_lists_every_operator(cli):
    listed = cli("operators", "--json").json["operators"]
    assert [operator["name"] for operator in listed] == list(OPERATORS)
    text = cli("operators").stdout
    assert all(operator["signature"] in text for operator in listed)
    assert "x ** y" in text


def test_lists_a_dialect(cli):
    assert cli("operators", "--dialect", "qlib", "--json").json["translations"]["Rank(x, d)"] == "ts_rank(x, d)"
    assert "decay_linear(x, d)" in cli("operators", "--dialect", "wq").stdout
