"""Where files live, what they hash to, and writing them so that nothing is lost and no reader sees half of one."""

import glob
import hashlib
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from localagent.errors import InputError

if TYPE_CHECKING:
    import polars as pl

# The first columns of each table that a command saves.
OWN_TABLES = (
    ("date", "symbol", "factor", "expression"),
    ("request", "model", "seed", "expression", "status"),
    ("name", "expression", "rank_ic", "rank_icir"),
    ("date", "rank", "symbol", "value", "name", "action", "can_buy"),
    ("date", "gross", "net", "benchmark", "excess", "value"),
)
# A backtest's other tables look like anyone's, so they count only beside its daily.csv.
_BESIDE_DAILY = {
    "holdings.csv": ("date", "symbol", "weight"),
    "orders.csv": ("date", "symbol", "side"),
    "trades.csv": ("date", "symbol", "side", "weight"),
}
_FORMULA_STARTS = "=+-@\t\r"
_RUNS_AS_FORMULA = f"^([{re.escape(_FORMULA_STARTS)}])"
PAGE_MARKS = (b'<meta name="generator" content="localagent', b'<footer class="note">Made by localagent.')


class DefaultPath(type(Path())):  # type: ignore[misc]
    """A file to write that the user did not name. It may replace only what localagent wrote."""

    @property
    def choices(self) -> str:
        flag = "--report" if self.suffix == ".html" else "--output"
        return f"pass {flag} with another name, or {flag} {self} to replace it"


def cache_folder() -> Path:
    """Holds the default model and all that is kept between runs; anything in it can be made again."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("LOCALAGENT_CACHE") or user_cache_path("localagent"))


def caching() -> bool:
    """Whether work is kept between runs. The default model is kept either way."""
    return not os.environ.get("LOCALAGENT_NO_CACHE")


def check_target(path: Path, inputs: Iterable[str | Path | None] = (), suffixes: Sequence[str] = ()) -> None:
    """Refuse before the work starts, not after it. `inputs` are the files, folders and globs being read."""
    try:
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a folder")
        if path.exists() and any(_is_read(path, Path(source).expanduser()) for source in inputs if source):
            raise InputError(f"cannot write {path}: it is one of the files being read")
        if isinstance(path, DefaultPath) and path.exists() and path.stat().st_size and not is_own_output(path):
            raise InputError(f"{path} exists, and localagent did not write it: {path.choices}")
        if suffixes and path.suffix.lower() not in suffixes:
            raise InputError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from error


def _is_read(path: Path, source: Path) -> bool:
    if source.is_file():
        return source.samefile(path)
    if is_own_output(path):  # The reader of a folder or glob passes over these.
        return False
    found = source.rglob("*") if source.is_dir() else map(Path, glob.glob(str(source), recursive=True))  # noqa: PTH207
    return any(file.is_file() and file.samefile(path) for file in found)


def is_own_output(path: Path) -> bool:
    """Whether the file is a table or a page as localagent writes them. Told by content, so a copy counts too."""
    import polars as pl

    try:
        with path.open("rb") as file:
            if path.suffix.lower() in (".html", ".htm"):
                page = file.read(1 << 24)
                return any(mark in page for mark in PAGE_MARKS)
            if path.suffix.lower() == ".parquet":
                columns = tuple(pl.read_parquet_schema(file))
            else:
                columns = tuple(file.readline(4096).decode(errors="replace").rstrip("\n").split(","))
    except (OSError, pl.exceptions.PolarsError):
        return False
    if columns == _BESIDE_DAILY.get(path.name):
        return is_own_output(path.with_name("daily.csv"))
    # Columns beyond a factor's four are someone's additions.
    return columns == OWN_TABLES[0] or any(columns[: len(start)] == start for start in OWN_TABLES[1:])


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path`, and its permissions, only if the block succeeds."""
    target = path.resolve()  # A symbolic link is written through, not replaced.
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {path}: it is not an ordinary file")
    scratch = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(0o600 if target.exists() else 0o666)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(FileNotFoundError):
            _copy_access(target, scratch)
        scratch.replace(target)
    except OSError as error:
        # Windows cannot replace a file that is open, as in a spreadsheet.
        advice = "; close any program that has it open" if getattr(error, "winerror", None) in (5, 32) else ""
        raise InputError(f"cannot write {path}: {error.strerror or error}{advice}") from error
    except Exception as error:
        if cause := re.search(r"[^:]*\(os error \d+\)", str(error)):  # How polars' writers report a full disk.
            raise InputError(f"cannot write {path}: {cause[0].strip()}") from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def _copy_access(source: Path, target: Path) -> None:
    status = source.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # Only root may give a file away, so the group goes first.
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)
    with suppress(PermissionError):  # Some shared drives have no modes.
        shutil.copymode(source, target)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_table(path: Path, table: "pl.DataFrame", untrusted: Sequence[str] = ()) -> None:
    """As Parquet or CSV, by the name. `untrusted` are the columns of users' text."""
    with replacing(path) as scratch:
        if path.suffix.lower() == ".parquet":
            defused(table).write_parquet(scratch)
        else:
            defused(table, untrusted).write_csv(scratch)


