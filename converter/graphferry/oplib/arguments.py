"""Inputs that play the part of attributes: axes, counts and shapes."""

from __future__ import annotations

from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.layout import as_dims
from graphferry.support.errors import ConversionError, InvalidGraphError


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


def scalar(value: Value, what: str, *, or_vector: bool = True) -> Value:
    """Most of TensorFlow's kernels take a vector of one element for a scalar too."""
    if value.shape and (not or_vector or any(shapes.conflict(dim, 1) for dim in value.shape)):
        raise InvalidGraphError(f"{what} must be a scalar, but it is {value}.", advice="pass one number")
    p.check(p.equal(p.size(value), 1) if or_vector else p.equal(p.rank(value), 0), f"{what} must be a scalar")
    return p.reshape(value, [])


def as_vector(x: Value, what: str) -> Value:
    p.check(p.equal(p.rank(x), 1), f"{what} must be a vector")
    return p.flatten(x)


def not_negative(x: Value, what: str) -> Value:
    return x if x.bounds[0] >= 0 else p.after(x, p.check(x >= 0, f"{what} is negative"))


def checked_count(count: Value, what: str) -> Value:
    """A size that the graph gives as a scalar."""
    return not_negative(p.as_size(scalar(count, what, or_vector=False)), what)


def entries(vector: Value, what: str, count: int | None = None) -> list[Value]:
    """Each element of a vector as an int64 scalar. Those that are known come as constants."""
    if vector.shape is not None and vector.rank != 1:
        raise InvalidGraphError(f"{what} must be a vector, but it is {vector}.")
    if vector.const is not None and count in (None, len(vector.const)):  # as in most graphs, and far quicker
        return [p.as_size(number) for number in known_ints(p.as_size(vector), what)]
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
    return not_negative(shape, f"a size in {what}")


def once(shape: Value, token: Value) -> Value:
    """A shape, once a check has passed. Its constants stay constants, since the runtimes plan by them."""
    known = as_dims(shape) if len(shape.shape or ()) == 1 else None
    if shape.const is not None or token.const is not None:
        return shape
    if known is None or not any(isinstance(size, int) for size in known):
        return p.after(shape, token)
    return p.vector([d if isinstance(d, int) else p.after(p.gather(shape, i), token) for i, d in enumerate(known)])


def is_number(value: Value, number: int) -> bool:
    return value.const is not None and bool((value.const == number).all())
