"""Ops on the diagonals of matrices. Diagonal 0 is the main one, and positive ones lie above it."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.indexing import put
from graphferry.oplib.arguments import scalar
from graphferry.oplib.diagonals import (
    Band,
    as_column,
    matrix_diag,
    matrix_diag_v2,
    matrix_diag_v3,
    matrix_set_diag,
    matrix_set_diag_v2,
    matrix_set_diag_v3,
    matrix_sizes,
)


@translates("MatrixBandPart")
def matrix_band_part(x: Value, num_lower: Value, num_upper: Value) -> Value:
    (rows, columns), lower, upper = matrix_sizes(x), scalar(num_lower, "num_lower"), scalar(num_upper, "num_upper")
    lower, upper = p.as_size(lower), p.as_size(upper)
    p.check((lower <= rows) & (upper <= columns), "the band is wider than the matrix")
    diagonal = p.arange(columns) - as_column(p.arange(rows))
    return p.where(((lower < 0) | (-diagonal <= lower)) & ((upper < 0) | (diagonal <= upper)), x, p.zero(x.dtype))


@translates("MatrixDiagPartV3")
def matrix_diag_part_v3(x: Value, k: Value, padding_value: Value, *, align: str) -> Value:
    return Band(*Band.limits(k), align, *matrix_sizes(x)).pack(x, scalar(padding_value, "padding_value"))


translates("MatrixSetDiagV3")(matrix_set_diag_v3)
translates("MatrixDiagV3")(matrix_diag_v3)


@translates("MatrixDiagPartV2")
def matrix_diag_part_v2(x: Value, k: Value, padding_value: Value) -> Value:
    return matrix_diag_part_v3(x, k, padding_value, align="LEFT_LEFT")


translates("MatrixSetDiagV2")(matrix_set_diag_v2)
translates("MatrixDiagV2")(matrix_diag_v2)


@translates("MatrixDiagPart")
def matrix_diag_part(x: Value) -> Value:
    return matrix_diag_part_v2(x, p.as_size(0), p.zero(x.dtype))


translates("MatrixSetDiag")(matrix_set_diag)
translates("MatrixDiag")(matrix_diag)


@translates("Diag")
def diag(diagonal: Value) -> Value:
    p.check(p.rank(diagonal) > 0, "the diagonal must be at least a vector")
    count, shape = p.size(diagonal), p.shape_of(diagonal)
    blank = p.zeros([count * count], diagonal.dtype)
    return p.reshape(put(blank, p.arange(count) * (count + 1), p.flatten(diagonal)), [shape, shape])


@translates("DiagPart")
def diag_part(x: Value) -> Value:
    half = p.rank(x) // 2
    shape, cause = p.dims(x, 0, half), "the two halves of the shape differ"
    token = p.check(half > 0, cause) + p.check_shape(shape, p.dims(x, half), cause)
    count = p.product(shape)
    return p.reshape(p.gather(p.flatten(x), p.after(p.arange(count) * (count + 1), token)), shape)
