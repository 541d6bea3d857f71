"""Trials that reach the thresholds deep in a model, by scaling inputs and by interpolating between two."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from graphferry.ir import dtypes
from graphferry.verification.inputs.boundary_values import Columns
from graphferry.verification.inputs.coverage import Side
from graphferry.verification.inputs.crossings import crossings
from graphferry.verification.inputs.decisions import Decision, Kind
from graphferry.verification.inputs.plans import Feeds
from graphferry.verification.inputs.search import (
    CLOSE,
    FIRST_FEW,
    Search,
)

_USUAL_SCALES: tuple[float, ...] = (16, 256)
_SCALES: tuple[float, ...] = (4, 64, 2**12, 2**16, 2**20, 2**-4, 2**-10, 0)
_APPROACH_SCALES = (1, 1, 1, 16, 16, 256, *(2**power for power in (12, 12, 16, 16, 20, 20)))
_STEP_CLEAR = 3e-3  # of the way between two inputs


def scale_values(search: Search) -> None:
    """Larger values reach the clips behind a product, and those that only the converted file has."""
    sample = search.sample()
    has_floats = any(sample[name].dtype in dtypes.FLOATS for name in search.amounts)
    for scale in _USUAL_SCALES if has_floats else ():
        if not search.offer(feeds := search.with_normal_values(sample, scale), always=True):
            search.offer(search.domains.applied(feeds), always=True)
    for scale in _SCALES:
        names = [name for name in search.amounts if search.uncovered([name])]
        for change in (lambda x: x, np.abs, lambda x: -np.abs(x)) if names else ():
            feeds = search.changed(search.with_normal_values(sample, 1), names, lambda x, c=change, s=scale: c(x) * s)  # type: ignore[misc]
            if not search.offer(feeds):
                search.offer(search.domains.applied(feeds))


def approach_thresholds(search: Search) -> None:
    """Close in on the thresholds deep in the model, along the line between two inputs on either side."""
    sample = search.sample()
    floats = [name for name in search.amounts if sample[name].dtype in dtypes.FLOATS]
    for decision in search.tally.reached:
        is_exact = decision.flow.precision is None
        is_fine = not search.half_weights and decision.flow.precision in (dtypes.FLOAT32, dtypes.FLOAT64)
        # No boundary finds where two integers meet, as boundaries are for one input at a time.
        names = [name for name in search.amounts if name in decision.flow.values]
        names = names if is_exact and decision.is_relative else floats
        if decision.kind is not Kind.STEP or not (is_fine or is_exact) or decision.flow.values.isdisjoint(names):
            continue
        if is_exact and decision.is_relative and search.tally.lacks(decision, Side.EQUAL):
            search.offer(search.changed(sample, names, np.ones_like))
        for scale in _APPROACH_SCALES:
            if search.tally.lacks(decision, CLOSE):
                _approach_along(search, decision, sample, search.with_normal_values(sample, scale, names), names)
        _approach_between_rows(search, decision, names)


def _approach_between_rows(search: Search, decision: Decision, names: Sequence[str]) -> None:
    """Random inputs may all be on one side, or not finite. The rows of a trial that reached both are neither."""
    for trial, _ in search.kept[::-1]:
        if not search.tally.lacks(decision, CLOSE):
            break
        columns = search.glance(trial.inputs, [decision], search.work).get(decision, ())
        if any(((each.values > b).any() and (each.values < b).any()) for each in columns for b in each.bounds):
            for _ in range(FIRST_FEW):
                seed = search.rng.integers(2**32)  # inputs of one length are shuffled alike
                shuffled = {
                    name: np.random.default_rng(seed).permutation(trial.inputs[name])
                    for name in names
                    if trial.inputs[name].ndim
                }
                if search.tally.lacks(decision, CLOSE):
                    _approach_along(search, decision, trial.inputs, {**trial.inputs, **shuffled}, names)


def _approach_along(search: Search, decision: Decision, start: Feeds, end: Feeds, names: Sequence[str]) -> None:
    def blended(share: float) -> Feeds:
        mixed = {name: start[name] + share * (end[name].astype(float) - start[name]) for name in names}
        mixed = {name: np.clip(array, *search.limits(name)) for name, array in mixed.items()}
        return {**start, **{name: np.asarray(array).astype(start[name].dtype) for name, array in mixed.items()}}

    @cache
    def at(share: float) -> Columns:
        return search.glance(blended(share), [decision], search.work)

    def element(place: int, index: int, share: float) -> float | None:
        values = next((each.values for each in at(share).get(decision, ()) if each.place == place), ())
        return float(values[index]) if index < len(values) and np.isfinite(values[index]) else None

    for place, values, bounds in at(0).get(decision, [])[:FIRST_FEW]:
        sides = search.tally.reached[decision][place].sides
        for bound in bounds[~sides & int(CLOSE) != 0][:FIRST_FEW] if values.size else ():
            # The closest of the elements that end on the other side, or else of all.
            ends = next((each.values for each in at(1).get(decision, ()) if each.place == place), values)
            stays = (values > bound) == ((ends if ends.shape == values.shape else values) > bound)
            measure = partial(element, place, int(np.lexsort([np.abs(values - bound), stays])[0]))
            for level in bound + np.array([-2e-3, 2e-3]) * max(abs(bound), 1):
                for span in crossings(measure, float(level), (-1, 0, 1, 2), whole=False)[:1]:
                    for share in span:
                        search.offer(blended(share))
                    if decision.is_relative and level > bound:
                        # Large operands have a wide tolerance, in which any choice passes as a near tie.
                        for step in (-_STEP_CLEAR, _STEP_CLEAR):
                            search.offer(blended(span[0] * (1 + step)), always=True)
                            search.offer(blended(span[0] + step), always=True)
