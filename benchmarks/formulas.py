"""Time never-seen formulas (values plus daily rank IC, cache cold, panel loaded) against other libraries.

    python -m benchmarks.formulas speed ALPHA101.tsv   # needs the `peers` dependency group
    python -m benchmarks.formulas scaling
    python -m benchmarks.formulas operators

The market has no halts, since the peers' windows count calendar days and ours count bars.
"""

import importlib
import re
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import click
import numpy as np
import polars as pl

from benchmarks import formula_operators as costs
from benchmarks.formula_peers.contender import Contender, Ours, Run, UnsupportedError, clock
from localagent.formula.checker import Scope
from localagent.formula.engine import Engine
from localagent.formula.engine.cache import Cache
from localagent.formula.parser import parse
from localagent.formula.tree import Node
from localagent.panel.panel import Panel
from localagent.scoring import sections
from localagent.scoring.scorer import Scorer

FORMULAS = (
    "close / ts_mean(close, 20)",
    "close / ts_max(close, 60)",
    "ts_corr(close, volume, 10)",
    "-ts_corr(rank(open), rank(volume), 10)",
    "-ts_rank(rank(close), 9)",
)
HUNGRIEST = FORMULAS[3]
"""It keeps the most columns alive."""
PEERS = ("Polars", "Pandas", "KunQuant", "Qlib")
INDUSTRIES = 30


def dense_market(stocks: int, days: int) -> Panel:
    """Random walks in whole cents and volumes in whole lots, so that ties are about as common as in real data."""
    random, shape = np.random.default_rng(0), (stocks, days)
    close = random.uniform(5, 100, (stocks, 1)) * np.exp(random.normal(0, 0.02, shape).cumsum(axis=1))
    open_ = close * np.exp(random.normal(0, 0.015, shape))
    high = np.maximum(open_, close) * (1 + 0.02 * random.random(shape))
    low = np.minimum(open_, close) * (1 - 0.02 * random.random(shape))
    vwap = low + (high - low) * random.random(shape)
    volume = 100 * np.ceil(np.exp(random.normal(9.5, 0.8, (stocks, 1)) + random.normal(0, 0.5, shape)))
    prices = {"open": open_, "high": high, "low": low, "close": close}
    numbers = {name: price.round(2) for name, price in prices.items()}
    numbers |= {"volume": volume, "amount": volume * vwap, "vwap": vwap}
    stock = np.repeat(np.arange(stocks), days)
    columns = {
        "date": np.tile(np.busday_offset("2015-01-05", np.arange(days)), stocks),
        "symbol": pl.Series([f"S{number:06}" for number in range(stocks)]).gather(stock),
        **{name: matrix.ravel() for name, matrix in numbers.items()},
        "industry": pl.Series([f"I{number:02}" for number in range(INDUSTRIES)]).gather(stock % INDUSTRIES),
    }
    return Panel(pl.DataFrame(columns))


@click.group(help=__doc__)
def main() -> None:
    sections.NARROWED_BYTES = 0  # the scorer remembers nothing between formulas either


@main.command()
@click.argument("alpha101", type=click.Path(exists=True, path_type=Path))
@click.option("--stocks", default=2000)
@click.option("--days", default=1250)
@click.option("--repeats", default=3, help="Contenders take turns, and each stage's best time counts.")
@click.option("--peer", "peers", type=click.Choice(PEERS, case_sensitive=False), multiple=True, default=PEERS)
def speed(alpha101: Path, stocks: int, days: int, repeats: int, peers: tuple[str, ...]) -> None:
    """Five plain formulas and every tenth line of ALPHA101 (number, tab, formula)."""
    panel = dense_market(stocks, days)
    scope, ours = Scope.of(panel), Ours(panel)
    nodes = {text: parse(text, scope) for text in FORMULAS}
    for line in alpha101.read_text().splitlines()[::10]:
        number, text = line.split("\t")
        nodes[f"Alpha {number}"] = parse(text, scope, "wq")
    contenders: dict[str, Contender] = {"ours": ours}
    for peer in peers:
        contenders[peer] = getattr(
            importlib.import_module(f"benchmarks.formula_peers.with_{peer.lower()}"), f"With{peer}"
        )(ours)

    ratios: dict[str, list[float]] = {}
    click.echo(f"{'formula':40} {'contender':9} {'ms':>6} = {'stages':38} {'equal':>7} {'corr':>8} {'rank IC gap':>11}")
    for label, node in nodes.items():
        runs = race(contenders, node, repeats)
        for name, run in runs.items():
            stages = " + ".join(f"{stage} {seconds * 1000:.0f}" for stage, seconds in run.seconds.items())
            gap = abs(run.rank_ic - runs["ours"].rank_ic)
            checks = "" if name == "ours" else f"{agreement(run, runs['ours'])} {gap:11.0e}"
            click.echo(f"{label:40} {name:9} {total(run) * 1000:6.0f} = {stages:38} {checks}")
            if name != "ours":
                ratios.setdefault(name, []).append(total(run) / total(runs["ours"]))
                alone = run.seconds["values"] / runs["ours"].seconds["values"]
                ratios.setdefault(f"{name}, values alone", []).append(alone)
    click.echo("\nTheir time over ours: geometric mean (least to most)")
    for name, found in ratios.items():
        click.echo(f"{name:23} {geometric_mean(found):6.2f} ({min(found):.2f} to {max(found):.2f}) over {len(found)}")


