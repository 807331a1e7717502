"""`model pull`, against a mock hub on loopback."""

import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

import pytest

WEIGHTS = b"GGUF" + bytes(range(256)) * 4000
COMMIT = "1" * 40
QWEN = [f"/Qwen/Qwen3-4B-GGUF/resolve/{revision}/Qwen3-4B-Q4_K_M.gguf" for revision in ("main", COMMIT)]
SAVED = Path("models/qwen.gguf")


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(self.server.status if self.path in QWEN else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(WEIGHTS).hexdigest()}"')
        self.send_header("Content-Length", str(len(WEIGHTS) if self.path in QWEN else 0))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.path in QWEN:
            self.wfile.write(self.server.body)
            self.server.sent.set()
            self.server.may_close.wait(60)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.status, server.body, server.sent, server.may_close = 200, WEIGHTS, Event(), Event()
        server.may_close.set()
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.may_close.set()
        server.shutdown()


def start_pull(hub):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    ours = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": "hub", "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-m", "localagent", "model", "pull", "qwen", "--json"]
    return subprocess.Popen(command, env=inherited | ours, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def pull(hub):
    process = start_pull(hub)
    stdout, stderr = process.communicate()
    assert "Traceback" not in stderr
    return process.returncode, json.loads(stdout), stderr


def test_qwens_own_file_is_saved_and_listed(hub, cli):
    status, result, progress = pull(hub)
    assert (status, result["path"], SAVED.read_bytes()) == (0, str(SAVED), WEIGHTS)
    assert "Downloading Qwen3-4B-Q4_K_M.gguf" in progress
    listing = cli("model", "list", "--json").json
    assert {"path": str(SAVED), "bytes": len(WEIGHTS)} in listing["installed"]
    assert next(model for model in listing["known"] if model["name"] == "qwen")["installed"]


@pytest.mark.parametrize("linked", [True, False], ids=["with symlinks", "without symlinks"])
def test_a_corrupt_cache_is_downloaded_again(hub, linked):
    pull(hub)
    cached = next(Path("hub").rglob("*.gguf"))
    if not linked:
        cached.unlink()
    cached.resolve().write_bytes(bytes(len(WEIGHTS)))
    assert (pull(hub)[0], SAVED.read_bytes()) == (0, WEIGHTS)


def test_a_blob_that_xet_names_by_another_hash_is_accepted(hub):
    pull(hub)
    cached = next(Path("hub").rglob("*.gguf"))
    blob = cached.resolve().rename(cached.resolve().with_name("ab" * 32))
    cached.unlink()
    cached.symlink_to(blob)
    hub.body = b"must not be needed"
    assert (pull(hub)[0], SAVED.read_bytes()) == (0, WEIGHTS)


def test_a_download_that_is_killed_leaves_no_model_and_can_be_run_again(hub):
    hub.body = WEIGHTS[:1000]
    hub.may_close.clear()
    with start_pull(hub) as process:
        assert hub.sent.wait(60)
        process.kill()
    assert not SAVED.exists()
    hub.body = WEIGHTS
    hub.may_close.set()
    assert (pull(hub)[0], SAVED.read_bytes()) == (0, WEIGHTS)


@pytest.mark.parametrize(
    ("status", "body", "cause"), [(403, WEIGHTS, "403"), (200, WEIGHTS[::-1], "damaged")], ids=["refused", "damaged"]
)
def test_a_failed_download_names_its_cause_and_keeps_the_earlier_model(hub, status, body, cause):
    hub.status, hub.body = status, body
    SAVED.parent.mkdir()
    SAVED.write_bytes(b"earlier")
    code, result, _ = pull(hub)
    assert code == 2 and cause in result["error"]
    assert (list(SAVED.parent.iterdir()), SAVED.read_bytes()) == ([SAVED], b"earlier")


@pytest.mark.parametrize(
    ("words", "cause"), [(["gpt"], "smollm2-135m"), (["qwen", "--quantization", "Q8_0"], "Q4_K_M")]
)
def test_what_cannot_be_pulled_is_refused(cli, words, cause):
    assert cause in cli("model", "pull", *words, "--json").json["error"]


def test_someone_elses_model_of_that_name_stays(hub):
    SAVED.parent.mkdir()
    SAVED.write_bytes(b"GGUF fine-tuned")
    code, result, _ = pull(hub)
    assert (code, SAVED.read_bytes()) == (2, b"GGUF fine-tuned") and "--replace" in result["error"]
