"""Store embedding tables in fewer bits. Only the rows that a request reads are expanded, so memory shrinks too."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from graphferry.ir import Array, Graph, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import SMALLEST_WEIGHT
from graphferry.ir.dtypes import FLOAT16, FLOAT32
from graphferry.ir.primitives.joined import embed
from graphferry.ir.tables import Rows, Scales, Table
from graphferry.passes.analyses.readers import readers_of
from graphferry.passes.lowering.half_weights import halved, warn_of_whole_weights
from graphferry.passes.optimizing.lookups.features import is_lookup, only_looked_up
from graphferry.passes.rewriter import Rewriter
from graphferry.support.diagnostics import warn

LEVELS = 127  # on each side of zero
NARROWEST_INT8_ROW = 4
_SMALLEST_INT8_TABLE = 4096  # elements; the scales take as much as 256 of them
_LARGEST_INT8_VALUE = 1e38  # so that no level overflows


def _in_int8(table: Table) -> Table | None:
    """None if a value has no level near it. A row's scale is one of 256, since a float would outweigh a narrow row."""
    largest = np.concatenate([np.abs(chunk).max(axis=1) for chunk in table.rows.chunks()], dtype=FLOAT32)
    is_fill = np.concatenate([np.isnan(chunk).all(axis=1) for chunk in table.rows.chunks()])  # see fill_rows.py
    largest[is_fill] = 0
    if not (largest <= _LARGEST_INT8_VALUE).all():
        return None
    needed = np.maximum(largest / LEVELS, np.finfo(FLOAT32).tiny)
    used = needed[largest > 0] if largest.any() else needed
    steps = np.geomspace(float(used.min()), float(used.max()), 255 if is_fill.any() else 256).astype(FLOAT32)
    codes = np.minimum(np.searchsorted(steps, needed), len(steps) - 1).astype(np.uint8)[:, None]
    if is_fill.any():  # a row of NaN has a scale of NaN
        steps, codes[is_fill] = np.append(steps, np.float32(np.nan)), 255
    levels, start = np.empty(table.rows.shape, np.int8), 0
    for chunk in table.rows.chunks():
        rows = slice(start, start := start + len(chunk))
        levels[rows] = np.nan_to_num(np.rint(chunk / steps[codes[rows]]))
    return replace(table, rows=Rows((levels,)), scales=Scales(Rows((codes,)), steps))


def _in_float16(table: Table) -> Table | None:
    parts: list[Array] = []
    for part in table.rows.parts:
        if (half := halved(part)) is None:
            return None
        parts.append(half)
    return replace(table, rows=Rows(tuple(parts)))


class _Compressed(Rewriter):
    def __init__(self, tables: dict[Value | Table, Table]) -> None:
        super().__init__()
        self.tables = tables

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive is embed and node.attrs["table"] in self.tables:
            return embed(*inputs, table=self.tables[node.attrs["table"]])
        if not is_lookup(node) or (whole := node.inputs[0]) not in self.tables:
            return super().visit(node, inputs)
        rows = embed(inputs[1], table=self.tables[whole])
        if whole.rank < 3:
            return rows if whole.rank == 2 else p.squeeze(rows, axes=[-1])
        return p.reshape(rows, [p.shape_of(inputs[1]), *(shapes.static(whole.dims[1:]) or ())])


def _tables(graph: Graph) -> dict[Value | Table, Table]:
    """Those that only lookups read. Any other reader needs the whole table expanded."""
    found: dict[Value | Table, Table] = {}
    for x, readers in readers_of(graph).items():
        # Constants that a translator makes for its own use come from the node that reads them.
        is_weight = x.const is not None and all(node and node.origin != x.origin for node in readers)
        if is_weight and x.const is not None and only_looked_up(readers):
            found[x] = Table(Rows((x.const,)), x.dtype, (x.origin,))
    found.update({node.attrs["table"]: node.attrs["table"] for node in graph.walk() if node.primitive is embed})
    return {key: table for key, table in found.items() if table.dtype in (FLOAT32, FLOAT16)}


def compress_tables(graph: Graph, *, int8: bool, fp16: bool) -> Graph:
    compressed: dict[Value | Table, Table] = {}
    kept_whole: list[str] = []
    for key, table in _tables(graph).items():
        count, width = table.rows.shape
        new = None
        suits_int8 = int8 and width >= NARROWEST_INT8_ROW and count * width >= _SMALLEST_INT8_TABLE
        if suits_int8 and not (new := _in_int8(table)):
            warn(f"these tables are not stored as int8, for a NaN or a value past 1e38: {', '.join(table.names)}")
        if not new and fp16 and table.dtype == FLOAT32 and count * width >= SMALLEST_WEIGHT:
            new = _in_float16(table)
            kept_whole += table.names if not new and key is table else ()  # halve_weights names plain constants
        if new:
            compressed[key] = new
    warn_of_whole_weights(kept_whole)
    if int8 and not any(table.scales for table in compressed.values()):
        warn(
            f"--int8-tables changes nothing: it takes float tables that are only gathered from, with rows of "
            f"{NARROWEST_INT8_ROW} or more and {_SMALLEST_INT8_TABLE:,} elements in all"
        )
    return _Compressed(compressed).run(graph) if compressed else graph
