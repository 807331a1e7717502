"""The CPU time from a fresh clone of each of REVISIONS to its first factor, with every cache empty."""

import subprocess
from pathlib import Path

import click

from benchmarks.cost import cost

CACHES = ("LOCALAGENT_CACHE", "HF_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "CCACHE_DIR")
REQUEST = "过去20日收盘价与成交量的相关系数"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(resolve_path=True, path_type=Path))
@click.argument("revisions", nargs=-1, required=True)
def main(folder: Path, revisions: tuple[str, ...]) -> None:
    for revision in revisions:
        clone = folder / revision / "clone"
        clone.parent.mkdir(parents=True)
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", Path(__file__).parents[1], clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", revision], cwd=clone, check=True)
        settings = {name: str(clone.with_name(name.lower())) for name in CACHES} | {"PYTHONPATH": ""}
        spent = cost(["scripts/localagent", "mine", REQUEST], clone, settings)
        click.echo(f"{revision}: {spent.cpu:.0f} s of CPU, {spent.wall:.0f} s in all")


if __name__ == "__main__":
    main()
