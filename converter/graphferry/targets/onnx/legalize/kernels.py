"""onnxruntime 1.17 has kernels for some types only. Others are carried in a type that holds them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import (
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    INT32,
    INT64,
    INTEGERS,
    STRING,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    DType,
)
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions, spatial
from graphferry.ir.primitives.ordering import has_nan, top_k, unique
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.rearranging import pad, tile
from graphferry.passes.rewriter import as_list
from graphferry.support.errors import ConversionError
from graphferry.targets.common.opaque import opaque
from graphferry.targets.common.workarounds import works_around_each

_CARRIERS: dict[DType, DType] = {
    BOOL: INT32, INT8: INT32, UINT8: INT32, INT16: INT32, UINT16: INT32, UINT32: INT64, INT32: INT64,
    UINT64: INT64, FLOAT16: FLOAT32, BFLOAT16: FLOAT32,
}  # fmt: skip
_KERNELS: dict[Primitive[..., Any], tuple[frozenset[DType], int, Sequence[int]]] = {}
# int64 holds the bits of a uint64, but not its order.
_SIGN_BLIND: set[Primitive[..., Any]] = {p.add, p.sub, p.mul, p.neg, p.equal, p.cumsum, p.reduce, p.scatter, opaque}

# onnxruntime would widen float16 by itself, but it then drops the cast that has just rounded the operand.
FLOATS = frozenset({FLOAT32, FLOAT64})


def _has_kernels(
    ops: Iterable[Primitive[..., Any]],
    types: Iterable[DType],
    *,
    operand: int = 0,
    positions: Sequence[int] = (),
) -> None:
    """Declare the types of `operand` for which the lowerings run. The results in `positions` are indices."""
    _KERNELS.update(dict.fromkeys(ops, (frozenset(types), operand, positions)))


_has_kernels([p.add, p.sub, p.mul, p.less, p.less_equal, p.neg, opaque], FLOATS | {INT32, INT64})
_has_kernels([p.div, p.floor_div], FLOATS | {INT32, INT64, UINT64})  # for uint64, a later release
_has_kernels([p.floor_mod], INTEGERS | FLOATS)
_has_kernels([p.equal], FLOATS | {INT32, INT64, BOOL, STRING})
_has_kernels(
    [p.floor, f.sqrt, f.exp, f.log, f.erf, f.sin, f.cos, f.tan, f.asin, f.acos, f.atan, f.sinh, f.cosh], FLOATS
)
_has_kernels([f.sinh, f.cosh, f.tanh, f.asinh, f.acosh, f.atanh], FLOATS)
_has_kernels([f.ceil, f.round_, f.sign, f.sigmoid, f.softplus, f.elu], FLOATS)
_has_kernels([f.is_nan, f.power, f.fmod, f.abs_, f.relu, f.clamp, f.leaky_relu], FLOATS)
_has_kernels([reductions.softmax, reductions.log_softmax, reductions.mean, has_nan], FLOATS)
_has_kernels([matmul], FLOATS | {INT32, INT64, UINT32, UINT64})
_has_kernels([p.maximum, p.minimum], FLOATS | {INT32, INT64, UINT32, UINT64})
_has_kernels([p.where], FLOATS | {UINT8, INT32, INT64, STRING}, operand=1)
_has_kernels([p.broadcast_to], dtypes.ALL - {BFLOAT16})
_has_kernels([p.cumsum, p.scatter], {FLOAT32, FLOAT64, INT32, INT64})
_has_kernels([p.reduce], {FLOAT32, FLOAT64, INT32, INT64, BOOL})
_has_kernels([p.arange], {INT32, INT64})
_has_kernels([pad], dtypes.ALL - {INT16, UINT16, FLOAT16, BFLOAT16})
_has_kernels([tile], dtypes.ALL - {FLOAT16, BFLOAT16})
_has_kernels([top_k], {FLOAT32, FLOAT64, INT32, INT64}, positions=[1])
_has_kernels([unique], {FLOAT32, FLOAT64, INT64, STRING}, positions=[0, 1, 2])
_has_kernels([spatial.convolve, spatial.convolve_transposed, spatial.average_pool, spatial.upsample], {FLOAT32})
_has_kernels([spatial.max_pool], {*FLOATS, UINT8})


@works_around_each(*_KERNELS)
def carry(op: Primitive[..., Any], *inputs: Value, **attrs: Any) -> list[Value] | None:
    types, operand, positions = _KERNELS[op]
    dtype = inputs[operand].dtype
    if dtype in types:
        return None
    if dtype == UINT64 and op in (p.less, p.less_equal):
        return [op(*(p.cast(x, INT64) + dtypes.limits(INT64)[0] for x in inputs))]
    carrier = _CARRIERS.get(dtype)
    if carrier is None or (dtype == UINT64 and op.moves is None and op not in _SIGN_BLIND):
        raise ConversionError(
            f"onnxruntime cannot compute '{op}' in {dtypes.name(dtype)}.",
            advice="cast to float32 or int64 first",
        )
    operands = [p.cast(x, carrier) if i >= operand and x.dtype == dtype else x for i, x in enumerate(inputs)]
    results = as_list(op(*operands, **attrs))
    return [p.cast(x, dtype) if x.dtype == carrier and i not in positions else x for i, x in enumerate(results)]
