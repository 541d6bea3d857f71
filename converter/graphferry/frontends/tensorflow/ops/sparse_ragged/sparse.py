"""Sparse tensors, each given as a matrix of indices, a vector of values and a dense shape."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import stable_order
from graphferry.ir.dtypes import INT64
from graphferry.oplib.arguments import as_vector, checked_count, entries, known_ints
from graphferry.oplib.row_partitions import occurrences
from graphferry.support.errors import InvalidGraphError


def dense_sizes(dense_shape: Value, indices: Value) -> list[Value]:
    """Either of the two may tell the tensor's rank."""
    width = p.dim(indices, 1).const
    return entries(dense_shape, "the dense shape", None if width is None else int(width))


def columns_of(indices: Value, rank: int) -> list[Value]:
    p.check(p.equal(p.rank(indices), 2), "the indices must be a matrix")
    p.check(p.equal(p.dim(indices, 1), rank), "the indices must have a column for each dimension")
    indices = p.reshape(p.as_size(indices), [p.dim(indices, 0), rank])
    return [p.gather(indices, axis, axis=1) for axis in range(rank)]


def checked_columns(indices: Value, shape: Sequence[Value]) -> list[Value]:
    return [p.checked_indices(x, size) for x, size in zip(columns_of(indices, len(shape)), shape, strict=True)]


def values_for(indices: Value, values: Value) -> Value:
    values = as_vector(values, "the values")
    token = p.check(p.equal(p.dim(indices, 0), p.dim(values, 0)), "there must be one value for each index")
    return p.reshape(values, [p.after(p.dim(indices, 0), token)])


def flat_positions(columns: Sequence[Value], shape: Sequence[Value]) -> Value:
    if not columns:
        raise InvalidGraphError("a sparse tensor needs at least one dimension.")
    positions = columns[0]
    for column, size in zip(columns[1:], shape[1:], strict=True):
        positions = positions * size + column
    return positions


def ordered_columns(indices: Value, shape: Sequence[Value]) -> list[Value]:
    columns = checked_columns(indices, shape)
    positions = flat_positions(columns, shape)
    ascending = p.slice_(positions, [0], [-1]) < p.slice_(positions, [1], [p.END])
    p.check(ascending, "the indices are out of order, or repeated")
    return columns


def unravelled(positions: Value, shape: Sequence[Value]) -> list[Value]:
    """The reverse of `flat_positions`."""
    columns = []
    for size in reversed(shape[1:]):
        columns.append(positions % p.maximum(size, 1))
        positions //= p.maximum(size, 1)
    return [positions, *reversed(columns)]


def _product(sizes: Sequence[Value]) -> Value:
    return functools.reduce(operator.mul, sizes, p.as_size(1))


@translates("SparseToDense", takes={"sparse_indices": Role.COORDINATES, "output_shape": Role.SIZE})
def sparse_to_dense(indices: Value, shape: Value, values: Value, default: Value, *, validate_indices: bool) -> Value:
    """Without `validate_indices`, the last of repeated indices wins."""
    indices = p.reshape(indices, [-1, 1]) if indices.rank < 2 else indices
    sizes = [checked_count(size, "a dimension") for size in dense_sizes(shape, indices)]
    total = _product(sizes)
    values = values_for(indices, values) if values.rank else p.full([p.dim(indices, 0)], values)
    positions = flat_positions((ordered_columns if validate_indices else checked_columns)(indices, sizes), sizes)
    choices = p.concat(p.reshape(default, [1]), values, axis=0)
    return p.reshape(p.gather(choices, p.last_writer(positions, total)), sizes)


def _fill_empty_rows(rows: Value, count: Value, values: Value, default: Value) -> list[Value]:
    """The empty rows; where each entry of the result comes from, the old entries and then the new ones;
    and the last three results of the op."""
    rows = p.checked_indices(rows, count, "a row")
    lengths, size = p.as_size(occurrences(rows, count)), p.dim(rows, 0)
    is_empty = p.equal(lengths, 0)
    empty_rows = p.nonzero(is_empty)
    added = p.dim(empty_rows, 0)
    ranks = p.as_size(p.last_writer(stable_order(rows), size)) - 1
    old_places = ranks + p.gather(p.cumsum(p.cast(is_empty, INT64)), rows)
    new_places = p.gather(p.cumsum(lengths), empty_rows) + p.arange(added)
    sources = p.last_writer(p.concat(old_places, new_places, axis=0), size + added) - 1
    filled = p.concat(values_for(rows, values), p.full([added], p.reshape(default, [])), axis=0)
    return [empty_rows, sources, p.gather(filled, sources), is_empty, old_places]


