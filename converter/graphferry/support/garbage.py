"""Python's search for garbage, which takes ever longer as a graph grows."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

RARELY = 200_000  # new objects between two searches; building graphs makes many, and little garbage


@contextmanager
def collecting_rarely() -> Iterator[None]:
    usual, *others = gc.get_threshold()
    if not 0 < usual < RARELY:  # the caller's choice, or that of a conversion on another thread
        yield
        return
    gc.set_threshold(RARELY, *others)
    try:
        yield
    finally:
        gc.set_threshold(usual, *others)
