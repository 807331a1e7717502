"""What a result rests on."""

from pydantic import BaseModel


class Provenance(BaseModel, frozen=True):
    data: str
    """The files, with those joined to them; or words that say there were none."""
    universe: str | None
    """None is every stock."""
    price_basis: str
    survivors_only: bool
    """False also where the panel is too small or too short to tell."""

    def __str__(self) -> str:
        survivors = "survivors only" if self.survivors_only else "no survivorship bias detected"
        return f"{self.data}; universe: {self.universe or 'all stocks'}; prices: {self.price_basis}; {survivors}"
