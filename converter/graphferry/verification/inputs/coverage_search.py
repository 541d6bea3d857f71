"""Add trials that reach what random inputs do not."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.support.progress import tracked
from graphferry.verification.inputs.search import Search
from graphferry.verification.inputs.search_boundaries import reach_boundaries
from graphferry.verification.inputs.search_sizes import cover_table_rows, reach_long_sizes
from graphferry.verification.inputs.search_thresholds import approach_thresholds, scale_values
from graphferry.verification.recording.cases import Trial

_STEPS = (cover_table_rows, reach_long_sizes, scale_values, reach_boundaries, approach_thresholds)


def with_more_coverage(search: Search, trials: Sequence[Trial]) -> list[Trial]:
    """The trials, made finite, and more. The last stays last, as it is the one that is timed."""
    search.make_finite(trials)
    count = search.first_count = len(search.kept)
    for step in tracked(_STEPS if search.maker.base.kinds else (), "reaching the model's decisions"):
        search.run_step(step)
    kept = [trial for trial, _ in search.kept]
    return [*kept[: count - 1], *kept[count:], kept[count - 1]]
