"""Slices by a start and a size, and by strides and masks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64
from graphferry.oplib.arguments import entries, is_number, once
from graphferry.support.errors import InvalidGraphError

_LONGEST = 2**31 - 1  # any longer stride picks the same one element


def slice_(x: Value, begin: Value, size: Value) -> Value:
    starts = entries(begin, "begin", None if x.shape is None else x.rank)
    counts = entries(size, "size", len(starts))
    valid, cuts = p.equal(p.rank(x), len(starts)), []
    for axis, (start, count) in enumerate(zip(starts, counts, strict=True)):
        length = p.dim(x, axis)
        if is_number(start, 0) and (is_number(count, -1) or is_number(p.equal(count, length), 1)):
            continue
        room = length if is_number(start, 0) else length - start
        valid &= (start >= 0) & (start <= length) & (count >= -1) & (count <= room)
        cuts.append(_Cut(axis, start, p.where(p.equal(count, -1), length, start + count), 1))
    token = p.check(valid, "the slice does not lie within the tensor")
    result = _cut(x, cuts)
    # A window that moves has a known size all the same.
    known = [count if count.const is not None and count.const >= 0 else None for count in counts]
    if any(k is not None and p.dim(result, axis).const is None for axis, k in enumerate(known)):
        shape = p.vector([p.dim(result, axis) if k is None else k for axis, k in enumerate(known)])
        return p.reshape(result, once(shape, token))
    return result


class _Cut(NamedTuple):
    """A range along one axis. A bound of None is open."""

    axis: int
    start: Value | None
    stop: Value | None
    step: int


def _cut(x: Value, cuts: list[_Cut]) -> Value:
    if not cuts:
        return x
    # Among bounds that are computed, a 64-bit sentinel would have to be carried in full.
    computed = any(cut.stop is not None and cut.stop.const is None for cut in cuts)

    def open_stop(cut: _Cut) -> Value | int:
        if computed:
            return p.dim(x, cut.axis) if cut.step > 0 else -1 - p.dim(x, cut.axis)
        return p.END if cut.step > 0 else -p.END

    starts = [(0 if cut.step > 0 else -1) if cut.start is None else cut.start for cut in cuts]
    stops = [open_stop(cut) if cut.stop is None else cut.stop for cut in cuts]
    return p.slice_(x, starts, stops, axes=[cut.axis for cut in cuts], steps=[cut.step for cut in cuts])


def _positions(length: Value, start: Value | None, stop: Value | None, step: Value) -> Value:
    """What a slice picks, for a step that is known only at run time."""
    forward = step > 0
    low = p.cast(forward, INT64) - 1
    high = length + low

    def bound(given: Value | None, if_forward: Value, if_backward: Value) -> Value:
        if given is None:
            return p.where(forward, if_forward, if_backward)
        return p.minimum(p.maximum(p.wrap_negative(given, length), low), high)

    first, last = bound(start, low, high), bound(stop, high, low)
    count = -((first - last) // p.where(p.equal(step, 0), 1, step))
    return p.checked_indices(p.arange(count) * step + first, length, "a slice index")


class Masks(NamedTuple):
    begin: int
    end: int
    ellipsis: int
    new_axis: int
    shrink: int


@dataclass
class SlicePlan:
    """Axes that follow an ellipsis count from the end, so that no rank is needed."""

    cuts: list[_Cut] = field(default_factory=list)
    picks: list[tuple[int, Value]] = field(default_factory=list)  # positions along an axis; a scalar drops it
    new_axes: list[int] = field(default_factory=list)

    def apply(self, x: Value) -> Value:
        x = _cut(x, self.cuts)
        # From the ellipsis outwards, so that dropping an axis leaves the others' numbers as they are.
        for axis, positions in sorted(self.picks, key=lambda pick: -abs(pick[0])):
            x = p.gather(x, positions, axis=axis)
        return p.unsqueeze(x, axes=self.new_axes)


def plan_slice(x: Value, begin: Value, end: Value, strides: Value, masks: Masks) -> SlicePlan:
    steps = entries(strides, "strides")
    starts, stops = entries(begin, "begin", len(steps)), entries(end, "end", len(steps))
    ellipses = [i for i in range(len(steps)) if masks.ellipsis >> i & 1]
    if len(ellipses) > 1:
        raise InvalidGraphError("a slice cannot have two ellipses.")
    gap = ellipses[0] if ellipses else len(steps)
    reading = [i for i in range(len(steps)) if i != gap and not masks.new_axis >> i & 1]
    kept = [i for i in range(len(steps)) if i != gap and not (i in reading and masks.shrink >> i & 1)]
    p.check(p.rank(x) >= len(reading), "the slice has more indices than the tensor has dimensions")

    def axis_of(i: int, among: list[int]) -> int:
        return among.index(i) - (len(among) if i > gap else 0)

    plan = SlicePlan(new_axes=[axis_of(i, kept) for i in kept if i not in reading])
    for i in reading:
        axis, step = axis_of(i, reading), steps[i]
        p.check(p.not_equal(step, 0), "a stride is 0")
        start = None if masks.begin >> i & 1 else starts[i]
        stop = None if masks.end >> i & 1 else stops[i]
        if masks.shrink >> i & 1:
            p.check(step > 0, "the stride of a single index is negative")
            length = p.dim(x, axis)
            plan.picks.append((axis, p.checked_indices(p.wrap_negative(starts[i], length), length, "a slice index")))
        elif step.const is None:
            plan.picks.append((axis, _positions(p.dim(x, axis), start, stop, step)))
        elif not (step.const == 1 and stop is None and (start is None or is_number(start, 0))):
            plan.cuts.append(_Cut(axis, start, stop, max(min(int(step.const), _LONGEST), -_LONGEST)))
    return plan


def strided_slice(
    x: Value, begin: Value, end: Value, strides: Value, *,
    begin_mask: int, end_mask: int, ellipsis_mask: int, new_axis_mask: int, shrink_axis_mask: int,
) -> Value:  # fmt: skip
    masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return plan_slice(x, begin, end, strides, masks).apply(x)
