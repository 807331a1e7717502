"""How often a model builds the factor that was asked for, and how often it saves another."""

import json
import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import polars as pl

import localagent
from localagent.agent.loop import Model
from localagent.runs.job import Job, Setup
from localagent.runs.market import Market
from localagent.runs.mine import Run
from localagent.runs.models import load_model
from localagent.runs.record import new_folder
from localagent.scoring.sameness import same_factor

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def sample_panel(path: Path, stocks: int) -> localagent.Panel:
    """Some of the stocks. Data with an amount gets made-up `cap`, `turnover` and `vwap`, and an amount to match."""
    frame = pl.read_parquet(path)
    chosen = random.Random(0).sample(sorted(frame["symbol"].unique()), stocks)
    shares = pl.col("volume").median().over("symbol") * pl.col("symbol").replace_strict(
        {symbol: 20.0 + 3 * (place % 50) for place, symbol in enumerate(chosen)}, default=None
    )
    frame = frame.filter(pl.col("symbol").is_in(chosen)).rename({"industry": "sector"}, strict=False)
    vwap = pl.mean_horizontal("open", "high", "low", "close", "close")
    made_up = {"cap": shares * pl.col.close, "turnover": pl.col.volume / shares, "vwap": vwap}
    return localagent.load(frame.with_columns(**made_up, amount=vwap * pl.col.volume) if "amount" in frame else frame)


def marked(line: dict, market: Market, model: Model, runs: str) -> dict:
    def values(formula: str) -> pl.Series:
        return market.engine.values(market.parse(formula))

    job = Job(**{name: line[name] for name in ("request", "earlier", "earlier_request") if name in line})
    started = time.process_time()
    result = Run(job, Market(Setup(), market.panel), model, new_folder(Path(runs))).execute()
    seconds = time.process_time() - started
    right = bool(result.expression) and any(
        same_factor(values(result.expression), values(formula)) for formula in line["formulas"]
    )
    steps = [step.model_dump() for step in result.steps]
    found = {"status": result.status, "reason": result.reason, "expression": result.expression, "steps": steps}
    return line | found | {"right": right, "seconds": seconds}


def summary(name: str, rows: list[dict]) -> str:
    right = [row["status"] == "finished" for row in rows if row["right"]]
    wrong = [row["status"] == "finished" for row in rows if not row["right"]]
    return (
        f"{name:10} {len(rows):4} requests, {len(right):3} right ({len(right) / len(rows):.0%}), "
        f"{sum(right):3} of them saved, {sum(wrong):3} wrong and saved, "
        f"median {median(row['seconds'] for row in rows):.2f} CPU-s"
    )


@click.command(help=__doc__)
@click.argument("requests", type=FILE)
@click.argument("data", type=FILE)
@click.argument("answers", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--model", type=FILE)
@click.option("--stocks", default=100)
@click.option("--threads", default=1)
def main(requests: Path, data: Path, answers: Path, model: Path | None, stocks: int, threads: int) -> None:
    lines = [json.loads(line) for line in requests.read_bytes().splitlines()]
    market = Market(Setup(), sample_panel(data, stocks))
    loaded = load_model(localagent.ModelOptions(path=model, threads=threads))
    answers.touch()
    rows = [json.loads(row) for row in answers.read_bytes().splitlines()]
    with TemporaryDirectory() as runs, answers.open("a", encoding="utf-8") as file:
        for line in lines[len(rows) :]:
            rows.append(marked(line, market, loaded, runs))
            print(json.dumps(rows[-1], ensure_ascii=False), file=file, flush=True)
    click.echo(summary("all", rows))
    for key in ("language", "difficulty", "tier", "kind"):
        for label in sorted({row[key] for row in rows if key in row}):
            click.echo(summary(label, [row for row in rows if row.get(key) == label]))


if __name__ == "__main__":
    main()
