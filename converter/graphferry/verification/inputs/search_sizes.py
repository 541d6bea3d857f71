"""Trials with large batches and long sequences."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from graphferry.verification.inputs.boundary_values import Columns, extreme
from graphferry.verification.inputs.coverage import Side
from graphferry.verification.inputs.crossings import crossings
from graphferry.verification.inputs.decisions import Decision, Kind
from graphferry.verification.inputs.plans import Axis, Plan
from graphferry.verification.inputs.ranges import id_ranges
from graphferry.verification.inputs.search import (
    FIRST_FEW,
    KEPT_BUDGET,
    LARGE_BATCH_WORK,
    Search,
)

_LONG_WORK = 30_000_000
_MOST_ROWS = 1024
_LARGE_BATCH_SECONDS = 0.04  # later steps run it again and again
_LONG = 260  # past the usual lengths of a sequence, for a cut that only the converted file has
_LONGEST = 2**17
_RUNS_TO_GROW_AND_KEEP = 8


def _work_of(search: Search, plan: Plan) -> int | None:
    return seen.work if (seen := search.observe(plan.plain())) else None


def _has_room(search: Search, plan: Plan, most_seconds: float) -> bool:
    """Growing must leave enough of this step's budget for the trial that it is for."""
    seconds = search.budget.costs.of(plan.full_shapes).seconds
    return seconds <= min(most_seconds, (search.budget.left - search.reserved) / _RUNS_TO_GROW_AND_KEEP)


def _grown(
    search: Search,
    plan: Plan,
    groups: Sequence[list[Axis]],
    largest: int,
    most_work: int,
    most_seconds: float = math.inf,
) -> Plan:
    """Double these sizes in turn, for as long as TensorFlow and the budget allow."""
    growing, works = list(groups), {id(axes): 0 for axes in groups}
    work = (_work_of(search, plan) or most_work) if growing and _has_room(search, plan, most_seconds) else most_work
    while growing:
        axes = growing.pop(0)
        larger = plan.resized(axes, min(2 * plan.sizes[axes[0]], largest))
        # The next step adds about twice what the last one did.
        fits = (
            plan.sizes[axes[0]] < largest
            and work + 2 * works[id(axes)] <= most_work
            and _has_room(search, larger, most_seconds)
        )
        if fits and (now := _work_of(search, larger)) is not None and now <= 2 * most_work:
            plan, works[id(axes)], work = larger, now - work, now
            growing.append(axes)
    return plan


def cover_table_rows(search: Search) -> None:
    """A large batch also comes close to more of the thresholds inside the model."""
    batches = [axes for axes in search.maker.groups if any(position == 0 for _, position in axes)]
    search.large_batch = _grown(search, search.maker.base, batches, _MOST_ROWS, LARGE_BATCH_WORK, _LARGE_BATCH_SECONDS)
    rounds = math.ceil(KEPT_BUDGET / LARGE_BATCH_WORK * search.budget.effort)
    for turn in range(rounds):
        ranges = id_ranges(search.maker, [trial for trial, _ in search.kept]).values()
        rounds_left = rounds - turn
        can_finish = any(0 < each.unread <= rounds_left * each.per_trial(search.large_batch) for each in ranges)
        if not (can_finish or (turn == 0 and search.large_batch is not search.maker.base)):
            break
        if not (feeds := search.drawn(search.large_batch)) or not search.offer(feeds, always=True):
            break


def reach_long_sizes(search: Search) -> None:
    base, groups = search.maker.base, search.maker.groups
    for axes in [axes for axes in groups if all(position for _, position in axes)][:FIRST_FEW]:
        if search.budget.is_light(base.full_shapes):
            long = _grown(search, base, [axes], _LONG, 4 * LARGE_BATCH_WORK)
        else:  # doubling step by step would cost more than the trial
            long = search.maker.with_a_long_size(axes) or base
        if long is not base and (feeds := search.drawn(long)):
            search.offer(feeds, always=True)
    for axes in groups:
        names = {name for name, _ in axes}
        decisions = [each for each in search.tally.reached if not each.flow.inputs.isdisjoint(names)]
        _past_the_bounds(search, axes, [each for each in decisions if each.is_on_sizes and each.kind is not Kind.FLAG])


def _past_the_bounds(search: Search, axes: list[Axis], decisions: Sequence[Decision]) -> None:
    base = search.maker.base
    wanted = [
        (decision, place, bound)
        for decision in decisions
        for place, reached in search.tally.reached[decision].items()
        for bound, sides in zip(reached.bounds.tolist(), reached.sides.tolist(), strict=True)
        if bound > 1 and (decision.kind is not Kind.SIZE or (len(reached.extremes) > 1 and not sides & Side.HIGH))
    ]
    if not wanted:
        return

    @cache
    def at(size: float) -> tuple[Columns, int]:
        seen = search.observe(base.resized(axes, int(size)).plain())
        return (seen.columns, seen.work) if seen else ({}, 0)

    def largest(decision: Decision, place: int, size: float) -> float | None:
        return extreme(at(size)[0], decision, place, np.fmax)

    ladder = [1, base.sizes[axes[0]], 2 * base.sizes[axes[0]]]
    # Sizes grow only while they move something towards its bound, and 64 is no proof that they do not.
    while ladder[-1] < _LONGEST and 0 < at(ladder[-1])[1] <= _LONG_WORK // 2:
        pairs = [(largest(d, i, ladder[1]), largest(d, i, ladder[-1]), bound) for d, i, bound in wanted]
        if not any(now is not None and now <= b and (now != first or ladder[-1] < 64) for first, now, b in pairs):
            break
        ladder.append(2 * ladder[-1])
    for decision, place, bound in wanted:
        for low, high in crossings(partial(largest, decision, place), bound, ladder, whole=True):
            # Well past a slice, so that a longer cut shows too.
            sizes = [high + 1, high, 2 * high] if decision.kind is Kind.SIZE else [low - 1, low, high, high + 1]
            for size in sizes:
                if 0 < size <= max(ladder[-1], high + 1) and (feeds := search.drawn(base.resized(axes, int(size)))):
                    search.offer(feeds, always=size == high + 1)
