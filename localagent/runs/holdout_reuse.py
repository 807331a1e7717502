"""Tell the user, never the model, when a holdout has been looked at before."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from localagent.errors import InputError
from localagent.runs.record import MANIFEST, Manifest, load_run
from localagent.search.outcome import SearchOutcome


def reuse_warnings(folder: Path, manifest: Manifest, outcome: SearchOutcome) -> list[str]:
    """A warning, if the runs beside `folder` scored any of these holdout dates on this data.

    A file that has since grown or been corrected still counts as this data. A plain `mine` scores every date.
    """

    def looked(other: Manifest) -> bool:
        setup = other.job.setup
        if other.data_sha256 != manifest.data_sha256 and (not setup.data or setup.data != manifest.job.setup.data):
            return False
        if other.search:
            first, last = other.search.search_start, other.search.holdout_end
        elif other.metrics:
            first, last = setup.start or outcome.holdout_start, setup.end or outcome.holdout_end
        else:
            return False
        return first <= outcome.holdout_end and last >= outcome.holdout_start

    if not (count := sum(map(looked, _neighbours(folder)))):
        return []
    runs = "1 earlier run has" if count == 1 else f"{count} earlier runs have"
    return [f"{runs} already looked at this holdout. Each look makes a chance `supported` likelier than its p says."]


def _neighbours(folder: Path) -> Iterator[Manifest]:
    for path in folder.parent.glob(f"*/{MANIFEST}"):
        if path.parent != folder:
            with suppress(InputError):
                yield load_run(path.parent)[0]
