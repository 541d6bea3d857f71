"""Long steps report how far they are. Only the command line listens."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Called with the step's name, and how many of its items are done out of how many.
listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)


def tracked(items: Sequence[T], step: str) -> Iterator[T]:
    report = listener.get()
    for done, item in enumerate(items):
        if report:
            report(step, done, len(items))
        yield item
