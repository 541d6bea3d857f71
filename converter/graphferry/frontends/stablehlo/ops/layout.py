"""Constants, and ops that move elements to positions which follow from sizes alone."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.frontends.stablehlo.reading.module import Op
from graphferry.frontends.stablehlo.registry import translates
from graphferry.frontends.stablehlo.translating.broadcasts import Held, broadcast, compact_of
from graphferry.frontends.stablehlo.translating.idioms import transposed, with_axes, without_axes
from graphferry.frontends.stablehlo.translating.vectors import scalars_of
from graphferry.frontends.stablehlo.translating.walk import Walk
from graphferry.ir import Array, Dim, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.ir.primitives.layout import as_dims
from graphferry.oplib.padding import pad_or_crop
from graphferry.oplib.reordering import reversed_along


def result_sizes(op: Op, given: Value | None = None) -> Value:
    """Of the first result. The dynamic form of an op is `given` them as an operand."""
    declared = op.results[0].shape
    if given is not None and None in declared:
        return p.vector(given)
    return p.vector([size for size in declared if size is not None])


@translates("stablehlo.constant")
def constant(*, value: Array, op: Op) -> Held:
    return broadcast(p.constant(value), result_sizes(op))


@translates("stablehlo.iota", "stablehlo.dynamic_iota")
def iota(shape: Value | None = None, *, iota_dimension: int, op: Op, dtype: DType) -> Held:
    sizes, later = result_sizes(op, shape), len(op.results[0].shape) - 1 - iota_dimension
    positions = p.cast(p.arange(p.gather(sizes, iota_dimension)), dtype)
    return broadcast(p.unsqueeze(positions, axes=range(1, 1 + later)), sizes)


@translates("stablehlo.get_dimension_size")
def get_dimension_size(x: Value, *, dimension: int, dtype: DType) -> Value:
    return p.cast(p.dim(x, dimension), dtype)


@translates(
    "stablehlo.broadcast_in_dim",
    "stablehlo.dynamic_broadcast_in_dim",
    ignores=["known_expanding_dimensions", "known_nonexpanding_dimensions"],
)
def broadcast_in_dim(
    _: Value, shape: Value | None = None, *, broadcast_dimensions: list[int], op: Op, walk: Walk
) -> Held:
    x, sizes = compact_of(walk.known[op.operands[0]]), result_sizes(op, shape)
    places, wanted = broadcast_dimensions[len(broadcast_dimensions) - x.rank :], as_dims(sizes) or []
    for axis, place in enumerate(places):
        if isinstance(x.dims[axis], Symbol) and x.dims[axis] is not wanted[place]:
            p.enforce(p.equal(p.dim(x, axis), p.gather(sizes, place)), cause="an open size is broadcast to another")
    x = p.transpose(x, perm=sorted(range(x.rank), key=places.__getitem__))
    first = min(places, default=len(wanted))
    added = [axis - first for axis in range(first, len(wanted)) if axis not in places]
    return broadcast(with_axes(x, added), sizes)


def _added_ones(fewer: Sequence[Dim | None], more: Sequence[Dim | None]) -> list[int] | None:
    """The axes of 1 that turn one shape into the other, if that is all the difference."""
    rest, added = list(fewer), []
    for axis, size in enumerate(more):
        if rest and rest[0] == size:
            rest.pop(0)
        elif size == 1:
            added.append(axis)
        else:
            return None
    return None if rest else added


@translates("stablehlo.reshape", "stablehlo.dynamic_reshape")
def reshape(x: Value, shape: Value | None = None, *, op: Op, walk: Walk) -> Held:
    sizes, compact = result_sizes(op, shape), compact_of(walk.known[op.operands[0]])
    wanted = as_dims(sizes) or []
    if compact.rank == 0 and x.rank:
        return broadcast(compact, sizes)
    if (added := _added_ones(x.dims, wanted)) is not None:
        return with_axes(x, added)
    if (removed := _added_ones(wanted, x.dims)) is not None:
        return without_axes(x, removed)
    declared = op.results[0].shape
    if shapes.static(wanted) is None and declared.count(None) == 1 and 0 not in declared:
        return p.reshape(x, [-1 if size is None else size for size in declared])
    return p.reshape(x, sizes)


@translates("stablehlo.transpose")
def transpose(x: Value, *, permutation: list[int]) -> Value:
    return transposed(x, permutation)


@translates("stablehlo.reverse")
def reverse(x: Value, *, dimensions: list[int]) -> Value:
    return reversed_along(x, dimensions)


@translates("stablehlo.concatenate")
def concatenate(*parts: Value, dimension: int) -> Value:
    return p.concat(*parts, axis=dimension)


@translates("stablehlo.pad")
def pad(
    x: Value, fill: Value, *, edge_padding_low: list[int], edge_padding_high: list[int], interior_padding: list[int]
) -> Value:
    return pad_or_crop(x, fill, edge_padding_low, edge_padding_high, interior_padding)


@translates("stablehlo.dynamic_pad")
def dynamic_pad(x: Value, fill: Value, *widths: Value) -> Value:
    low, high, interior = map(scalars_of, widths)
    return pad_or_crop(x, fill, low, high, interior)
