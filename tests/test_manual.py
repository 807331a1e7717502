"""What the manual tells a newcomer to type works as typed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "data/README.md", ROOT / "models/README.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    """Without the walk through a day, whose lines depend on one another and have their own test."""
    alone = [block for block in blocks(page, "sh") if " picks " not in block]
    lines = [shlex.split(line, comments=True) for block in alone for line in block.splitlines()]
    return [tuple(words[1:]) for words in lines if words and words[0].endswith("localagent")]


@pytest.fixture
def checkout(cli, default_gguf):
    shutil.copytree(ROOT / "data", "data")


@pytest.mark.parametrize("words", sorted({*commands("README.md"), *commands("README.zh.md")}), ids=" ".join)
def test_the_readmes_commands_run(cli, checkout, words):
    assert cli(*words).status == 0


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_readmes_transcript_is_what_its_first_command_prints(cli, checkout, page):
    outcome = cli(*commands(page)[0])
    shown = [line for line in blocks(page, "text")[0].splitlines() if line.strip(" .")]
    assert shown and [line for line in shown if line not in outcome.stderr + outcome.stdout] == []


def test_the_python_example_runs(checkout):
    (code,), names = blocks("docs/python.md", "python"), {}
    exec(code, names)
    assert names["mined"].expression == "ts_mean(volume, 20)" and None not in names["scores"].values()


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^):#]+)[)#]", page.read_text("utf-8"))]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
