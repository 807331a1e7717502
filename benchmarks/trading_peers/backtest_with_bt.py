"""bt holds the given weights at the given prices, and its daily value is printed as JSON.

python backtest_with_bt.py PRICES.csv WEIGHTS.csv COST_BPS SELL_TAX_BPS
"""

import json
import sys

import bt
import pandas as pd


def main(prices_file: str, weights_file: str, cost_bps: str, sell_tax_bps: str) -> None:
    prices, weights = (
        pd.read_csv(file, parse_dates=["date"], dtype={"symbol": str})
        .set_index(["date", "symbol"])
        .iloc[:, 0]
        .unstack()
        for file in (prices_file, weights_file)
    )

    def commission(quantity: float, price: float) -> float:
        return abs(quantity) * price * (float(cost_bps) + float(sell_tax_bps) * (quantity < 0)) / 10_000

    strategy = bt.Strategy("top", [bt.algos.WeighTarget(weights), bt.algos.Rebalance()])
    test = bt.Backtest(strategy, prices[weights.columns].ffill(), commissions=commission, integer_positions=False)
    test.run()
    values = test.strategy.values
    print(json.dumps({str(day.date()): value / values.iloc[0] for day, value in values.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
