"""Sets along the last dimension of dense or sparse tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from graphferry.frontends.tensorflow.ops.sparse_ragged import sparse
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import is_sorted, runs, stable_order
from graphferry.ir.dtypes import INT32, STRING
from graphferry.ir.primitives.ordering import unique
from graphferry.oplib.arguments import not_negative
from graphferry.oplib.row_partitions import occurrences, rows_and_places
from graphferry.oplib.strings.sorting import bytewise_order
from graphferry.oplib.strings.spans import Spans
from graphferry.support.errors import InvalidGraphError

_KEEPS: dict[str, Callable[[Value, Value], Value]] = {
    "a-b": lambda a, b: a & ~b,
    "b-a": lambda a, b: b & ~a,
    "intersection": lambda a, b: a & b,
    "union": lambda a, b: a | b,
}


class _Sets(NamedTuple):
    sizes: list[Value]  # of all dimensions but the last
    rows: Value  # for each member, the number of its set
    members: Value


def _need_a_matrix(rank: int) -> None:
    if rank < 2:
        raise InvalidGraphError("sets must have at least 2 dimensions.")


def _dense(x: Value) -> _Sets:
    _need_a_matrix(x.rank)
    rows = p.arange(p.size(x)) // p.maximum(p.dim(x, -1), 1)
    return _Sets([p.dim(x, axis) for axis in range(x.rank - 1)], rows, p.flatten(x))


def _sparse(indices: Value, values: Value, shape: Value, validate: bool) -> _Sets:
    sizes = [not_negative(size, "a dimension") for size in sparse.dense_sizes(shape, indices)]
    _need_a_matrix(len(sizes))
    columns = (sparse.ordered_columns if validate else sparse.checked_columns)(indices, sizes)
    rows = sparse.flat_positions(columns[:-1], sizes[:-1])
    p.check(is_sorted(rows), "the indices are out of order")
    return _Sets(sizes[:-1], rows, sparse.values_for(indices, values))


def _operate(a: _Sets, b: _Sets, operation: str) -> list[Value]:
    """Sorted by set and then by value, the copies of a member lie side by side."""
    if operation.lower() not in _KEEPS:
        raise InvalidGraphError(f"there is no set operation '{operation}'.", advice=f"use {', '.join(_KEEPS)}")
    token = p.check_shape(a.sizes, b.sizes, "the sets differ in their outer dimensions")
    rows, members = p.concat(a.rows, b.rows, axis=0), p.concat(a.members, b.members, axis=0)
    if members.dtype == STRING:
        order, keys = bytewise_order(Spans.of(members)), unique(members)[1]
    else:
        order = stable_order(keys := p.cast(members, INT32) if members.dtype.itemsize < 4 else members)
    order = p.gather(order, stable_order(p.gather(rows, order)))
    rows, members = p.gather(p.after(rows, token), order), p.gather(members, order)
    firsts, groups = runs(rows, p.gather(keys, order))
    blank, is_a = p.zeros(p.shape_of(firsts), INT32), order < p.dim(a.rows, 0)
    sides = (p.scatter(blank, groups, p.cast(side, INT32), reduce="max") > 0 for side in (is_a, ~is_a))
    kept = p.gather(firsts, p.nonzero(_KEEPS[operation.lower()](*sides)))
    lengths = p.as_size(occurrences(p.gather(rows, kept), p.product(p.vector(a.sizes))))
    rows, places = rows_and_places(p.row_splits(lengths))
    indices = p.stack([*sparse.unravelled(rows, a.sizes), places], 1)
    return [indices, p.gather(members, kept), p.vector([*a.sizes, p.largest(lengths, 0)])]


@translates("DenseToDenseSetOperation", ignores=["validate_indices"])
def dense_to_dense(a: Value, b: Value, *, set_operation: str) -> list[Value]:
    return _operate(_dense(a), _dense(b), set_operation)


@translates("DenseToSparseSetOperation")
def dense_to_sparse(
    a: Value, indices: Value, values: Value, shape: Value, *, set_operation: str, validate_indices: bool
) -> list[Value]:
    return _operate(_dense(a), _sparse(indices, values, shape, validate_indices), set_operation)


@translates("SparseToSparseSetOperation")
def sparse_to_sparse(*inputs: Value, set_operation: str, validate_indices: bool) -> list[Value]:
    a, b = (_sparse(inputs[i], inputs[i + 1], inputs[i + 2], validate_indices) for i in (0, 3))
    return _operate(a, b, set_operation)


@translates("SetSize")
def set_size(indices: Value, values: Value, shape: Value, *, validate_indices: bool) -> Value:
    sizes, rows, members = _sparse(indices, values, shape, validate_indices)
    firsts = unique(p.stack([rows, unique(members)[1]], 1))[0]
    return p.reshape(occurrences(p.gather(rows, firsts), p.product(p.vector(sizes))), sizes)
