"""Share a few things among many threads."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable
from queue import SimpleQueue
from typing import Generic, TypeVar

T = TypeVar("T")


class Pool(Generic[T]):
    """The item given back last is taken first, so a later one is used only when all before it are busy.

    Waiting threads are served in order. With queue.LifoQueue, a busy thread takes its item back before they wake.
    """

    def __init__(self, items: Iterable[T]) -> None:
        self._idle = list(items)[::-1]
        self._waiting: deque[SimpleQueue[T]] = deque()
        self._lock = threading.Lock()

    def take(self) -> T:
        with self._lock:
            if self._idle:
                return self._idle.pop()
            turn: SimpleQueue[T] = SimpleQueue()
            self._waiting.append(turn)
        try:
            return turn.get()
        except BaseException:  # an interrupt must not cost the pool an item
            with self._lock:
                if turn in self._waiting:
                    self._waiting.remove(turn)
            if not turn.empty():
                self.give_back(turn.get())
            raise

    def give_back(self, item: T) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().put(item)
            else:
                self._idle.append(item)
