"""Primitives that read or change a tensor's shape. Shapes, sizes and positions are int64."""

from __future__ import annotations

import builtins
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from graphferry.ir import shapes
from graphferry.ir.builder import EVERY, FIRST, Spec, constant, elements_of, emit, largest_size, primitive
from graphferry.ir.dtypes import INT64
from graphferry.ir.graph import MOST_ELEMENTS, Array, Value
from graphferry.ir.primitives.elementwise import cast
from graphferry.ir.shapes import Dim, PartialShape, Symbol
from graphferry.ir.sizes import size_bounds
from graphferry.support.errors import InvalidGraphError

# A vector of integers: one value, or a list of numbers, scalars and vectors to be joined.
Vector: TypeAlias = Value | Sequence[Value | int]

_GREATEST_RANK = 254  # of any tensor in TensorFlow
END = 2**63 - 1  # a slice's stop past any size; -END lies before any start
_REST = slice(1, None)


def vector(parts: Vector) -> Value:
    if isinstance(parts, Value):
        return cast(parts, INT64)
    values = [cast(part, INT64) if isinstance(part, Value) else constant([part], INT64) for part in parts]
    rows = [value if value.shape is not None and value.rank == 1 else reshape(value, [-1]) for value in values]
    return concat(*rows, axis=0) if rows else constant([], INT64)


def as_dims(sizes: Value) -> list[Dim | None] | None:
    """The shape that a vector of sizes stands for."""
    if sizes.shape is not None and sizes.rank != 1:
        raise InvalidGraphError(f"a shape must be a vector, but it is {sizes}.")
    elements = elements_of(sizes)
    return None if elements is None else list(elements)


@primitive(finds=EVERY)
def shape_of(x: Value) -> Value:
    if x.shape is None:
        return emit(shape_of, [x], Spec(INT64, [Symbol(largest=_GREATEST_RANK)], (0, largest_size())))
    shapes.note_tensor(x.shape)
    elements = np.array(x.shape, object)
    return emit(shape_of, [x], Spec(INT64, [x.rank], size_bounds(elements, INT64), elements=elements))