def defused(table: "pl.DataFrame", untrusted: Sequence[str] = ()) -> "pl.DataFrame":
    """What a spreadsheet would run is made text: expressions by parentheses, `untrusted` cells by an apostrophe."""
    import polars as pl

    if "expression" in table.columns:
        table = table.with_columns(pl.col("expression").str.replace(r"^(-.*)$", "($1)"))
    risky = [name for name in untrusted if _may_start_formula(table[name])]
    return table.with_columns(pl.col(risky).str.replace(_RUNS_AS_FORMULA, "'$1"))


def _may_start_formula(texts: "pl.Series") -> bool:
    """Told from the first and last in order, which takes a tenth of the time of a search."""
    first, last = (str(text or "")[:1] for text in (texts.min(), texts.max()))
    return any(first <= sign <= last for sign in _FORMULA_STARTS)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(path: Path) -> str:
    """Tells a large file's contents apart several times as fast as SHA-256, though not against a forger."""
    from xxhash import xxh3_128

    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()


def _remembered_sha256(path: Path) -> str:
    if not caching():
        return sha256_of(path)
    note = cache_folder() / "hashes" / (key := checksum(path))
    with suppress(OSError, ValueError):
        sha256, seal = note.read_text(encoding="ascii").split()
        if seal == _seal(key, sha256):
            return sha256
    sha256 = sha256_of(path)
    with suppress(InputError):
        write_text(note, f"{sha256} {_seal(key, sha256)}")
    return sha256


def _seal(*parts: str) -> str:
    """Shows that a note is undamaged."""
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


def model_sha256(path: Path) -> str:
    """Of a GGUF; for one that is split, as NAME-00001-of-00003.gguf, of all its shards' hashes."""
    shards = [path]
    if split := re.fullmatch(r"(.*)-\d{5}-of-(\d{5})\.gguf", path.name):
        shards = [path.with_name(f"{split[1]}-{n:05}-of-{split[2]}.gguf") for n in range(1, int(split[2]) + 1)]
    try:
        hashes = [_remembered_sha256(shard) for shard in shards]
    except OSError as error:
        raise InputError(f"cannot read the model {error.filename}: {error.strerror}") from error
    return hashes[0] if len(hashes) == 1 else hashlib.sha256(" ".join(hashes).encode()).hexdigest()


@cache
def product_digest() -> str:
    """Changes with localagent's own files and with the libraries that compute its numbers: a key for what is kept."""
    import numpy
    import polars

    digest = hashlib.sha256(f"{numpy.__version__} {polars.__version__}".encode())
    package = str(Path(__file__).parent)
    for folder, folders, names in os.walk(package):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        for name in sorted(names):
            if not name.endswith(".safetensors") and not name.startswith("."):  # The model has a hash of its own.
                with open(f"{folder}/{name}", "rb") as file:  # noqa: PTH123 - pathlib would double the time.
                    digest.update(f"\0{folder[len(package) :]}/{name}\0".replace("\\", "/").encode() + file.read())
    return digest.hexdigest()
