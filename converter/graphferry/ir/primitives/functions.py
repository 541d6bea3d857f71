"""Elementwise functions of real numbers, and activations. NaN gives NaN."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphferry.ir import dtypes
from graphferry.ir.building import Primitive, Spec, emit, primitive
from graphferry.ir.dtypes import BOOL, INTEGERS
from graphferry.ir.graph import Array, Value
from graphferry.ir.primitives.elementwise import binary, maximum, unary


def _function(name: str, fold: Callable[[Array], Any]) -> Primitive[[Value], Value]:
    return unary(name, lambda x: fold(x.astype(np.float64)))


_erf = np.vectorize(math.erf, [np.float64])

sqrt = _function("sqrt", np.sqrt)
exp = _function("exp", np.exp)
log = _function("log", np.log)
erf = _function("erf", _erf)
tanh = _function("tanh", np.tanh)
sigmoid = _function("sigmoid", lambda x: 1 / (1 + np.exp(-x)))
sin = _function("sin", np.sin)
cos = _function("cos", np.cos)
ceil = _function("ceil", np.ceil)
round_ = _function("round", np.rint)  # halves go to the even neighbour
is_nan = unary("is_nan", np.isnan, lambda _: BOOL)
power = binary("power", np.power)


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
