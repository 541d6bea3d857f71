"""Inverses, determinants and linear systems, by elimination in a loop over the rows."""

from __future__ import annotations

import numpy as np

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import COMPLEXES
from graphferry.ir.primitives import functions as f
from graphferry.oplib.arguments import once
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import shaped_like, with_batch, with_one_batch
from graphferry.oplib.solving import adjoint_of, cholesky, eliminated, row_numbers, squares, substituted


def _solved(matrix: Value, rhs: Value) -> Value:
    count = p.dim(matrix, 1)
    upper, _, sizes = eliminated(p.concat(matrix, rhs, axis=2))
    # TensorFlow takes a denormal number for 0, and does not look at the matrix if there is nothing to solve for.
    is_regular = ~(sizes < float(np.finfo(sizes.dtype).tiny)) & p.not_equal(sizes, 0)
    p.check(p.all_(is_regular) | p.equal(p.dim(rhs, 2), 0), "the matrix is not invertible")
    return substituted(upper, p.reshape_like(p.slice_(upper, [count], [p.END], axes=[2]), rhs), lower=False)


def _right_hand_sides(rhs: Value, matrix: Value, token: Value) -> Value:
    token += p.check(p.equal(p.dim(rhs, -2), p.dim(matrix, 1)), "the matrix and rhs differ in their rows")
    return p.reshape(widened(rhs), once(p.vector([p.dims(matrix, 0, 2), p.dim(rhs, -1)]), token))


@translates("MatrixSolve")
def solve(matrix: Value, rhs: Value, *, adjoint: bool) -> Value:
    (matrix, batch), (_, others) = squares(matrix), with_one_batch(rhs, 2, "rhs")
    sides = _right_hand_sides(rhs, matrix, p.check_shape(batch, others, "the matrix and rhs differ in their batch"))
    return p.cast(with_batch(_solved(adjoint_of(matrix) if adjoint else matrix, sides), batch), rhs.dtype)


@translates("MatrixInverse")
def inverse(x: Value, *, adjoint: bool) -> Value:
    matrix, batch = squares(x)
    identity = p.cast(p.equal(row_numbers(matrix), p.arange(p.dim(matrix, 1))), dtypes.real_part(matrix.dtype))
    sides = p.broadcast_to(p.cast(identity, matrix.dtype), p.shape_of(matrix))
    return p.cast(with_batch(_solved(adjoint_of(matrix) if adjoint else matrix, sides), batch), x.dtype)


@translates("MatrixTriangularSolve")
def triangular_solve(matrix: Value, rhs: Value, *, lower: bool, adjoint: bool) -> Value:
    """The batches broadcast. A zero on the diagonal gives infinities, as in TensorFlow."""
    stand_ins = (p.zeros(with_one_batch(x, 2, "the matrix or rhs")[1], dtypes.FLOAT32) for x in (matrix, rhs))
    batch = p.shape_of(p.add(*stand_ins))
    matrix, rhs = (p.broadcast_to(x, [batch, p.dim(x, -2), p.dim(x, -1)]) for x in (matrix, rhs))
    triangle, _ = squares(matrix)
    sides = _right_hand_sides(rhs, triangle, p.passed())
    solved = substituted(adjoint_of(triangle) if adjoint else triangle, sides, lower=lower != adjoint)
    return p.cast(with_batch(solved, batch), rhs.dtype)


@translates("LogMatrixDeterminant")
def log_determinant(x: Value) -> list[Value]:
    matrix, batch = squares(x)
    _, sign, sizes = eliminated(matrix)
    logarithm = p.reduce(f.log(sizes), kind="sum", axes=[1, 2])
    return [p.cast(p.reshape(result, batch), x.dtype) for result in (sign, logarithm)]


@translates("MatrixDeterminant")
def determinant(x: Value) -> Value:
    """By its logarithm, so that no partial product overflows."""
    sign, logarithm = log_determinant(widened(x))
    size = f.exp(p.real(logarithm) if x.dtype in COMPLEXES else logarithm)
    return p.cast(sign * p.cast(size, sign.dtype), x.dtype)


translates("Cholesky")(cholesky)


@translates("Cross")
def cross(a: Value, b: Value) -> Value:
    b, token = shaped_like(b, a, "a and b"), p.check(p.equal(p.dim(a, -1), 3), "the last dimension must be 3")
    following, preceding = (p.after(p.vector(order), token) for order in ([1, 2, 0], [2, 0, 1]))
    terms = [
        p.gather(a, first, axis=-1) * p.gather(b, second, axis=-1)
        for first, second in ((following, preceding), (preceding, following))
    ]
    return terms[0] - terms[1]
