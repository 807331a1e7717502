import os
import subprocess
import sys

import pytest

from localagent.llm.build import miscompiles_amx


def by_name(outcome):
    return {check["name"]: check for check in outcome.json["checks"]}


def test_it_finds_the_model_and_the_vector_instructions(cli, default_gguf):
    checks = by_name(cli("doctor", "--json"))
    assert checks["Default model"]["detail"] == str(default_gguf)
    assert any(name in checks["Vector instructions"]["detail"] for name in ("AVX", "NEON"))


def test_it_says_what_to_do_about_a_broken_engine_and_cache(cli, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LLAMA_CPP_LIB_PATH", str(tmp_path))
    monkeypatch.setenv("LOCALAGENT_CACHE", str(tmp_path / "file"))
    outcome = cli("doctor", "--json")
    checks = by_name(outcome)
    assert outcome.status == 2 and [checks[name]["status"] for name in ("llama.cpp", "Cache")] == ["problem"] * 2
    assert "scripts/install" in checks["llama.cpp"]["advice"] and "LOCALAGENT_CACHE" in checks["Cache"]["advice"]


@pytest.mark.parametrize(("release", "faulty"), [("11.4", True), ("12.2", True), ("12.4", False), ("14.1", False)])
def test_a_compiler_that_breaks_amx_is_known_by_its_mark(release, faulty):
    assert miscompiles_amx(f"\0GCC: (Debian {release}.0-14+deb12u1) {release}.0\0".encode()) is faulty


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "localagent", "--help"], capture_output=True)
    imported = {line.split(b"|")[-1].strip().decode() for line in done.stderr.splitlines()}
    assert b"doctor" in done.stdout and "click" in imported
    assert not imported & {"numpy", "polars", "pydantic", "rich", "jinja2", "llama_cpp", "importlib.metadata"}


def test_the_shell_completes_flags(cli):
    assert "_LOCALAGENT_COMPLETE=zsh_complete" in cli("completion", "zsh").stdout
    typed = {"_LOCALAGENT_COMPLETE": "bash_complete", "COMP_WORDS": "localagent eval --hor", "COMP_CWORD": "2"}
    done = subprocess.run([sys.executable, "-m", "localagent"], env=os.environ | typed, capture_output=True)
    assert done.stdout.split() == [b"plain,--horizon"]
