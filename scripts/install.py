"""Install this checkout in .venv, on Linux, macOS or Windows. Further arguments go to pip, or to uv if present.

Needs only the standard library. llama.cpp is the slow part, so its wheel is kept in the user's cache.
"""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
ENGINE = "llama-cpp-python"
MAKERS_WHEELS = "https://abetlen.github.io/llama-cpp-python/whl/" + ("metal" if sys.platform == "darwin" else "cpu")
PIP = (PYTHON, "-m", "pip", "--disable-pip-version-check")
LOADS_AND_IS_FAST = """
import llama_cpp, re, sys
sys.exit(not re.search(rb"(AVX2|NEON) = 1", llama_cpp.llama_print_system_info()))
"""
COMPILER_PACKAGES = {
    "apt-get": "sudo apt-get install build-essential",
    "dnf": "sudo dnf install gcc-c++",
    "zypper": "sudo zypper install gcc-c++",
    "pacman": "sudo pacman -S base-devel",
    "apk": "apk add build-base",
}


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"localagent needs Python 3.11 or later, and this is {platform.python_version()}; set PYTHON to one.")
    import tomllib

    project = (ROOT / "pyproject.toml").read_bytes()
    cmake_args = os.environ.get("CMAKE_ARGS", "").strip()
    stamp, built_with = VENV / f"installed-{digest(project, *arguments)}", VENV / "cmake-args"
    rebuild = bool(cmake_args) and not (built_with.exists() and built_with.read_text() == cmake_args)
    if not stamp.exists() or rebuild:
        requirements = tomllib.loads(project.decode())["project"]["dependencies"]
        engine = next(requirement for requirement in requirements if requirement.startswith(ENGINE))
        make_venv(needs_groups="--group" in arguments)
        install_engine(engine, [other for other in requirements if other != engine], cmake_args, rebuild)
        say("Installing localagent.")
        install("--editable", ".", *arguments)
        run(PYTHON, "-m", "compileall", "-q", "localagent")
        if cmake_args:
            built_with.write_text(cmake_args)
        stamp.touch()
    (VENV / "installed.toml").write_bytes(project)  # The launchers compare this, which is quicker than starting Python.


def make_venv(needs_groups: bool) -> None:
    uv = shutil.which("uv")
    if not (PYTHON.exists() and succeeds(*PIP, "--version")):
        say(f"Making {VENV}.")
        maker = (uv, "venv", "--quiet", "--seed", "--allow-existing", "--python", sys.executable)
        run(*(maker if uv else (sys.executable, "-m", "venv")), VENV)
    if needs_groups and not uv:
        install("pip>=25.1")


def install_engine(engine: str, others: list[str], cmake_args: str, rebuild: bool) -> None:
    """The first of: the one that is there, the cached wheel, its makers' wheel, and a new build."""
    wheels = cache_folder() / "wheels" / digest(platform.system(), platform.libc_ver(), processor(), cmake_args)
    wheel_only = (*PIP, "install", "--no-deps", "--only-binary", ":all:", *["--force-reinstall"] * rebuild, engine)
    from_cache = (*wheel_only, "--no-index", "--find-links", wheels)
    if succeeds(*from_cache):
        return
    # On Linux a compiler is usually at hand, and its build uses every vector instruction of this processor.
    index = os.environ.get("LOCALAGENT_WHEEL_INDEX")
    if not cmake_args and (index or sys.platform != "linux" or not has_compiler()):
        if not has_compiler():
            say(f"There is no C++ compiler ({compiler_command()}), so a ready build is needed.")
        if installs_ready_build(wheel_only, index or MAKERS_WHEELS, others):
            return
    if not has_compiler():
        sys.exit(f"llama.cpp must be compiled, and there is no C++ compiler. Install one: {compiler_command()}")
    with ThreadPoolExecutor() as pool:
        meanwhile = pool.submit(install_and_download, others)
        compile_wheel(engine, cmake_args, wheels)
        meanwhile.result()
    run(*from_cache, "--quiet")


def installs_ready_build(wheel_only: tuple[object, ...], index: str, others: list[str]) -> bool:
    if not succeeds(*wheel_only, "--index-url", index, "--retries", "1", "--timeout", "10"):
        return False
    install(*others, "diskcache")
    if succeeds(PYTHON, "-c", LOADS_AND_IS_FAST):
        return True
    say("The ready build of llama.cpp does not load here, or lacks vector instructions.")
    run(*PIP, "uninstall", "--quiet", "--yes", ENGINE)
    return False