@translates("SparseFillEmptyRows", takes={"indices": Role.COORDINATES, "dense_shape": Role.SIZE})
def sparse_fill_empty_rows(indices: Value, values: Value, dense_shape: Value, default: Value) -> list[Value]:
    p.check(p.equal(p.dim(indices, 1), p.dim(dense_shape, 0)), "the indices must have a column for each dimension")
    count = checked_count(p.gather(as_vector(dense_shape, "dense_shape"), 0), "the number of rows")
    empty_rows, sources, *results = _fill_empty_rows(p.gather(indices, 0, axis=1), count, values, default)
    added = p.unsqueeze(empty_rows, axes=[1]) * p.as_size(p.equal(p.arange(p.dim(indices, 1)), 0))
    return [p.gather(p.concat(indices, added, axis=0), sources), *results]


@translates("RaggedFillEmptyRows")
def ragged_fill_empty_rows(rows: Value, values: Value, count: Value, default: Value) -> list[Value]:
    rows = as_vector(rows, "row ids")
    empty_rows, sources, *results = _fill_empty_rows(rows, checked_count(count, "the number of rows"), values, default)
    return [p.gather(p.concat(rows, empty_rows, axis=0), sources), *results]


def _missing_size(indices: Value, new: Value, total: Value, known: Value, count: Value) -> Value:
    """What -1 stands for. It is in the new shape `count` times, and the other sizes multiply to `known`."""
    p.check(p.all_(new >= -1) & (count <= 1), "the new shape is not valid")
    rest = p.where(count > 0, total // p.maximum(known, 1), 1)
    p.check(p.equal(rest * known, total) & ((known > 0) | (count < 1)), "the new shape has another number of elements")
    p.check((total > 0) | p.equal(p.dim(indices, 0), 0), "a sparse tensor without elements has values")
    return rest


def _reshaped(indices: Value, old: list[Value], new: list[Value]) -> list[Value]:
    unknown = [p.equal(size, -1) for size in new]
    total, known = _product(old), _product([p.where(u, 1, size) for u, size in zip(unknown, new, strict=True)])
    rest = _missing_size(indices, p.vector(new), total, known, sum(map(p.as_size, unknown), p.as_size(0)))
    new = [p.where(u, rest, size) for u, size in zip(unknown, new, strict=True)]
    positions = flat_positions(columns_of(indices, len(old)), old)
    p.check(positions >= 0, "an index is negative")
    return [p.stack(unravelled(positions, new), 1) if new else p.zeros([p.dim(indices, 0), 0], INT64), p.vector(new)]


def _reshaped_at_open_rank(indices: Value, old: Value, new: Value) -> list[Value]:
    unknown = p.equal(new, -1)
    total, known, count = p.product(old), p.product(p.where(unknown, 1, new)), p.reduce(p.as_size(unknown), kind="sum")
    new = p.where(unknown, _missing_size(indices, new, total, known, count), new)
    token = p.check_shape(p.dims(indices, 1), p.shape_of(old), "the indices must have a column for each dimension")
    positions = p.reduce(indices * p.after(p.strides(old), token), kind="sum", axes=[1], keepdims=True)
    p.check(positions >= 0, "an index is negative")
    quotients = positions // p.maximum(p.strides(new), 1)
    return [p.where(p.equal(p.arange(p.dim(new, 0)), 0), quotients, quotients % p.maximum(new, 1)), new]


@translates(
    "SparseReshape", takes={"input_indices": Role.COORDINATES, "input_shape": Role.SIZE, "new_shape": Role.SIZE}
)
def sparse_reshape(indices: Value, input_shape: Value, new_shape: Value) -> list[Value]:
    p.check(input_shape >= 0, "a dimension is negative")
    if p.dim(new_shape, 0).const is None or (p.dim(indices, 1).const is None and p.dim(input_shape, 0).const is None):
        return _reshaped_at_open_rank(indices, as_vector(input_shape, "input_shape"), as_vector(new_shape, "new_shape"))
    old, new = dense_sizes(input_shape, indices), entries(new_shape, "new_shape")
    # Embedding lookups reshape to the shape that they have, which needs no product of sizes.
    same = p.all_(p.equal(input_shape, new_shape)) if len(old) == len(new) else p.constant(False)
    result, shape = p.cond(same, lambda: [indices, input_shape], lambda: _reshaped(indices, old, new))
    return [p.reshape(result, [p.dim(indices, 0), len(new)]), p.reshape(shape, [len(new)])]


@translates("SparseReorder", takes={"input_indices": Role.COORDINATES})
def sparse_reorder(indices: Value, values: Value, shape: Value) -> tuple[Value, Value]:
    order = p.arange(p.dim(indices, 0))
    for column in reversed(columns_of(indices, len(dense_sizes(shape, indices)))):
        order = p.gather(order, stable_order(p.gather(column, order)))
    return p.gather(indices, order), p.gather(values_for(indices, values), order)


@translates("SparseConcat")
def sparse_concat(
    indices: list[Value], values: list[Value], dense_shapes: list[Value], *, concat_dim: int
) -> tuple[Value, Value, Value]:
    sizes = dense_sizes(dense_shapes[0], indices[0])
    axis = shapes.normalize_axis(concat_dim, len(sizes), "concat_dim")
    along = p.constant([int(each == axis) for each in range(len(sizes))], INT64)
    across, offset, moved = p.vector(sizes) * (1 - along), p.zeros([len(sizes)], INT64), []
    for part, shape in zip(indices, dense_shapes, strict=True):
        shape = p.vector(entries(shape, "a dense shape", len(sizes)))
        p.check(p.equal(shape * (1 - along), across), "the shapes differ outside concat_dim")
        moved.append(part + offset)
        offset += shape * along
    joined = p.concat(*moved, axis=0), p.concat(*map(values_for, indices, values), axis=0)
    return *sparse_reorder(*joined, across + offset), across + offset


@translates("SparseReduceSum")
def sparse_reduce_sum(indices: Value, values: Value, shape: Value, axes: Value, *, keep_dims: bool) -> Value:
    sizes = [checked_count(size, "a dimension") for size in dense_sizes(shape, indices)]
    summed = {shapes.normalize_axis(axis, len(sizes)) for axis in known_ints(axes, "the list of axes")}
    kept = [axis for axis in range(len(sizes)) if axis not in summed]
    columns, kept_sizes = columns_of(indices, len(sizes)), [sizes[axis] for axis in kept]
    columns = [p.checked_indices(columns[axis], sizes[axis]) for axis in kept]
    positions = flat_positions(columns, kept_sizes) if kept else p.zeros([p.dim(indices, 0)], INT64)
    sums = p.scatter(
        p.zeros([_product(kept_sizes)], values.dtype), positions, values_for(indices, values), reduce="sum"
    )
    return p.reshape(
        sums, [1 if axis in summed else size for axis, size in enumerate(sizes)] if keep_dims else kept_sizes
    )


@translates("SparseSlice")
def sparse_slice(indices: Value, values: Value, shape: Value, start: Value, size: Value) -> tuple[Value, Value, Value]:
    for other in (start, size):
        p.check(other >= 0, "the start or size of a slice is negative")
    p.check_shape([p.shape_of(start), p.shape_of(size), p.dims(indices, 1)], [p.shape_of(shape)] * 3, "ranks differ")
    moved = indices - start
    kept = p.nonzero(p.reduce((moved >= 0) & (moved < size), kind="all", axes=[1]))
    sliced_shape = p.minimum(p.maximum(shape - start, 0), size)
    return p.gather(moved, kept), p.gather(values_for(indices, values), kept), sliced_shape


def _conjugate(x: Value) -> Value:
    return p.complex_(p.real(x), -p.imag(x)) if x.dtype in dtypes.COMPLEXES else x


@translates("SparseTensorDenseMatMul", takes={"a_indices": Role.COORDINATES})
def sparse_times_dense(
    indices: Value, values: Value, shape: Value, b: Value, *, adjoint_a: bool, adjoint_b: bool
) -> Value:
    p.check(p.equal(p.rank(b), 2), "b must be a matrix")
    sizes, values, b = entries(shape, "a_shape", 2), values_for(indices, values), p.as_matrix(b, 1)
    b = _conjugate(p.transpose(b, perm=[1, 0])) if adjoint_b else b
    order = slice(None, None, -1 if adjoint_a else 1)
    (height, inner), (rows, picks) = sizes[order], checked_columns(indices, sizes)[order]
    token = p.check(p.equal(inner, p.dim(b, 0)), "the inner dimensions of a and b differ")
    terms = p.gather(b, p.after(picks, token)) * p.unsqueeze(_conjugate(values) if adjoint_a else values, axes=[1])
    return p.scatter(p.zeros([checked_count(height, "a dimension"), p.dim(b, 1)], b.dtype), rows, terms, reduce="sum")


@translates("SparseTensorDenseAdd")
def sparse_plus_dense(indices: Value, values: Value, shape: Value, b: Value) -> Value:
    p.check_shape(shape, p.shape_of(b), "a and b differ in shape")
    sizes = [p.dim(b, axis) for axis in range(b.rank)]
    positions = flat_positions(checked_columns(indices, sizes), sizes)
    return p.reshape_like(p.scatter(p.flatten(b), positions, values_for(indices, values), reduce="sum"), b)
