"""Nothing is lost, whichever command writes."""

import errno
import os
from functools import partial
from pathlib import Path

import polars as pl
import pytest

from localagent import InputError, files
from localagent.runs.output import write_output

FORMULA = "delta(close, 5)"
posix = pytest.mark.skipif(os.name == "nt", reason="needs modes, links and limits as POSIX has them")


@pytest.fixture
def folder(cli, small_market):
    Path("px").mkdir()
    for number, (_, bars) in enumerate(small_market.frame.group_by("symbol", maintain_order=True)):
        bars.with_columns(symbol=pl.lit(f"S{number}")).write_csv(f"px/S{number}.csv")
    return Path("px")


@pytest.mark.parametrize("data", ["px", "px/*.csv", "px/S1.csv", "."])
@pytest.mark.parametrize("output", ["px/S1.csv", "px/../px/S1.csv", pytest.param("link.csv", marks=posix)])
def test_an_input_is_never_replaced(cli, folder, data, output):
    before = Path("px/S1.csv").read_bytes()
    if output == "link.csv":
        Path(output).symlink_to("px/S1.csv")
    outcome = cli("eval", FORMULA, "--data", data, "--output", output)
    assert (outcome.status, Path("px/S1.csv").read_bytes()) == (2, before) and "being read" in outcome.stderr


@pytest.mark.parametrize("flag", ["--join", "--benchmark"])
def test_nor_is_a_table_beside_the_data(cli, small_data, small_market, flag):
    small_market.frame.group_by("date").agg(
        pl.col("close").mean().alias("level" if flag == "--join" else "close")
    ).sort("date").write_csv("other.csv")
    assert "being read" in cli("eval", FORMULA, "--data", small_data, flag, "other.csv", "--output", "other.csv").stderr


def test_our_own_output_in_the_datas_folder_is_neither_read_nor_in_the_way(cli, folder):
    words = ("eval", FORMULA, "--data", folder, "--output", "px/factor.csv")
    assert cli(*words).status == 0
    first = Path("px/factor.csv").read_bytes()
    assert (cli(*words).status, Path("px/factor.csv").read_bytes()) == (0, first)


@pytest.mark.parametrize(
    ("name", "content", "words", "naming"),
    [
        ("output.csv", "my,precious\n1,2\n", [], ["--output", "output.csv"]),
        ("output.csv", "date,symbol,factor,expression,my_notes\n", [], ["--output", "output.csv"]),
        ("report.html", "<p>mine</p>", ["--report"], ["--report", "report.html"]),
    ],
)
def test_someone_elses_file_is_replaced_only_by_name(cli, small_data, name, content, words, naming):
    Path(name).write_text(content)
    outcome = cli("eval", FORMULA, "--data", small_data, *words)
    assert (outcome.status, Path(name).read_text()) == (2, content) and " ".join(naming) in outcome.stderr
    assert cli("eval", FORMULA, "--data", small_data, *naming).status == 0
    assert cli("eval", FORMULA, "--data", small_data, *words).status == 0


def test_the_simulated_market_replaces_only_simulated_results(cli, folder):
    assert [cli("eval", FORMULA, "--report").status for _ in range(2)] == [0, 0]
    assert cli("eval", FORMULA, "--data", folder, "--report").status == 0
    real = {name: Path(name).read_bytes() for name in ("output.csv", "report.html")}
    for words in ([], ["--output", "other.csv", "--report"]):
        assert "holds real results" in cli("eval", FORMULA, *words).stderr
    assert real == {name: Path(name).read_bytes() for name in real}
    assert cli("eval", FORMULA, "--output", "output.csv").status == 0


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "kept").touch()
    path.chmod(mode)
    with files.replacing(path) as scratch:
        assert scratch.stat().st_mode & 0o077 == 0
        scratch.write_text("new")
    assert (path.stat().st_mode & 0o777, path.read_text()) == (mode, "new")


@posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("write", [files.write_table, partial(write_output, expression="close")])
def test_a_write_that_runs_out_of_room_is_named_and_leaves_the_earlier_file(tmp_path, small_market, name, write):
    import resource

    (path := tmp_path / name).write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(InputError, match=f"cannot write .*{name}: {os.strerror(errno.EFBIG)}"):
            write(path, small_market.frame)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_a_backtests_holdings_are_told_from_the_users(cli, small_data):
    words = ("eval", FORMULA, "--data", small_data, "--top", 5, "--tables")
    Path("holdings.csv").write_text("date,symbol,weight\n")
    assert [cli(*words, folder).status for folder in (".", "tables", "tables")] == [2, 0, 0]


def test_every_shard_of_a_model_counts(tmp_path):
    first, second = (tmp_path / f"m-0000{number}-of-00002.gguf" for number in (1, 2))
    first.write_bytes(b"GGUF")
    with pytest.raises(InputError, match=second.name):
        files.model_sha256(first)
    hashes = {files.model_sha256(first) for content in (b"a", b"b") if second.write_bytes(content)}
    assert len(hashes) == 2


def test_a_remembered_hash_that_is_damaged_is_made_again(tmp_path):
    (model := tmp_path / "m.gguf").write_bytes(b"GGUF weights")
    assert files.model_sha256(model) == files.sha256_of(model)
    note = files.cache_folder() / "hashes" / files.checksum(model)
    note.write_text("0" * 8 + note.read_text()[8:])
    assert files.model_sha256(model) == files.sha256_of(model)


def test_the_products_digest_follows_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "__file__", str(tmp_path / "files.py"))
    digests = {files.product_digest.__wrapped__() for code in "aab" if (tmp_path / "words.toml").write_text(code)}
    assert len(digests) == 2


@pytest.mark.parametrize("sign", "=+-@\t\r")
@pytest.mark.parametrize("others", [[], ["AAPL"], ["000001", "600000"], ["", None, "平安"], ["!", "~"]])
def test_a_cell_that_would_run_is_made_text_whatever_is_beside_it(sign, others):
    table = pl.DataFrame({"symbol": [*others, f"{sign}A1"]})
    assert files.defused(table, ["symbol"])["symbol"].to_list() == [*others, f"'{sign}A1"]
