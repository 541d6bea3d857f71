"""Arithmetic whose rule depends on the type."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites import formulas
from graphferry.ir.dtypes import COMPLEXES, INTEGERS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.elementwise import shift_right


def _rounds_up(x: Value, y: Value, rest: Value) -> Value:
    """Where an integer quotient that rounds towards zero is one more than the one that rounds down."""
    return p.not_equal(rest, 0) & ((x < 0) ^ (y < 0))


def _never_negative(*values: Value) -> bool:
    return all(value.bounds[0] >= 0 for value in values)


def floor_div(x: Value, y: Value) -> Value:
    return x // p.nonzero_divisor(y, x) if x.dtype in INTEGERS else p.floor(x / y)


def floor_mod(x: Value, y: Value) -> Value:
    if x.dtype in INTEGERS:
        return x % p.nonzero_divisor(y, x)
    rest = f.fmod(x, y)
    return p.where(_rounds_up(rest, y, rest), rest + y, rest)


def truncate_div(x: Value, y: Value) -> Value:
    if x.dtype not in INTEGERS:
        return x / y if x.dtype in COMPLEXES else formulas.truncate(x / y)
    return quotient_towards_zero(x, p.nonzero_divisor(y, x))


def quotient_towards_zero(x: Value, y: Value) -> Value:
    """Of integers, by a divisor that is not 0."""
    if _never_negative(x, y):
        return x // y
    return x // y + p.cast(_rounds_up(x, y, x % y), x.dtype)


def truncate_mod(x: Value, y: Value) -> Value:
    if x.dtype not in INTEGERS:
        return f.fmod(x, y)
    return remainder_towards_zero(x, p.nonzero_divisor(y, x))


def remainder_towards_zero(x: Value, y: Value) -> Value:
    rest = x % y
    return rest if _never_negative(x, y) else rest - p.where(_rounds_up(x, y, rest), y, 0)


def divide(x: Value, y: Value) -> Value:
    return truncate_div(x, y) if x.dtype in INTEGERS else x / y


def power(x: Value, y: Value) -> Value:
    if x.dtype not in INTEGERS:
        return f.power(x, y)
    p.check(p.all_(y >= 0) | p.equal(p.size(x), 0), "an integer is raised to a negative power")

    def step(result: Value, base: Value, exponent: Value) -> list[Value]:
        rest = shift_right(exponent, 1)
        # A square that no later step needs is left out, since it may overflow.
        needed = p.where(rest > 0, base, 1)
        return [p.any_(rest > 0), result * p.where(p.equal(exponent & 1, 1), base, 1), needed * needed, rest]

    more, *state = step(p.constant(1, x.dtype), x, p.maximum(y, 0))
    while more.const is not None and more.const:
        more, *state = step(*state)
    return p.loop(more, state, step)[0]


def sign(x: Value) -> Value:
    if x.dtype in COMPLEXES:
        return p.where(p.equal(x, 0), x, p.complex_(p.real(x) / f.abs_(x), p.imag(x) / f.abs_(x)))
    return p.cast(x > 0, x.dtype) - p.cast(x < 0, x.dtype) if x.dtype in INTEGERS else f.sign(x)


def shift_count(x: Value) -> Value:
    """A shift's count, which TensorFlow clamps to the type's width."""
    return p.minimum(p.maximum(x, 0), 8 * x.dtype.itemsize - 1)
