"""Matrix products, and the bias that follows them."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.oplib.products import batch_matmul, checked_matmul, swapped
from graphferry.support.errors import InvalidGraphError


def _as_matrix(x: Value) -> Value:
    if x.shape is None:
        p.check(p.equal(p.rank(x), 2), "an operand of MatMul is not a matrix")
        return p.reshape(x, [p.dim(x, 0), p.dim(x, -1)])
    if x.rank != 2:
        raise InvalidGraphError(f"MatMul takes matrices, but is given {x}.", advice="use BatchMatMulV2")
    return x


@translates("MatMul", ignores=["grad_a", "grad_b"])
def mat_mul(a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    a, b = _as_matrix(a), _as_matrix(b)
    return checked_matmul(swapped(a) if transpose_a else a, swapped(b) if transpose_b else b)


translates("BatchMatMulV2", ignores=["grad_x", "grad_y"])(batch_matmul)


@translates("BatchMatMul", ignores=["grad_x", "grad_y"])
def batch_mat_mul_v1(x: Value, y: Value, *, adj_x: bool, adj_y: bool) -> Value:
    p.check_shape(p.dims(x, 0, -2), p.dims(y, 0, -2), "the operands of BatchMatMul differ in their batch dimensions")
    return batch_matmul(x, y, adj_x=adj_x, adj_y=adj_y)


@translates("BatchMatMulV3", ignores=["grad_x", "grad_y"])
def batch_mat_mul_v3(x: Value, y: Value, *, adj_x: bool, adj_y: bool, Tout: DType) -> Value:
    return batch_matmul(p.cast(x, Tout), p.cast(y, Tout), adj_x=adj_x, adj_y=adj_y)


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
