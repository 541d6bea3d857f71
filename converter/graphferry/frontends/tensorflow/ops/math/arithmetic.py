"""Casts, arithmetic, comparisons, logic and bits."""

from __future__ import annotations

import functools
from collections.abc import Callable

from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.composites import formulas
from graphferry.ir.dtypes import COMPLEXES, FLOATS, INTEGERS, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.elementwise import shift_left, shift_right
from graphferry.oplib.arithmetic import (
    divide,
    floor_div,
    floor_mod,
    power,
    shift_count,
    sign,
    truncate_div,
    truncate_mod,
)
from graphferry.support.errors import ConversionError


@translates("Cast")
def cast(x: Value, *, DstT: DType, Truncate: bool) -> Value:
    if dtypes.STRING in (x.dtype, DstT) and x.dtype != DstT:
        raise ConversionError("Cast does not convert strings.", advice="use tf.strings.to_number or tf.as_string")
    source, wanted = dtypes.real_part(x.dtype), dtypes.real_part(DstT)
    if Truncate and source != wanted and {source, wanted} <= FLOATS and wanted.itemsize <= source.itemsize:
        raise ConversionError("a Cast that truncates digits is not supported.", advice="use tf.cast, which rounds")
    return p.cast(x, DstT)


@translates("AddN")
def add_n(terms: list[Value]) -> object:
    if not all(isinstance(term, Value) for term in terms):
        from graphferry.frontends.tensorflow.ops.control_flow.gradient_lists import add_lists  # few models have lists

        return add_lists(terms)
    for term in terms[1:]:
        p.check_same_shape(terms[0], term, "the terms of AddN differ in shape")
    return functools.reduce(p.add, terms)


@translates("Equal", "NotEqual")
def equal(x: Value, y: Value, *, incompatible_shape_error: bool, node: SourceNode) -> Value:
    """Shapes that do not broadcast may be allowed, and are then unequal as a whole."""
    pairs = zip(reversed(x.shape or ()), reversed(y.shape or ()), strict=False)
    apart = not incompatible_shape_error and any(shapes.conflict(a, b) and 1 not in (a, b) for a, b in pairs)
    same = p.constant(False) if apart else p.equal(x, y)
    return same if node.op == "Equal" else ~same


@translates("ApproximateEqual")
def approximate_equal(x: Value, y: Value, *, tolerance: float) -> Value:
    p.check_same_shape(x, y, "the operands of ApproximateEqual differ in shape")
    return f.abs_(x - y) < tolerance


@translates("ClipByValue")
def clip_by_value(x: Value, low: Value, high: Value) -> Value:
    for bound in (low, high):
        if bound.shape is None:
            p.check(p.equal(p.rank(bound), 0) | p.equal(p.size(bound), p.size(x)), "a bound has the wrong shape")
        elif bound.shape != ():
            p.check_same_shape(x, bound, "a bound is no scalar, and differs in shape from the tensor")
    if x.dtype in COMPLEXES:
        raise ConversionError("complex numbers cannot be clipped.", advice="clip tf.math.real and tf.math.imag")
    if x.dtype in INTEGERS:
        return p.maximum(p.minimum(x, high), low)
    if low.const is not None and high.const is not None and low.shape == high.shape == () and low.const <= high.const:
        return f.clamp(x, low=float(low.const), high=float(high.const))
    # A bound that is NaN is passed over.
    capped = p.where(high < x, high, x)
    return p.where(capped < low, low, capped)


@translates("CheckNumerics", "CheckNumericsV2")
def check_numerics(x: Value, *, message: str) -> Value:
    p.check(formulas.is_finite(x), f"a tensor holds NaN or infinity ({message})")
    return x


translates("FloorDiv")(floor_div)
translates("FloorMod")(floor_mod)
translates("TruncateDiv")(truncate_div)
translates("Mod", "TruncateMod")(truncate_mod)
translates("Div", "RealDiv")(divide)
translates("Pow")(power)


def _squared_difference(x: Value, y: Value) -> Value:
    return formulas.conj(x - y) * (x - y)


def _add(x: Value, y: Value) -> Value:
    if x.dtype != dtypes.STRING:
        return x + y
    from graphferry.frontends.tensorflow.ops.strings.text import add_strings  # which few models need

    return add_strings(x, y)


_ROWS: dict[str, Callable[..., Value]] = {
    "Add AddV2": _add,
    "Sub": lambda x, y: x - y,
    "Mul": lambda x, y: x * y,
    "MulNoNan": lambda x, y: p.where(p.equal(y, 0), 0, x * y),
    "DivNoNan": lambda x, y: p.where(p.equal(y, 0), 0, x / y),
    "Reciprocal Inv": lambda x: divide(p.constant(1, x.dtype), x),
    "Neg": lambda x: -x,
    "Abs": lambda x: f.abs_(x),
    "Sign": sign,
    "Square": lambda x: x * x,
    "SquaredDifference": _squared_difference,
    "Maximum": lambda x, y: p.maximum(x, y),
    "Minimum": lambda x, y: p.minimum(x, y),
    "Less": lambda x, y: x < y,
    "LessEqual": lambda x, y: x <= y,
    "Greater": lambda x, y: x > y,
    "GreaterEqual": lambda x, y: x >= y,
    "LogicalAnd BitwiseAnd": lambda x, y: x & y,
    "LogicalOr BitwiseOr": lambda x, y: x | y,
    "BitwiseXor": lambda x, y: x ^ y,
    "LogicalNot": lambda x: ~x,
    "Invert": lambda x: x ^ (-1 if x.dtype.kind == "i" else dtypes.limits(x.dtype)[1]),
    "LeftShift": lambda x, y: shift_left(x, shift_count(y)),
    "RightShift": lambda x, y: shift_right(x, shift_count(y)),
}
for _ops, _function in _ROWS.items():
    translates(*_ops.split())(_function)