def race(contenders: dict[str, Contender], node: Node, repeats: int) -> dict[str, Run]:
    best: dict[str, Run] = {}
    for _ in range(repeats):
        for name, contender in contenders.items():
            with suppress(UnsupportedError):
                run = contender.score(node)
                earlier = best.get(name, run).seconds
                run.seconds = {stage: min(seconds, earlier[stage]) for stage, seconds in run.seconds.items()}
                best[name] = run
    return best


def total(run: Run) -> float:
    return sum(run.seconds.values())


def agreement(theirs: Run, ours: Run) -> str:
    """The share of our values that the peer matches, and the correlation, which a few broken ties hardly move."""
    present = ~np.isnan(ours.values)
    x, y = theirs.values[present], ours.values[present]
    both = np.isfinite(x)
    return f"{np.isclose(x, y, rtol=1e-4, atol=1e-4).mean():7.2%} {np.corrcoef(x[both], y[both])[0, 1]:8.6f}"


@main.command()
@click.option("--stocks", default=2000)
@click.option("--days", default=1250)
@click.option("--repeats", default=3)
def scaling(stocks: int, days: int, repeats: int) -> None:
    """Time at ten times the stocks, and peak memory there."""
    scorers = [Scorer(Engine(dense_market(count, days))) for count in (stocks, 10 * stocks)]
    panel = scorers[1].engine.panel
    for scorer in scorers:
        seconds_to_score(scorer, parse("rank(returns)", Scope.of(panel)))
    for text in FORMULAS:
        node = parse(text, Scope.of(panel))
        small, large = np.min([[seconds_to_score(scorer, node) for scorer in scorers] for _ in range(repeats)], axis=0)
        click.echo(f"{text:40} {small * 1000:5.0f} ms -> {large * 1000:5.0f} ms: {large / small:.1f} times")
    with TemporaryDirectory() as folder:
        panel.frame.write_ipc(path := Path(folder) / "panel.arrow", record_batch_size=panel.frame.height)
        del scorers, scorer, panel
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            loaded, peak = fresh.submit(memory_to_score, path, HUNGRIEST).result()
        click.echo(f"{HUNGRIEST:40} panel {loaded / 1e9:.2f} GB, peak {peak / 1e9:.2f} GB: {peak / loaded:.2f} times")


@main.command()
@click.option("--stocks", default=2000)
@click.option("--days", default=1250)
@click.option("--window", default=20)
@click.option("--repeats", default=3)
@click.option("--only", default="", help="A pattern that the calls must contain.")
def operators(stocks: int, days: int, window: int, repeats: int, only: str) -> None:
    """Each operator's CPU time over that of ts_corr, for each series that it reads, and its growth with the panel."""
    small, engine = (Engine(costs.with_conditions(dense_market(count, days))) for count in (stocks // 4, stocks))
    click.echo(f"{'call':56} {'ms':>6} {'/ ts_corr':>10} {'per series':>11} {'4x stocks':>10} {'pandas / ours':>14}")
    unit = costs.our_seconds(engine, f"ts_corr(close, volume, {window})", 2 * repeats)
    for text in filter(re.compile(only).search, costs.calls(window)):
        ours, quarter = (costs.our_seconds(each, text, repeats) for each in (engine, small))
        theirs, series = costs.pandas_seconds(small, text, window, repeats), costs.series_read(text, engine.panel)
        ratios = f"{ours / unit:10.2f} {ours / unit / series:11.2f} {ours / quarter:10.1f}"
        click.echo(f"{text:56} {ours * 1000:6.0f} {ratios}" + (f" {theirs / quarter:14.1f}" if theirs else ""))


def seconds_to_score(scorer: Scorer, node: Node) -> float:
    start = clock()
    scorer.rank_ic(scorer.engine.array(node))
    seconds = clock() - start
    scorer.engine.cache = Cache(scorer.engine.cache.limit)
    return seconds


def memory_to_score(path: Path, text: str) -> tuple[int, int]:
    """The panel's size, and the process's peak size from loading it to the first rank IC. Linux only."""
    panel = Panel(pl.read_ipc(path))
    panel.frame.hash_rows().sum()  # touches every page
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    seconds_to_score(Scorer(Engine(panel)), parse(text, Scope.of(panel)))
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return path.stat().st_size, int(status["VmHWM"].split()[0]) * 1024


if __name__ == "__main__":
    main()
