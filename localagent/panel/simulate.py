"""A made-up market with known effects, for trying the product and for testing what a search finds."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from localagent.panel.panel import Panel

Matrix = NDArray[np.float64]  # days x stocks

PLANTED = {
    "price-volume correlation": "-ts_corr(close, volume, 10)",
    "overnight gap": "ts_mean(open / delay(close, 1) - 1, 10)",
    "volume surge": "-ts_mean(volume, 5) / ts_mean(volume, 60)",
    "reversal": "-pct_change(close, 20)",
}
SIMULATED_WARNING = "This is a simulated market with planted effects: its scores say nothing about real stocks."
SECTORS = ("Technology", "Financials", "Industrials", "Consumer", "Health Care", "Energy")
FIRST_DAY = np.datetime64("2020-01-02")
PRICE_LIMIT = 0.10
# Next day's return, in daily standard deviations, for each standard deviation of a planted signal.
EFFECT_SIZE = 0.04


def simulated_market(seed: int = 0, stocks: int = 120, days: int = 750, effects: float = 1.0) -> Panel:
    """Daily bars with late listings, halts and limit-locked days. `effects` scales PLANTED; 0 is pure noise."""
    random = np.random.default_rng(seed)
    shape = (days, stocks)
    sector = np.arange(stocks) % len(SECTORS)
    volatility = random.uniform(0.012, 0.026, stocks)
    common = random.normal(0, 0.008, (days, 1)) + random.normal(0, 0.005, (days, len(SECTORS)))[:, sector]
    overnight = 0.45 * volatility * random.standard_normal(shape)
    surprise = random.standard_normal(shape)
    daytime = 0.9 * volatility * surprise + common
    activity = 1.2 * _trailing_mean(random.standard_normal(shape), 20) + 0.25 * random.standard_normal(shape)
    volume = 100 * np.ceil(np.exp(random.normal(9.5, 0.8, stocks) + activity + 0.2 * np.abs(surprise)))

    daytime[1:] += effects * EFFECT_SIZE * volatility * _planted_signal(overnight, daytime, volume)[:-1]
    # Simple returns of mean zero, so that volatility itself predicts nothing.
    returns = np.clip(overnight + daytime, -PRICE_LIMIT, PRICE_LIMIT)
    locked = random.random(shape) < 0.0005
    returns[locked] = overnight[locked] = PRICE_LIMIT * np.sign(surprise[locked])

    close = random.uniform(15, 120, stocks) * np.cumprod(1 + returns, axis=0)
    open_ = close * (1 + overnight) / (1 + returns)
    reach = np.where(locked, 0, volatility)
    high = np.maximum(open_, close) * (1 + reach * random.random(shape))
    low = np.minimum(open_, close) * (1 - reach * random.random(shape))
    prices = {"open": open_, "high": high, "low": low, "close": close}
    prices = {name: np.maximum(price.round(2), 0.01) for name, price in prices.items()}
    amount = (volume * sum(prices.values()) / 4).round(2)

    trading = _trading_days(random, days, stocks).T
    stock, day = np.nonzero(trading)
    numbers = prices | {"volume": volume, "amount": amount, "vwap": amount / volume}
    frame = pl.DataFrame(
        {
            "date": pl.Series(np.busday_offset(FIRST_DAY, np.arange(days))).gather(day),
            "symbol": pl.Series([f"SIM{number:0{max(4, len(str(stocks)))}}" for number in range(stocks)]).gather(stock),
            **{name: matrix.T[trading] for name, matrix in numbers.items()},
            "sector": pl.Series(SECTORS).gather(sector[stock]),
        }
    )
    return Panel(frame, (SIMULATED_WARNING,), simulated=True, amount_matches_prices=True)


def _planted_signal(overnight: Matrix, daytime: Matrix, volume: Matrix) -> Matrix:
    """The sum of PLANTED's formulas, each standardised, on prices before the small drift that it causes."""
    returns = overnight + daytime
    close = np.exp(np.cumsum(returns, axis=0))
    correlation = _covariance(close, volume) / np.sqrt(
        np.maximum(_covariance(close, close) * _covariance(volume, volume), 1e-12)
    )
    signals = (
        -1.3 * _standardised(correlation),
        1.3 * _standardised(_trailing_mean(overnight, 10)),
        -_standardised(_trailing_mean(volume, 5) / _trailing_mean(volume, 60)),
        -_standardised(_trailing_mean(returns, 20)),
    )
    return np.asarray(sum(signals))


def _trading_days(random: "np.random.Generator", days: int, stocks: int) -> NDArray[np.bool_]:
    """A tenth of the stocks list late, and each is halted about once in two years, for up to two weeks."""
    day = np.arange(days)[:, None]
    listed = np.where(random.random(stocks) < 0.1, random.integers(0, days // 2 + 1, stocks), 0)
    halt_length = np.where(random.random((days, stocks)) < 0.002, random.integers(1, 11, (days, stocks)), 0)
    resumes = np.maximum.accumulate(day + halt_length, axis=0)
    return np.asarray((day == listed) | ((day > listed) & (day >= resumes)))


def _trailing_mean(x: Matrix, window: int) -> Matrix:
    total = np.cumsum(x, axis=0)
    total[window:] -= total[:-window].copy()
    return total / np.minimum(np.arange(1, len(x) + 1), window)[:, None]


def _covariance(x: Matrix, y: Matrix, window: int = 10) -> Matrix:
    return _trailing_mean(x * y, window) - _trailing_mean(x, window) * _trailing_mean(y, window)


def _standardised(x: Matrix) -> Matrix:
    return np.asarray((x - x.mean(axis=1, keepdims=True)) / np.maximum(x.std(axis=1, keepdims=True), 1e-12))
