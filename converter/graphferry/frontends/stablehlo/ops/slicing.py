"""Slices. The start of a dynamic one is moved so that it fits."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.frontends.stablehlo.registry import translates
from graphferry.frontends.stablehlo.translating.vectors import scalars_of
from graphferry.frontends.stablehlo.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, current_scope
from graphferry.ir.linear import known_numbers
from graphferry.oplib import dynamic_slicing
from graphferry.oplib.arguments import is_number, known_ints
from graphferry.oplib.general_gather import clamped_slice, clamped_start, is_same_size
from graphferry.oplib.reordering import reversed_along
from graphferry.passes.matching import operands


def _size_between(x: Value, axis: int, start: Value, stop: Value) -> Value | None:
    """If it is a number, or the whole axis."""
    size = p.as_size(stop) - p.as_size(start)
    if is_same_size(size, p.dim(x, axis)):
        return p.dim(x, axis)
    known = known_numbers(size)
    return None if known is None else p.as_size(known[0])


def _unclamped(start: Value, most: Value) -> Value:
    """With symbolic sizes JAX writes a dynamic_slice as a clamp and a slice. Without the clamp, more is known of it."""
    inner, bound = operands(start, p.minimum) or (start, None)
    start = inner if bound is not None and is_same_size(p.as_size(bound), most) else start
    inner, bound = operands(start, p.maximum) or (start, None)
    return inner if bound is not None and is_number(bound, 0) else start


def _read_forwards(walk: Walk, x: Value, row: Value) -> tuple[Value, Value]:
    """A reverse scan reads its rows from the last. Reversed before the loop, they are read as the passes expect."""
    iteration, body = walk.iteration, current_scope()
    if iteration is None or iteration.scope is not body or body.parent is None or x.scope is body:
        return x, row
    if known_numbers(p.dim(x, 0) - p.as_size(row) - iteration) != [1] or not p.proven_in_range(iteration, p.dim(x, 0)):
        return x, row
    with building(body.parent):
        return reversed_along(x, [0]), iteration


def _part(walk: Walk, x: Value, axis: int, start: Value, size: Value) -> Value:
    if axis == 0 and is_number(size, 1):
        x, start = _read_forwards(walk, x, start)
    return clamped_slice(x, {axis: start}, [size if each == axis else p.dim(x, each) for each in range(x.rank)])


def _sliced(walk: Walk, x: Value, starts: Sequence[Value], stops: Sequence[Value], strides: Sequence[int]) -> Value:
    """Axis by axis, and only where it cuts, as the passes expect."""
    for axis, (start, stop, stride) in enumerate(zip(starts, stops, strides, strict=True)):
        size = _size_between(x, axis, start, stop) if stride == 1 else None
        if size is None:
            x = p.slice_(x, [start], [stop], axes=[axis], steps=[stride])
        else:
            x = _part(walk, x, axis, _unclamped(start, p.dim(x, axis) - size), size)
    return x


@translates("stablehlo.slice")
def slice_(x: Value, *, start_indices: list[int], limit_indices: list[int], strides: list[int], walk: Walk) -> Value:
    return _sliced(walk, x, list(map(p.as_size, start_indices)), list(map(p.as_size, limit_indices)), strides)


@translates("stablehlo.real_dynamic_slice")
def real_dynamic_slice(x: Value, starts: Value, stops: Value, strides: Value, *, walk: Walk) -> Value:
    steps = known_ints(strides, "the stride of a slice")
    return _sliced(walk, x, scalars_of(starts), scalars_of(stops), steps)


@translates("stablehlo.dynamic_slice")
def dynamic_slice(x: Value, *starts: Value, slice_sizes: list[int], walk: Walk) -> Value:
    for axis, (start, size) in enumerate(zip(starts, slice_sizes, strict=True)):
        x = _part(walk, x, axis, start, p.as_size(size))
    return x


@translates("stablehlo.dynamic_update_slice")
def dynamic_update_slice(x: Value, update: Value, *starts: Value) -> Value:
    if update.is_empty:
        return x
    clamped = [clamped_start(start, p.dim(x, axis), p.dim(update, axis)) for axis, start in enumerate(starts)]
    return dynamic_slicing.update_at(x, update, list(map(p.as_size, clamped)), p.passed())
