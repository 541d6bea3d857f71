"""The checks and the lookups of many features."""

from __future__ import annotations

from graphferry.ir.dtypes import INT32
from graphferry.ir.primitives import joined
from graphferry.ir.tables import Table
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@lowers(joined.enforce_columns)
def enforce_columns(b: Builder, ok: str, *, checks: tuple[tuple[str, str], ...]) -> str:
    """As `enforce`, with one operator for each column. They form a chain, so the first that fails is named."""
    token = b.constant([0], INT32)
    positions = b.ops(
        "Split", len(checks), b.op("Where", ok, token, b.constant([1], INT32)), b.constant([1] * len(checks))
    )
    for position, (origin, cause) in zip(positions, checks, strict=True):
        token = b.op("GatherElements", token, position, name=b.names.for_check(origin, cause))
    return b.op("Squeeze", token, b.constant([0]))


@lowers(joined.embed)
def embed(b: Builder, positions: str, *, table: Table) -> str:
    rows = b.op("Gather", b.stored(table.rows, table.name), positions, axis=0)
    rows = rows if table.rows.dtype == table.dtype else b.cast(rows, table.dtype)
    if table.scales is None:
        return rows
    scales = b.cast(b.op("Gather", b.stored(table.scales, table.name), positions, axis=0), table.dtype)
    return b.op("Mul", rows, b.op("Mul", scales, b.constant(table.unit, table.dtype)))
