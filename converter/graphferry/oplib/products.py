"""Matrix products, with the check of their sizes."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import conj
from graphferry.ir.primitives.products import matmul
from graphferry.oplib.arguments import once


def swapped(x: Value) -> Value:
    return p.transpose(x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])


def _adjoint(x: Value) -> Value:
    return swapped(conj(x))


def checked_matmul(a: Value, b: Value) -> Value:
    result, inner = matmul(a, b), p.dim(b, -2)
    token = p.check(p.equal(p.dim(a, -1), inner), "the inner dimensions of a matrix product differ")
    if b.const is None or token.const is not None or a.shape is None:
        return result
    # A kernel for constant weights trusts the size of its rows.
    return matmul(p.reshape(a, [once(p.dims(a, 0, -1), token), inner]), b)


def batch_matmul(x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    return checked_matmul(_adjoint(x) if adj_x else x, _adjoint(y) if adj_y else y)
