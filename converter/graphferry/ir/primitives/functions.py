"""Elementwise functions of real numbers, and activations. NaN gives NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphferry.ir import dtypes
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import BOOL, COMPLEXES, INTEGERS
from graphferry.ir.graph import Array, Primitive, Value
from graphferry.ir.primitives.elementwise import binary, maximum, unary

GELU_CUBIC, GELU_SLOPE = 0.044715, math.sqrt(2 / math.pi)


def _widened(x: Array) -> Array:
    return x.astype(np.complex128 if x.dtype in COMPLEXES else np.float64)


def _function(name: str, fold: Callable[[Array], Any]) -> Primitive[[Value], Value]:
    return unary(name, lambda x: fold(_widened(x)))


sqrt = _function("sqrt", np.sqrt)
exp = _function("exp", np.exp)
log = _function("log", np.log)
erf = _function("erf", np.vectorize(math.erf, [np.float64]))
erfc = _function("erfc", np.vectorize(math.erfc, [np.float64]))
sin = _function("sin", np.sin)
cos = _function("cos", np.cos)
tan = _function("tan", np.tan)
asin = _function("asin", np.arcsin)
acos = _function("acos", np.arccos)
atan = _function("atan", np.arctan)
sinh = _function("sinh", np.sinh)
cosh = _function("cosh", np.cosh)
tanh = _function("tanh", np.tanh)
asinh = _function("asinh", np.arcsinh)
acosh = _function("acosh", np.arccosh)
atanh = _function("atanh", np.arctanh)
ceil = _function("ceil", np.ceil)
round_ = _function("round", np.rint)  # halves go to the even neighbour
sign = _function("sign", np.sign)
sigmoid = _function("sigmoid", lambda x: 1 / (1 + np.exp(-x)))
softplus = _function("softplus", lambda x: np.logaddexp(x, 0))
elu = _function("elu", lambda x: np.where(x < 0, np.expm1(x), x))
hard_swish = _function("hard_swish", lambda x: x * np.clip(x + 3, 0, 6) / 6)  # of float32
is_nan = unary("is_nan", np.isnan, lambda _: BOOL)
power = binary("power", np.power)  # floats and complex numbers
fmod = binary("fmod", np.fmod)  # floats; the remainder has the sign of the dividend


@primitive(fold=np.abs, elementwise=True)
def abs_(x: Value) -> Value:
    if x.dtype in INTEGERS:
        return x if x.bounds[0] >= 0 else maximum(x, -x)
    return emit(abs_, [x], Spec(dtypes.real_part(x.dtype), x.shape))


@primitive(fold=lambda x: np.maximum(x, 0), elementwise=True)
def relu(x: Value) -> Value:
    return maximum(x, 0) if x.dtype in INTEGERS else emit(relu, [x], Spec(x.dtype, x.shape))


@primitive(fold=lambda x, *, low, high: np.clip(x, low, high), elementwise=True)
def clamp(x: Value, *, low: float, high: float) -> Value:
    """For floats, with `low` no greater than `high`."""
    return emit(clamp, [x], Spec(x.dtype, x.shape), low=low, high=high)


@primitive(fold=lambda x, *, alpha: np.where(x > 0, x, x * alpha), elementwise=True)
def leaky_relu(x: Value, *, alpha: float) -> Value:
    return emit(leaky_relu, [x], Spec(x.dtype, x.shape), alpha=alpha)


@primitive(elementwise=True)
def gelu(x: Value, *, approximate: bool) -> Value:
    """Of float32. The approximate form is the one with tanh."""
    return emit(gelu, [x], Spec(x.dtype, x.shape), approximate=approximate)
