"""Fetch a known model's files from the Hugging Face Hub, through its cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from tqdm import tqdm

from localagent.errors import InputError
from localagent.files import sha256_of
from localagent.llm.known import KnownModel
from localagent.llm.progress import Progress


def fetch(model: KnownModel, filename: str, progress: Progress | None = None) -> Path:
    """The file in the Hub's cache, with its bytes checked. A pinned one that is there already costs no network call."""
    with _explained(model, filename):
        revision, sha256 = _expected(model, filename)
    for again in (False, True):
        with _explained(model, filename):
            bar = _bar(f"Downloading {filename}", progress)
            path = Path(
                hf_hub_download(model.repository, filename, revision=revision, force_download=again, tqdm_class=bar)
            )
        if sha256_of(path) == sha256:
            return path
    raise InputError(f"{filename} of {model.repository} arrived damaged; try again later")


def _expected(model: KnownModel, filename: str) -> tuple[str | None, str | None]:
    """The revision and its SHA-256. The cache's file names will not do: through Xet, they are another kind of hash."""
    if filename in model.sha256:
        return model.revision, model.sha256[filename]
    published = get_hf_file_metadata(hf_hub_url(model.repository, filename, revision=model.revision))
    return published.commit_hash, published.etag


def _bar(stage: str, progress: Progress | None) -> type[Any]:
    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if progress:
                progress(stage, int(self.n), int(self.total) if self.total else None)

    return Bar


@contextmanager
def _explained(model: KnownModel, filename: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The client lets through the errors of whichever HTTP or Xet library it uses.
        cause = " ".join(str(error.__cause__ or error).split())[:160].rstrip(".") or type(error).__name__
        raise InputError(
            f"cannot download {filename} of {model.repository} ({cause}); "
            "check the connection and try again, or pass --model with a GGUF from another machine"
        ) from error
