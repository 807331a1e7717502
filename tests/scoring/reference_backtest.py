"""The top-N backtest, day by day with shares and cash, from the manual. Shares no code with the package."""

from tests.scoring.reference import final_value, histories, quote


def backtest(panel, top, keep=None, rebalance="weekly", delay=1, trade_at="close", cost_bps=10, sell_tax_bps=0):
    """Holds the highest of the column `signal`; with `top` None, every stock.

    Returns (date, gross, net) for each day, and the weights after each rebalance.
    """
    stocks = {bars[0]["symbol"]: bars for bars in histories(panel)}
    calendar = sorted(set(panel.frame["date"]))
    period = {"daily": str, "weekly": lambda day: day.isocalendar()[:2], "monthly": lambda day: day.month}[rebalance]
    signal_for = {
        calendar[n + delay]: calendar[n]
        for n in range(len(calendar) - delay - 1)
        if period(calendar[n]) != period(calendar[n + 1])
    }
    cash, shares, marks, yesterday, owed = 1.0, {}, {}, 1.0, 0.0
    days, holdings = [], {}

    def mark(day, at):
        for symbol, bars in stocks.items():
            if found := quote(bars, day, at):
                marks[symbol] = found[0]
            elif day > bars[-1]["date"]:
                marks[symbol] = final_value(bars)
        return cash + sum(count * marks[symbol] for symbol, count in shares.items())

    def trade(day):
        nonlocal cash, shares
        wealth = mark(day, trade_at)
        limits = {symbol: found[1] for symbol, bars in stocks.items() if (found := quote(bars, day, trade_at))}
        bars = [
            bar for each in stocks.values() for bar in each if bar["date"] == signal_for[day] and not bar["suspect"]
        ]
        if top:
            bars = sorted((bar for bar in bars if bar["signal"] is not None), key=lambda bar: -bar["signal"])
        ranking = [bar["symbol"] for bar in bars]
        held = [symbol for symbol in shares if stocks[symbol][-1]["date"] >= day]
        wanted = [symbol for symbol in held if limits.get(symbol, -1) == -1 or symbol in ranking[: keep or top]]
        for symbol in ranking:
            if len(wanted) < (top or len(stocks)) and symbol not in wanted and limits.get(symbol, 1) != 1:
                wanted.append(symbol)
        after = {symbol: shares[symbol] for symbol in wanted if symbol in held and limits.get(symbol) != 0}
        free = [symbol for symbol in wanted if symbol not in after]
        spare = wealth - sum(count * marks[symbol] for symbol, count in after.items())
        after |= {symbol: spare / len(free) / marks[symbol] for symbol in free}
        changes = [(after.get(symbol, 0) - shares.get(symbol, 0)) * marks[symbol] for symbol in {*after, *shares}]
        cash, shares = cash - sum(changes), after
        holdings[day] = {symbol: count * marks[symbol] / wealth for symbol, count in shares.items()}
        return sum(abs(change) * (cost_bps + sell_tax_bps * (change < 0)) for change in changes) / wealth / 10_000

    for day in calendar:
        if trade_at == "open" and day in signal_for:
            owed = trade(day)
        today = mark(day, "close")
        if holdings:
            days.append((day, today / yesterday - 1, today / yesterday - 1 - owed))
        yesterday, owed = today, 0.0
        if trade_at == "close" and day in signal_for:
            owed = trade(day)
    return days, holdings
