"""The factor library."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Unpack

from localagent.api.factors import Factor as Source
from localagent.api.factors import text_of
from localagent.api.options import Data, Options, market_of, setup_of
from localagent.library import store
from localagent.library.store import Factor
from localagent.runs import library as work
from localagent.runs.job import DEFAULT_LIBRARY, Setup, checked
from localagent.runs.result import MineResult
from localagent.search.options import Objective


class Library:
    """Factors kept in a file. Where `data` is left out, it is what they were scored on."""

    def __init__(self, path: str | Path = DEFAULT_LIBRARY) -> None:
        self.path = Path(path).expanduser()
        self._store = store.Library(self.path)

    def __repr__(self) -> str:
        return f"Library({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    def factors(self) -> list[Factor]:
        return self._store.factors()

    def add(
        self,
        factor: Source,
        data: Data = None,
        *,
        name: str | None = None,
        members: bool = False,
        dialect: str = "auto",
        params: Mapping[str, float] | None = None,
        line: str | None = None,
        runs: str | Path = "runs",
        **options: Unpack[Options],
    ) -> work.Kept:
        """Keep a formula, or a run's factor. With `members`, keep each factor of a discovered set."""
        source = str(factor.run) if isinstance(factor, MineResult) else text_of(factor)
        where = self._where(data, options)
        return work.add(
            self._store,
            source,
            where,
            name,
            members=members,
            dialect=dialect,
            parameters=params,
            line=line,
            runs=Path(runs),
        )

    def remove(self, *names: str | int) -> list[Factor]:
        return self._store.remove([str(name) for name in names])

    def compare(self, data: Data = None, **options: Unpack[Options]) -> work.Listing:
        """What `library list` shows."""
        return work.listing(self._store, self._where(data, options))

    def blend(
        self,
        names: Sequence[str | int] = (),
        data: Data = None,
        *,
        name: str | None = None,
        objective: Objective = "residual_rank_ic",
        holdout_start: date | str | None = None,
        **options: Unpack[Options],
    ) -> work.Blended:
        """Weigh those factors, or all, on earlier dates, and judge the blend on the rest. With `name`, keep it."""
        start = checked(Setup, start=holdout_start).start
        return work.blend(
            self._store, [str(each) for each in names], self._where(data, options), objective, start, name
        )

    def _where(self, data: Data, options: Options) -> work.Where:
        if data is not None:
            return market_of(data, {**options, "library": self.path})
        setup = setup_of(None, options)
        groups = {"reading": setup.reading, "analysis": setup.analysis}
        given: dict[str, Any] = {name: getattr(setup, name) for name in options if name in Setup.model_fields}
        return given | {name: group for name, group in groups.items() if group != type(group)()}
