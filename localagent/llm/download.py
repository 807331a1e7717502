"""Put a known model on disk as a GGUF, and keep the default one in the user's cache."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from localagent.errors import InputError
from localagent.files import cache_folder, checksum, replacing, sha256_of, write_text
from localagent.llm.known import DEFAULT, KnownModel, known_model
from localagent.llm.progress import Progress

ADAPTER = Path(__file__).with_name("specialist.safetensors")


def pull(
    name: str, folder: Path, progress: Progress | None = None, quantization: str | None = None, replace: bool = False
) -> Path:
    """Save the named model in `folder`. An earlier copy stays until the new one is whole; another model stays."""
    model = known_model(name)
    if model.gguf and quantization not in (None, model.quantization):
        raise InputError(f"{model.name} is pulled as published, in {model.quantization}; leave out --quantization")
    target = model.path_in(folder, quantization)
    with replacing(target) as scratch:
        _build(model, scratch, quantization or model.quantization, progress)
        if target.exists() and not (replace or _is_copy(target, scratch) or _is_specialist(target)):
            raise InputError(f"{target} is not the file that localagent writes: pass another --folder, or --replace")
    return target


def _is_copy(old: Path, new: Path) -> bool:
    """Whole or cut short."""
    with old.open("rb") as theirs, new.open("rb") as ours:
        return all(chunk == ours.read(len(chunk)) for chunk in iter(lambda: theirs.read(1 << 20), b""))


def _is_specialist(path: Path) -> bool:
    with path.open("rb") as file:
        return b"localagent.prompt_version" in file.read(1 << 23)


def fetch_default() -> None:
    """The download alone, which the installer runs while llama.cpp compiles."""
    from localagent.llm.hub import fetch

    for filename in () if default_path().exists() else DEFAULT.files:
        fetch(DEFAULT, filename)


def default_path() -> Path:
    """Where the default model is or will be. A new adapter gets a new file."""
    if not ADAPTER.is_file():
        raise InputError(f"the default model's adapter, {ADAPTER}, is missing; reinstall localagent or pass --model")
    return cache_folder() / "models" / f"default-{sha256_of(ADAPTER)[:16]}.gguf"


def default_model(progress: Progress | None = None) -> Path:
    """The specialist, set up on first use and again if it has been damaged; otherwise this touches no network."""
    path = default_path()
    if not is_sound(path):
        with _alone(path, progress):
            if not is_sound(path):
                with replacing(path) as scratch:
                    _build(DEFAULT, scratch, DEFAULT.quantization, progress)
                write_text(path.with_suffix(".xxh3"), checksum(path))
    return path


def _build(model: KnownModel, target: Path, quantization: str, progress: Progress | None) -> None:
    # Imported here, as a run with the model in place needs neither.
    from localagent.llm.convert import convert
    from localagent.llm.hub import fetch

    first, *_ = (fetch(model, filename, progress) for filename in model.files)
    if model.gguf:
        shutil.copyfile(first, target)
    else:
        convert(first.parent, target, quantization, ADAPTER if model.specialist else None, progress)


def is_sound(path: Path) -> bool:
    """Checked on every run, as damaged weights would load without complaint."""
    try:
        return path.with_suffix(".xxh3").read_bytes() == checksum(path).encode()
    except OSError:
        return False


@contextmanager
def _alone(path: Path, progress: Progress | None) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(path.with_suffix(".lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if progress:
                progress("Waiting for another process to set up the default model", 0, None)
            lock.acquire()
    except OSError as error:
        raise InputError(f"cannot write in {path.parent}: {error.strerror}; set LOCALAGENT_CACHE") from error
    try:
        yield
    finally:
        lock.release()
