"""Inverses, determinants and linear systems, by elimination in a loop over the rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from graphferry.frontends.tensorflow.registry import translates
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
from graphferry.oplib.ranks import shaped_like, with_batch, with_one_batch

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


def _squares(x: Value) -> tuple[Value, Value]:
    """[batch, n, n], and the sizes that make up the batch."""
    x, batch = with_one_batch(widened(x), 2, "the matrix")
    token = p.check(p.equal(p.dim(x, 1), p.dim(x, 2)), "the matrix is not square")
    return p.reshape(x, once(p.vector([p.dim(x, 0), p.dim(x, 1), p.dim(x, 1)]), token)), batch


def _adjoint(x: Value) -> Value:
    return conj(p.transpose(x, perm=[0, 2, 1]))


def _line(x: Value, index: Value, axis: int) -> Value:
    """A row or a column, which keeps its axis."""
    return p.gather(x, p.reshape(index, [1]), axis=axis)


def _row_numbers(x: Value) -> Value:
    return p.unsqueeze(p.arange(p.dim(x, 1)), axes=[1])


def _eliminated(x: Value) -> tuple[Value, Value, Value]:
    """Upper triangular in its first n columns; the sign of the swaps and pivots; and the pivots' sizes, [batch, n, 1].

    The steps are rounded as those of TensorFlow's LU decomposition are, so the same pivots come out as exactly 0.
    """
    multiply, divide = (p.mul, p.div) if x.dtype in COMPLEXES else (ieee.mul, ieee.div)
    rows, batch, count = _row_numbers(x), p.dim(x, 0), p.dim(x, 1)

    def step(k: Value, x: Value, sign: Value, sizes: Value) -> list[Value]:
        candidates = f.abs_(_line(x, k, 2))
        scores = p.where(rows >= k, p.where(f.is_nan(candidates), 0, candidates), -1)
        best = p.unsqueeze(arg_extreme(scores, axis=1, kind="max"), axes=[1])
        order = p.where(p.equal(rows, k), best, p.where(p.equal(rows, best), k, rows))
        x = p.gather(x, p.squeeze(order, axes=[2]), axis=1, batch_dims=1)
        row, column = _line(x, k, 1), _line(x, k, 2)
        pivot = _line(row, k, 2)
        size, is_zero = f.abs_(pivot), p.equal(pivot, 0)
        direction = p.where(is_zero, 0, pivot / p.cast(size, x.dtype)) if x.dtype in COMPLEXES else f.sign(pivot)
        x = p.where(rows > k, x - multiply(p.where(is_zero, 0, divide(column, pivot)), row), x)
        return [x, p.where(p.equal(best, k), sign, -sign) * direction, p.where(p.equal(rows, k), size, sizes)]

    first = [x, p.full([batch, 1, 1], 1, x.dtype), p.zeros([batch, count, 1], dtypes.real_part(x.dtype))]
    upper, sign, sizes = _for_each_row(count, first, step)
    return upper, p.flatten(sign), sizes


def _substituted(triangle: Value, rhs: Value, *, lower: bool) -> Value:
    """The other triangle is never read."""
    rows, count = _row_numbers(rhs), p.dim(rhs, 1)

    def step(iteration: Value, x: Value) -> list[Value]:
        k = iteration if lower else count - 1 - iteration
        column = _line(triangle, k, 2)
        solved = _line(x, k, 1) / _line(column, k, 1)
        return [p.where(rows > k if lower else rows < k, x - column * solved, p.where(p.equal(rows, k), solved, x))]

    return _for_each_row(count, [rhs], step)[0]


def _solved(matrix: Value, rhs: Value) -> Value:
    count = p.dim(matrix, 1)
    upper, _, sizes = _eliminated(p.concat(matrix, rhs, axis=2))
    # TensorFlow takes a denormal number for 0, and does not look at the matrix if there is nothing to solve for.
    is_regular = ~(sizes < float(np.finfo(sizes.dtype).tiny)) & p.not_equal(sizes, 0)
    p.check(p.all_(is_regular) | p.equal(p.dim(rhs, 2), 0), "the matrix is not invertible")
    return _substituted(upper, p.reshape_like(p.slice_(upper, [count], [p.END], axes=[2]), rhs), lower=False)


def _right_hand_sides(rhs: Value, matrix: Value, token: Value) -> Value:
    token += p.check(p.equal(p.dim(rhs, -2), p.dim(matrix, 1)), "the matrix and rhs differ in their rows")
    return p.reshape(widened(rhs), once(p.vector([p.dims(matrix, 0, 2), p.dim(rhs, -1)]), token))


@translates("MatrixSolve")
def solve(matrix: Value, rhs: Value, *, adjoint: bool) -> Value:
    (matrix, batch), (_, others) = _squares(matrix), with_one_batch(rhs, 2, "rhs")
    sides = _right_hand_sides(rhs, matrix, p.check_shape(batch, others, "the matrix and rhs differ in their batch"))
    return p.cast(with_batch(_solved(_adjoint(matrix) if adjoint else matrix, sides), batch), rhs.dtype)


@translates("MatrixInverse")
def inverse(x: Value, *, adjoint: bool) -> Value:
    matrix, batch = _squares(x)
    identity = p.cast(p.equal(_row_numbers(matrix), p.arange(p.dim(matrix, 1))), dtypes.real_part(matrix.dtype))
    sides = p.broadcast_to(p.cast(identity, matrix.dtype), p.shape_of(matrix))
    return p.cast(with_batch(_solved(_adjoint(matrix) if adjoint else matrix, sides), batch), x.dtype)


@translates("MatrixTriangularSolve")
def triangular_solve(matrix: Value, rhs: Value, *, lower: bool, adjoint: bool) -> Value:
    """The batches broadcast. A zero on the diagonal gives infinities, as in TensorFlow."""
    stand_ins = (p.zeros(with_one_batch(x, 2, "the matrix or rhs")[1], dtypes.FLOAT32) for x in (matrix, rhs))
    batch = p.shape_of(p.add(*stand_ins))
    matrix, rhs = (p.broadcast_to(x, [batch, p.dim(x, -2), p.dim(x, -1)]) for x in (matrix, rhs))
    triangle, _ = _squares(matrix)
    sides = _right_hand_sides(rhs, triangle, p.passed())
    solved = _substituted(_adjoint(triangle) if adjoint else triangle, sides, lower=lower != adjoint)
    return p.cast(with_batch(solved, batch), rhs.dtype)


@translates("LogMatrixDeterminant")
def log_determinant(x: Value) -> list[Value]:
    matrix, batch = _squares(x)
    _, sign, sizes = _eliminated(matrix)
    logarithm = p.reduce(f.log(sizes), kind="sum", axes=[1, 2])
    return [p.cast(p.reshape(result, batch), x.dtype) for result in (sign, logarithm)]


@translates("MatrixDeterminant")
def determinant(x: Value) -> Value:
    """By its logarithm, so that no partial product overflows."""
    sign, logarithm = log_determinant(widened(x))
    size = f.exp(p.real(logarithm) if x.dtype in COMPLEXES else logarithm)
    return p.cast(sign * p.cast(size, sign.dtype), x.dtype)


@translates("Cholesky")
def cholesky(x: Value) -> Value:
    """Only the lower triangle is read. It comes back as NaN if the matrix is not positive definite."""
    matrix, batch = _squares(x)
    rows, columns = _row_numbers(matrix), p.arange(p.dim(matrix, 1))

    def step(k: Value, a: Value, failed: Value) -> list[Value]:
        column = _line(a, k, 2)
        square = p.cast(_line(column, k, 1), dtypes.real_part(a.dtype))
        root = p.cast(f.sqrt(square), a.dtype)
        column = p.where(p.equal(rows, k), root, column / root)
        a = p.where(columns > k, a - column * _adjoint(column), p.where(p.equal(columns, k), column, a))
        return [a, failed | (square <= 0)]

    factor, failed = _for_each_row(p.dim(matrix, 1), [matrix, p.zeros([p.dim(matrix, 0), 1, 1], dtypes.BOOL)], step)
    return p.cast(with_batch(p.where(columns <= rows, p.where(failed, math.nan, factor), 0), batch), x.dtype)


@translates("Cross")
def cross(a: Value, b: Value) -> Value:
    b, token = shaped_like(b, a, "a and b"), p.check(p.equal(p.dim(a, -1), 3), "the last dimension must be 3")
    following, preceding = (p.after(p.vector(order), token) for order in ([1, 2, 0], [2, 0, 1]))
    terms = [
        p.gather(a, first, axis=-1) * p.gather(b, second, axis=-1)
        for first, second in ((following, preceding), (preceding, following))
    ]
    return terms[0] - terms[1]
