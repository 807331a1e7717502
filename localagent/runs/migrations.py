"""Every change to the format of a run's record. Each step takes a manifest's fields up by one version."""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def _to_2(fields: Fields) -> None:
    """A run may read several paths, and the search has one set of rules, whose edition is just another version."""
    setup = fields["job"]["setup"]
    setup["data"] = [setup["data"]] if setup["data"] else []
    edition = fields.pop("search_rules", 1)
    if fields["job"].get("search"):
        fields["versions"]["search rules"] = str(edition)


STEPS: tuple[Callable[[Fields], None], ...] = (_to_2,)
FORMAT_VERSION = len(STEPS) + 1


def migrate(fields: Fields) -> None:
    for step in STEPS[fields["format_version"] - 1 :]:
        step(fields)
    fields["format_version"] = FORMAT_VERSION
