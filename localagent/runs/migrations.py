"""Every change to the format of a run's record. Each step takes a manifest's fields up by one version."""

import re
from collections.abc import Callable, Iterator
from typing import Any

Fields = dict[str, Any]


def _to_2(fields: Fields) -> None:
    """A run may read several paths. A join's lag of 0 meant that none was given. The search has one set of rules."""
    setup = fields["job"]["setup"]
    setup["data"] = [setup["data"]] if setup["data"] else []
    setup["reading"]["join_lag"] = setup["reading"]["join_lag"] or None
    edition = fields.pop("search_rules", 1)
    if fields["job"].get("search"):
        fields["versions"]["search rules"] = str(edition)


STEPS: tuple[Callable[[Fields], None], ...] = (_to_2,)
FORMAT_VERSION = len(STEPS) + 1


def migrate(fields: Fields) -> None:
    for step in STEPS[fields["format_version"] - 1 :]:
        step(fields)
    fields["format_version"] = FORMAT_VERSION


def changed_since(release: str, searched: bool) -> Iterator[str]:
    """What a record of that release cannot be expected to repeat."""
    numbers = [int(part) for part in re.findall(r"\d+", release)]
    if numbers < [0, 3]:
        yield "0.3.0 changed the default model, the prompts and the wording of observations"
        yield "0.3.0 changed how prices are adjusted, when joined figures are known, and which bars can be traded"
        if searched:
            yield "0.3.0 changed the search's rules, so it tries other formulas"
    if numbers < [0, 4]:
        yield "0.4.0 changed the default model, and how some quantities in a request are read"
