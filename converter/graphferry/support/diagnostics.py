"""Warnings. They are data for whoever collects them, and a `GraphferryWarning` if nobody keeps them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from graphferry.support.errors import GraphferryWarning, printable

# Innermost last. Each has its list, and whether a warning goes on to the next.
_collectors: ContextVar[tuple[tuple[list[str], bool], ...]] = ContextVar("collectors", default=())


def warn(text: str) -> None:
    text = printable(text)
    for collected, passes_on in reversed(_collectors.get()):
        if text not in collected:
            collected.append(text)
        if not passes_on:
            return
    warnings.warn(text, GraphferryWarning, stacklevel=2)


@contextmanager
def collecting(*, passes_on: bool = False) -> Iterator[list[str]]:
    """Each warning that is given here, once. Unlike `warnings.catch_warnings`, it is safe on threads."""
    collected: list[str] = []
    token = _collectors.set((*_collectors.get(), (collected, passes_on)))
    try:
        yield collected
    finally:
        _collectors.reset(token)
