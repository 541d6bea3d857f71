"""Reductions and scans along axes, which may be known only at run time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.composites import scans
from graphferry.ir.dtypes import BOOL, COMPLEXES, FLOAT32, FLOATS, INT64, INTEGERS, UINT64
from graphferry.ir.primitives import reductions
from graphferry.oplib.arguments import scalar
from graphferry.oplib.arithmetic import truncate_div
from graphferry.oplib.precision import widened
from graphferry.support.errors import InvalidGraphError

_TWICE = "an axis is named twice"


def _checked_axes(x: Value, axes: Value) -> Value:
    """Counted from the start, and clamped so that for a bad axis nothing else fails before its check does."""
    axes, rank = p.as_size(axes), p.rank(x)
    token = p.check((axes >= -rank) & (axes < rank), "an axis is out of range for the tensor's rank")
    return p.after(p.maximum(p.minimum(p.wrap_negative(axes, rank), rank - 1), 0), token)


def _named(x: Value, axes: Value) -> Value:
    """For each axis of `x`, whether it is among `axes`."""
    return p.reduce(p.equal(p.unsqueeze(p.arange(p.rank(x)), axes=[1]), axes), kind="any", axes=[1])


def _constant_axes(x: Value, axes: Value) -> list[int] | None:
    if axes.const is None:
        return None
    listed: list[int] = axes.const.ravel().tolist()
    if x.shape is not None:
        listed = [shapes.normalize_axis(axis, x.rank) for axis in listed]
    if len(set(listed)) < len(listed):
        raise InvalidGraphError(f"{_TWICE} in {axes.const.tolist()}.", advice="name each axis once")
    return listed


def _reduce_known(x: Value, kind: reductions.Reduction, axes: Sequence[int] | None, keepdims: bool) -> Value:
    if kind == "prod" and x.dtype in COMPLEXES and axes is not None:
        return scans.reduce_by_scan(x, kind=kind, axes=axes, keepdims=keepdims)
    return p.reduce(x, kind=kind, axes=axes, keepdims=keepdims)


def reduce_along(x: Value, axes: Value, kind: reductions.Reduction, keepdims: bool) -> Value:
    if (listed := _constant_axes(x, axes)) is not None:
        return _reduce_known(x, kind, listed, keepdims)
    axes = _checked_axes(x, p.flatten(axes))
    count, positions = p.dim(axes, 0), p.arange(p.rank(x))
    reduced = _named(x, axes)
    p.check(p.equal(p.reduce(p.cast(reduced, INT64), kind="sum"), count), _TWICE)
    remaining = p.rank(x) - count
    if (everything := p.equal(p.rank(x), count).const) is not None and everything:
        whole = _reduce_known(p.flatten(x), kind, [0], False)
        return p.reshape(whole, p.full([p.rank(x)], 1, INT64)) if keepdims else whole

    # With an unknown number of axes each one gets a turn, and those not named are reduced over a length of 1.
    iterations = axes if count.const is not None else positions

    def step(iteration: Value, sizes: Value, flat: Value) -> list[Value]:
        axis, following = p.gather(iterations, iteration), iteration + 1
        here = p.equal(positions, axis) & reduced
        grouped = [p.product(p.where(part, sizes, 1)) for part in ((positions <= axis) & ~here, here, positions > axis)]
        rows = _reduce_known(p.reshape(flat, grouped), kind, [1], False)
        return [following < p.dim(iterations, 0), following, p.where(here, 1, sizes), p.flatten(rows)]

    more, state = p.dim(iterations, 0) > 0, [p.as_size(0), p.shape_of(x), p.flatten(x)]
    while more.const is not None and more.const:
        more, *state = step(*state)
    _, sizes, flat = p.loop(more, state, step)
    if keepdims:
        return p.reshape(flat, p.reshape(sizes, [p.rank(x)]))
    # Picked by position, so that the result's rank is known wherever the number of axes is.
    return p.reshape(flat, p.gather(p.gather(p.shape_of(x), p.nonzero(~reduced)), p.arange(remaining)))


def mean_along(x: Value, axes: Value, keep_dims: bool) -> Value:
    if x.dtype not in INTEGERS and (listed := _constant_axes(x, axes)) is not None:
        return reductions.mean(x, axes=listed, keepdims=keep_dims)
    # TensorFlow sums integers in 64 bits.
    terms = p.cast(x, UINT64 if x.dtype.kind == "u" else INT64) if x.dtype in INTEGERS else widened(x)
    total = reduce_along(terms, axes, "sum", keep_dims)
    count = p.product(p.where(_named(x, _checked_axes(x, p.flatten(axes))), p.shape_of(x), 1))
    if x.dtype in INTEGERS:
        return p.cast(truncate_div(total, p.cast(p.maximum(count, 1), total.dtype)), x.dtype)
    return p.cast(total / p.cast(count, total.dtype), x.dtype)


def _along(x: Value, axis: Value, apply: Callable[[Value, int], Value], *, drops: bool) -> Value:
    """Apply a function that needs a constant axis. It keeps the shape, or `drops` that axis."""
    axis = scalar(axis, "the axis", or_vector=False)
    if axis.const is not None:
        return apply(x, int(axis.const) if x.shape is None else shapes.normalize_axis(int(axis.const), x.rank))
    axis, sizes = _checked_axes(x, axis), p.shape_of(x)
    if drops:
        positions = p.arange(p.rank(x) - 1)
        sizes = p.gather(sizes, p.where(positions < axis, positions, positions + 1))
    return p.reshape(apply(scans.around(x, axis), 1), sizes)


def position_of_extreme(x: Value, axis: Value, kind: Literal["max", "min"], *, from_finite: bool = True) -> Value:
    def first_extreme(x: Value, axis: int) -> Value:
        p.check(p.dim(x, axis) > 0, f"the axis of Arg{kind.title()} is empty")
        if x.dtype in FLOATS:
            return reductions.arg_extreme(_without_nan(widened(x), kind, from_finite), axis=axis, kind=kind)
        if x.dtype == BOOL or x.within(-(2**24), 2**24):
            return reductions.arg_extreme(p.cast(x, FLOAT32), axis=axis, kind=kind)
        hits = p.equal(x, p.reduce(x, kind=kind, axes=[axis], keepdims=True))
        return reductions.arg_extreme(p.cast(hits, FLOAT32), axis=axis, kind="max")

    return _along(x, axis, first_extreme, drops=True)


def _without_nan(x: Value, kind: str, from_finite: bool) -> Value:
    """The search starts from the last finite number or from infinity, at position 0. Only a better one moves it on."""
    if x.node is not None and x.node.primitive is p.convert and x.node.inputs[0].dtype not in FLOATS:
        return x
    worst = float(np.finfo(x.dtype).max) if from_finite else np.inf
    return p.where(x > -worst, x, -worst) if kind == "max" else p.where(x < worst, x, worst)


def running_totals(
    x: Value, axis: Value, totals: Callable[..., Value], neutral: float, *, exclusive: bool, reverse: bool
) -> Value:
    def oriented(x: Value, axis: int) -> Value:
        return p.slice_(x, [-1], [-p.END], axes=[axis], steps=[-1]) if reverse else x

    def running(x: Value, axis: int) -> Value:
        terms = oriented(x, axis)
        if exclusive:
            terms = p.slice_(scans.prepend(terms, neutral, axis=axis), [0], [-1], axes=[axis])
        return oriented(totals(terms, axis=axis), axis)

    return _along(x, axis, running, drops=False)
