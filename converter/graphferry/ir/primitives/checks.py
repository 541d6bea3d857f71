"""Run-time checks. Each gives a token: an int32 zero that cannot be computed when the check fails."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphferry.ir import shapes
from graphferry.ir.builder import FIRST, Spec, constant, current_scope, elements_of, emit, primitive
from graphferry.ir.composites.arrays import as_size, dim, size
from graphferry.ir.conditions import proven_by
from graphferry.ir.dtypes import BOOL, INT32
from graphferry.ir.graph import Bounds, Value
from graphferry.ir.primitives.elementwise import equal, not_equal, where
from graphferry.ir.primitives.layout import Vector, shape_of, vector
from graphferry.ir.primitives.reductions import all_
from graphferry.ir.shapes import Dim, Symbol
from graphferry.ir.sizes import tightest
from graphferry.support.errors import InvalidGraphError


class SourceRejects(str):
    """The cause of a check that the source makes too. Any other belongs to a guard, where only we must fail."""


def passed() -> Value:
    return constant(0, INT32)


@primitive()
def enforce(ok: Value, *, cause: str) -> Value:
    """Fail with `cause` unless every element of `ok` is true, even where index checks are off."""
    ok = all_(ok)
    if ok.const is not None:
        if not ok.const:
            raise InvalidGraphError(f"{cause}.", advice="correct the graph: TensorFlow rejects it too")
        return passed()
    token = emit(enforce, [ok], Spec(INT32, ()), cause=cause)
    if token.scope is current_scope():
        current_scope().checks[token] = None
    return token


@primitive()
def assume(ok: Value) -> Value:
    """Stands for a check under --no-index-checks: what follows from it is known, but it is never computed."""
    return emit(assume, [ok], Spec(INT32, ())) if ok.const is None else passed()


def check(ok: Value, cause: str) -> Value:
    """Fail where TensorFlow does: at conversion if that can be seen, else at run time.

    The model computes the token whether or not it is used. Pass it to `after` to hold back work
    that bad data would make unsafe.
    """
    ok = all_(ok)
    if ok.const is None and not current_scope().index_checks:
        return assume(ok)
    return enforce(ok, cause=SourceRejects(cause))


@primitive(moves=FIRST)
def after(x: Value, token: Value, *, bounds: Bounds | None = None, replaceable: bool = False) -> Value:
    """The integer tensor `x`, once the token's checks have passed, with the bounds that their conditions give it.

    `bounds` keeps those for a target that spells the conditions in another way. Translators pass none.
    `replaceable` says that the check is of those bounds alone, so that any number within them would be safe.
    """
    if token.const is not None or x.is_empty:
        return x
    proven, below = proven_by(token, x)
    bounds = tightest(proven, bounds)
    spec = Spec(x.dtype, x.shape, bounds, below, x.elements)
    return emit(after, [x, token], spec, bounds=bounds, replaceable=replaceable)


def proven_in_range(indices: Value, limit: Value) -> bool:
    elements = elements_of(limit)
    length = None if elements is None else elements.item()
    below = indices.bounds[1] < limit.bounds[0] or (isinstance(length, Symbol) and indices.below is length)
    return indices.is_empty or (indices.bounds[0] >= 0 and below)


@primitive(fold=lambda indices, limit: np.all((indices >= 0) & (indices < limit)), indexes=slice(1, 2))
def in_range(indices: Value, limit: Value | int) -> Value:
    """Whether every index is in [0, limit), as one scalar."""
    limit = as_size(limit)
    if proven_in_range(indices, limit):
        return constant(True)
    if indices.const is not None and indices.bounds[0] < 0:
        return constant(False)
    if limit.bounds[1] <= 0:
        return equal(size(indices), 0)
    return emit(in_range, [indices, limit], Spec(BOOL, ()))


def checked_indices(indices: Value, limit: Value | int, what: str = "an index") -> Value:
    """`indices`, once they are known to be in [0, limit)."""
    limit = as_size(limit)
    end = "the size of the axis" if limit.const is None else str(limit.const)
    token = check(in_range(indices, limit), f"{what} is not in [0, {end})")
    return after(indices, token, replaceable=limit.bounds[0] > 0)


def check_shape(have: Vector, want: Vector, cause: str) -> Value:
    """Check that two vectors of sizes are equal."""
    have, want = vector(have), vector(want)
    first, second = elements_of(have), elements_of(want)
    if first is not None and second is not None:
        if not shapes.compatible(list(first), list(second)):
            raise InvalidGraphError(f"{cause}: {shapes.describe(list(first))} and {shapes.describe(list(second))}.")
        return check(equal(have, want), cause)
    # Vectors of different lengths either fail to broadcast or fail the first of these.
    return check(equal(dim(have, 0), dim(want, 0)) & all_(equal(have, want)), cause)


def check_same_shape(first: Value, second: Value, cause: str) -> Value:
    return check_shape(shape_of(first), shape_of(second), cause)


def check_dropped_operands(operands: Sequence[Value], shape: Sequence[Dim | None], joined_axis: int | None) -> None:
    """For a concat along `joined_axis`, or else a broadcast, that is left out for a size of 0.

    No runtime then sees whether the operands' open sizes fit.
    """
    for x in (x for x in operands if x.shape is not None):
        for axis in range(-x.rank, 0):
            have, want = x.dims[axis], shape[axis]
            if isinstance(have, Symbol) and isinstance(want, int) and axis % len(shape) != joined_axis:
                fits = equal(dim(x, axis), want)
                if joined_axis is None:
                    fits |= equal(dim(x, axis), 1)
                check(fits, "the sizes of the operands do not fit each other")


def nonzero_divisor(divisor: Value, dividend: Value) -> Value:
    """An integer divisor that is safe to divide by; zero fails as in TensorFlow."""
    if divisor.bounds[0] > 0 or dividend.is_empty:
        return divisor
    nothing_to_divide = ~all_(shape_of(dividend) > 0)
    if divisor.const is not None:
        check(not_equal(divisor, 0), "integer division by zero")
        return divisor
    check(all_(not_equal(divisor, 0)) | nothing_to_divide, "integer division by zero")
    return where(equal(divisor, 0), 1, divisor)
