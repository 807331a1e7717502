"""Small pieces of work kept between runs. Any may be deleted or damaged, and is then made again."""

import hashlib
from contextlib import suppress
from pathlib import Path

from localagent.errors import InputError
from localagent.files import cache_folder, caching, product_digest, replacing

SEAL_BYTES = hashlib.sha256().digest_size


class Store:
    """One folder of the cache, with the `most` latest entries. Those of another version of the product are not seen."""

    def __init__(self, name: str, most: int) -> None:
        self._name, self._most = name, most

    def get(self, key: str) -> bytes | None:
        if not caching():
            return None
        path = self._path(key)
        try:
            saved = path.read_bytes()
        except OSError:
            return None
        seal, value = saved[:SEAL_BYTES], saved[SEAL_BYTES:]
        return value if seal == _seal(path, value) else None

    def set(self, key: str, value: bytes) -> None:
        if not caching():
            return
        path = self._path(key)
        with suppress(InputError, OSError):  # Without room for the file, the next run is only slower.
            with replacing(path) as scratch:
                scratch.write_bytes(_seal(path, value) + value)
            for stale in sorted(path.parent.glob("*.kept"), key=lambda each: each.stat().st_mtime_ns)[: -self._most]:
                stale.unlink()

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(ascii((product_digest(), key)).encode()).hexdigest()[:32]
        return cache_folder() / self._name / f"{name}.kept"


def _seal(path: Path, value: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + value).digest()
