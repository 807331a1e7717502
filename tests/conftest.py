import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from localagent.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs other people's data and models in ../shared, which are not part of the project")
    return SHARED


@pytest.fixture(scope="session")
def us_panel(shared):
    from localagent.panel.load import load_panel

    return load_panel(shared / "data/us.parquet")


@pytest.fixture(scope="session")
def cn_panel(shared):
    from localagent.panel.load import load_panel

    return load_panel(shared / "data/cn.parquet")


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
