"""Elementwise primitives. Operands broadcast as in NumPy; a Python number takes the other's type."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from graphferry.ir import dtypes, shapes
from graphferry.ir.builder import Spec, constant, elements_of, emit, primitive
from graphferry.ir.dtypes import BOOL, INTEGERS, DType
from graphferry.ir.graph import Array, Primitive, Value
from graphferry.ir.shapes import Symbol
from graphferry.ir.sizes import fitting, is_size, size_bounds, tightest

Operand: TypeAlias = Value | float | complex | bytes
Rule: TypeAlias = Callable[[Value, Value, Spec], Value | None]


def operands(first: Operand, second: Operand) -> tuple[Value, Value]:
    """Both as values of one type. Two Python integers are int64."""
    dtype = next((x.dtype for x in (first, second) if isinstance(x, Value)), None)
    a = first if isinstance(first, Value) else constant(first, dtype)
    b = second if isinstance(second, Value) else constant(second, a.dtype)
    if a.dtype != b.dtype:
        raise TypeError(f"operands {a} and {b} differ in type")
    return a, b


def unary(
    name: str, fold: Callable[..., Any], result: Callable[[DType], DType] = lambda dtype: dtype
) -> Primitive[[Value], Value]:
    def build(x: Value) -> Value:
        return emit(op, [x], Spec(result(x.dtype), x.shape))

    op: Primitive[[Value], Value] = Primitive(name, build, fold, elementwise=True)
    return op


def binary(
    name: str, fold: Callable[..., Any], result: DType | None = None, rule: Rule | None = None
) -> Primitive[[Operand, Operand], Value]:
    """`rule` may add to the result's spec, or return a value that makes the node needless."""

    def build(first: Operand, second: Operand) -> Value:
        a, b = operands(first, second)
        spec = Spec(a.dtype if result is None else result, shapes.broadcast(a.shape, b.shape))
        simpler = rule(a, b, spec) if rule else None
        return emit(op, [a, b], spec) if simpler is None else simpler

    op: Primitive[[Operand, Operand], Value] = Primitive(name, build, fold, elementwise=True)
    return op


def _is_scalar(x: Value, number: int) -> bool:
    return x.shape == () and x.const is not None and bool(x.const == number)


def _may_be_a_size(element: object) -> bool:
    return isinstance(element, Symbol) or (isinstance(element, int) and element >= 0)


def _pair_elements(a: Value, b: Value, combine: Callable[[Any, Any], Any]) -> Array | None:
    left, right = elements_of(a), elements_of(b)
    if left is None or right is None or (a.elements is None and b.elements is None):
        return None
    return np.asarray(np.frompyfunc(combine, 2, 1)(left, right), object)


def _integer_rule(
    apply: Callable[[int, int], int],
    *,
    neutral: int | None = None,
    commutes: bool = True,
    keeps_sizes: bool = True,
) -> Rule:
    """For an operation whose extremes lie at the corners of its operands' bounds."""

    def rule(a: Value, b: Value, spec: Spec) -> Value | None:
        if a.dtype not in INTEGERS:
            return None
        if neutral is not None and _is_scalar(b, neutral):
            return a
        if neutral is not None and commutes and _is_scalar(a, neutral):
            return b
        low, high = dtypes.limits(a.dtype)
        corners = list(itertools.starmap(apply, itertools.product(a.bounds, b.bounds)))
        bounds = fitting((min(corners), max(corners)), a.dtype)

        def combine(x: Any, y: Any) -> Any:
            if isinstance(x, int) and isinstance(y, int):
                return apply(x, y) if low <= apply(x, y) <= high else None
            if not (keeps_sizes and _may_be_a_size(x) and _may_be_a_size(y)):
                return None
            # A product that may wrap is some other number than that of its factors.
            total = shapes.product([x, y]) if apply is operator.mul else None
            return total if total is not None and (bounds or is_size(total)) else Symbol()

        spec.elements = _pair_elements(a, b, combine)
        spec.bounds = tightest(bounds, size_bounds(spec.elements, a.dtype))
        return None

    return rule


def _floor_div_rule(a: Value, b: Value, spec: Spec) -> Value | None:
    if b.bounds[0] > 0:
        return _integer_rule(operator.floordiv, neutral=1, commutes=False)(a, b, spec)
    return None


