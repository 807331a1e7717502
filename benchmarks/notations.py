"""Count what runs of two collections of formulas, then fuzz every notation with mutations of them.

TDX has a JSON object on each line, with `text`, `params` and `expect`; GTJA is a table with the column `formula`.
Exits with 1 if any text gives something other than a program or a one-line error.
"""

import csv
import json
import re
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import click

from localagent.catalogue.entries import FULL_SCOPE, indicator
from localagent.formula.checker import FormulaError
from localagent.formula.detection import AUTO, read_formula
from localagent.formula.notations.foreign import Foreign
from localagent.formula.parser import DIALECTS, parse
from localagent.formula.printer import to_text

SCOPE = replace(FULL_SCOPE, indicators=indicator)
BARS_ONLY = replace(SCOPE, numeric=("open", "high", "low", "close", "volume", "amount", "vwap"))
CAUSES = ("reads the future", " needs ", "ambiguous")
ODD = [*"()(),,;:=<>{}'\"?^.#$%-\n\0é买", ":=", "0", "-1", "1e308", "2.5", "9999", "/*", "//", "sector", "'a'", "N"]


def outcome(text: str, dialect: str, parameters: dict[str, float]) -> str:
    try:
        read_formula(text, BARS_ONLY, dialect, parameters)
    except FormulaError as error:
        return next((f"refused: {cause.strip()}" for cause in CAUSES if cause in str(error)), "refused: other")
    return "runs"


def mutated(text: str, donor: str, random: Random) -> str:
    pieces, spare = (re.findall(r"\w+|\W", each) for each in (text, donor))
    for _ in range(random.randint(1, 3)):
        place = random.randrange(len(pieces) + 1)
        pieces[place : place + random.randint(0, 2)] = random.choices(
            random.choice([ODD, spare]), k=random.randint(0, 2)
        )
    return "".join(pieces)


def fuzz(seeds: list[tuple[str, str]], count: int) -> int:
    random, faults, slowest, programs = Random(0), 0, 0.0, 0
    for _ in range(count):
        (text, dialect), (donor, _) = random.choices(seeds, k=2)
        text, dialect, start = mutated(text, donor, random), random.choice([dialect] * 4 + [AUTO]), time.process_time()
        try:
            try:
                program = read_formula(text, SCOPE, dialect).program
            except FormulaError as error:
                assert str(error).isprintable()
            else:
                programs += 1
                assert parse(to_text(program.result), SCOPE) == program.result
        except Exception as fault:
            faults += 1
            print(f"{dialect} {text[:300]!r}: {fault!r}")
        slowest = max(slowest, time.process_time() - start)
    print(f"fuzzing: {count} texts, {programs} programs, {faults} faults; the slowest took {slowest:.2f} s")
    return faults


@click.command(help=__doc__)
@click.argument("tdx", type=click.Path(exists=True, path_type=Path))
@click.argument("gtja", type=click.Path(exists=True, path_type=Path))
@click.option("--texts", default=20_000)
def main(tdx: Path, gtja: Path, texts: int) -> None:
    records = [json.loads(line) for line in tdx.read_text(encoding="utf-8").splitlines()]
    alphas = [row["formula"] for row in csv.DictReader(gtja.read_text(encoding="utf-8").splitlines(), delimiter="\t")]
    for named in (True, False):
        counts = Counter(
            (each["expect"], outcome(each["text"], "tdx" if named else AUTO, each["params"])) for each in records
        )
        counts.update(("Alpha191", outcome(formula, "gtja" if named else AUTO, {})) for formula in alphas)
        print("With --dialect:" if named else "Without:", *sorted(counts.items()), sep="\n  ")
    seeds = [(each["text"], "tdx") for each in records if len(each["text"]) < 600] + [(each, "gtja") for each in alphas]
    for dialect, notation in DIALECTS.items():
        for signature in notation.translations if issubclass(notation, Foreign) else ():
            windowed = re.sub(r"\b(d|n|N|lookback)\b(?!=)", "5", signature)
            seeds.append((re.sub(r"\b[a-zA-Z]\b(?!=)", "close", windowed.replace("group)", "sector)")), dialect))
    sys.exit(fuzz(seeds, texts) > 0)


if __name__ == "__main__":
    main()
