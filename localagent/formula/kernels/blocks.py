"""Work in cache-sized blocks, on as many threads as polars uses. No result depends on where blocks are cut."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
import polars as pl

Block = TypeVar("Block")

BLOCK_SIZE = 1 << 16
# Beyond this many, threads spend their time waiting for the interpreter lock.
MAX_THREADS = 4


def blocks_of(count: int, width: int = 1, scale: int = 1) -> list[slice]:
    """Slices that cover `count` items of `width` numbers each."""
    step = max(1, scale * BLOCK_SIZE // max(1, width))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def for_each(work: Callable[[Block], None], blocks: Sequence[Block]) -> None:
    """Call `work` on every block, with numpy quiet about NaN and overflow. `work` must not call `for_each`."""
    pending = iter(blocks)

    def drain() -> None:
        try:
            with np.errstate(all="ignore"):
                for block in pending:
                    work(block)
        finally:
            deque(pending, maxlen=0)  # after an error or Ctrl-C, the other threads stop too

    _keep_freed_memory()
    threads = min(pl.thread_pool_size(), MAX_THREADS, len(blocks))
    helpers = [_pool().submit(drain) for _ in range(threads - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


@cache
def _keep_freed_memory() -> None:
    """Freeing one large allocation raises glibc's thresholds, so a block reuses the last one's pages.

    Otherwise each block's temporaries go back to the system, and faulting them in again triples the cost of a rank.
    """
    np.empty(30 << 20, dtype=np.uint8)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS - 1, thread_name_prefix="kernel")