def _floor_mod_rule(a: Value, b: Value, spec: Spec) -> Value | None:
    if b.bounds[0] >= 0:
        spec.bounds = 0, max(b.bounds[1] - 1, 0)
        if b.shape == () and b.elements is not None and isinstance(b.elements.item(), Symbol):
            spec.below = b.elements.item()
    return a if b.shape == () and a.within(0, b.bounds[0] - 1) else None


def _extreme_rule(pick: Callable[[int, int], int]) -> Rule:
    def rule(a: Value, b: Value, spec: Spec) -> Value | None:
        if a.dtype not in INTEGERS:
            return None
        for kept, other in ((a, b), (b, a)):
            if other.shape == () and all(pick(x, y) == x for x in kept.bounds for y in other.bounds):
                return kept
        return _integer_rule(pick)(a, b, spec)

    return rule


def _comparison_rule(compare: Callable[[Any, Any], bool]) -> Rule:
    """Decide small comparisons of sizes at conversion, so that needless checks disappear."""

    def rule(a: Value, b: Value, spec: Spec) -> Value | None:
        shape = shapes.static(spec.shape)
        if a.dtype not in INTEGERS or shape is None or math.prod(shape) > 64:
            return None
        if not shapes.surely_broadcast(a.shape, b.shape):
            return None
        apart = a.bounds[1] < b.bounds[0] or b.bounds[1] < a.bounds[0]
        answers = set(itertools.starmap(compare, itertools.product(a.bounds, b.bounds)))
        if len(answers) == 1 and (apart or compare is not operator.eq):
            return constant(np.full(shape, answers.pop()))

        def combine(x: Any, y: Any) -> bool | None:
            if isinstance(x, int) and isinstance(y, int):
                return compare(x, y)
            if x is y and x is not None:
                return compare(0, 0)
            negative = any(isinstance(z, int) and z < 0 for z in (x, y))
            if negative and (is_size(x) or is_size(y)):
                return compare(*(0 if isinstance(z, Symbol) else z for z in (x, y)))
            return None

        known = _pair_elements(a, b, combine)
        return None if known is None or None in known.flat else constant(known.astype(bool))

    return rule


def _logical_rule(neutral: bool) -> Rule:
    def rule(a: Value, b: Value, spec: Spec) -> Value | None:
        for scalar, other in ((a, b), (b, a)):
            if _is_scalar(scalar, neutral):
                return other
            if _is_scalar(scalar, not neutral) and other.shape == ():
                return scalar
        return None

    return rule


def _mask_rule(a: Value, b: Value, spec: Spec) -> None:
    if masks := [x.bounds[1] for x in (a, b) if x.bounds[0] >= 0]:
        spec.bounds = 0, min(masks)


def _shift_rule(a: Value, b: Value, spec: Spec) -> Value | None:
    counts = max(b.bounds[0], 0), min(max(b.bounds[1], 0), 64)
    corners = [value >> count for value in a.bounds for count in counts]
    spec.bounds = min(corners), max(corners)
    return a if _is_scalar(b, 0) else None


add = binary("add", np.add, rule=_integer_rule(operator.add, neutral=0))
sub = binary("sub", np.subtract, rule=_integer_rule(operator.sub, neutral=0, commutes=False, keeps_sizes=False))
mul = binary("mul", np.multiply, rule=_integer_rule(operator.mul, neutral=1))
div = binary("div", np.divide)  # floats and complex numbers
# Integers, rounding down. The divisor must not be zero: see `nonzero_divisor`.
floor_div = binary("floor_div", np.floor_divide, rule=_floor_div_rule)
floor_mod = binary("floor_mod", np.mod, rule=_floor_mod_rule)
maximum = binary("maximum", np.maximum, rule=_extreme_rule(max))
minimum = binary("minimum", np.minimum, rule=_extreme_rule(min))
equal = binary("equal", np.equal, BOOL, _comparison_rule(operator.eq))
less = binary("less", np.less, BOOL, _comparison_rule(operator.lt))
less_equal = binary("less_equal", np.less_equal, BOOL, _comparison_rule(operator.le))
logical_and = binary("logical_and", np.logical_and, rule=_logical_rule(True))
logical_or = binary("logical_or", np.logical_or, rule=_logical_rule(False))
logical_xor = binary("logical_xor", np.logical_xor)
logical_not = unary("logical_not", np.logical_not)
bitwise_and = binary("bitwise_and", np.bitwise_and, rule=_mask_rule)
bitwise_or = binary("bitwise_or", np.bitwise_or)
bitwise_xor = binary("bitwise_xor", np.bitwise_xor)
# Integers, by a count from 0 to one less than their width. To the right, signed ones keep their sign.
shift_left = binary("shift_left", np.left_shift)
shift_right = binary("shift_right", np.right_shift, rule=_shift_rule)
floor = unary("floor", np.floor)
real = unary("real", np.real, dtypes.real_part)
imag = unary("imag", np.imag, dtypes.real_part)


