"""Bucketize, and the counting of integers in bins."""

from __future__ import annotations

import functools
import itertools

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.ops.sparse_ragged import sparse
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import runs, stable_order
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.ir.primitives import lookups
from graphferry.ir.primitives.counts import count_ids
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.oplib.arguments import as_vector, checked_count, known_int
from graphferry.oplib.bins import filled_bins, partition_of, rows_of, slots_of
from graphferry.oplib.row_partitions import checked_splits
from graphferry.support.errors import InvalidGraphError


@translates("Bucketize")
def bucketize(x: Value, *, boundaries: list[float]) -> Value:
    """Integers are compared as float32."""
    if not all(low <= high for low, high in itertools.pairwise(boundaries)):
        raise InvalidGraphError("the boundaries are not sorted.")
    x = p.cast(x, FLOAT32) if x.dtype in dtypes.INTEGERS else x
    return p.cast(lookups.bucketize(x, boundaries=tuple(boundaries)), INT32)


def _weights(weights: Value, values: Value) -> Value:
    """One for each value. No weights at all stand for ones."""
    count, given = p.size(values), p.size(weights) > 0
    token = p.check(~given | p.equal(p.size(weights), count), "there must be one weight for each value")
    if given.const is not None:
        return p.reshape(weights, [count]) if given.const else p.full([count], 1, weights.dtype)
    choices = p.concat(p.constant([1], weights.dtype), p.flatten(weights), axis=0)
    return p.gather(choices, p.after((p.arange(count) + 1) * p.as_size(given), token))


def _bins(values: Value, size: Value, weights: Value, binary: bool, rows: Value | None, row_count: Value) -> Value:
    """A matrix with a row of bins for each row. Values that have no bin are dropped."""
    size = checked_count(size, "size")
    slots = slots_of(values, size, rows, row_count)
    return filled_bins(slots, size, row_count, None if binary else _weights(weights, values), weights.dtype)


def _row_bins(values: Value, size: Value, weights: Value, binary: bool, *partition: Value) -> Value:
    """`partition` is as for `count_ids`. That form is kept where it may be the multi-hot input of a dense layer."""
    size = checked_count(size, "size")
    is_plain = values.const is None and not values.is_empty and (binary or weights.is_empty)
    if is_plain and size.const is not None and size.const > 0:
        return count_ids(values, *partition, depth=int(size.const), binary=binary, dtype=weights.dtype)
    return _bins(values, size, weights, binary, *partition_of(values, *partition))


def _one_row(values: Value, size: Value, weights: Value, binary: bool) -> Value:
    return p.squeeze(_bins(values, size, weights, binary, None, p.as_size(1)), axes=[0])


@translates("Bincount", takes={"arr": Role.SIZE, "size": Role.SIZE, "weights": Role.SIZE})
def bincount(values: Value, size: Value, weights: Value) -> Value:
    p.check(values >= 0, "a value to be counted is negative")
    return _one_row(values, size, weights, binary=False)


@translates("DenseBincount", takes={"input": Role.SIZE, "size": Role.SIZE, "weights": Role.SIZE})
def dense_bincount(values: Value, size: Value, weights: Value, *, binary_output: bool) -> Value:
    if values.rank > 2:
        raise InvalidGraphError(f"the values must have at most two dimensions, but they are {values}.")
    p.check(values >= 0, "a value to be counted is negative")
    if values.rank < 2:
        return _one_row(values, size, weights, binary_output)
    return _row_bins(values, size, weights, binary_output)


@translates("SparseBincount")
def sparse_bincount(
    indices: Value, values: Value, dense_shape: Value, size: Value, weights: Value, *, binary_output: bool
) -> Value:
    p.check(p.equal(p.dim(indices, 0), p.dim(as_vector(values, "values"), 0)), "there must be one value for each index")
    if known_int(p.dim(dense_shape, 0), "the rank of the sparse tensor") == 1:
        p.check(values >= 0, "a value to be counted is negative")
        return _one_row(values, size, weights, binary_output)
    count = checked_count(p.gather(dense_shape, 0), "the number of rows")
    rows = p.checked_indices(p.gather(indices, 0, axis=1), count, "a row")
    return _row_bins(values, size, weights, binary_output, rows, count)


