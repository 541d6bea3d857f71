"""Floats in onnxruntime: functions that it has for float32 only, and operators that lose NaN or infinity.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_maths.py::test_onnxruntime_lacks_float64_functions
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.composites.formulas import expm1, log1p
from graphferry.ir.dtypes import FLOAT16, FLOAT32, FLOAT64
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.passes.matching import operands
from graphferry.targets.common import maths
from graphferry.targets.common.near_norms import is_padded_mean
from graphferry.targets.common.workarounds import works_around, works_around_each

_ERF_SERIES = [2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(7)]
_HUGE = 1e100  # past this, 1 is lost beside a square, which may overflow


def _erf(x: Value) -> Value:
    return p.where(f.abs_(x) < 0.125, x * maths.polynomial(x * x, _ERF_SERIES), 1 - f.erfc(x))


def _atan(x: Value) -> Value:
    """The float32 answer, refined by a step that triples its digits."""
    x = f.clamp(x, low=-_HUGE, high=_HUGE)
    guess = p.cast(f.atan(p.cast(x, FLOAT32)), FLOAT64)
    sine, cosine = f.sin(guess), f.cos(guess)
    return guess + (x * cosine - sine) / (cosine + x * sine)


def _sinh(x: Value) -> Value:
    root = f.exp(f.abs_(x) * 0.5)
    return p.where(f.abs_(x) < 1, (expm1(x) - expm1(-x)) * 0.5, (root * 0.5 * root - 0.5 / root / root) * f.sign(x))


def _cosh(x: Value) -> Value:
    root = f.exp(f.abs_(x) * 0.5)
    return root * 0.5 * root + 0.5 / root / root


def _asinh(x: Value) -> Value:
    z = f.abs_(x)
    return p.where(z > _HUGE, f.log(z) + math.log(2), log1p(z + z * z / (f.sqrt(z * z + 1) + 1))) * f.sign(x)


def _acosh(x: Value) -> Value:
    return p.where(x > _HUGE, f.log(x) + math.log(2), log1p(x - 1 + f.sqrt(x - 1) * f.sqrt(x + 1)))


_IN_FLOAT64: dict[Primitive[..., Any], Callable[[Value], Value]] = {
    f.erf: _erf,
    f.tan: lambda x: f.sin(x) / f.cos(x),
    f.atan: _atan,
    f.asin: lambda x: f.atan(x / f.sqrt((1 - x) * (1 + x))),
    f.acos: lambda x: f.atan(f.sqrt((1 - x) / (1 + x))) * 2,
    f.sinh: _sinh,
    f.cosh: _cosh,
    f.asinh: _asinh,
    f.acosh: _acosh,
    f.atanh: lambda x: (log1p(x) - log1p(-x)) * 0.5,
    # It has this one, but loses its tail.
    f.softplus: lambda x: f.relu(x) + log1p(f.exp(-f.abs_(x))),
}


@works_around_each(*_IN_FLOAT64)
def in_float64(op: Primitive[..., Any], x: Value) -> Value | None:
    return _IN_FLOAT64[op](x) if x.dtype == FLOAT64 else None


@works_around(f.leaky_relu)
def leaky_relu(x: Value, *, alpha: float) -> Value | None:
    """Its float64 kernel is missing in some opsets."""
    return p.where(x > 0, x, x * alpha) if x.dtype == FLOAT64 else None


@works_around(f.erfc)
def erfc(x: Value) -> Value:
    return maths.erfc(x, double=x.dtype == FLOAT64)


def _with_nan_of(x: Value, result: Value) -> Value:
    """Clipped to 0, only a NaN is left of `x`. That is quicker than Where."""
    return result - f.clamp(x, low=0.0, high=0.0)


@works_around(f.erf)
def erf(x: Value) -> Value | None:
    """onnxruntime 1.23 gives 1 for NaN."""
    if x.dtype not in (FLOAT16, FLOAT32):
        return None
    with as_written():
        plain = f.erf(x)
    return _with_nan_of(x, plain)


@works_around(f.sqrt)
def sqrt(x: Value) -> Value | None:
    """onnxruntime 1.17 gives NaN for infinity, and 0 for -0. The root of a variance stays as it is, to be fused."""
    if x.dtype not in (FLOAT16, FLOAT32) or is_padded_mean(x):
        return None
    with as_written():
        plain = f.sqrt(x)
    return p.where(x < f.abs_(x) * 2, plain, x)  # Where keeps the sign of a zero in its last operand only


@works_around_each(p.maximum, p.minimum)
def extreme_of_two(op: Primitive[..., Any], x: Value, y: Value) -> Value | None:
    """onnxruntime 1.17 keeps the NaN of one operand only. Beside a scalar, it is that of several elements."""
    if x.dtype not in (FLOAT16, FLOAT32, FLOAT64):
        return None
    with as_written():
        result: Value = op(x, y)
    for operand, other in ((x, y), (y, x)):
        may_be_nan = operand.const is None or np.isnan(operand.const).any()
        is_kept = other.shape == () and any(isinstance(dim, int) and dim > 1 for dim in operand.shape or ())
        if may_be_nan and not is_kept:
            result = _with_nan_of(operand, result)
    return result


@works_around(p.reduce)
def extreme(x: Value, *, kind: reductions.Reduction, **attrs: Any) -> Value | None:
    if kind not in ("max", "min") or x.dtype not in (FLOAT32, FLOAT64):
        return None
    # A sum of magnitudes is NaN only where a term is.
    total = p.reduce(x if operands(x, f.relu) else f.abs_(x), kind="sum", **attrs)
    with as_written():
        return p.where(f.is_nan(total), total, p.reduce(x, kind=kind, **attrs))


@works_around(reductions.log_softmax)
def log_softmax(x: Value) -> Value | None:
    return maths.log_softmax_with_nan(x) if x.dtype == FLOAT64 else None
