import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import psutil
import pytest

from localagent.runs.batch import task
from localagent.runs.batch.requests import read_requests
from localagent.runs.batch.summary import summarise
from localagent.runs.batch.sweep import SCHEMA
from localagent.runs.job import MAX_REQUEST, Job
from localagent.runs.record import current_versions, load_run

ANSWERS = {
    "20-day average volume": "ts_mean(volume, 20)",
    "10日收益率的标准差": "ts_std(returns, 10)",
    "Correlation of close and volume over 10 days": "ts_corr(close, volume, 10)",
}


@pytest.fixture
def batch(cli, small_data, default_gguf):
    Path("requests.txt").write_text("\n".join(ANSWERS), encoding="utf-8")
    return "batch", "requests.txt", "--data", str(small_data), "--seeds", "0,1", "--threads", "1"


def finished():
    manifests = {path: load_run(path.parent)[0] for path in Path("runs").glob("*/manifest.json")}
    return {path: manifest.created for path, manifest in manifests.items() if manifest.complete}


def until(found, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def assert_all_done():
    table = pl.read_csv("results.csv")
    assert table.select("request", "seed", "expression").rows() == [
        (request, seed, formula) for request, formula in ANSWERS.items() for seed in (0, 1)
    ]


def test_a_job_equals_the_same_mine_alone_and_a_bad_one_is_a_row(cli, batch, small_data):
    lines = [{"request": request, "formulas": [formula]} for request, formula in ANSWERS.items()]
    lines[0]["formulas"] = ["volume"]
    Path("requests.txt").write_text("\n".join(map(json.dumps, [*lines, {"request": "=" * (MAX_REQUEST + 1)}])))
    summary = cli(*batch, "--temperature", 0.3, "--json").json
    assert summary["statuses"] == {"failed": 2, "finished": 6}
    assert [row["correct"] for row in summary["results"]] == [False] * 2 + [True] * 4 + [None] * 2
    assert (summary["agreement"][0]["unanimous"], summary["accuracy"][0]["correct"]) == (3, pytest.approx(2 / 3))
    assert pl.read_csv("results.csv")["request"][-1].startswith("'=")

    row = summary["results"][3]
    alone = cli("mine", row["request"], "--data", small_data, "--seed", 1, "--temperature", 0.3, "--json").json
    (ours, our_steps), (theirs, their_steps) = load_run(Path(row["run"])), load_run(Path(alone["run"]))
    assert (ours.values_sha256, ours.metrics, our_steps) == (theirs.values_sha256, theirs.metrics, their_steps)


def test_a_killed_batch_resumes_with_nothing_lost_or_done_twice(cli, batch):
    with subprocess.Popen([sys.executable, "-m", "localagent", *batch]) as first:
        until(finished)
        first.kill()
    done = finished()
    assert cli(*batch, "--json").json["ran"] == 6 - len(done) > 0
    assert done.items() < finished().items()
    assert_all_done()


def test_a_local_worker_may_die(batch):
    with subprocess.Popen([sys.executable, "-m", "localagent", *batch, "--workers", "2"]) as run:
        until(finished)
        next(child for child in psutil.Process(run.pid).children() if "spawn_main" in child.cmdline()[-2]).kill()
    assert run.returncode == 0
    assert_all_done()


def test_a_ray_worker_may_die(batch, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray then keeps to loopback, on any system.
    import ray

    def kill_a_worker():
        until(finished)
        ours = psutil.Process().children(recursive=True)
        worker = until(lambda: next((each for each in ours if "ray::perform" in " ".join(each.cmdline())), None))
        worker.kill()

    cluster = ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
    try:
        with ThreadPoolExecutor() as background:
            killing = background.submit(kill_a_worker)
            address = cluster.address_info["gcs_address"]
            subprocess.run([sys.executable, "-m", "localagent", *batch, "--ray", address], check=True)
            killing.result()
        too_many = [sys.executable, "-m", "localagent", *batch, "--ray", address, "--seeds", "2", "--threads", "3"]
        assert b"largest node has 2 CPUs" in subprocess.run(too_many, capture_output=True, timeout=120).stderr
    finally:
        ray.shutdown()
    assert address.startswith("127.0.0.1:")
    assert_all_done()


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "no requests"), (b'{"request": "a"}\n{"text": "b"}', "line 2"), (b"[\n{}]", "line 1")]
)
def test_a_bad_file_is_refused(cli, content, cause):
    Path("requests.txt").write_bytes(content)
    assert cause in cli("batch", "requests.txt", "--json").json["error"]


def test_comments_are_not_requests(tmp_path):
    (path := tmp_path / "requests.txt").write_text("# momentum\n  # indented\n\nAlpha #1\n// note\n")
    assert [each.request for each in read_requests(path)] == ["Alpha #1"]


def test_a_batch_in_which_every_job_failed_says_so_and_keeps_the_earlier_table(cli, small_data):
    Path("requests.txt").write_text("20-day average volume")
    Path("broken.gguf").write_text("not a model")
    words = ("batch", "requests.txt", "--data", small_data, "--model", "broken.gguf")
    outcome = cli(*words)
    assert outcome.status == 3 and "not a GGUF" in outcome.stderr
    row = pl.read_csv("results.csv").row(0, named=True)
    assert (row["status"], row["data"]) == ("failed", str(small_data)) and row["price_basis"]
    earlier = Path("results.csv").read_bytes()
    assert (cli(*words, "--seeds", "0,1").status, Path("results.csv").read_bytes()) == (3, earlier)


def test_a_changed_product_runs_a_job_again(monkeypatch):
    job = task.Task(Job(request="volume"), Path("runs"), "data", "model", report=False)
    before = job.folder
    monkeypatch.setattr(task, "current_versions", lambda: current_versions() | {"build": "another"})
    assert job.folder != before


def test_an_unsure_guess_counts_as_right_but_not_as_saved():
    rows = [("finished", True), ("unsure", True), ("finished", False), ("unsure", False), ("unsure", False)]
    table = pl.DataFrame([{"status": status, "correct": right, "expression": "x"} for status, right in rows], SCHEMA)
    (row,) = summarise(table)["accuracy"]
    assert (row["correct"], row["right_and_saved"], row["wrong_and_saved"]) == (0.4, 0.2, 0.2)


def test_seeds_of_a_discovery_need_no_file_and_no_model(cli, small_data):
    words = ("batch", "--data", small_data, "--seeds", "0,1", "--trials", 40, "--factors", 3, "--json")
    assert "--factors needs --discover" in cli(*words).json["error"]
    rows = cli(*words, "--discover").json["results"]
    assert [(row["model"], row["status"]) for row in rows] == [("none", "finished")] * 2 and rows[0]["verdict"]
    assert cli("replay", rows[1]["run"]).status == 0
