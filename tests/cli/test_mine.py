import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from localagent.agent.loop import ModelFailure
from localagent.runs.record import load_run
from tests.scripted import FINISH, apply

REQUEST = "correlation of close and volume over 10 days"
FORMULA = "ts_corr(close, volume, 10)"
EARLIER = "date,symbol,factor,expression\n2020-01-02,A,1.0,close\n"
MINE = (sys.executable, "-m", "localagent", "mine")


@pytest.fixture
def earlier(cli):
    """An output from before, which must be whole at the end."""
    (path := Path("output.csv")).write_text(EARLIER)
    yield
    assert path.read_text() == EARLIER
    assert not list(Path().rglob("*.part"))


def test_a_run_is_shown_saved_and_recorded(cli, script, small_data):
    script(apply(FORMULA), FINISH)
    outcome = cli("mine", REQUEST, "--data", small_data, "--seed", 7)
    assert outcome.status == 0
    assert f"Action: apply formula = {FORMULA}" in outcome.stderr and "Observation: f1 is the 10-day" in outcome.stderr
    assert all(part in outcome.stdout for part in (FORMULA, "Rank IC", "Saved: output.csv"))
    (folder,) = Path("runs").iterdir()
    manifest, steps = load_run(folder)
    assert (manifest.job.request, manifest.job.seed, manifest.status) == (REQUEST, 7, "finished")
    assert [step.action for step in steps] == ["apply", "finish"]
    assert REQUEST in (folder / "report.html").read_text(encoding="utf-8")
    cli("eval", FORMULA, "--data", small_data, "--output", "direct.csv")
    assert Path("direct.csv").read_bytes() == Path("output.csv").read_bytes()


def test_a_guess_is_shown_and_not_saved(cli, script, small_data, earlier):
    script(apply("ts_corr(close, volume, 30)"), FINISH)
    outcome = cli("mine", REQUEST, "--data", small_data, "--json")
    assert (outcome.status, outcome.json["status"], outcome.json["expression"]) == (
        3,
        "unsure",
        "ts_corr(close, volume, 30)",
    )
    assert all(
        part in outcome.stderr for part in ("30-day correlation", f'Not placed: "{REQUEST}"', "--accept", "--from")
    )
    assert cli("replay", outcome.json["run"], "--no-model").status == 0


@pytest.mark.parametrize("saved", [True, False])
def test_at_a_terminal_the_user_is_asked(cli, script, small_data, monkeypatch, saved):
    script(apply("ts_corr(close, volume, 30)"), FINISH)
    monkeypatch.setattr("localagent.cli.conversation.at_terminal", lambda: True)
    monkeypatch.setattr("click.confirm", lambda *_, **__: saved)
    assert cli("mine", REQUEST, "--data", small_data).status == (0 if saved else 3)
    assert Path("output.csv").exists() is saved
    assert cli("replay", next(Path("runs").iterdir()), "--no-model").status == 0


def test_a_follow_up_edits_the_earlier_factor_on_its_data_and_replays(cli, script, small_data):
    script(apply(FORMULA), FINISH)
    cli("mine", REQUEST, "--data", small_data, "--horizon", 3)
    script(apply("neutralize(last, sector)"), FINISH)
    result = cli("mine", "--from", "last", "now neutralise by sector", "--json").json
    assert result["expression"] == f"neutralize({FORMULA}, sector)"
    assert (result["simulated"], result["analysis"]["horizon"]) == (False, 3)
    assert cli("replay", result["run"], "--no-model").status == 0


def test_a_follow_up_needs_a_run_with_a_factor(cli, script):
    script()
    assert cli("mine", "--from", "last", "make that 60 days").status == 2


def test_a_pasted_formula_is_taken_as_it_stands(cli, script, small_data):
    script()
    result = cli("mine", "XG:C>REF(HHV(H,20),1);", "--data", small_data, "--json").json
    assert (result["status"], result["expression"]) == ("finished", "close > delay(ts_max(high, 20), 1)")
    assert cli("replay", result["run"], "--no-model").status == 0


def test_a_chat_follows_up_until_it_is_told_to_start_afresh(cli, script, small_data, monkeypatch):
    formulas = (FORMULA, "-last", "ts_mean(volume, 7)", "ts_mean(volume, 7)")
    script(*(turn for formula in formulas for turn in (apply(formula), FINISH)))
    lines = (REQUEST, "", "negate it", "/new", "9-day average volume", "/accept", "/history", "x" * 1001)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    outcome = cli("chat", "--data", small_data, "--json")
    runs = outcome.json["runs"]
    assert [run["status"] for run in runs] == ["finished", "finished", "unsure", "finished"]
    assert [load_run(Path(run["run"]))[0].job.earlier for run in runs] == [None, FORMULA, None, None]
    assert runs[1]["expression"] == f"-{FORMULA}" and "1,000" in outcome.stderr and outcome.status == 0


def test_json_has_the_promised_keys_and_a_doubt_that_was_accepted(cli, script, small_data):
    script(apply("ts_corr(close, volume, 30)"), FINISH)
    result = cli("mine", REQUEST, "--data", small_data, "--json", "--no-report", "--accept").json
    assert {"expression", "output", "simulated", "metrics", "warnings", "status", "run", "steps"} <= result.keys()
    assert list(result["steps"][0]) == ["thought", "action", "action_input", "observation"]
    assert result["warnings"][0].startswith("The factor may not be the one asked for")
    assert not Path(result["run"], "report.html").exists()


