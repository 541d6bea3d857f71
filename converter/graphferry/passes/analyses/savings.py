"""What the optimisations have saved, for `convert` to tell."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_WORDING = {
    "rows": "only the rows that are read in {}",
    "copies": "once for all copies in {}",
    "invariants": "once for all iterations in {}",
    "projections": "projected tables in place of {}",
    "one_hot": "lookups in place of {}",
}
_counts: ContextVar[Counter[str] | None] = ContextVar("savings", default=None)


@contextmanager
def counting_savings() -> Iterator[Counter[str]]:
    """Gives the number of operations that each optimisation has made cheaper, by its name."""
    counts: Counter[str] = Counter()
    token = _counts.set(counts)
    try:
        yield counts
    finally:
        _counts.reset(token)


def note_saving(optimization: str, operations: int) -> None:
    if operations and (counts := _counts.get()) is not None:
        counts[optimization] += operations


def describe_savings(counts: Counter[str]) -> list[str]:
    """One line, or none."""
    parts = [_WORDING[name].format(f"{count} operation{'s' * (count != 1)}") for name, count in counts.items()]
    return [f"saved work: {'; '.join(parts)}"] if parts else []
