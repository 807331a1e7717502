import os
from dataclasses import fields

import polars as pl
import pytest

from localagent.panel import cache
from localagent.panel.load import load_with_log
from localagent.panel.options import ReadOptions
from localagent.panel.simulate import simulated_market

SPLIT = pl.when(pl.col("date").rank("dense") > 20).then(2.0).otherwise(1.0)
FRAME = (
    simulated_market(stocks=6, days=40)
    .frame.select("date", "symbol", "sector", "volume", close=pl.col("close") / SPLIT, adj_factor=SPLIT)
    .with_columns(pl.when(pl.int_range(pl.len()) % 7 > 0).then(pl.col(name)) for name in ("sector", "volume"))
)


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCALAGENT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("LOCALAGENT_NO_CACHE", raising=False)
    monkeypatch.setattr(cache, "FEWEST_BYTES", 0)
    return lambda: sorted((tmp_path / "cache" / "panels").glob("*"))


@pytest.fixture
def bars(write):
    return write("data/bars.csv", FRAME.write_csv())


def contents(loaded):
    panel, log = loaded
    values = (getattr(panel, field.name) for field in fields(panel))
    plain = [repr(value.to_list()) if isinstance(value, pl.Series) else value for value in list(values)[1:]]
    return panel.frame.schema, panel.frame.write_csv(), panel.fingerprint, plain, log


def fresh(source, options=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCALAGENT_NO_CACHE", "1")
        return contents(load_with_log(source, options or ReadOptions()))


def test_the_second_load_reads_no_file_and_is_the_same(entries, bars, write):
    options = ReadOptions(joins=(write("sizes.csv", f"symbol,cap\n{FRAME['symbol'][0]},5\n"),))
    expected = fresh(bars, options)
    assert not entries()
    assert contents(load_with_log(bars, options)) == expected
    assert contents(cache.cached(bars, options, pytest.fail)) == expected


def test_any_change_is_seen(entries, bars, write, monkeypatch):
    rates = write("rates.csv", "date,rate\n2000-01-03,1\n")
    options = ReadOptions(joins=(rates,))

    def edit(path, old, new):
        status = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    changes = [
        lambda: None,
        lambda: edit(bars, "sector", "sectox"),
        lambda: edit(rates, ",1", ",2"),
        lambda: write("data/notes.md", "A file that is skipped."),
        lambda: bars.rename(bars.with_name("other.csv")),
        lambda: monkeypatch.setattr(cache, "product_digest", lambda: "another version"),
    ]
    for count, change in enumerate(changes, 1):
        change()
        assert contents(load_with_log(bars.parent, options)) == fresh(bars.parent, options)
        assert len(entries()) == count
    assert contents(load_with_log(bars.parent)) == fresh(bars.parent)


def test_a_file_that_changes_while_it_is_read_is_not_kept(entries, bars):
    loaded = load_with_log(FRAME)
    cache.cached(bars, ReadOptions(), lambda: bars.write_text("date,close\n") and loaded)
    assert not entries()


@pytest.mark.parametrize("damage", [lambda raw: raw[:-99], lambda raw: raw[:500] + b"\1\2" + raw[502:], lambda _: b""])
def test_a_damaged_entry_is_made_again(damage, entries, bars):
    expected = contents(load_with_log(bars))
    (entry,) = entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert contents(load_with_log(bars)) == expected == contents(cache.cached(bars, ReadOptions(), pytest.fail))


def test_the_least_used_entries_make_room(entries, bars, monkeypatch):
    load_with_log(bars)
    monkeypatch.setattr(cache, "MOST_BYTES", 3 * entries()[0].stat().st_size)
    for lag in range(1, 6):
        load_with_log(bars, ReadOptions(join_lag=lag))
    assert sum(entry.stat().st_size for entry in entries()) <= 1.1 * cache.MOST_BYTES
    cache.cached(bars, ReadOptions(join_lag=5), pytest.fail)


def test_a_cache_that_cannot_be_written_stops_nothing(entries, bars, monkeypatch):
    monkeypatch.setenv("LOCALAGENT_CACHE", str(bars))
    assert contents(load_with_log(bars)) == fresh(bars)
