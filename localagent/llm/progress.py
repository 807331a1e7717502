"""How setting a model up reports its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with the stage's name, the work done and the total, if that is known."""
