"""Everything that decides a run's result. A manifest stores it, so a field that is added needs a default."""

import unicodedata
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from localagent.errors import InputError
from localagent.llm.options import ModelOptions
from localagent.panel.options import ReadOptions
from localagent.scoring.analysis import AnalysisOptions
from localagent.search.options import SearchOptions

MAX_REQUEST = 1000
DEFAULT_DATA = Path("data.csv")

Options = TypeVar("Options", bound=BaseModel)


class Setup(BaseModel):
    """The data, and how a factor is scored on it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    data: Path | None = None
    """None is the simulated market, or a frame that Python code passed in."""
    reading: ReadOptions = ReadOptions()
    universe: str | None = None
    start: date | None = None
    end: date | None = None
    horizon: int = Field(default=5, ge=1, le=1000)
    delay: int = Field(default=1, ge=0, le=1000)
    analysis: AnalysisOptions = AnalysisOptions()

    @field_validator("start", "end", mode="before")
    @classmethod
    def _as_the_flags_read_it(cls, day: object) -> object:
        """pydantic would take 20240102 for a Unix time."""
        return date.fromisoformat(str(day).replace("/", "-")) if isinstance(day, str | int) else day

    def anchored(self) -> "Setup":
        """The same, meaning the same files from any folder."""
        joins = tuple(str(Path(join).absolute()) for join in self.reading.joins)
        reading = self.reading.model_copy(update={"joins": joins})
        return self.model_copy(update={"data": self.data and self.data.absolute(), "reading": reading})


class Job(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    request: str
    seed: int = Field(default=0, ge=0, lt=2**63)
    max_steps: int = Field(default=10, ge=1, le=200)
    hints: bool = True
    """Whether the model is shown similar factors, and its candidates are checked against the request."""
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
        if not request.strip():
            raise ValueError("it is empty: say what factor to build")
        return request.strip()

    def asking(self, request: str, seed: int, model: Path | None) -> "Job":
        options = self.model.model_copy(update={"path": model})
        return checked(Job, **dict(self) | {"request": request, "seed": seed, "model": options})


def data_or_default(path: str | Path | None) -> Path | None:
    if path is None:
        return DEFAULT_DATA if DEFAULT_DATA.exists() else None
    return Path(path).expanduser()


def checked(kind: type[Options], **fields: Any) -> Options:
    """Build options from what a user gave, with a one-line error."""
    try:
        return kind(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise InputError(f"bad {name}: {first['msg'].removeprefix('Value error, ')}") from error
