"""Everything that decides a run's result. A manifest stores it, so a field that is added needs a default."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from localagent.errors import InputError
from localagent.llm.options import ModelOptions
from localagent.panel.options import FRAME, ReadOptions
from localagent.scoring.analysis import AnalysisOptions
from localagent.search.options import SearchOptions

MAX_REQUEST = 1000
DEFAULT_DATA = Path("data.csv")
DEFAULT_LIBRARY = Path("library.db")

Options = TypeVar("Options", bound=BaseModel)


class Setup(BaseModel):
    """The data, and how a factor is scored on it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    data: tuple[Path, ...] = ()
    """Files, folders and globs. None at all is the simulated market, or a frame that Python code passed in."""
    reading: ReadOptions = ReadOptions()
    universe: str | None = None
    start: date | None = None
    end: date | None = None
    horizon: int = Field(default=5, ge=1, le=1000)
    delay: int = Field(default=1, ge=0, le=1000)
    analysis: AnalysisOptions = AnalysisOptions()
    library: Path | None = None
    defined: dict[str, str] = {}
    """The library's names and their formulas. A copy, so that a run replays whatever becomes of the library."""

    @field_validator("data", mode="before")
    @classmethod
    def _one_or_several(cls, data: object) -> object:
        return [] if data is None else [data] if isinstance(data, str | Path) else data

    @field_validator("start", "end", mode="before")
    @classmethod
    def _as_the_flags_read_it(cls, day: object) -> object:
        """pydantic would take 20240102 for a Unix time."""
        return date.fromisoformat(str(day).replace("/", "-")) if isinstance(day, str | int) else day

    @property
    def tables(self) -> tuple[str, ...]:
        """The paths of the joined tables and the benchmark; FRAME for each that Python code passed in."""
        recorded = self.reading.model_dump(mode="json")
        tables = (*recorded["joins"], recorded["benchmark"])
        return tuple(table if isinstance(table, str) else table[1] for table in tables if table)

    @property
    def on_disk(self) -> bool:
        return FRAME not in self.tables

    @property
    def inputs(self) -> tuple[Path, ...]:
        """All that is read, and so must never be written."""
        return (*self.data, *map(Path, self.tables), *filter(None, [self.library]))

    def anchored(self) -> "Setup":
        """The same, meaning the same files from any folder."""

        def absolute(table: object) -> object:
            if isinstance(table, tuple):
                return table[0], absolute(table[1])
            return str(Path(table).expanduser().absolute()) if isinstance(table, str) and table != FRAME else table

        files = {"joins": tuple(map(absolute, self.reading.joins)), "benchmark": absolute(self.reading.benchmark)}
        paths = {
            "data": tuple(path.absolute() for path in self.data),
            "library": self.library and self.library.absolute(),
        }
        return self.model_copy(update=paths | {"reading": self.reading.model_copy(update=files)})

    def using(self, *texts: str | None) -> "Setup":
        """With only the library's names that it or `texts` mention: a record must not give the others away."""
        words = "\n".join(filter(None, (*texts, self.universe, *self.analysis.controls)))
        used = {name: formula for name, formula in self.defined.items() if mentions(words, name)}
        return self.model_copy(update={"defined": used})


class Job(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    request: str
    seed: int = Field(default=0, ge=0, lt=2**63)
    max_steps: int = Field(default=16, ge=1, le=200)
    hints: bool = True
    """Whether the model is shown similar factors, and its candidates are checked against the request."""
    accept: bool = False
    """Whether a factor that the agent is unsure of is saved all the same."""
    earlier: str | None = None
    """The expression that the request corrects or extends."""
    earlier_request: str | None = None
    search: SearchOptions | None = None
    model: ModelOptions = ModelOptions()
    setup: Setup = Setup()

    @field_validator("request")
    @classmethod
    def _usable(cls, request: str) -> str:
        if len(request) > MAX_REQUEST:
            raise ValueError(f"it has {len(request):,} characters, and the limit is {MAX_REQUEST:,}")
        if any(unicodedata.category(character) == "Cs" for character in request):
            raise ValueError("it is not valid Unicode: set the terminal's encoding to UTF-8")
        return request.strip()

    @model_validator(mode="after")
    def _asks_for_something(self) -> "Job":
        if not self.request and not (self.search and self.search.discover):
            raise InputError("bad request: it is empty: say what factor to build")
        return self

    def asking(self, request: str, seed: int, model: Path | None, **changes: Any) -> "Job":
        """A job from this template. `changes` are other fields, such as `earlier`."""
        options = self.model.model_copy(update={"path": model})
        fields = {"request": request, "seed": seed, "model": options, "setup": self.setup.using(request)}
        return checked(Job, **dict(self) | fields | changes)


def mentions(text: str, name: str) -> bool:
    # Chinese has no spaces, so only a Latin letter or a digit continues a name.
    return bool(re.search(rf"(?<![A-Za-z0-9_]){re.escape(name)}(?![A-Za-z0-9_])", text, re.IGNORECASE))


def data_or_default(data: str | Path | Sequence[str | Path] | None) -> tuple[Path, ...]:
    paths = [data] if isinstance(data, str | Path) else data
    if not paths:
        return (DEFAULT_DATA,) if DEFAULT_DATA.exists() else ()
    if "" in paths:
        raise InputError("the path of the data is empty")
    return tuple(dict.fromkeys(Path(path).expanduser() for path in paths))


def library_fields(library: Path | None) -> dict[str, Any]:
    """A setup's `library` and `defined`. None is the default library, whose faults must not stop other work."""
    path = library or DEFAULT_LIBRARY
    if not path.exists():
        return {"library": path}
    from localagent.library.store import Library

    try:
        return {"library": path, "defined": {f.name: f.expression for f in Library(path).factors() if f.name}}
    except InputError:
        if library:
            raise
        return {"library": path}


def checked(kind: type[Options], **fields: Any) -> Options:
    """Build options from what a user gave, with a one-line error."""
    try:
        return kind(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"bad {name}: {cause}" if name else cause) from error