@translates("RaggedBincount")
def ragged_bincount(splits: Value, values: Value, size: Value, weights: Value, *, binary_output: bool) -> Value:
    p.check(values >= 0, "a value to be counted is negative")
    splits = checked_splits(splits, p.size(values))
    count = p.dim(splits, 0) - 1
    return _row_bins(values, size, weights, binary_output, p.row_ids(splits), count)


def _sparse_bins(
    values: Value, weights: Value, rows: Value | None, row_count: Value | int, least: int, limit: int, binary: bool
) -> list[Value]:
    """The bins that are hit, as a sparse tensor. A `limit` from 0 up is its width, and drops the values past it."""
    alike = p.all_(p.equal(p.shape_of(weights), p.shape_of(values))) if weights.rank == values.rank else False
    p.check((p.size(weights) < 1) | alike, "the weights must have the shape of the values")
    weights, values = _weights(weights, values), p.as_size(p.flatten(values))
    values = p.after(values, p.check(values >= 0, "a value to be counted is negative"))
    order = stable_order(values)
    if limit >= 0:
        order = p.gather(order, p.nonzero(p.gather(values, order) < limit))
    if rows is not None:
        order = p.gather(order, stable_order(p.gather(rows, order)))
    keys = [p.gather(key, order) for key in (rows, values) if key is not None]
    firsts, bins = runs(*keys)
    counts = p.full(p.shape_of(firsts), int(binary), weights.dtype)
    if not binary:
        counts = p.scatter(counts, bins, p.gather(weights, order), reduce="sum")
    width = limit if limit >= 0 else p.maximum(p.largest(values, 0) + 1, least)
    shape = [width] if rows is None else [row_count, width]
    return [p.stack([p.gather(key, firsts) for key in keys], 1), counts, p.vector(shape)]


@translates("DenseCountSparseOutput")
def dense_count(values: Value, weights: Value, *, minlength: int, maxlength: int, binary_output: bool) -> list[Value]:
    if values.rank not in (1, 2):
        raise InvalidGraphError(f"the values must have one or two dimensions, but they are {values}.")
    if values.rank == 1:
        return _sparse_bins(values, weights, None, 1, minlength, maxlength, binary_output)
    p.check(p.dim(values, 0) > 0, "there are no rows to count in")
    return _sparse_bins(values, weights, rows_of(values), p.dim(values, 0), minlength, maxlength, binary_output)


@translates("SparseCountSparseOutput")
def sparse_count(
    indices: Value, values: Value, shape: Value, weights: Value, *, minlength: int, maxlength: int, binary_output: bool
) -> list[Value]:
    sizes = sparse.dense_sizes(shape, indices)
    if not sizes:
        raise InvalidGraphError("a sparse tensor needs at least one dimension.")
    first, *others = sparse.checked_columns(indices, sizes)
    if others:
        p.check((sizes[0] > 0) & (sizes[0] < 2**31 - 1), "there are no rows to count in, or too many")
    values, rows = sparse.values_for(indices, values), first if others else None
    return _sparse_bins(values, weights, rows, sizes[0], minlength, maxlength, binary_output)


@translates("RaggedCountSparseOutput")
def ragged_count(
    splits: Value, values: Value, weights: Value, *, minlength: int, maxlength: int, binary_output: bool
) -> list[Value]:
    splits = checked_splits(splits, p.size(values))
    count = p.dim(splits, 0) - 1
    p.check(count > 0, "there are no rows to count in")
    return _sparse_bins(values, weights, p.row_ids(splits), count, minlength, maxlength, binary_output)


@translates("PopulationCount")
def population_count(x: Value) -> Value:
    """Looked up byte by byte."""
    table, words = p.constant([byte.bit_count() for byte in range(256)], dtypes.INT32), x
    if x.dtype.itemsize < 8:
        words = p.cast(x, dtypes.INT32)
    counts = (p.gather(table, shift_right(words, 8 * byte) & 255) for byte in range(x.dtype.itemsize))
    return p.cast(functools.reduce(p.add, counts), dtypes.UINT8)
