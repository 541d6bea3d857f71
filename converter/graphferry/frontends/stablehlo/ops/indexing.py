"""Gathers and scatters. An index is clamped, or its update is dropped: none raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from graphferry.frontends.stablehlo.reading.module import Block, Op
from graphferry.frontends.stablehlo.registry import translates
from graphferry.frontends.stablehlo.translating.formulas import combiner_of, formulas_of
from graphferry.frontends.stablehlo.translating.vectors import scalars_of
from graphferry.frontends.stablehlo.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, COMPLEXES, FLOATS
from graphferry.ir.primitives.control import iterate
from graphferry.ir.primitives.indexing import put
from graphferry.oplib.general_gather import GatherDimensions, general_gather
from graphferry.oplib.general_scatter import ScatterDimensions, general_scatter
from graphferry.oplib.scatter_nd import combine_rows, replace_rows
from graphferry.oplib.segments import with_nan_of

_KINDS: dict[str | None, Literal["sum", "prod", "max", "min"]] = {
    "add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min",
}  # fmt: skip


@translates("stablehlo.gather", "stablehlo.dynamic_gather", ignores=["indices_are_sorted"])
def gather(
    x: Value,
    indices: Value,
    sizes: Value | None = None,
    *,
    dimension_numbers: dict[str, Any],
    slice_sizes: Sequence[int] = (),
) -> Value:
    given = list(map(p.as_size, slice_sizes if sizes is None else scalars_of(sizes)))
    return general_gather(x, indices, given, GatherDimensions(**dimension_numbers))


def _one_by_one(walk: Walk, region: Block, tables: list[Value], slots: Value, updates: list[Value]) -> list[Value]:
    """For any function. The updates are applied in their order, as on XLA's CPU."""

    def step(iteration: Value, *state: Value) -> list[Value]:
        position = p.reshape(iteration, [1])
        slot = p.gather(slots, position)
        old, new = [p.gather(table, slot) for table in state], [p.gather(rows, position) for rows in updates]
        pairs = zip(state, walk.map(region, [*old, *new]), strict=True)
        return [p.constant(True), *(put(table, slot, row) for table, row in pairs)]

    return iterate(p.dim(slots, 0), tables, step)


def _combined(region: Block, table: Value, slots: Value, rows: Value) -> Value | None:
    """For the functions that the runtimes' scatters have."""
    name, formulas = combiner_of(region), formulas_of(region)
    if formulas == ["b"]:
        is_unique = slots.shape == (1,) or (slots.const is not None and np.unique(slots.const).size == slots.const.size)
        return put(table, slots, rows) if is_unique else replace_rows(table, slots, rows)
    if formulas == ["subtract(a,b)"]:
        name, rows = "add", 0 - rows
    if table.dtype == BOOL and name not in (None, "xor"):
        return combine_rows("min" if name in ("and", "multiply", "minimum") else "max", table, slots, rows)
    if name not in _KINDS or (table.dtype in COMPLEXES and name != "add"):
        return None
    result = p.scatter(table, slots, rows, reduce=_KINDS[name])
    if table.dtype in FLOATS and name in ("maximum", "minimum"):
        return p.where(p.equal(table, table), with_nan_of(result, slots, rows), table)
    return result


@translates("stablehlo.scatter", ignores=["indices_are_sorted", "unique_indices"])
def scatter(*operands: Value, scatter_dimension_numbers: dict[str, Any], op: Op, walk: Walk) -> list[Value]:
    count, (region,) = len(op.results), op.regions

    def combine(tables: list[Value], slots: Value, updates: list[Value]) -> list[Value]:
        result = _combined(region, tables[0], slots, updates[0]) if count == 1 else None
        return _one_by_one(walk, region, tables, slots, updates) if result is None else [result]

    dimensions = ScatterDimensions(**scatter_dimension_numbers)
    return general_scatter(operands[:count], operands[count], operands[count + 1 :], dimensions, combine)