def test_a_models_text_cannot_drive_the_terminal(cli, script, small_data):
    script(("decline", {"reason": "[bold]x[/bold] \x9b2J"}))
    assert "[bold]x[/bold] \ufffd2J" in cli("mine", "hello", "--data", small_data).stderr


@pytest.mark.parametrize(
    ("pairs", "status", "code", "steps"),
    [
        ([("decline", {"reason": "no factor"})], "declined", 3, 1),
        ([apply("close"), apply("open"), FINISH], "step_limit", 3, 2),
        ([apply("close"), ModelFailure("broken")], "failed", 3, 1),
        ([apply("close"), KeyboardInterrupt()], "interrupted", 130, 1),
    ],
)
def test_a_run_without_a_factor_says_so(cli, script, small_data, earlier, pairs, status, code, steps):
    script(*pairs)
    outcome = cli("mine", REQUEST, "--data", small_data, "--max-steps", 2, "--json")
    assert (outcome.status, outcome.json["status"], outcome.json["expression"]) == (code, status, None)
    manifest, recorded = load_run(Path(outcome.json["run"]))
    assert (manifest.status, len(recorded)) == (status, steps)


def test_a_request_for_a_column_that_the_data_lacks_is_declined(cli, script, small_data, earlier):
    script()
    outcome = cli("mine", "rank of the price-to-earnings ratio", "--data", small_data, "--json")
    assert (outcome.status, outcome.json["status"]) == (3, "declined") and "lacks" in outcome.json["reason"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([" "], "empty"),
        (["x" * 1001], "1,000"),
        ([REQUEST, "--model", "absent.gguf"], "No such file"),
        ([REQUEST, "--model", "output.csv"], "not a GGUF"),
        ([REQUEST, "--model", "cut.gguf"], "truncated"),
        ([REQUEST, "--data", "no_close.csv"], "close"),
        ([REQUEST, "--output", "output.csv/inside.csv"], "cannot write"),
        ([REQUEST, "--trials", "5"], "needs --search"),
        ([REQUEST, "--seed", "-1"], "seed"),
    ],
)
def test_bad_input_is_one_line(cli, small_data, earlier, words, cause):
    Path("cut.gguf").write_bytes(b"GGUF\x03\0\0\0\x10")
    Path("no_close.csv").write_text("date,symbol,volume\n2024-01-02,A,1\n")
    outcome = cli("mine", "--data", small_data, *words)
    (line,) = outcome.stderr.splitlines()
    assert outcome.status == 2 and cause in line


@pytest.mark.parametrize("output", ["output.csv", "output.parquet"])
@pytest.mark.parametrize("room", [100, 50_000])
def test_a_full_disk_leaves_no_half_written_file(cli, script, small_data, earlier, output, room):
    resource = pytest.importorskip("resource")
    script(apply(FORMULA), FINISH)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        outcome = cli("mine", REQUEST, "--data", small_data, "--no-report", "--output", output, "--json")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert outcome.status == 2 and "cannot write" in outcome.json["error"]
    assert not Path("output.parquet").exists()
    assert all(load_run(path.parent)[0].status == "failed" for path in Path("runs").glob("*/manifest.json"))


@pytest.mark.parametrize(
    ("request_", "formula"), [(REQUEST, FORMULA), ("过去20日收盘价与成交量的相关系数", "ts_corr(close, volume, 20)")]
)
def test_the_default_model_builds_the_factor_on_the_real_panel(cli, shared, default_gguf, request_, formula):
    outcome = cli("mine", request_, "--data", shared / "data/us.parquet", "--json")
    assert (outcome.status, outcome.json["expression"]) == (0, formula)
    saved = pl.read_csv("output.csv", schema_overrides={"factor": pl.Float64})
    bars = pl.read_parquet(shared / "data/us.parquet").sort("date")
    apple = bars.filter(symbol="AAPL").tail(int(formula[-3:-1]))
    assert saved.height == bars.filter(pl.col("volume") > 0).height
    assert saved.filter(symbol="AAPL")["factor"][-1] == pytest.approx(apple.select(pl.corr("close", "volume")).item())


def test_two_runs_in_one_folder_both_end_whole(tmp_path, small_data, default_gguf):
    requests = {"20-day average volume": "ts_mean(volume, 20)", REQUEST: FORMULA}
    flags = ("--data", small_data, "--threads", "1", "--json")
    runs = [subprocess.Popen([*MINE, text, *flags], cwd=tmp_path, stdout=subprocess.PIPE) for text in requests]
    results = [json.loads(run.communicate()[0]) for run in runs]
    assert [load_run(tmp_path / result["run"])[0].expression for result in results] == list(requests.values())
    saved = pl.read_csv(tmp_path / "output.csv")
    assert saved.height == pl.read_parquet(small_data).height and saved["expression"][0] in requests.values()


def test_ctrl_c_stops_a_real_model(shared, small_data, earlier):
    model = shared / "models/qwen3-random.gguf"
    command = [*MINE, REQUEST, "--data", small_data, "--model", model, "--threads", "1", "--temperature", "1"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as run:
        while not any(Path("runs").glob("*/manifest.json")):
            with pytest.raises(subprocess.TimeoutExpired):
                run.wait(0.02)
        run.send_signal(signal.SIGINT)
        said = run.communicate()[1]
    assert run.returncode == 130 and "interrupted" in said.splitlines()[-1] and "Traceback" not in said
