import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import psutil
import pytest

from localagent.runs.record import load_run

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


def until(found, seconds=120):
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
    Path("requests.txt").write_text("\n".join(map(json.dumps, [*lines, {"request": "=" * 1001}])))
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
        os.kill(worker.pid, signal.SIGKILL)

    cluster = ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
    try:
        with ThreadPoolExecutor() as background:
            killing = background.submit(kill_a_worker)
            address = cluster.address_info["gcs_address"]
            subprocess.run([sys.executable, "-m", "localagent", *batch, "--ray", address], check=True)
            killing.result()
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
