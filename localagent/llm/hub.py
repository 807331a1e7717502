"""Fetch a known model's files from the Hugging Face Hub, through its cache."""

import hashlib
import re
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tqdm import tqdm

from localagent.errors import InputError
from localagent.files import sha256_of
from localagent.llm.known import KnownModel
from localagent.llm.progress import Progress


def fetch(model: KnownModel, filename: str, progress: Progress | None = None) -> Path:
    """The file in the Hub's cache. One that is there already, at a pinned revision, costs no network call."""
    for again in (False, True):
        path = _download(model, filename, progress, again)
        if _is_intact(path):
            return path
    raise InputError(f"{filename} of {model.repository} arrived damaged; try again later")


def _download(model: KnownModel, filename: str, progress: Progress | None, again: bool) -> Path:
    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if progress:
                progress(f"Downloading {filename}", int(self.n), int(self.total) if self.total else None)

    try:
        return Path(
            hf_hub_download(model.repository, filename, revision=model.revision, force_download=again, tqdm_class=Bar)
        )
    except Exception as error:  # The client lets through the errors of whichever HTTP or Xet library it uses.
        cause = " ".join(str(error.__cause__ or error).split())[:160].rstrip(".") or type(error).__name__
        raise InputError(
            f"cannot download {filename} of {model.repository} ({cause}); "
            "check the connection and try again, or pass --model with a GGUF from another machine"
        ) from error


def _is_intact(path: Path) -> bool:
    """The cache names a file by its hash, which the client itself never checks: SHA-256, or git's for a small one."""
    name = path.resolve().name
    if re.fullmatch("[0-9a-f]{40}", name):
        content = path.read_bytes()
        return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest() == name
    return not re.fullmatch("[0-9a-f]{64}", name) or sha256_of(path) == name
