import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from localagent.errors import InputError
from localagent.library.store import Factor, Library

WRITER = """
import os, sys
from pathlib import Path
from localagent.library.store import Factor, Library
library = Library(Path(sys.argv[1]))
"""


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "因子 #1?" / "library.db")


def start(library, script, *arguments):
    command = [sys.executable, "-c", WRITER + script, library.path, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_factors_come_back_as_they_were_kept(library):
    first = library.add(Factor(expression="sector == '银行'", request="'); DROP TABLE factors; --", name="银行"))
    second = library.add(Factor(expression="returns"))
    assert library.factors() == [first, second]
    assert library.factors(["2", "银行", "1"]) == [second, first]
    assert library.expressions() == ("sector == '银行'", "returns")


def test_reading_makes_no_file(library):
    assert library.factors() == []
    with pytest.raises(InputError, match="is empty"):
        library.expressions()
    with pytest.raises(InputError, match="has no factor '1'"):
        library.remove(["1"])
    assert not library.path.parent.exists()


def test_removal_is_all_or_nothing_and_numbers_are_not_reused(library):
    kept = library.add(Factor(expression="returns"))
    with pytest.raises(InputError, match="has no factor '7'"):
        library.remove(["1", "7"])
    assert library.remove(["1"]) == [kept]
    assert library.add(Factor(expression="returns")).id == 2


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"expression": "returns"}, "already has this formula, as first"),
        ({"expression": "amount", "name": "first"}, "already has a factor named first"),
        ({"expression": "amount", "name": "12"}, "bad name"),
        ({"expression": "amount", "name": "a\x1b[2J"}, "bad name"),
    ],
)
def test_a_clash_is_refused(library, fields, cause):
    kept = library.add(Factor(expression="returns", name="first"))
    with pytest.raises(InputError, match=cause):
        library.add(Factor(**fields))
    assert library.factors() == [kept]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (None, "not a database"),
        ("PRAGMA user_version = 2", "from a later localagent"),
        ("PRAGMA application_id = 7", "another program's database"),
        ("UPDATE factors SET details = '{\"added\": []}'", "is damaged"),
    ],
)
def test_a_file_we_cannot_read_is_left_as_it_was(library, statement, cause):
    library.add(Factor(expression="returns"))
    if statement:
        with closing(sqlite3.connect(library.path, isolation_level=None)) as database:
            database.execute(statement)
    else:
        library.path.write_text("date,symbol,close\n" * 20)
    before = library.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        library.add(Factor(expression="amount"))
    assert library.path.read_bytes() == before


def test_a_crash_in_the_middle_of_a_write_loses_nothing(library):
    kept = library.add(Factor(expression="returns"))
    before = library.path.read_bytes()
    script = """
with library._transaction(writing=True) as database:
    database.execute("DELETE FROM factors")
    database.execute("INSERT INTO factors VALUES (9, NULL, 0, zeroblob(9000000))")  # Too large to stay in memory.
    os._exit(9)
"""
    with start(library, script) as writer:
        assert writer.wait() == 9
    assert library.path.read_bytes() != before
    assert library.factors() == [kept]
    assert library.add(Factor(expression="amount")).id == 2


def test_two_writers_lose_nothing(library):
    script = """
print(flush=True), input()
for lag in range(25):
    library.add(Factor(expression=f"delay({sys.argv[2]}, {lag})"))
"""
    with start(library, script, "open") as one, start(library, script, "close") as other:
        for writer in (one, other):
            writer.stdout.readline()
        for writer in (one, other):
            print(file=writer.stdin, flush=True)
        assert (one.wait(), other.wait()) == (0, 0)
    assert set(library.expressions()) == {f"delay({name}, {lag})" for name in ("open", "close") for lag in range(25)}


def test_the_first_format_always_opens(tmp_path):
    library = Library(Path(shutil.copy(Path(__file__).with_name("library-v1.db"), tmp_path)))
    searched, typed = library.factors()
    assert (searched.request, searched.search.verdict, searched.search.trials) == ("overnight gap", "supported", 20)
    assert (typed.name, typed.expression) == ("divergence", "-ts_corr(close, volume, 10)")
    assert typed.metrics.rank_ic == pytest.approx(0.0745, abs=1e-4)
    assert library.add(Factor(expression="returns")).id == 3
