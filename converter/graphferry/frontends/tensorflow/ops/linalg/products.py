"""Matrix products, and the bias that follows them."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import conj
from graphferry.ir.dtypes import DType
from graphferry.ir.primitives.products import matmul
from graphferry.oplib.arguments import once
from graphferry.support.errors import InvalidGraphError


def _swapped(x: Value) -> Value:
    return p.transpose(x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])


def _adjoint(x: Value) -> Value:
    return _swapped(conj(x))


def _as_matrix(x: Value) -> Value:
    if x.shape is None:
        p.check(p.equal(p.rank(x), 2), "an operand of MatMul is not a matrix")
        return p.reshape(x, [p.dim(x, 0), p.dim(x, -1)])
    if x.rank != 2:
        raise InvalidGraphError(f"MatMul takes matrices, but is given {x}.", advice="use BatchMatMulV2")
    return x


def _product(a: Value, b: Value) -> Value:
    result, inner = matmul(a, b), p.dim(b, -2)
    token = p.check(p.equal(p.dim(a, -1), inner), "the inner dimensions of a matrix product differ")
    if b.const is None or token.const is not None or a.shape is None:
        return result
    # A kernel for constant weights trusts the size of its rows.
    return matmul(p.reshape(a, [once(p.dims(a, 0, -1), token), inner]), b)


@translates("MatMul", ignores=["grad_a", "grad_b"])
def mat_mul(a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    a, b = _as_matrix(a), _as_matrix(b)
    return _product(_swapped(a) if transpose_a else a, _swapped(b) if transpose_b else b)


@translates("BatchMatMulV2", ignores=["grad_x", "grad_y"])
def batch_mat_mul_v2(x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    return _product(_adjoint(x) if adj_x else x, _adjoint(y) if adj_y else y)


@translates("BatchMatMul", ignores=["grad_x", "grad_y"])
def batch_mat_mul_v1(x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    p.check_shape(p.dims(x, 0, -2), p.dims(y, 0, -2), "the operands of BatchMatMul differ in their batch dimensions")
    return batch_mat_mul_v2(x, y, adj_x=adj_x, adj_y=adj_y)


@translates("BatchMatMulV3", ignores=["grad_x", "grad_y"])
def batch_mat_mul_v3(x: Value, y: Value, *, adj_x: bool, adj_y: bool, Tout: DType) -> Value:
    return batch_mat_mul_v2(p.cast(x, Tout), p.cast(y, Tout), adj_x=adj_x, adj_y=adj_y)


@translates("BiasAdd")
def bias_add(x: Value, bias: Value, *, data_format: str) -> Value:
    if (bias.shape is not None and bias.rank != 1) or (x.shape is not None and x.rank < 2):
        raise InvalidGraphError(f"BiasAdd adds a vector to a tensor of rank 2 or more, but is given {bias} and {x}.")
    channels_first = data_format == "NCHW"
    channels = p.dim(x, 1 if channels_first else -1)
    p.check_shape(p.shape_of(bias), [channels], "the bias and the channels differ in length")
    return x + (p.unsqueeze(bias, axes=range(1, x.rank - 1)) if channels_first else bias)


@translates("BiasAddV1")
def bias_add_v1(x: Value, bias: Value) -> Value:
    return bias_add(x, bias, data_format="NHWC")
