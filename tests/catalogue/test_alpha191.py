import csv

import numpy as np
import pytest

from localagent.catalogue.entries import ALPHA191, FULL_SCOPE, entry_called, named_in
from localagent.formula.checker import FormulaError
from localagent.formula.engine import Engine
from localagent.formula.parser import parse
from tests.formula.notations.panels import full_panel

AMBIGUOUS = [54, 127, 143, 146, 165, 166, 181, 183]
REPAIRED = [28, 190]


@pytest.fixture(scope="module")
def engine():
    return Engine(full_panel(stocks=30, days=300))


def test_all_are_there_and_vary(engine):
    assert [entry.key for entry in ALPHA191] == [f"alpha191_{number:03}" for number in range(1, 192)]
    flat = [e.key for e in ALPHA191 if engine.values(e.tree(FULL_SCOPE, {})).drop_nulls().n_unique() < 2]
    assert flat == ["alpha191_064"]  # Among so few stocks, its ranks are flat too often to correlate.


def test_each_equals_the_report_as_printed(engine, shared):
    differing, refused = [], []
    with (shared / "data/gtja191.tsv").open(encoding="utf-8") as file:
        for entry, row in zip(ALPHA191, csv.DictReader(file, delimiter="\t"), strict=True):
            try:
                printed = engine.values(parse(row["formula"], FULL_SCOPE, "gtja")).to_numpy()
            except FormulaError as error:
                assert "ambiguous" in str(error)
                refused.append(int(row["id"]))
                continue
            ours = engine.values(entry.tree(FULL_SCOPE, {})).to_numpy()
            known = ~np.isnan(printed)
            same = np.isclose(ours[known], printed[known], 1e-7, 1e-9 * np.abs(printed[known]).max(initial=0))
            if same.sum() < 0.99 * known.sum():  # Rounding error can reorder a rank of differences.
                differing.append(int(row["id"]))
    assert (refused, differing) == (AMBIGUOUS, REPAIRED)
    assert all(ALPHA191[number - 1].meaning.count(". ") for number in AMBIGUOUS + REPAIRED)


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        ("rank of Alpha191 #28", [28]),
        ("alpha191_005 minus GTJA alpha 7", [5, 7]),
        ("国泰君安191的第28个因子", [28]),
        ("GTJA 191", []),
        ("alpha 28", []),
        ("Alpha191 #192", []),
        ("the alpha over 191 days", []),
    ],
)
def test_is_named_only_with_the_report(words, numbers):
    assert named_in(words, FULL_SCOPE) == [ALPHA191[number - 1] for number in numbers]


def test_spellings():
    assert {entry_called(name) for name in ("alpha191_007", "Alpha191_7", "gtja_7", "GTJA007")} == {ALPHA191[6]}
