"""Small array idioms, composed of primitives."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import shapes
from graphferry.ir.builder import constant
from graphferry.ir.dtypes import INT32, INT64, STRING, DType
from graphferry.ir.graph import Value
from graphferry.ir.primitives.elementwise import Operand, cast, maximum, where
from graphferry.ir.primitives.indexing import gather, scatter
from graphferry.ir.primitives.layout import (
    END,
    Vector,
    arange,
    broadcast_to,
    concat,
    reshape,
    shape_of,
    slice_,
    unsqueeze,
)
from graphferry.ir.primitives.reductions import cumsum, reduce


def as_size(size: Value | int) -> Value:
    return cast(size, INT64) if isinstance(size, Value) else constant(size, INT64)


def dim(x: Value, axis: int) -> Value:
    """One dimension, as a scalar."""
    if x.shape is not None:
        axis, fixed = shapes.normalize_axis(axis, x.rank), shapes.static(x.shape)
        return gather(shape_of(x), axis) if fixed is None else constant(fixed[axis], INT64)
    return gather(shape_of(x), axis if axis >= 0 else rank(x) + axis)


def dims(x: Value, start: Value | int = 0, stop: Value | int = END) -> Value:
    """Part of the shape, as a vector."""
    return slice_(shape_of(x), [start], [stop])


def rank(x: Value) -> Value:
    return dim(shape_of(x), 0)


def product(sizes: Value) -> Value:
    return reduce(sizes, kind="prod")


def size(x: Value) -> Value:
    return product(shape_of(x))


def strides(sizes: Value) -> Value:
    """In row-major order, for a vector of sizes of any length."""
    axes = arange(dim(sizes, 0))
    return reduce(where(unsqueeze(axes, axes=[1]) < axes, sizes, 1), kind="prod", axes=[1])


def unravel(positions: Value, sizes: Value) -> Value:
    """A row of coordinates for each of these row-major positions."""
    filled = maximum(sizes, 1)
    return unsqueeze(positions, axes=[1]) // strides(filled) % filled


def flatten(x: Value) -> Value:
    return reshape(x, [-1])


def reshape_like(x: Value, model: Value) -> Value:
    return reshape(x, shape_of(model))


def merge_leading(x: Value, count: Value | int) -> Value:
    """Merge the first `count` dimensions into one."""
    return reshape(x, [product(dims(x, 0, count)), dims(x, count)])


def as_matrix(x: Value, count: Value | int) -> Value:
    """The first `count` dimensions as rows and the rest as columns. This works for unknown ranks."""
    return reshape(x, [product(dims(x, 0, count)), product(dims(x, count))])


def zero(dtype: DType) -> Value:
    return constant(b"" if dtype == STRING else 0, dtype)


def full(shape: Vector, fill: Operand, dtype: DType | None = None) -> Value:
    return broadcast_to(fill if isinstance(fill, Value) else constant(fill, dtype), shape)


def zeros(shape: Vector, dtype: DType) -> Value:
    return full(shape, zero(dtype))


def stack(parts: Sequence[Value], axis: int = 0) -> Value:
    return concat(*(unsqueeze(part, axes=[axis]) for part in parts), axis=axis)


def prepend_zero_row(x: Value) -> Value:
    return concat(zeros([1, dims(x, 1)], x.dtype), x, axis=0)


def last(x: Value) -> Value:
    """The last row of a tensor that has one."""
    return gather(x, dim(x, 0) - 1)


def largest(x: Value, initial: int) -> Value:
    """The greatest of `initial` and the elements of an integer tensor."""
    return reduce(concat(constant([initial], x.dtype), flatten(x), axis=0), kind="max")


def row_splits(lengths: Value) -> Value:
    """0 and the running sums of a vector."""
    return cumsum(prepend_zero_row(lengths))


def row_ids(splits: Value) -> Value:
    """The row of each value, for sorted splits that begin with 0."""
    total, ends = last(splits), slice_(splits, [1], [END])
    ones = full(shape_of(ends), 1, splits.dtype)
    rows_ending_here = scatter(zeros([total + 1], splits.dtype), ends, ones, reduce="sum")
    return slice_(cumsum(rows_ending_here), [0], [-1])


def last_writer(slots: Value, count: Value | int) -> Value:
    """For each of `count` slots: 1 + the last position of `slots` that names it, or 0 if none does."""
    # The order of duplicate writes varies by runtime; their maximum does not.
    return scatter(zeros([count], INT32), slots, cast(arange(size(slots)), INT32) + 1, reduce="max")


def wrap_negative(index: Value, length: Value | int) -> Value:
    """An index or axis that may count from the end, as one that counts from the start."""
    return where(index < 0, index + cast(as_size(length), index.dtype), index)
