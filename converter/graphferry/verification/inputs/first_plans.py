"""Guesses at a first request that the model accepts, the likeliest first."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from graphferry.verification.budget import Budget
from graphferry.verification.inputs.generators import Values
from graphferry.verification.inputs.least_sizes import MOST_ELEMENTS, least_sizes, leaves_something
from graphferry.verification.inputs.plans import Axis, Plan, with_partitions
from graphferry.verification.inputs.strategies import kinds_for
from graphferry.verification.inputs.traits import Traits

_USUAL_SIZES = [(5, 5), (2, 32), (2, 64), (1, 224), (2, 2), (1, 1)]  # of the first dimension, and of the others
_LONG_SIZES = [(1, 2**power) for power in (9, 12, 15)]  # for a least size that the IR does not show
_SMALLEST_IMAGE = 32
_RANKS = (1, 2, 3, 0, 4)  # tried for an input of unknown rank
_KIND_COMBINATIONS = 24

_Declared = Mapping[str, Sequence[int | str | None]]


def _declared_shapes(inputs: Sequence[Traits]) -> list[_Declared]:
    """One guess at the shapes, unless a rank is unknown."""
    open_shapes: list[list[int | None]] = [[None] * rank for rank in _RANKS]
    guesses = [[*port.likely_shapes, *open_shapes] if port.shape is None else [port.shape] for port in inputs]
    chosen = itertools.islice(itertools.product(*guesses), (len(_RANKS) + 1) ** 2)
    return [{port.name: shape for port, shape in zip(inputs, shapes, strict=True)} for shapes in chosen]


def _kind_combinations(inputs: Sequence[Traits]) -> list[dict[str, Values]]:
    """Those that depart least from the likeliest kinds come first."""
    kinds = {port.name: kinds_for(port) for port in inputs}
    picks = itertools.product(*(range(len(each)) for each in kinds.values()))
    combinations = sorted(itertools.islice(picks, 4096), key=sum)[:_KIND_COMBINATIONS]
    return [{name: kinds[name][pick] for name, pick in zip(kinds, each, strict=True)} for each in combinations]


def _sized(shapes: _Declared, kinds: dict[str, Values], first: int, other: int) -> Plan:
    axes = [(name, i) for name, dims in shapes.items() for i, dim in enumerate(dims) if not isinstance(dim, int)]
    return Plan(shapes, kinds, {axis: other if axis[1] else first for axis in axes})


def _with_a_small_batch(plan: Plan, budget: Budget) -> Plan:
    """The first plan is run many times, to learn what the model takes."""
    if budget.is_light(plan.full_shapes):
        return plan
    batches = [axis for axis, size in plan.sizes.items() if axis[1] == 0 and size > 1 and axis not in plan.least]
    pair = plan.resized(batches, 2)
    return pair if budget.affords_trial(pair.full_shapes) else plan.resized(batches, 1)


def _from_least_sizes(small: Plan, budget: Budget) -> Iterator[Plan]:
    """For a model whose crops, slices or windows leave nothing of `small`. Other plans for it keep above `least`."""
    if budget.costs.graph is None or leaves_something(budget.costs, small.full_shapes):
        return
    positions = sorted({position for _, position in small.sizes}, reverse=True)
    choices: list[list[Axis]] = [[axis for axis in small.sizes if axis[1]]]
    choices += [[axis for axis in small.sizes if axis[1] == position] for position in positions]
    for axes in filter(None, map(list, dict.fromkeys(map(tuple, choices)))):
        for least in least_sizes(budget.costs, lambda size, axes=axes: small.resized(axes, size).full_shapes):  # type: ignore[misc]
            for size in dict.fromkeys([max(least + 4, _SMALLEST_IMAGE), least + 4, least]):
                yield replace(small.resized(axes, size), least=dict.fromkeys(axes, least))


def _guesses(inputs: Sequence[Traits], budget: Budget) -> Iterator[Plan]:
    declared, combinations = _declared_shapes(inputs), _kind_combinations(inputs)
    smallest = [_sized(shapes, combinations[0], *_USUAL_SIZES[0]) for shapes in declared[: len(_RANKS)]]
    derived = (
        replace(plan, kinds=kinds)
        for small in smallest
        for plan in _from_least_sizes(small, budget)
        for kinds in combinations
    )
    usual = (
        _sized(shapes, kinds, *sizes)
        for shapes, kinds in itertools.product(declared, combinations)
        for sizes in (_USUAL_SIZES if _sized(shapes, kinds, 1, 1).sizes else _USUAL_SIZES[:1])
    )
    # With a guessed rank, it is more likely the rank that is wrong than the size.
    yield from itertools.chain(derived, usual) if len(declared) == 1 else itertools.chain(usual, derived)
    for small, sizes in itertools.product(smallest, _LONG_SIZES):
        plan = _sized(small.shapes, small.kinds, *sizes)
        if sum(map(math.prod, plan.full_shapes.values())) <= MOST_ELEMENTS and budget.affords_trial(plan.full_shapes):
            yield plan


def first_plans(inputs: Sequence[Traits], budget: Budget) -> Iterator[Plan]:
    for plan in _guesses(inputs, budget):
        yield from with_partitions(_with_a_small_batch(plan, budget))
