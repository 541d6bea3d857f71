"""Inputs that TensorFlow takes with one rank, or one shape, only."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import once
from graphferry.support.errors import InvalidGraphError


def ranked(x: Value, rank: int, what: str) -> Value:
    """`x`, now known to have this rank."""
    if x.shape is not None:
        if x.rank != rank:
            raise InvalidGraphError(f"{what} must have {rank} dimensions, but it is {x}.")
        return x
    token = p.check(p.equal(p.rank(x), rank), f"{what} must have {rank} dimensions")
    return p.reshape(x, p.reshape(p.after(p.shape_of(x), token), [rank]))


def shaped(x: Value, sizes: Sequence[Value | int], what: str) -> Value:
    """`x`, now known to have these sizes."""
    x = ranked(x, len(sizes), what)
    token = p.check_shape(p.shape_of(x), sizes, f"{what} has the wrong shape")
    return p.reshape(x, once(p.vector(sizes), token))


def shaped_like(x: Value, model: Value, what: str) -> Value:
    """For operands that TensorFlow does not broadcast."""
    token = p.check_same_shape(x, model, f"{what} differ in shape")
    return p.reshape(x, once(p.shape_of(model), token))


def with_one_batch(x: Value, inner: int, what: str) -> tuple[Value, Value]:
    """`x` with all but its last `inner` dimensions merged into one, and the sizes of those."""
    token = p.check(p.rank(x) >= inner, f"{what} must have at least {inner} dimensions")
    batch = p.dims(x, 0, -inner)
    sizes = p.vector([p.product(batch), *(p.dim(x, axis) for axis in range(-inner, 0))])
    return p.reshape(x, once(sizes, token)), batch


def with_batch(x: Value, batch: Value) -> Value:
    """The reverse of `with_one_batch`."""
    return p.reshape(x, [batch, p.dims(x, 1)])
