"""Decompositions and triangular systems, by a loop over the rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import conj
from graphferry.ir.dtypes import COMPLEXES
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ieee
from graphferry.ir.primitives.control import iterate
from graphferry.ir.primitives.reductions import arg_extreme
from graphferry.oplib.arguments import once
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import with_batch, with_one_batch

_UNROLLED = 4  # rows up to which the steps are written out, which is quicker than a loop


def _for_each_row(count: Value, state: Sequence[Value], step: Callable[..., Sequence[Value]]) -> list[Value]:
    """`state = step(row, *state)`. The state keeps its shapes."""
    sizes = [p.shape_of(value) for value in state]

    def iteration(row: Value, *values: Value) -> list[Value]:
        return list(map(p.reshape, step(row, *values), sizes))

    if count.const is None or count.const > _UNROLLED:
        return iterate(count, state, lambda *arguments: [p.constant(True), *iteration(*arguments)])
    for row in range(int(count.const)):
        state = iteration(p.as_size(row), *state)
    return list(state)


def squares(x: Value) -> tuple[Value, Value]:
    """[batch, n, n], and the sizes that make up the batch."""
    x, batch = with_one_batch(widened(x), 2, "the matrix")
    token = p.check(p.equal(p.dim(x, 1), p.dim(x, 2)), "the matrix is not square")
    return p.reshape(x, once(p.vector([p.dim(x, 0), p.dim(x, 1), p.dim(x, 1)]), token)), batch


def adjoint_of(x: Value) -> Value:
    return conj(p.transpose(x, perm=[0, 2, 1]))


def _line(x: Value, index: Value, axis: int) -> Value:
    """A row or a column, which keeps its axis."""
    return p.gather(x, p.reshape(index, [1]), axis=axis)


def row_numbers(x: Value) -> Value:
    return p.unsqueeze(p.arange(p.dim(x, 1)), axes=[1])


def _with_pivot_row(x: Value, k: Value) -> tuple[Value, Value]:
    """With row `k` swapped for the row from there on whose column `k` is largest; and which that is, [batch, 1, 1]."""
    rows = row_numbers(x)
    candidates = f.abs_(_line(x, k, 2))
    scores = p.where(rows >= k, p.where(f.is_nan(candidates), 0, candidates), -1)
    best = p.unsqueeze(arg_extreme(scores, axis=1, kind="max"), axes=[1])
    order = p.where(p.equal(rows, k), best, p.where(p.equal(rows, best), k, rows))
    return p.gather(x, p.squeeze(order, axes=[2]), axis=1, batch_dims=1), best


def eliminated(x: Value) -> tuple[Value, Value, Value]:
    """Upper triangular in its first n columns; the sign of the swaps and pivots; and the pivots' sizes, [batch, n, 1].

    The steps are rounded as those of TensorFlow's LU decomposition are, so the same pivots come out as exactly 0.
    """
    multiply, divide = (p.mul, p.div) if x.dtype in COMPLEXES else (ieee.mul, ieee.div)
    rows, batch, count = row_numbers(x), p.dim(x, 0), p.dim(x, 1)

    def step(k: Value, x: Value, sign: Value, sizes: Value) -> list[Value]:
        x, best = _with_pivot_row(x, k)
        row, column = _line(x, k, 1), _line(x, k, 2)
        pivot = _line(row, k, 2)
        size, is_zero = f.abs_(pivot), p.equal(pivot, 0)
        direction = p.where(is_zero, 0, pivot / p.cast(size, x.dtype)) if x.dtype in COMPLEXES else f.sign(pivot)
        x = p.where(rows > k, x - multiply(p.where(is_zero, 0, divide(column, pivot)), row), x)
        return [x, p.where(p.equal(best, k), sign, -sign) * direction, p.where(p.equal(rows, k), size, sizes)]

    first = [x, p.full([batch, 1, 1], 1, x.dtype), p.zeros([batch, count, 1], dtypes.real_part(x.dtype))]
    upper, sign, sizes = _for_each_row(count, first, step)
    return upper, p.flatten(sign), sizes


def substituted(triangle: Value, rhs: Value, *, lower: bool) -> Value:
    """The other triangle is never read."""
    rows, count = row_numbers(rhs), p.dim(rhs, 1)

    def step(iteration: Value, x: Value) -> list[Value]:
        k = iteration if lower else count - 1 - iteration
        column = _line(triangle, k, 2)
        solved = _line(x, k, 1) / _line(column, k, 1)
        return [p.where(rows > k if lower else rows < k, x - column * solved, p.where(p.equal(rows, k), solved, x))]

    return _for_each_row(count, [rhs], step)[0]


def cholesky(x: Value) -> Value:
    """Only the lower triangle is read. It comes back as NaN if the matrix is not positive definite."""
    matrix, batch = squares(x)
    rows, columns = row_numbers(matrix), p.arange(p.dim(matrix, 1))

    def step(k: Value, a: Value, failed: Value) -> list[Value]:
        column = _line(a, k, 2)
        square = p.cast(_line(column, k, 1), dtypes.real_part(a.dtype))
        root = p.cast(f.sqrt(square), a.dtype)
        column = p.where(p.equal(rows, k), root, column / root)
        a = p.where(columns > k, a - column * adjoint_of(column), p.where(p.equal(columns, k), column, a))
        return [a, failed | (square <= 0)]

    factor, failed = _for_each_row(p.dim(matrix, 1), [matrix, p.zeros([p.dim(matrix, 0), 1, 1], dtypes.BOOL)], step)
    return p.cast(with_batch(p.where(columns <= rows, p.where(failed, math.nan, factor), 0), batch), x.dtype)


def lu(x: Value) -> tuple[Value, Value]:
    """Of [batch, m, n], as LAPACK packs it: both factors in one matrix, and the row that each row was swapped for."""
    rows, columns, count = row_numbers(x), p.arange(p.dim(x, 2)), p.minimum(p.dim(x, 1), p.dim(x, 2))

    def step(k: Value, x: Value, swaps: Value) -> list[Value]:
        x, best = _with_pivot_row(x, k)
        row, column = _line(x, k, 1), _line(x, k, 2)
        pivot = _line(row, k, 2)
        factors = p.where(p.equal(pivot, 0), column, column / pivot)
        below = p.where(columns > k, x - factors * row, p.where(p.equal(columns, k), factors, x))
        return [p.where(rows > k, below, x), p.where(p.equal(p.arange(count), k), p.squeeze(best, axes=[2]), swaps)]

    packed, swaps = _for_each_row(count, [x, p.zeros([p.dim(x, 0), count], dtypes.INT64)], step)
    return packed, swaps
