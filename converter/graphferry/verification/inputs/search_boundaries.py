"""Trials whose inputs lie at and around the constants that they are compared with."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np

from graphferry.ir import Array
from graphferry.verification.inputs.boundary_values import BoundaryValues, Columns
from graphferry.verification.inputs.decisions import Decision, Kind
from graphferry.verification.inputs.plans import Feeds
from graphferry.verification.inputs.search import (
    CLOSE,
    FIRST_FEW,
    MOST_KEPT,
    SEARCH_BUDGET,
    BudgetSpent,
    Search,
)

_MOST_COLUMNS = 64


def _find_boundaries(search: Search) -> None:
    sample, boundaries = search.sample(), BoundaryValues(search.tally, half_weights=search.half_weights)

    def glance(name: str, decisions: Sequence[Decision], value: float) -> Columns:
        low, high = search.limits(name)
        return search.glance(search.filled(sample, name, min(max(value, low), high)), decisions, sample[name].size)

    for name in search.free:
        search.budget_left = max(search.budget_left, SEARCH_BUDGET // 20)
        with suppress(BudgetSpent):
            if (found := boundaries.of(name, sample[name].dtype, search.limits(name), partial(glance, name))).size:
                search.boundaries[name] = found


def _cycled(feeds: Feeds, boundaries: dict[str, Array], turn: int) -> Feeds:
    """Down the rows, and on through the turns, each column goes through all the boundaries."""
    changed = {}
    for name, values in boundaries.items():
        shape, rng = feeds[name].shape, np.random.default_rng(list(name.encode()))
        rows = np.arange(_rows(shape)) + turn * _rows(shape)
        starts = rng.integers(len(values), size=feeds[name].size // max(len(rows), 1))
        # Another order in each round lets the inputs meet in other combinations.
        rounds = range(int(rows.max(initial=0)) // len(values) + 1)
        order = np.concatenate([rng.permutation(len(values)) for _ in rounds])
        changed[name] = values[(order[rows, None] + starts) % len(values)].reshape(shape)
    return {**feeds, **changed}


def _cycle_through_boundaries(search: Search) -> None:
    boundaries, sample = dict(search.boundaries), search.sample()
    feeds = (search.drawn(search.large_batch) or sample) if boundaries else sample
    turn, are_sifted = 0, False
    while any(turn * _rows(feeds[name].shape) < 2 * len(each) for name, each in boundaries.items() if feeds[name].size):
        if not search.offer(_cycled(feeds, boundaries, turn), always=True) and not are_sifted:
            valid = {
                n: [bool(search.valid(search.filled(sample, n, v))) for v in each] for n, each in boundaries.items()
            }
            boundaries, are_sifted = {name: boundaries[name][own] for name, own in valid.items() if any(own)}, True
            continue
        turn += 1


def _fill_with_each_boundary(search: Search) -> None:
    """A decision on a sum needs the whole input at its boundary; where that is not valid, one column may be."""
    sample = search.sample()
    for name, values in search.boundaries.items():
        steps = [each for each in search.tally.reached if each.kind is Kind.STEP and name in each.flow.near]
        width = sample[name].shape[-1] if sample[name].ndim else 0
        for value in values:
            if not (search.uncovered([name]) or any(search.tally.lacks(each, CLOSE) for each in steps)):
                break
            if not search.offer(search.filled(sample, name, value)) and 1 < width <= _MOST_COLUMNS:
                for column in range(width if search.uncovered([name]) else 0):
                    search.offer(search.filled(sample, name, value, column))


def _boundaries_in_branches(search: Search) -> None:
    """Change one column at a time of inputs that take the branch, so that most changes still take it."""
    for decision, feeds in list(search.ran_on.items()):
        for name in sorted(decision.flow.near & search.boundaries.keys()) if decision.is_inner else ():
            columns = range(min(feeds[name].shape[-1], _MOST_COLUMNS)) if feeds[name].ndim else ()
            for column, value in product([None, *columns], search.boundaries[name]):
                is_rough = decision.kind is Kind.STEP and search.tally.lacks(decision, CLOSE)
                if is_rough or any(search.tally.missed(decision)):
                    search.offer(search.filled(feeds, name, value, column))


def _mix(search: Search) -> None:
    """Some decisions need several things at once."""
    for turn in range(MOST_KEPT):
        steps = [
            each
            for each in search.tally.reached
            if each.kind is Kind.STEP and each.flow.near & search.boundaries.keys()
        ]
        is_rough = any(search.tally.lacks(each, CLOSE) for each in steps)
        if not (
            is_rough or any(any(search.tally.missed(each)) for each in search.uncovered(list(search.maker.base.kinds)))
        ):
            break
        feeds = search.with_normal_values(
            search.maker.draw(search.large_batch if turn < FIRST_FEW else search.maker.base), 4 ** (turn % 3)
        )
        for name, values in search.boundaries.items():
            if search.rng.random() < 0.8:
                shape = feeds[name].shape if turn % 2 else ()
                feeds = search.filled(feeds, name, values[search.rng.integers(len(values), size=shape)])
        if not search.offer(feeds):
            search.offer(search.domains.applied(feeds))


def reach_boundaries(search: Search) -> None:
    """A branch shows its own bounds only once it has run, which may take the boundaries of the branch around it."""
    for _ in range(FIRST_FEW):
        known = sum(map(len, search.tally.reached.values()))
        uses = (_cycle_through_boundaries, _fill_with_each_boundary, _boundaries_in_branches)
        for step in (_find_boundaries, *uses, _mix):
            search.run_step(step)
        if known == sum(map(len, search.tally.reached.values())):
            break


def _rows(shape: tuple[int, ...]) -> int:
    """A vector may be a single row."""
    return shape[0] if len(shape) > 1 or math.prod(shape) > _MOST_COLUMNS else 1
