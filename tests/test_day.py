"""The walk through a researcher's day, as the README and the example notebook give it."""

import json
import re
import shlex
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def checkout(cli, default_gguf):
    shutil.copytree(ROOT / "data", "data")


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_readmes_walk(cli, checkout, page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    (walk,) = (block for block in blocks if " picks " in block)
    answers = []
    for _, command, *words in filter(None, (shlex.split(line, comments=True) for line in walk.splitlines())):
        outcome = cli(command, *words, "--json")
        assert outcome.status == 0, (command, outcome.stdout[:500])
        answers.append((command, outcome.json))
    assert [command for command, _ in answers] == ["data", "mine", "mine", "compare", "eval", "picks", "export"]
    _, first, corrected, compared, backtest, picked, exported = (answer for _, answer in answers)
    assert first["expression"] != corrected["expression"] == backtest["expression"] == picked["expression"]
    assert corrected["expression"] in [row["expression"] for row in compared["factors"]]
    assert backtest["analysis"]["portfolios"]["top"]["by_year"] and picked["picks"] and exported["text"]


def test_the_notebook(checkout):
    Path("examples").mkdir()
    notebook = nbformat.read(ROOT / "examples/day.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": "examples"}}).execute()
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert "ts_corr(close, volume, 10)" in shown and "<iframe" in shown and "Corr($close, $volume, 10)" in shown
