"""Read a batch file: JSON Lines, or one request a line."""

from pathlib import Path

from charset_normalizer import from_bytes
from pydantic import BaseModel, ValidationError

from localagent.errors import InputError

MAX_BYTES = 10_000_000


class Request(BaseModel):
    request: str
    formulas: tuple[str, ...] = ()
    """Accepted answers, against which the result is marked."""
    language: str | None = None
    difficulty: str | None = None


def read_requests(path: Path) -> list[Request]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a batch")
        text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "gb18030", "cp1252"], threshold=1).best()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if text is None:
        raise InputError(f"{path} is not text: save it as UTF-8")
    lines = enumerate(str(text).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
    requests = [_request(line.strip(), f"{path}, line {number}") for number, line in lines if not _is_comment(line)]
    if not requests:
        raise InputError(f"{path} holds no requests")
    return requests


def _is_comment(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith(("#", "//"))


def _request(line: str, place: str) -> Request:
    if not line.startswith(("{", "[{")) and line != "[":
        return Request(request=line)
    try:
        return Request.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise InputError(f'{place} is not one JSON object like {{"request": "..."}}: {cause}') from error
