"""Triangular systems, LU and Cholesky, as StableHLO's ops and as the LAPACK calls that JAX writes for a CPU."""

from __future__ import annotations

from graphferry.frontends.stablehlo.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import conj
from graphferry.ir.dtypes import INT32
from graphferry.ir.primitives import functions as f
from graphferry.oplib import solving
from graphferry.oplib.products import swapped
from graphferry.oplib.ranks import with_batch, with_one_batch


def _lapack(routine: str) -> list[str]:
    """For float32 and float64."""
    return [f"@lapack_{letter}{routine}_ffi" for letter in "sd"]


@translates("stablehlo.triangular_solve")
def triangular_solve(
    a: Value, b: Value, *, left_side: bool, lower: bool, unit_diagonal: bool, transpose_a: str
) -> Value:
    if transpose_a != "NO_TRANSPOSE":
        a, lower = swapped(conj(a) if transpose_a == "ADJOINT" else a), not lower
    if not left_side:
        a, b, lower = swapped(a), swapped(b), not lower
    (triangle, _), (sides, batch) = solving.squares(a), with_one_batch(b, 2, "the right-hand side")
    if unit_diagonal:
        triangle = p.where(p.equal(solving.row_numbers(triangle), p.arange(p.dim(triangle, 1))), 1, triangle)
    solved = p.cast(
        with_batch(solving.substituted(triangle, p.cast(sides, triangle.dtype), lower=lower), batch), b.dtype
    )
    return solved if left_side else swapped(solved)


@translates(*_lapack("trsm"))
def trsm(a: Value, b: Value, alpha: Value | None = None, *, diag: int, side: int, trans_x: int, uplo: int) -> Value:
    """The options are LAPACK's letters."""
    return triangular_solve(
        a,
        b if alpha is None else b * alpha,
        left_side=chr(side) == "L",
        lower=chr(uplo) == "L",
        unit_diagonal=chr(diag) == "U",
        transpose_a={"N": "NO_TRANSPOSE", "T": "TRANSPOSE", "C": "ADJOINT"}[chr(trans_x)],
    )


@translates("stablehlo.cholesky")
def cholesky(a: Value, *, lower: bool = False) -> Value:
    return solving.cholesky(a) if lower else swapped(solving.cholesky(swapped(a)))


@translates(*_lapack("potrf"))
def potrf(a: Value, *, uplo: int) -> list[Value]:
    """JAX reads only the factor's own triangle, and whether the status is 0."""
    factor = cholesky(a, lower=chr(uplo) == "L")
    return [factor, p.cast(p.reduce(f.is_nan(factor), kind="any", axes=[-2, -1]), INT32)]


@translates(*_lapack("getrf"))
def getrf(a: Value) -> list[Value]:
    """LAPACK counts rows from 1. JAX reads only whether the status is negative, which it is for no matrix."""
    matrices, batch = with_one_batch(a, 2, "the matrix")
    factors, pivots = solving.lu(matrices)
    return [with_batch(factors, batch), with_batch(p.cast(pivots, INT32) + 1, batch), p.zeros(batch, INT32)]
