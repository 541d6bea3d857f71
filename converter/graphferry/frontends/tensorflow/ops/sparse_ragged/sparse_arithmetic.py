"""Arithmetic on sparse tensors."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from graphferry.frontends.tensorflow.ops.sparse_ragged import sparse
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import runs, stable_order
from graphferry.ir.dtypes import INT64
from graphferry.ir.primitives import functions as f
from graphferry.oplib.arguments import known_ints, not_negative, scalar
from graphferry.oplib.arithmetic import divide
from graphferry.oplib.precision import widened


def _grouped(columns: Sequence[Value], sizes: Sequence[Value], count: Value) -> tuple[Value, Value]:
    """For the entries that agree in these columns: one of each group, in row-major order, and each entry's group."""
    keys = sparse.flat_positions(columns, sizes) if columns else p.zeros([count], INT64)
    order = stable_order(keys)
    starts, groups = runs(p.gather(keys, order))
    return p.gather(order, starts), p.gather(groups, p.maximum(p.last_writer(order, count) - 1, 0))


def _aligned(a: Sequence[Value], b: Sequence[Value]) -> tuple[Value, list[Value], Value]:
    """The indices that either has, the values of each there or else 0, and whether both have one."""
    sizes = sparse.dense_sizes(a[2], a[0])
    token = p.check_shape(a[2], b[2], "the sparse tensors differ in shape")
    sides = [sparse.ordered_columns(p.after(indices, token), sizes) for indices, _, _ in (a, b)]
    columns, count = [p.concat(*pair, axis=0) for pair in zip(*sides, strict=True)], p.dim(a[0], 0)
    firsts, groups = _grouped(columns, sizes, p.dim(columns[0], 0))
    parts = p.slice_(groups, [0], [count]), p.slice_(groups, [count], [p.END])
    writers = [p.last_writer(part, p.dim(firsts, 0)) for part in parts]
    values = [
        p.gather(p.prepend_zero_row(sparse.values_for(*each[:2])), writer)
        for each, writer in zip((a, b), writers, strict=True)
    ]
    return p.gather(p.stack(columns, 1), firsts), values, (writers[0] > 0) & (writers[1] > 0)


@translates("SparseAdd")
def sparse_add(*inputs: Value) -> list[Value]:
    """The threshold drops small sums only, and no entry that one side has alone."""
    indices, (a, b), shared = _aligned(inputs[:3], inputs[3:6])
    kept = p.nonzero(~shared | (scalar(inputs[6], "thresh", or_vector=False) <= f.abs_(a + b)))
    return [p.gather(indices, kept), p.gather(a + b, kept), inputs[2]]


def _extreme(pick: Callable[[Value, Value], Value], *inputs: Value) -> list[Value]:
    indices, values, _ = _aligned(inputs[:3], inputs[3:])
    return [indices, pick(*values)]


translates("SparseSparseMaximum")(partial(_extreme, p.maximum))
translates("SparseSparseMinimum")(partial(_extreme, p.minimum))


def _with_dense(
    combine: Callable[[Value, Value], Value], indices: Value, values: Value, shape: Value, dense: Value
) -> Value:
    """Only the dense side broadcasts."""
    sizes = sparse.dense_sizes(shape, indices)
    token = p.check(p.rank(dense) <= len(sizes), "the dense tensor has more dimensions than the sparse one")
    columns, positions = sparse.columns_of(indices, len(sizes)), p.zeros([p.dim(indices, 0)], INT64)
    for axis in range(-dense.rank, 0):
        column, size, length = columns[axis], sizes[axis], p.dim(dense, axis)
        token += p.check(p.equal(length, size) | p.equal(length, 1), "the dense tensor does not broadcast")
        positions = positions * length + p.checked_indices(
            p.where(p.equal(length, 1), 0, p.after(column, token)), length
        )
    return combine(sparse.values_for(indices, values), p.gather(p.flatten(dense), p.after(positions, token)))


def _quotient(values: Value, dense: Value) -> Value:
    p.check(p.not_equal(dense, 0), "an entry is divided by zero")
    return divide(values, dense)