def leftover(source: Sequence[Dim], others: Sequence[Dim | None]) -> Dim | None:
    """The size that -1 stands for when `source` is reshaped to `others` and -1, if that can be told."""
    known = [dim for dim in others if dim is not None]
    if len(known) < len(others):
        return None
    (total, held), (taken, needed) = shapes.factorize(source), shapes.factorize(known)
    have, used = Counter(held), Counter(needed)
    if used - have or not taken or total % taken:
        return None
    return shapes.product([total // taken, *(have - used).elements()])


def surely_fits(x: Value, dims: Sequence[Dim | None] | None) -> bool:
    """Whether `x` can be reshaped to these sizes, whatever the inputs are. One of them may be -1."""
    if dims is None or x.shape is None:
        return dims == [-1]
    if -1 in dims:
        return leftover(x.shape, [dim for dim in dims if dim != -1]) is not None
    return shapes.product(dims) == shapes.product(x.shape)


@primitive(fold=lambda x, shape: x.reshape(shape), moves=FIRST, indexes=_REST)
def reshape(x: Value, shape: Vector) -> Value:
    """0 is a size like any other. Use -1 only beside sizes that cannot be 0.

    The sizes are taken to fit: reshapes are merged, here and by the runtimes, so none can be relied on to fail.
    """
    sizes = vector(shape)
    dims = as_dims(sizes)
    if dims is not None:
        if any(isinstance(d, int) and d < -1 for d in dims) or dims.count(-1) > 1:
            raise InvalidGraphError(f"{shapes.describe(dims)} is not a valid shape.")
        others = [d for d in dims if d != -1]
        have, want = shapes.product(x.shape or ()), shapes.product(others)
        if x.shape is not None and isinstance(have, int) and isinstance(want, int):
            excess = have % want if want and -1 in dims else have - want
            if excess:
                raise InvalidGraphError(f"{x} cannot be reshaped to {shapes.describe(dims)}.")
        if -1 in dims:
            dims[dims.index(-1)] = None if x.shape is None else leftover(x.shape, others)
        if tuple(dims) == x.shape:
            return x
        unknown = [d for d in dims if not isinstance(d, int)]
        numbers = [d for d in dims if isinstance(d, int)]
        # A constant shape is cheaper, and says the same when the one other size is bound to fit.
        if not unknown or (
            len(unknown) == 1
            and x.shape is not None
            and unknown[0] is not None
            and leftover(x.shape, numbers) is unknown[0]
        ):
            sizes = constant([d if isinstance(d, int) else -1 for d in dims], INT64)
    if x.node is not None and x.node.primitive is reshape:
        x = x.node.inputs[0]
        if dims is not None and tuple(dims) == x.shape:
            return x
    return emit(reshape, [x, sizes], Spec(x.dtype, dims))


@primitive(fold=lambda x, *, axes: np.expand_dims(x, axes), moves=FIRST)
def unsqueeze(x: Value, *, axes: Sequence[int]) -> Value:
    """Insert dimensions of 1 at these positions of the result."""
    if not axes:
        return x
    dims: list[Dim] | None = None
    if x.shape is not None:
        axes, dims = sorted(shapes.normalize_axis(a, x.rank + len(axes)) for a in axes), list(x.shape)
        for axis in axes:
            dims.insert(axis, 1)
    return emit(unsqueeze, [x], Spec(x.dtype, dims), axes=tuple(axes))


@primitive(fold=lambda x, *, axes: np.squeeze(x, axes), moves=FIRST)
def squeeze(x: Value, *, axes: Sequence[int]) -> Value:
    if not axes:
        return x
    dims = None
    if x.shape is not None:
        axes = sorted({shapes.normalize_axis(a, x.rank) for a in axes})
        if any(shapes.conflict(x.shape[a], 1) for a in axes):
            raise InvalidGraphError(f"dimensions {axes} of {x} cannot be squeezed.")
        dims = [dim for axis, dim in enumerate(x.shape) if axis not in axes]
    return emit(squeeze, [x], Spec(x.dtype, dims), axes=tuple(axes))


@primitive(fold=np.squeeze, moves=FIRST)
def squeeze_ones(x: Value) -> Value:
    """Drop every dimension of 1, so the rank is unknown unless the whole shape is known."""
    if (shape := shapes.static(x.shape)) is not None:
        return squeeze(x, axes=[axis for axis, dim in enumerate(shape) if dim == 1])
    return emit(squeeze_ones, [x], Spec(x.dtype, None))


@primitive(fold=lambda x, *, perm: x.transpose(perm), moves=FIRST)
def transpose(x: Value, *, perm: Sequence[int]) -> Value:
    if sorted(perm) != list(range(len(perm) if x.shape is None else x.rank)):
        raise InvalidGraphError(f"{list(perm)} is not a permutation of the dimensions of {x}.")
    if x.node is not None and x.node.primitive is transpose:
        return transpose(x.node.inputs[0], perm=[x.node.attrs["perm"][axis] for axis in perm])
    if list(perm) == sorted(perm):
        return x
    dims = [None if x.shape is None else x.shape[axis] for axis in perm]
    return emit(transpose, [x], Spec(x.dtype, dims), perm=tuple(perm))


def _at_most(lengths: Sequence[Dim | None]) -> Symbol | None:
    """A new size that is no greater than the sum of these."""
    most = shapes.static([length.largest if isinstance(length, Symbol) else length for length in lengths])
    return None if most is None else Symbol(largest=sum(most))


def _concat_shape(parts: Sequence[Value], axis: int) -> PartialShape:
    ranked = [part.shape for part in parts if part.shape is not None]
    if not ranked:
        return None
    masked = [[None if a == axis else dim for a, dim in enumerate(shape)] for shape in ranked]
    dims = [next((d for d in column if isinstance(d, int)), column[0]) for column in zip(*masked, strict=False)]
    if not all(shapes.compatible(dims, shape) for shape in masked):
        raise InvalidGraphError(f"{', '.join(map(str, parts))} cannot be joined along axis {axis}.")
    lengths = [None if part.shape is None else part.shape[axis] for part in parts]
    dims[axis] = _at_most(lengths) if (known := shapes.static(lengths)) is None else sum(known)
    return dims


@primitive(fold=lambda *parts, axis: np.concatenate(parts, axis), moves=EVERY)
def concat(*parts: Value, axis: int) -> Value:
    ranks = {part.rank for part in parts if part.shape is not None}
    if len(ranks) > 1:
        raise InvalidGraphError(f"{', '.join(map(str, parts))} differ in rank and cannot be joined.")
    if ranks:
        axis = shapes.normalize_axis(axis, ranks.pop())
    dims = _concat_shape(parts, axis)
    kept = [part for part in parts if part.shape is None or part.shape[axis] != 0] or [parts[0]]
    if dims is not None and (len(kept) < len(parts) or 0 in dims):
        from graphferry.ir.primitives.checks import check_dropped_operands  # which is built on this module

        check_dropped_operands(parts, dims, axis)
    return kept[0] if len(kept) == 1 else emit(concat, kept, Spec(parts[0].dtype, dims), axis=axis)


def _fold_slice(x: Array, starts: Array, stops: Array, *, axes: Sequence[int], steps: Sequence[int]) -> Any:
    index = [builtins.slice(None)] * x.ndim
    for axis, start, stop, step in zip(axes, starts.tolist(), stops.tolist(), steps, strict=True):
        index[axis] = builtins.slice(start, stop, step)
    return x[tuple(index)]


def _sliced_dim(dim: Dim, start: Dim | None, stop: Dim | None, step: int) -> Dim | None:
    if dim == 0:
        return 0
    if isinstance(dim, int) and isinstance(start, int) and isinstance(stop, int):
        return len(range(dim)[start:stop:step])
    if isinstance(start, int) and isinstance(stop, int):
        # The slice's length changes course only where the size passes a bound.
        sizes = [min(abs(bound) + 1, MOST_ELEMENTS) for bound in (start, stop, END)] + [abs(start), abs(stop)]
        if not any(range(size)[start:stop:step] for size in sizes):
            return 0
    if (start, step) == (0, 1) and (stop is dim or stop == END):
        return dim
    return dim if (start, stop, step) == (-1, -END, -1) else _at_most([dim])


@primitive(fold=_fold_slice, moves=FIRST, indexes=_REST)
def slice_(
    x: Value, starts: Vector, stops: Vector, *, axes: Sequence[int] = (0,), steps: Sequence[int] | None = None
) -> Value:
    """Python's slicing along `axes`: negative bounds count from the end, and bounds are clamped."""
    starts, stops, steps = vector(starts), vector(stops), tuple(steps or [1] * len(axes))
    dims: list[Dim | None] | None = None
    if x.shape is not None:
        axes, dims = [shapes.normalize_axis(axis, x.rank) for axis in axes], list(x.shape)
        firsts, lasts = (as_dims(bound) or [None] * len(axes) for bound in (starts, stops))
        for axis, first, last, step in zip(axes, firsts, lasts, steps, strict=True):
            dims[axis] = _sliced_dim(x.shape[axis], first, last, step)
        if tuple(dims) == x.shape and all(step > 0 for step in steps):
            return x
    return emit(slice_, [x, starts, stops], Spec(x.dtype, dims), axes=tuple(axes), steps=steps)


@primitive(fold=lambda x, shape: np.broadcast_to(x, tuple(shape)), moves=FIRST, indexes=_REST)
def broadcast_to(x: Value, shape: Vector) -> Value:
    """`x` must broadcast to `shape` without changing it."""
    sizes = vector(shape)
    dims = as_dims(sizes)
    if dims is not None:
        tail = zip(reversed(x.shape or ()), reversed(dims), strict=False)
        if (
            len(x.shape or ()) > len(dims)
            or any(have != 1 and shapes.conflict(have, want) for have, want in tail)
            or any(isinstance(dim, int) and dim < 0 for dim in dims)
        ):
            raise InvalidGraphError(f"{x} cannot be broadcast to {shapes.describe(dims)}.")
        if tuple(dims) == x.shape:
            return x
    return emit(broadcast_to, [x, sizes], Spec(x.dtype, dims))


@primitive(fold=lambda count: np.arange(count), indexes=FIRST, finds=EVERY)
def arange(count: Value | int) -> Value:
    """0, 1, ..., count - 1, in the type of `count`; nothing if it is negative."""
    stop = count if isinstance(count, Value) else constant(count, INT64)
    elements = elements_of(stop)
    length = None if elements is None else elements.item()
    if isinstance(length, int):
        length = max(length, 0)
    below = length if isinstance(length, Symbol) else None
    most = length if isinstance(length, int) else min(stop.bounds[1], largest_size())
    return emit(arange, [stop], Spec(stop.dtype, [length], (0, max(most - 1, 0)), below))
