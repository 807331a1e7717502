import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from localagent.cli import main
from localagent.files import cache_folder

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def users_cache(tmp_path_factory):
    """Tests start with an empty cache. Only the models, which are slow to make, are kept in the user's."""
    folder = cache_folder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCALAGENT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield folder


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


@pytest.fixture(scope="session")
def small_market():
    from localagent.panel.simulate import simulated_market

    return simulated_market(stocks=30, days=320)


@pytest.fixture(scope="session")
def small_data(small_market, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "small.parquet"
    small_market.frame.write_parquet(path)
    return path


@pytest.fixture(scope="session")
def default_gguf(users_cache):
    """The default model, from the user's cache. The first use downloads it."""
    from localagent.llm.download import default_model

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCALAGENT_CACHE", str(users_cache))
        kept = default_model()
    (folder := cache_folder() / "models").mkdir(exist_ok=True)
    shutil.copy(kept.with_suffix(".xxh3"), folder)
    return Path(shutil.copy(kept, folder))


@pytest.fixture(scope="session")
def general_gguf(users_cache):
    """A real general-purpose model with K-quants, whose logits show any change in how a prompt is batched."""
    from localagent.llm.download import pull

    folder = users_cache / "tests"
    return next(folder.glob("*.gguf"), None) or pull("smollm2-135m", folder, None, "Q4_K_M")


@pytest.fixture
def script(monkeypatch):
    """Have the next runs' model say these turns, each an (action, action_input) pair."""
    from localagent.runs import models
    from tests.scripted import scripted

    def say(*turns):
        monkeypatch.setattr(models, "load_model", lambda *_: scripted(*turns))

    return say
