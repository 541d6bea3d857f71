"""Add trials that reach what random inputs do not."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.verification.inputs.search import Search
from graphferry.verification.inputs.search_boundaries import reach_boundaries
from graphferry.verification.inputs.search_sizes import cover_table_rows, reach_long_sizes
from graphferry.verification.inputs.search_thresholds import approach_thresholds, scale_values
from graphferry.verification.recording.cases import Trial

_STEPS = (cover_table_rows, reach_long_sizes, scale_values, reach_boundaries, approach_thresholds)
_SHARE_OF_A_STEP = 0.5  # of what is left of the budget


def with_more_coverage(search: Search, trials: Sequence[Trial]) -> list[Trial]:
    """The trials, made finite, and more."""
    search.make_finite(trials)
    search.first_count = len(search.kept)
    for step in _STEPS if search.maker.base.kinds else ():
        search.budget.report("reaching the model's decisions")
        search.reserved = 0 if step is _STEPS[-1] else max(search.budget.left, 0) * (1 - _SHARE_OF_A_STEP)
        search.run_step(step)
    return [trial for trial, _ in search.kept]
