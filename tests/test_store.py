import pytest

from localagent import store
from localagent.store import Store


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALAGENT_CACHE", str(tmp_path))
    monkeypatch.delenv("LOCALAGENT_NO_CACHE", raising=False)
    return tmp_path / "things"


def test_a_value_comes_back_under_its_key_and_product_alone(folder, monkeypatch):
    Store("things", 2).set("a", b"value")
    assert [Store("things", 2).get(key) for key in "ab"] == [b"value", None]
    monkeypatch.setattr(store, "product_digest", lambda: "another")
    assert Store("things", 2).get("a") is None


@pytest.mark.parametrize("damage", [lambda saved: b"", lambda saved: saved[:-1], lambda saved: saved[:-1] + b"?"])
def test_a_damaged_entry_is_not_used(folder, damage):
    (things := Store("things", 2)).set("a", b"value")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert things.get("a") is None


def test_only_so_many_are_kept(folder):
    for key in "abcde":
        Store("things", 2).set(key, b"value")
    assert len(list(folder.iterdir())) == 2


def test_with_the_cache_off_or_unwritable_nothing_is_kept(folder, monkeypatch):
    folder.touch()
    (things := Store("things", 2)).set("a", b"value")
    assert things.get("a") is None
    folder.unlink()
    things.set("a", b"value")
    monkeypatch.setenv("LOCALAGENT_NO_CACHE", "1")
    things.set("b", b"value")
    assert things.get("a") is None and len(list(folder.iterdir())) == 1
