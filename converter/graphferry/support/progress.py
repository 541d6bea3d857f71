"""Long steps report how far they are. Only the command line listens."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Called with the step's name, and how many of its items are done out of how many.
listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)


def report(step: str, done: int = 0, total: int = 1) -> None:
    if listen := listener.get():
        listen(step, done, total)


def tracked(items: Sequence[T], step: str) -> Iterator[T]:
    for done, item in enumerate(items):
        report(step, done, len(items))
        yield item
