"""Inverses, determinants and linear systems."""

from .table import FLOAT32, MATRICES, SUMMABLE, Recipe


def regular(g, x):
    """A positive definite matrix that is well conditioned, so that rounding does not show."""
    y = g.Tanh(x)
    size = g.size_of(x, -2)
    return g.BatchMatMulV2(y, y, False, True) * (0.25 / max(x.shape[-1], 1)) + g.MatrixDiag(g.Fill([size], 1.0))


def cross(g, x):
    a = g.GatherV2(x, g.indices(x, x.rank - 1, [3]), -1)
    return g.op(a, g.ReverseV2(a, [-1]))


RECIPES = [
    Recipe(
        "MatrixInverse MatrixDeterminant LogMatrixDeterminant Cholesky",
        FLOAT32,
        MATRICES,
        lambda g, x: g.op(regular(g, x)),
        0.2,
    ),
    Recipe(
        "MatrixSolve MatrixTriangularSolve",
        FLOAT32,
        MATRICES,
        lambda g, x: g.op(regular(g, x), x, adjoint=g.flip()),
        0.2,
    ),
    Recipe("Cross", SUMMABLE, MATRICES, cross, 0.2),
]
