"""Reductions along axes. JAX's usual functions become one primitive, and any other a loop."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Literal

from graphferry.frontends.stablehlo.reading.module import Block, Op
from graphferry.frontends.stablehlo.registry import translates
from graphferry.frontends.stablehlo.translating.formulas import combiner_of, formulas_of
from graphferry.frontends.stablehlo.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, COMPLEXES, FLOAT32, FLOATS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.control import iterate
from graphferry.ir.primitives.reductions import Reduction, arg_extreme
from graphferry.oplib.reductions import position_of_extreme, reduce_along

_OF_NUMBERS: dict[str | None, Reduction] = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}
_OF_BOOLEANS: dict[str | None, Reduction] = {
    "add": "any", "or": "any", "maximum": "any", "multiply": "all", "and": "all", "minimum": "all",
}  # fmt: skip


def reduction_of(region: Block, x: Value) -> Reduction | None:
    kind = (_OF_BOOLEANS if x.dtype == BOOL else _OF_NUMBERS).get(combiner_of(region))
    return None if x.dtype in COMPLEXES and kind in ("max", "min") else kind


def is_identity(initial: Value, kind: Reduction) -> bool:
    return initial.const is not None and bool(initial.const == p.identity_of(kind, initial.dtype))


def _extreme_searched(op: Op, dimensions: Sequence[int], initial: Sequence[Value]) -> Literal["max", "min"] | None:
    """For JAX's argmax and argmin, which reduce the values beside their positions."""
    positions = op.operands[1].op
    if len(initial) != 2 or positions is None or [positions.attributes.get("iota_dimension")] != dimensions:
        return None
    kind: Literal["max", "min"]
    for kind, better in (("max", "GT"), ("min", "LT")):
        wins = f"or({better}(a,c),NE(a,a))"
        expected = [f"select({wins},a,c)", f"select(or({wins},and(EQ(a,c),LT(b,d))),b,d)"]
        if formulas_of(op.regions[0]) == expected and is_identity(initial[0], kind) and initial[1].const == 0:
            return kind
    return None


def _first_extreme(x: Value, axis: int, kind: Literal["max", "min"]) -> Value:
    """A NaN beats every number."""
    position = position_of_extreme(x, p.as_size(axis), kind, from_finite=False)
    if x.dtype not in FLOATS:
        return position
    is_nan = p.cast(f.is_nan(x), FLOAT32)
    return p.where(p.reduce(is_nan, kind="max", axes=[axis]) > 0, arg_extreme(is_nan, axis=axis, kind="max"), position)


def _one_by_one(
    walk: Walk, region: Block, tensors: Sequence[Value], initial: Sequence[Value], axes: Sequence[int]
) -> list[Value]:
    """For any function, from the first element to the last."""
    kept = [axis for axis in range(tensors[0].rank) if axis not in axes]
    rows = [p.merge_leading(p.transpose(x, perm=[*sorted(axes), *kept]), len(axes)) for x in tensors]
    sizes = p.dims(rows[0], 1)

    def step(iteration: Value, *state: Value) -> list[Value]:
        results = walk.map(region, [*state, *(p.gather(each, iteration) for each in rows)])
        return [p.constant(True), *(p.reshape(result, sizes) for result in results)]

    return iterate(p.dim(rows[0], 0), [p.full(sizes, first) for first in initial], step)


@translates("stablehlo.reduce")
def reduce(*operands: Value, dimensions: list[int], op: Op, walk: Walk) -> list[Value]:
    (region,), count = op.regions, len(op.results)
    # The function may take wider types than the operands have.
    tensors, initial = (
        [p.cast(x, each.dtype or x.dtype) for x, each in zip(group, region.parameters, strict=False)]
        for group in (operands[:count], operands[count:])
    )
    x, along = tensors[0], functools.partial(reduce_along, axes=p.vector(dimensions), keepdims=False)
    if kind := reduction_of(region, x):
        is_single = all(x.dims[axis] == 1 for axis in dimensions)
        total = p.squeeze(x, axes=dimensions) if is_single else along(x, kind=kind)
        return [total] if is_identity(initial[0], kind) else walk.map(region, [initial[0], total])
    if (extreme := _extreme_searched(op, dimensions, initial)) and not x.is_empty:
        value = along(x, kind=_OF_BOOLEANS[f"{extreme}imum"] if x.dtype == BOOL else extreme)
        return [value, p.cast(_first_extreme(x, dimensions[0], extreme), tensors[1].dtype)]
    return _one_by_one(walk, region, tensors, initial, dimensions)
