"""The values of an input that lie at and around the bounds of the decisions that it reaches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np

from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, DType
from graphferry.verification.inputs.coverage import Side, Tally
from graphferry.verification.inputs.crossings import Measure, crossings
from graphferry.verification.inputs.decisions import Column, Decision, Kind

Columns = Mapping[Decision, list[Column]]
_LADDER = [0.0, *(sign * 16.0**power for power in range(-3, 9) for sign in (1, -1))]
_MOST_SOLVED = 64  # bounds of one decision that are traced back through arithmetic
_MOST_BETWEEN = 256  # integers between the outermost bounds that are all used
_SMALLEST_STEP = 1e-4  # away from 0, which no type takes for a denormal


def extreme(columns: Columns, decision: Decision, place: int, reduce: np.ufunc) -> float | None:
    found = [reduce.reduce(c.values) for c in columns.get(decision, ()) if c.place == place and c.values.size]
    return float(value) if found and np.isfinite(value := reduce.reduce(found)) else None


def _around(point: float, distance: float) -> list[float]:
    step = max(distance * abs(point), _SMALLEST_STEP * (point == 0))
    return [point - step, point + step]


def _at(bound: float, dtype: DType, lowest: DType) -> list[float]:
    """The bound and its closest neighbours. One that a file has to round is only approached."""
    if dtype in dtypes.INTEGERS:
        return [np.floor(bound) + step for step in (-1, 0, 1)]
    if not bound:
        return [0, *_around(0, 0)]
    with np.errstate(over="ignore"):
        if float(np.array(bound).astype(lowest)) != bound:
            return _around(bound, 4e-3 if lowest == FLOAT16 else 1e-6)
    return [bound, *_around(bound, {FLOAT16: 2**-10, BFLOAT16: 2**-7}.get(dtype, 2**-23))]


def _clear_of(measure: Measure, root: float, bound: float, is_coarse: bool) -> list[float]:
    """Points on both sides of the root, whose results are further from the bound than rounding reaches."""
    distance = 3e-2 if is_coarse else 3e-4
    for factor in (1, 4, 16, 64, 1024):
        points = [root + (point - root) * factor for point in _around(root, distance)]
        if max(abs((measure(point) or 0) - bound) for point in points) >= distance / 2 * abs(bound):
            return points
    return _around(root, distance)


class BoundaryValues:
    """`glance` runs these decisions with the input full of one value."""

    def __init__(self, tally: Tally, *, half_weights: bool) -> None:
        self._tally, self._lowest = tally, FLOAT16 if half_weights else FLOAT32

    def _is_settled(self, decision: Decision) -> bool:
        """Nothing more is to be learnt at a Relu that has seen both signs."""
        at_zero = not any(each.bounds.any() for each in self._tally.reached[decision].values())
        return decision.kind is Kind.BEND and at_zero and not self._tally.lacks(decision, Side.FAR_LOW | Side.FAR_HIGH)

    def of(
        self,
        name: str,
        dtype: DType,
        limits: tuple[float, float],
        glance: Callable[[Sequence[Decision], float], Columns],
    ) -> Array:
        near = [each for each in self._tally.reached if name in each.flow.near and each.kind is not Kind.SIZE]
        near = [each for each in near if each.kind is not Kind.FLAG or name in each.flow.copied]
        bounds = {each: [b for own in self._tally.reached[each].values() for b in own.bounds.tolist()] for each in near}
        if dtype == dtypes.STRING:
            return np.array(sorted({b for each in near for b in bounds[each] if isinstance(b, bytes)}), object)
        near = [each for each in near if not any(isinstance(b, bytes) for b in bounds[each])]
        near = [each for each in near if not self._is_settled(each)]
        direct = [each for each in near if name in each.flow.copied and not each.is_relative]
        points = [point for each in direct for bound in bounds[each] for point in _at(bound, dtype, self._lowest)]
        if indirect := [each for each in near if each not in direct]:
            at = cache(partial(glance, indirect))
            points += [point for each in indirect for point in self._solved(each, dtype, limits, at)]
        return _with_the_gaps_filled(points, dtype, limits)

    def _solved(
        self, decision: Decision, dtype: DType, limits: tuple[float, float], at: Callable[[float], Columns]
    ) -> Iterator[float]:
        """With arithmetic on the way, runtimes may disagree right at the bound, so floats keep a distance."""
        whole = dtype in dtypes.INTEGERS
        ladder = sorted({min(max(point, limits[0]), limits[1]) for point in _LADDER if not (whole and point % 1)})
        is_coarse = FLOAT16 in (self._lowest, decision.flow.precision) or decision.flow.precision == BFLOAT16
        columns = self._tally.reached[decision].items()
        wanted = [(place, bound) for place, reached in columns for bound in reached.bounds.tolist()]
        for place, bound in wanted[:: len(wanted) // _MOST_SOLVED + 1]:
            # Whole numbers may rest on the bound for a while: both ends of that stretch count.
            seen = [each.values for point in (1, 16, 256) for each in at(point).get(decision, ())]
            is_stepped = not whole and all((values == np.round(values)).all() for values in seen) and bound % 1 == 0
            for level in (np.nextafter(bound, -np.inf), bound) if whole or is_stepped else (bound,):
                for reduce in (np.fmax, np.fmin):
                    measure = partial(lambda p, i, r: extreme(at(p), decision, i, r), i=place, r=reduce)
                    spans = crossings(measure, float(level), ladder, whole=whole)
                    for low, high in spans:
                        middle = (low + high) / 2 if abs(low + high) > _SMALLEST_STEP**2 else 0
                        clear = _clear_of(measure, middle, bound, is_coarse)
                        yield from (low, high, np.floor(clear[0]), np.ceil(clear[1])) if whole else clear
                    if len(spans) == 2:
                        yield sum(map(sum, spans)) / 4
                    if spans:
                        break


def _with_the_gaps_filled(points: list[float], dtype: DType, limits: tuple[float, float]) -> Array:
    """Also values well inside each stretch between two bounds, and well outside them all."""
    if not points:
        return np.array([], dtype)
    ordered = np.unique(np.array(points, float))
    reach = max(np.abs(ordered).max(), 1)
    is_wide = np.diff(ordered) > 0.2 * np.abs(ordered[1:])
    others = [(ordered[:-1] + np.diff(ordered) / 2)[is_wide], ordered[0] - np.array([0.5, 4]) * reach]
    others.append(ordered[-1] + np.array([0.5, 4]) * reach)
    if dtype in dtypes.INTEGERS:
        low, high = min(ordered[0], 0), max(ordered[-1], 0)
        others.append(np.linspace(low, high, int(high - low) + 1 if high - low < _MOST_BETWEEN else 16))
    found = np.concatenate([ordered, *others])
    return np.unique(found[(found >= limits[0]) & (found <= limits[1])].astype(dtype))