@primitive(fold=np.negative, elementwise=True)
def neg(x: Value) -> Value:
    bounds = fitting((-x.bounds[1], -x.bounds[0]), x.dtype) if x.dtype in INTEGERS else None
    return emit(neg, [x], Spec(x.dtype, x.shape, bounds))


def not_equal(a: Operand, b: Operand) -> Value:
    return ~equal(a, b)


def _join_parts(real_part: Array, imaginary_part: Array) -> Array:
    joined = np.stack(np.broadcast_arrays(real_part, imaginary_part), -1)
    return joined.view(np.result_type(joined, np.complex64))[..., 0]


@primitive(fold=_join_parts, elementwise=True)
def complex_(real_part: Value, imaginary_part: Value) -> Value:
    dtype = np.result_type(real_part.dtype, np.complex64)
    shape = shapes.broadcast(real_part.shape, imaginary_part.shape)
    return emit(complex_, [real_part, imaginary_part], Spec(dtype, shape))


def _never_less(condition: Value) -> bool:
    """As in the `ids < 0` that Keras puts before each embedding, for ids from a hash or a table."""
    if condition.node is None or condition.node.primitive is not less:
        return False
    a, b = condition.node.inputs
    return a.dtype in INTEGERS and a.bounds[0] >= b.bounds[1]


@primitive(fold=np.where, moves=slice(1, 3), elementwise=True)
def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    a, b = operands(if_true, if_false)
    spec = Spec(a.dtype, shapes.broadcast(condition.shape, a.shape, b.shape))
    if not shapes.surely_broadcast(condition.shape, a.shape, b.shape):
        return emit(where, [condition, a, b], spec)
    if condition.const is not None and condition.const.all() == condition.const.any():
        chosen, other = (a, b) if condition.const.all() else (b, a)
        if other.shape == condition.shape == () or (chosen.shape is not None and list(chosen.shape) == spec.shape):
            return chosen
        if chosen.const is not None and (shape := shapes.static(spec.shape)) and np.prod(shape) == chosen.const.size:
            return constant(chosen.const.reshape(shape))
    if _never_less(condition) and b.shape is not None and list(b.shape) == spec.shape:
        return b
    return emit(where, [condition, a, b], spec)


def _fold_cast(x: Array, *, dtype: DType) -> Array:
    return (x.real if dtype not in dtypes.COMPLEXES and x.dtype in dtypes.COMPLEXES else x).astype(dtype)


def _survives(element: object, dtype: DType) -> bool:
    return bool(fitting((element, element), dtype)) if isinstance(element, int) else is_size(element)


@primitive(fold=_fold_cast, elementwise=True)
def convert(x: Value, *, dtype: DType) -> Value:
    """Integers wrap; floats round towards zero on the way to an integer."""
    if x.dtype == dtype:
        return x
    spec = Spec(dtype, x.shape)
    if dtype in INTEGERS and (x.dtype in INTEGERS or x.dtype == BOOL):
        source = x.node.inputs[0] if x.node and x.node.primitive is convert else None
        if source is not None and source.dtype in INTEGERS and fitting(source.bounds, x.dtype):
            return convert(source, dtype=dtype)
        spec.bounds = fitting(x.bounds, dtype)
        spec.below = x.below if spec.bounds else None
        if x.elements is not None and dtype in (dtypes.INT32, dtypes.INT64):
            kept = [e if spec.bounds or _survives(e, dtype) else None for e in x.elements.flat]
            spec.elements = np.array(kept, object).reshape(x.elements.shape)
            spec.bounds = spec.bounds or size_bounds(spec.elements, dtype)
    return emit(convert, [x], spec, dtype=dtype)


def cast(x: Value, dtype: DType) -> Value:
    return convert(x, dtype=dtype)