translates("SparseDenseCwiseAdd")(partial(_with_dense, p.add))
translates("SparseDenseCwiseMul")(partial(_with_dense, p.mul))
translates("SparseDenseCwiseDiv")(partial(_with_dense, _quotient))


def _combined(values: Value, groups: Value, count: Value, kind: Literal["sum", "max"]) -> Value:
    return p.scatter(p.full([count], p.identity_of(kind, values.dtype), values.dtype), groups, values, reduce=kind)


@translates("SparseSoftmax")
def sparse_softmax(indices: Value, values: Value, shape: Value) -> Value:
    """The results come in row-major order, whatever that of the entries is."""
    sizes, dtype = sparse.dense_sizes(shape, indices), values.dtype
    p.check(p.as_size(len(sizes)) >= 2, "the sparse tensor must be at least a matrix")
    indices, values = sparse.sparse_reorder(indices, widened(values), shape)
    firsts, rows = runs(sparse.flat_positions(sparse.checked_columns(indices, sizes)[:-1], sizes[:-1]))
    powers = f.exp(values - p.gather(_combined(values, rows, p.dim(firsts, 0), "max"), rows))
    return p.cast(powers / p.gather(_combined(powers, rows, p.dim(firsts, 0), "sum"), rows), dtype)


def _reduced(
    kind: Literal["sum", "max"], indices: Value, values: Value, shape: Value, axes: Value, *, keep_dims: bool
) -> list[Value]:
    sizes, values = sparse.dense_sizes(shape, indices), sparse.values_for(indices, values)
    reduced = {shapes.normalize_axis(axis, len(sizes)) for axis in known_ints(axes, "the list of axes")}
    kept, columns = [a for a in range(len(sizes)) if a not in reduced], sparse.checked_columns(indices, sizes)
    firsts, groups = _grouped([columns[a] for a in kept], [sizes[a] for a in kept], p.dim(values, 0))
    if kind == "max":
        p.check(p.equal(values, values), "a NaN is among the values, and has no place in their order")
    places = p.gather(p.stack(columns, 1), firsts)
    totals = p.cast(_combined(widened(values), groups, p.dim(firsts, 0), kind), values.dtype)
    if not keep_dims:
        return [p.gather(places, p.vector(kept), axis=1), totals, p.vector([sizes[a] for a in kept])]
    is_kept = p.constant([a in kept for a in range(len(sizes))])
    return [p.where(is_kept, places, 0), totals, p.where(is_kept, p.vector(sizes), 1)]


translates("SparseReduceSumSparse")(partial(_reduced, "sum"))
translates("SparseReduceMaxSparse")(partial(_reduced, "max"))


@translates("SparseReduceMax")
def sparse_reduce_max(*inputs: Value, keep_dims: bool) -> Value:
    """The zeros that are left out take no part, but a slice without entries gives 0."""
    indices, maxima, shape = _reduced("max", *inputs, keep_dims=keep_dims)
    if shape.is_empty:
        return p.last(p.prepend_zero_row(maxima))
    return sparse.sparse_to_dense(indices, shape, maxima, p.zero(maxima.dtype), validate_indices=False)


@translates("SparseSplit")
def sparse_split(axis: Value, indices: Value, values: Value, shape: Value, *, num_split: int) -> list[list[Value]]:
    """The first parts are longer by one if the size does not divide."""
    sizes = sparse.dense_sizes(shape, indices)
    shape, axis = not_negative(p.vector(sizes), "a dimension"), scalar(axis, "split_dim", or_vector=False)
    axis = p.checked_indices(p.wrap_negative(axis, len(sizes)), len(sizes), "split_dim")
    along, length = p.equal(p.arange(len(sizes)), axis), p.gather(shape, axis)
    p.check(length >= num_split, "there are more parts than the dimension is long")
    indices = p.stack(sparse.checked_columns(indices, sizes), 1)
    cuts = [length // num_split * part + p.minimum(length % num_split, part) for part in range(num_split + 1)]
    parts = (
        sparse.sparse_slice(indices, values, shape, p.where(along, start, 0), p.where(along, stop - start, shape))
        for start, stop in itertools.pairwise(cuts)
    )
    return [list(results) for results in zip(*parts, strict=True)]
