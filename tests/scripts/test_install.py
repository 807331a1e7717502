"""The installer's choices, with the slow commands stood in for."""

import importlib.util
import sys
from pathlib import Path

import pytest

ENGINE = "llama-cpp-python>=0.3"


@pytest.fixture
def installer(monkeypatch, tmp_path):
    spec = importlib.util.spec_from_file_location("install", Path(__file__).parents[2] / "scripts/install.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.done, module.ready = [], None

    def succeeds(*command):
        if "--find-links" in command:
            return any(command[-1].glob("*.whl"))
        if "--index-url" in command:
            module.done.append("ask for a ready build")
            return module.ready is not None
        return module.ready if module.LOADS_AND_IS_FAST in command else True

    def compile_wheel(_engine, _cmake_args, wheels):
        module.done.append("compile")
        wheels.mkdir(parents=True)
        (wheels / "engine.whl").touch()

    monkeypatch.setenv("LOCALAGENT_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", sys.executable)
    monkeypatch.setenv("LOCALAGENT_WHEEL_INDEX", tmp_path.as_uri())
    module.succeeds, module.compile_wheel, module.run = succeeds, compile_wheel, lambda *_: None
    return module


def test_it_compiles_once_for_each_set_of_options(installer):
    for cmake_args in ("", "", "-DGGML_CUDA=on", "-DGGML_CUDA=on"):
        installer.install_engine(ENGINE, [], cmake_args, rebuild=False)
    assert installer.done == ["ask for a ready build", "compile", "compile"]


@pytest.mark.parametrize(("is_fast", "then"), [(True, []), (False, ["compile"])])
def test_a_ready_build_is_kept_only_if_it_loads_and_has_vector_instructions(installer, is_fast, then):
    installer.ready = is_fast
    installer.install_engine(ENGINE, [], "", rebuild=False)
    assert installer.done == ["ask for a ready build", *then]


def test_a_missing_compiler_is_named_before_any_long_work(installer, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(SystemExit, match=r"no C\+\+ compiler. Install one: .*(install|-S|add)"):
        installer.install_engine(ENGINE, [], "", rebuild=False)
    assert "compile" not in installer.done


def test_it_shares_localagents_cache(installer, monkeypatch):
    from localagent.files import cache_folder

    monkeypatch.delenv("LOCALAGENT_CACHE")
    assert installer.cache_folder() == cache_folder()
