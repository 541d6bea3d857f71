"""Arithmetic, functions, activations and reductions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Literal

import numpy as np

from graphferry.frontends.tflite.advice import FROM_THE_SOURCE
from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.frontends.tflite.translating.activations import clipped
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites import formulas
from graphferry.ir.dtypes import FLOAT32, INTEGERS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.rearranging import pad
from graphferry.oplib import arithmetic
from graphferry.oplib.arguments import entries, scalar
from graphferry.oplib.fourier import real_transform
from graphferry.oplib.reductions import mean_along, position_of_extreme, reduce_along, running_totals
from graphferry.support.errors import ConversionError

_SMALLEST_NORM = 1e-6
_LARGEST = float(np.finfo(np.float32).max)

_ROWS: dict[str, Callable[..., Value]] = {
    "ABS COMPLEX_ABS": lambda x: f.abs_(x),
    "ATAN2": formulas.atan2,
    "BITWISE_XOR": lambda x, y: x ^ y,
    "CEIL": lambda x: f.ceil(x),
    "COS": lambda x: f.cos(x),
    "ELU": lambda x: f.elu(x),
    "EQUAL": lambda x, y: p.equal(x, y),
    "EXP": lambda x: f.exp(x),
    "FLOOR": lambda x: p.floor(x),
    "FLOOR_MOD": arithmetic.floor_mod,
    "GREATER": lambda x, y: x > y,
    "GREATER_EQUAL": lambda x, y: x >= y,
    "HARD_SWISH": lambda x: x * f.clamp(x + 3, low=0.0, high=6.0) * (1 / 6),
    "IMAG": lambda x: p.imag(x),
    "LESS": lambda x, y: x < y,
    "LESS_EQUAL": lambda x, y: x <= y,
    "LOG": lambda x: f.log(x),
    "LOGICAL_AND": lambda x, y: x & y,
    "LOGICAL_NOT": lambda x: ~x,
    "LOGICAL_OR": lambda x, y: x | y,
    "LOGISTIC": lambda x: f.sigmoid(x),
    "LOG_SOFTMAX": lambda x: reductions.log_softmax(x),
    "NEG": lambda x: -x,
    "PRELU": lambda x, slopes: p.where(x < 0, x * slopes, x),
    "REAL": lambda x: p.real(x),
    "RELU": lambda x: f.relu(x),
    "RELU6": lambda x: clipped(x, (0.0, 6.0)),
    "RELU_0_TO_1": lambda x: clipped(x, (0.0, 1.0)),
    "RELU_N1_TO_1": lambda x: clipped(x, (-1.0, 1.0)),
    "RIGHT_SHIFT": lambda x, y: shift_right(x, arithmetic.shift_count(y)),
    "ROUND": lambda x: f.round_(x),
    "RSQRT": lambda x: 1 / f.sqrt(x),
    "SIGN": arithmetic.sign,
    "SIN": lambda x: f.sin(x),
    "SQRT": lambda x: f.sqrt(x),
    "SQUARE": lambda x: x * x,
    "SQUARED_DIFFERENCE": lambda x, y: (x - y) * (x - y),
    "TANH": lambda x: f.tanh(x),
}
for _ops, _function in _ROWS.items():
    translates(*_ops.split())(_function)

translates("ADD", ignores=["pot_scale_int16"])(lambda x, y: x + y)
translates("SUB", ignores=["pot_scale_int16"])(lambda x, y: x - y)
translates("GELU")(formulas.gelu)


@translates("MAXIMUM", "MINIMUM", form=Form.MOVED)
def extreme(x: Value, y: Value, *, node: Operator) -> Value:
    """Of floats, LiteRT takes the second unless the first beats it. So a NaN in the first is dropped."""
    if node.operands[0].type.startswith("float"):
        return p.where(x > y if node.op == "MAXIMUM" else x < y, x, y)
    return p.maximum(x, y) if node.op == "MAXIMUM" else p.minimum(x, y)


def _require_scales(node: Operator, *types: str) -> None:
    """LiteRT takes operands of these types to be quantized, and computes with a scale of 0 if they have none."""
    if node.operands[0].type in types and not node.operands[0].is_quantized:
        cause = f"LiteRT computes {node.op} of plain {node.operands[0].type} wrongly."
        raise ConversionError(cause, advice=FROM_THE_SOURCE)


@translates("MUL")
def multiply(x: Value, y: Value, *, node: Operator) -> Value:
    _require_scales(node, "int8", "uint8")
    return x * y


@translates("DIV")
def divide(x: Value, y: Value, *, node: Operator) -> Value:
    _require_scales(node, "int8", "uint8", "int16")
    return arithmetic.divide(x, y)


@translates("NOT_EQUAL")
def not_equal(x: Value, y: Value, *, node: Operator) -> Value:
    _require_scales(node, "int16")
    return p.not_equal(x, y)


@translates("FLOOR_DIV")
def floor_divide(x: Value, y: Value) -> Value:
    """Unlike TensorFlow, LiteRT rejects a float 0 too."""
    if x.dtype not in INTEGERS:
        p.check(p.not_equal(y, 0), "division by zero")
    return arithmetic.floor_div(x, y)


@translates("POW")
def power(x: Value, y: Value) -> Value:
    """LiteRT raises integers as floats, so what an overflow gives depends on the processor."""
    result = arithmetic.power(x, y)
    if x.dtype in INTEGERS:
        # A result that has wrapped is off by 2**32 or more.
        error = p.cast(result, FLOAT32) - f.power(p.cast(x, FLOAT32), p.cast(y, FLOAT32))
        p.enforce(f.abs_(error) < 2.0**30, cause="a power overflows int32; cast its operands to float32")
    return result


@translates("ADD_N")
def add_n(*terms: Value) -> Value:
    return functools.reduce(operator.add, terms)


@translates("CAST", form=Form.STORED, ignores=["in_data_type", "out_data_type"])
def cast(x: Value, *, node: Operator) -> Value:
    return p.cast(x, node.outputs[0].dtype)


@translates("QUANTIZE", "DEQUANTIZE")
def as_reals(x: Value) -> Value:
    """The walk applies the scales. What is left is to widen float16."""
    return p.cast(x, FLOAT32)


@translates("LEAKY_RELU")
def leaky_relu(x: Value, *, alpha: float) -> Value:
    return f.leaky_relu(x, alpha=alpha)


@translates("SOFTMAX")
def softmax(x: Value, *, beta: float) -> Value:
    return reductions.softmax(x if beta == 1 else x * beta)


@translates("L2_NORMALIZATION")
def l2_normalization(x: Value) -> Value:
    return x / p.maximum(f.sqrt(p.reduce(x * x, kind="sum", axes=[-1], keepdims=True)), _SMALLEST_NORM)


def _distinct(x: Value, axes: Value) -> Value:
    """An axis may be named twice, and a scalar takes any."""
    if x.shape is None or axes.const is None:
        return axes
    counted = [axis + x.rank if -x.rank <= axis < 0 else axis for axis in axes.const.ravel().tolist() if x.rank]
    return p.constant(list(dict.fromkeys(counted)), axes.dtype)


def _reduce(kind: reductions.Reduction, x: Value, axes: Value, *, keep_dims: bool) -> Value:
    return reduce_along(x, _distinct(x, axes), kind, keep_dims)


translates("SUM")(functools.partial(_reduce, "sum"))
translates("REDUCE_PROD")(functools.partial(_reduce, "prod"))
translates("REDUCE_ALL")(functools.partial(_reduce, "all"))
translates("REDUCE_ANY")(functools.partial(_reduce, "any"))


@translates("REDUCE_MAX", "REDUCE_MIN", form=Form.MOVED)
def reduce_extreme(x: Value, axes: Value, *, keep_dims: bool, node: Operator) -> Value:
    """Of floats, LiteRT starts from the far end of the finite ones, and passes over NaN."""
    kind: Literal["max", "min"] = "max" if node.op == "REDUCE_MAX" else "min"
    if node.operands[0].type != "float32":
        return _reduce(kind, x, axes, keep_dims=keep_dims)
    start = -_LARGEST if kind == "max" else _LARGEST
    return _reduce(kind, p.where(f.is_nan(x), start, x), axes, keep_dims=keep_dims)


@translates("MEAN")
def mean(x: Value, axes: Value, *, keep_dims: bool) -> Value:
    return mean_along(x, _distinct(x, axes), keep_dims)


@translates("ARG_MAX", "ARG_MIN", form=Form.MOVED, ignores=["output_type"])
def arg_extreme(x: Value, axis: Value, *, node: Operator) -> Value:
    kind: Literal["max", "min"] = "max" if node.op == "ARG_MAX" else "min"
    return p.cast(position_of_extreme(x, scalar(axis, "the axis"), kind, from_finite=False), node.outputs[0].dtype)


@translates("CUMSUM")
def cumsum(x: Value, axis: Value, *, exclusive: bool, reverse: bool) -> Value:
    return running_totals(x, scalar(axis, "the axis"), p.cumsum, 0, exclusive=exclusive, reverse=reverse)


@translates("RFFT2D")
def rfft2d(x: Value, fft_length: Value) -> Value:
    """An input that is shorter than the transform is padded."""
    lengths = entries(fft_length, "fft_length", 2)
    missing = [p.maximum(length - p.dim(x, axis), 0) for axis, length in zip((-2, -1), lengths, strict=True)]
    return real_transform(2, pad(x, [*[0] * (2 * x.rank - 2), *missing]), fft_length)
