"""Results of subexpressions, kept within a memory bound."""

from collections import OrderedDict
from threading import Lock
from typing import Any

from numpy.typing import NDArray

from localagent.formula.tree import Node

REMEMBERED = 50_000


class Cache:
    """Drops the least recently used results once they take more than `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self._results: OrderedDict[Node, NDArray[Any]] = OrderedDict()
        self._seen: set[Node] = set()
        self._lock = Lock()

    def recurs(self, node: Node) -> bool:
        """Whether this was asked before. Only a part that comes up again is worth the cost of a whole column."""
        if node in self._seen:
            return True
        if len(self._seen) >= REMEMBERED:
            self._seen.clear()
        self._seen.add(node)
        return False

    def get(self, node: Node) -> NDArray[Any] | None:
        with self._lock:
            result = self._results.pop(node, None)
            if result is not None:
                self._results[node] = result
            return result

    def put(self, node: Node, result: NDArray[Any]) -> None:
        with self._lock:
            if result.nbytes > self.limit or self._results.setdefault(node, result) is not result:
                return
            self.size += result.nbytes
            while self.size > self.limit:
                self.size -= self._results.popitem(last=False)[1].nbytes
