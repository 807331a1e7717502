"""Factors worth keeping, in one SQLite file. Each change is one transaction, safe from a crash or a second writer."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from localagent.errors import InputError
from localagent.scoring.scorer import Metrics
from localagent.search.outcome import SearchOutcome

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"LAfl")
WAIT_SECONDS = 30
NAME = re.compile(r"[^\W\d][\w.-]{0,59}")
SCHEMA = """CREATE TABLE factors (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, expression TEXT NOT NULL UNIQUE, details TEXT NOT NULL
)"""


class Period(BaseModel, frozen=True):
    search_end: date
    holdout_start: date


class Factor(BaseModel, frozen=True):
    """Stored, so a field that is added needs a default."""

    id: int = 0
    """Given by the library, and never given again."""
    name: str | None = None
    expression: str
    request: str | None = None
    run: str | None = None
    added: datetime = Field(default_factory=lambda: datetime.now(UTC))
    metrics: Metrics | None = None
    search: SearchOutcome | None = None
    fitted_on: Period | None = None
    """For a blend, or one member of a search's set: the dates that chose it, and those that did not."""
    simulated: bool = True
    """Whether a setup with no files means the simulated market, and not a frame in memory."""
    setup: dict[str, Any] = {}
    """The data and settings it was scored with."""

    @property
    def label(self) -> str:
        return self.name or str(self.id)

    @property
    def data(self) -> str | None:
        """The files that it was scored on."""
        files = self.setup.get("data")
        return ", ".join(files) or None if isinstance(files, list) else files

    def described(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"setup", "simulated"}) | {"data": self.data}


class Library:
    def __init__(self, path: Path) -> None:
        self.path = path

    def factors(self, labels: Sequence[str] = ()) -> list[Factor]:
        """Those with these ids or names; without any, all of them, oldest first."""
        with self._transaction(writing=False) as database:
            return self._chosen(self._read(database), labels)

    def expressions(self) -> tuple[str, ...]:
        """For a search to go beyond."""
        if not (factors := self.factors()):
            raise InputError(f"the library {self.path} is empty: keep a factor with `localagent library add`")
        return tuple(factor.expression for factor in factors)

    def add(self, factor: Factor) -> Factor:
        return self.add_all([factor])[0]

    def add_all(self, factors: Sequence[Factor]) -> list[Factor]:
        """All of them or, if one clashes, none."""
        for name in (factor.name for factor in factors):
            if name is not None and not NAME.fullmatch(name):
                raise InputError(f"bad name {name[:60]!r}: use a letter, then up to 59 letters, digits, _ . or -")
        with self._transaction(writing=True) as database:
            kept = self._read(database)
            for factor in factors:
                for other in kept:
                    if other.expression == factor.expression:
                        raise InputError(f"the library already has this formula, as {other.label}")
                    if factor.name and other.name == factor.name:
                        raise InputError(f"the library already has a factor named {other.name}")
                row = factor.name, factor.expression, factor.model_dump_json(exclude={"id", "name", "expression"})
                inserted = database.execute("INSERT INTO factors (name, expression, details) VALUES (?, ?, ?)", row)
                kept.append(factor.model_copy(update={"id": inserted.lastrowid}))
        return kept[len(kept) - len(factors) :]

    def remove(self, labels: Sequence[str]) -> list[Factor]:
        """All of them or, if one is not there, none."""
        with self._transaction(writing=self.path.exists()) as database:
            removed = self._chosen(self._read(database), labels) if labels else []
            database.executemany("DELETE FROM factors WHERE id = ?", [(factor.id,) for factor in removed])
        return removed

    def _chosen(self, factors: list[Factor], labels: Sequence[str]) -> list[Factor]:
        known = {label: factor for factor in factors for label in (str(factor.id), factor.label)}
        if missing := [label for label in labels if label not in known]:
            raise InputError(f"{self.path} has no factor {missing[0][:60]!r}; `localagent library list` shows them")
        return list({known[label].id: known[label] for label in labels}.values()) if labels else factors

    def _read(self, database: sqlite3.Connection) -> list[Factor]:
        if not self._has_tables(database):
            return []
        rows = database.execute(
            "SELECT json_set(details, '$.id', id, '$.name', name, '$.expression', expression) FROM factors ORDER BY id"
        )
        return [Factor.model_validate_json(details) for (details,) in rows]

    @contextmanager
    def _transaction(self, *, writing: bool) -> Iterator[sqlite3.Connection]:
        """Only writing makes a file; to a reader, a library that is not there is empty."""
        try:
            if writing:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            place = self.path.absolute() if writing or self.path.exists() else ":memory:"
            with closing(sqlite3.connect(place, timeout=WAIT_SECONDS, isolation_level=None)) as database:
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                if writing and not self._has_tables(database):
                    database.execute(SCHEMA)
                    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"cannot use the library {self.path}: {error}") from error
        except ValidationError as error:
            raise InputError(f"the library {self.path} is damaged: {error.errors()[0]['msg']}") from error

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        """Refuses a database that is not ours to read."""
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        application, version = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if application != APPLICATION_ID:
            raise InputError(f"{self.path} is another program's database, not a factor library")
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path} has format version {version}, from a later localagent: upgrade to open it")
        return True