def install_and_download(requirements: list[str]) -> None:
    install(*requirements)
    if not os.environ.get("LOCALAGENT_NO_DOWNLOAD"):  # If this fails, the first `mine` tries again and says why.
        succeeds(PYTHON, "-c", "from localagent.llm.download import fetch_default; fetch_default()")


def compile_wheel(engine: str, cmake_args: str, wheels: Path) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    say(f"Compiling llama.cpp on {cores} cores, once for this machine. The rest is downloaded meanwhile.")
    wheels.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=wheels.parent) as scratch:
        recipe = f"LLAVA_BUILD=OFF;CMAKE_PROJECT_INCLUDE={(ROOT / 'scripts/llama.cmake').as_posix()}"
        settings = {"CMAKE_BUILD_PARALLEL_LEVEL": str(cores), **os.environ, "SKBUILD_CMAKE_DEFINE": recipe}
        # pip's own cache ignores CMAKE_ARGS, and would hand back a wheel that was built with others.
        command = (*PIP, "wheel", "--verbose", "--no-deps", "--no-cache-dir", "--wheel-dir", scratch, engine)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        started, tail = time.monotonic(), deque(maxlen=40)
        with subprocess.Popen(list(map(str, command)), env=settings, **pipes) as build:
            for line in build.stdout:
                tail.append(line[:400].rstrip())
                if step := re.match(r"\s*\[(\d+)/(\d+)\]", line):
                    show_progress(int(step[1]), int(step[2]), time.monotonic() - started)
        if build.returncode:
            sys.exit("\n".join([*tail, "llama.cpp did not compile. docs/install.md has other ways to get it."]))
        for wheel in Path(scratch).glob("*.whl"):
            wheel.replace(wheels / wheel.name)


def show_progress(done: int, total: int, seconds: float) -> None:
    if sys.stderr.isatty() or done % 10 == 0 or done == total:
        end = "\r" if sys.stderr.isatty() and done < total else "\n"
        print(f"  {done} of {total} files, {seconds:.0f} s", end=end, file=sys.stderr, flush=True)


def has_compiler() -> bool:
    if named := os.environ.get("CXX"):
        return bool(shutil.which(named) or shutil.which(named.split()[0]))
    if sys.platform == "darwin":  # Its c++ is a stub until the tools are installed.
        return succeeds("xcode-select", "--print-path")
    if os.name == "nt":
        finder = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio/Installer/vswhere.exe")
        wanted = ("-products", "*", "-requires", "Microsoft.VisualStudio.Component.VC.Tools.x86.x64")
        if finder.exists() and subprocess.run([finder, *wanted, "-format", "value"], capture_output=True).stdout:
            return True
    return any(map(shutil.which, ("c++", "g++", "clang++", "cl")))


def compiler_command() -> str:
    if sys.platform == "darwin":
        return "xcode-select --install"
    if os.name == "nt":
        workload = "--passive --wait --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"
        return f'winget install Microsoft.VisualStudio.2022.BuildTools --override "{workload}"'
    known = (command for manager, command in COMPILER_PACKAGES.items() if shutil.which(manager))
    return next(known, "install g++ with your system's package manager")


def processor() -> str:
    """A wheel is native to it, and a home folder may be shared among machines."""
    details = Path("/proc/cpuinfo")
    flags = re.search(r"^(flags|Features)\s*:.*", details.read_text(), re.MULTILINE) if details.exists() else None
    return flags[0] if flags else f"{platform.machine()} {platform.processor()}"


def cache_folder() -> Path:
    """As localagent.files.cache_folder, which cannot be imported yet."""
    if chosen := os.environ.get("LOCALAGENT_CACHE"):
        return Path(chosen).absolute()
    if os.name == "nt":
        return Path(os.environ["LOCALAPPDATA"], "localagent", "localagent", "Cache")
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual, "localagent")


def install(*arguments: str) -> None:
    if uv := shutil.which("uv"):
        run(uv, "pip", "install", "--quiet", "--python", PYTHON, *arguments)
    else:  # Most modules are never imported, and Python compiles the others on first use.
        run(*PIP, "install", "--quiet", *["--no-compile"] * (not sys.dont_write_bytecode), *arguments)


def run(*command: object) -> None:
    """stdout is kept clear, for the JSON of a first command."""
    if subprocess.run(list(map(str, command)), cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit(f"The installation stopped at: {' '.join(map(str, command))[:200]}")


def succeeds(*command: object) -> bool:
    return subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True).returncode == 0


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
