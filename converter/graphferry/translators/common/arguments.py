"""Inputs that play the part of attributes: axes, counts and shapes."""

from __future__ import annotations

from graphferry.errors import ConversionError, InvalidGraphError
from graphferry.ir import Value
from graphferry.ir import primitives as p


def known_ints(value: Value, what: str) -> list[int]:
    """The elements of an input that has to be known at conversion."""
    if value.const is None:
        raise ConversionError(
            f"{what} is known only at run time, and this op needs it at conversion.",
            advice="export the model with a constant there, or fix the shapes that it comes from with --inputs",
        )
    return [int(element) for element in value.const.flat]


def known_int(value: Value, what: str) -> int:
    return known_ints(scalar(value, what), what)[0]


def scalar(value: Value, what: str) -> Value:
    """TensorFlow's kernels take a vector of one element for a scalar too."""
    if value.shape is not None and any(isinstance(dim, int) and dim != 1 for dim in value.shape):
        raise InvalidGraphError(f"{what} must be a scalar, but it is {value}.")
    return p.reshape(value, [])


def entries(vector: Value, what: str, count: int | None = None) -> list[Value]:
    """Each element of a vector as an int64 scalar. Those that are known come as constants."""
    if vector.shape is not None and vector.rank != 1:
        raise InvalidGraphError(f"{what} must be a vector, but it is {vector}.")
    length = p.dim(vector, 0)
    if count is None:
        count = known_int(length, f"the length of {what}")
    token = p.check(p.equal(length, count), f"{what} does not have {count} elements")
    vector = p.after(p.as_size(vector), token)
    return [p.gather(vector, position) for position in range(count)]


def sizes(shape: Value, what: str) -> Value:
    """A vector of sizes, once none is known to be negative."""
    shape = p.as_size(shape)
    if shape.shape == ():
        shape = p.flatten(shape)
    return p.after(shape, p.check(shape >= 0, f"a size in {what} is negative"))


def once(shape: Value, token: Value) -> Value:
    """A shape, once a check has passed. A constant stays one, since the runtimes plan by it."""
    return shape if shape.const is not None else p.after(shape, token)


def is_number(value: Value, number: int) -> bool:
    return value.const is not None and bool((value.const == number).all())
