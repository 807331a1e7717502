"""Which files a path, folder or glob stands for, and which of those beside them are passed over."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, TypeVar

from localagent.errors import InputError
from localagent.files import is_own_output
from localagent.panel.log import Log, listed
from localagent.panel.read import qlib, vipdoc
from localagent.panel.symbols import EXCHANGES, is_index

TEXT = {".csv", ".tsv", ".tab", ".txt", ".dat", ".prn", ".asc"}
TABLES = TEXT | {".parquet", ".pq", ".feather", ".arrow", ".ipc", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".day"}
COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}
UNREADABLE_DATA = {".7z", ".rar", ".tar", ".tgz", ".lz4", ".pkl", ".pickle", ".h5", ".json", ".dta", ".sas7bdat"}
SAVED_PANEL = b"localagent.panel"
FOOTER_BYTES = 1 << 18

File = TypeVar("File", bound=PurePath)


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    """What they are -> their names."""
    routine: list[str] = field(default_factory=list)
    """Hidden files and our own outputs. They come and go between runs, so they must change no warning."""

    def skip(self, kind: str, names: list[str]) -> None:
        if names:
            self.skipped.setdefault(kind, []).extend(names)

    def report(self, log: Log) -> None:
        for kind, names in self.skipped.items():
            log.warn(f"Skipped {kind}: {listed(names)}.")
        if self.routine:
            log.note(f"Skipped hidden files and localagent's own outputs: {listed(sorted(set(self.routine)))}.")


def paths_in(source: Any) -> list[str | Path] | None:
    """None for a frame."""
    paths = list(source) if isinstance(source, list | tuple) else [source]
    return paths if paths and all(isinstance(path, str | Path) for path in paths) else None


def files_of(source: str | Path) -> list[Path]:
    """The files that a path, folder or glob stands for, in a fixed order."""
    return listing_of([source]).files


def listing_of(sources: list[str | Path]) -> Listing:
    listing = Listing()
    for source in sources:
        try:
            listing.files += _files(source, listing)
        except (OSError, RuntimeError) as error:
            raise InputError(f"cannot read {source}: {error}") from error
    listing.files = list(dict.fromkeys(listing.files))
    return listing


def tables_among(files: list[File], listing: Listing) -> list[File]:
    """Those of a folder's or an archive's files that may hold tables."""
    if days := [file for file in files if vipdoc.is_daily_file(file)]:
        if any(file.parent.name.lower() == "lday" for file in days):
            others = sorted(set(files) - set(days), key=lambda file: file.parts)
            listing.skip("TongDaXin's files that hold no daily bars", [file.name for file in others])
            files = days
        if len(others := [file for file in days if not vipdoc.is_stock(file.stem)]) < len(days):
            listing.skip("indices, funds and bonds", [file.stem for file in others])
            files = sorted(set(files) - set(others), key=lambda file: file.parts)
    tables = [file for file in files if may_hold_table(file)]
    others = [file for file in files if not may_hold_table(file)]
    if suspects := [file for file in others if plain(file).suffix.lower() in UNREADABLE_DATA]:
        stems = {file.name.partition(".")[0] for file in tables}
        shapes = set(map(_shape, stems))
        for file in suspects:
            if (stem := file.name.partition(".")[0]) not in stems and not stem.islower() and _shape(stem) in shapes:
                raise InputError(
                    f"{file} is named like the tables beside it, but {plain(file).suffix} files cannot be read; "
                    f"unpack or convert it, or leave it out with a glob such as '{file.parent}/*{tables[0].suffix}'"
                )
    listing.skip("files that hold no table", [file.name for file in others])
    return tables


def may_hold_table(file: PurePath) -> bool:
    return plain(file).suffix.lower() in TABLES or file.suffix.lower() == ".zip" or lacks_suffix(file)


def lacks_suffix(file: PurePath) -> bool:
    """As a file that is named after its stock alone does: AAPL, 600000.SH."""
    suffix = plain(file).suffix[1:]
    return not suffix or suffix.lower() in EXCHANGES or (len(suffix) < 3 and suffix.isupper())


def plain(file: File) -> File:
    return file.with_suffix("") if file.suffix.lower() in COMPRESSED else file


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX", "__pycache__")) or name in ("_SUCCESS", "Thumbs.db", "desktop.ini")


def _files(source: str | Path, listing: Listing) -> list[Path]:
    if not str(source):
        raise InputError("the path of the data is empty")
    path = Path(source).expanduser()
    if path.exists() and not path.is_dir():
        return [path]
    if path.is_dir():
        found = list(_walk(path, listing, set()))
    else:
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        found = [file for file in matches if not is_hidden(file.name)]
        if folders := [] if "**" in str(path) else [match for match in found if match.is_dir()]:
            found += [file for folder in folders for file in _walk(folder, listing, set())]
        found = [file for file in found if not file.is_dir()]
        if not found:
            raise InputError(f"{source} does not exist")
    found.sort(key=lambda file: file.parts)
    if features := [file for file in found if qlib.is_feature(file)]:
        return _qlib_files(features, found, listing)
    # A glob that spells out its suffix asks for those files, whatever the suffix is.
    named = not path.is_dir() and re.fullmatch(r"\.\w+", path.suffix) and not any(map(may_hold_table, found))
    files = found if named else tables_among(found, listing)
    if not files:
        only = f", only {listed(file.name for file in found)}" if found else ""
        raise InputError(f"{source} holds no CSV, Parquet or Excel files{only}")
    outputs = {file for file in files if _is_ours(file)} if len(files) > 1 else set()
    if len(outputs) == len(files):
        return files
    listing.routine += [file.name for file in outputs]
    return [file for file in files if file not in outputs]


def _walk(folder: Path, listing: Listing, seen: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        path = folder / entry.name
        if is_hidden(entry.name) or (path.suffix in (".html", ".htm") and is_own_output(path)):
            listing.routine.append(entry.name)
        elif entry.is_dir():
            if (path / "manifest.json").exists() and (path / "transcript.jsonl").exists():
                listing.routine.append(folder.name)
            else:
                yield from _walk(path, listing, seen)
        elif entry.is_file() or entry.is_symlink():  # A broken link is an error when it is read.
            yield path


def _qlib_files(features: list[Path], found: list[Path], listing: Listing) -> list[Path]:
    roots = list(dict.fromkeys(qlib.root_of(file) for file in {file.parent: file for file in features}.values()))
    if len(roots) > 1:
        raise InputError(f"there are several Qlib folders ({listed(root.name for root in roots)}); pass one")
    codes = {file.parent.name for file in features}
    indices = {code for code in codes if is_index(code)}
    if indices != codes:
        listing.skip("indices", sorted(indices))
        features = [file for file in features if file.parent.name not in indices]
    others = [file for file in found if not qlib.is_feature(file) and file.parent.name not in qlib.FOLDERS]
    listing.skip("files that are not Qlib's daily features", list(dict.fromkeys(file.name for file in others)))
    return [*qlib.companions(roots[0]), *features]


def _is_ours(file: Path) -> bool:
    """A glance at the columns' names settles most files, which matters in a folder of thousands."""
    suffix = file.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        return False
    with file.open("rb", buffering=0) as stream:
        if suffix == ".csv":
            names = stream.read(256).partition(b"\n")[0]
        else:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - FOOTER_BYTES))
            names = stream.read()
    return SAVED_PANEL in names or (b"close" not in names.replace(b"closest", b"") and is_own_output(file))


def _shape(stem: str) -> str:
    return re.sub(r"[A-Z]+", "A", re.sub(r"\d", "9", stem))
