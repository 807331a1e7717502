"""The user's choices about how portfolios trade."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

Rebalance = Literal["daily", "weekly", "monthly"]
TradeAt = Literal["close", "open"]


class TradingRules(BaseModel, frozen=True, extra="forbid"):
    rebalance: Rebalance = "weekly"
    cost_bps: float = Field(default=10.0, ge=0, le=10_000)
    """Paid on every purchase and every sale."""
    sell_tax_bps: float = Field(default=0.0, ge=0, le=10_000)
    """Paid on every sale as well."""
    trade_at: TradeAt = "close"
    quantiles: int = Field(default=5, ge=2, le=20)
    top: int | None = Field(default=None, ge=1, le=100_000)
    """Also backtest holding this many of the highest values."""
    keep: int | None = Field(default=None, ge=1, le=100_000)
    """A holding stays while it is among this many of the highest."""

    @model_validator(mode="after")
    def _keep_goes_with_top(self) -> Self:
        if self.keep and not self.top:
            raise ValueError("--keep needs --top")
        if self.keep and self.top and self.keep < self.top:
            raise ValueError(f"--keep {self.keep} must be at least --top {self.top}")
        return self
