"""The checks and the lookups of many features."""

from __future__ import annotations

from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.ir.primitives import joined
from graphferry.ir.tables import Table
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@lowers(joined.enforce_columns)
def enforce_columns(b: Builder, ok: str, *, checks: tuple[tuple[str, str], ...], axis: int) -> str:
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
    rows = b.op("Gather", b.stored(table.rows, table.names[0]), positions, axis=0)
    if table.scales is None:
        return rows if table.rows.dtype == table.dtype else b.cast(rows, table.dtype)
    codes = b.cast(b.op("Gather", b.stored(table.scales.codes, table.names[0]), positions, axis=0), INT32)
    rows = b.op("Mul", b.cast(rows, FLOAT32), b.op("Gather", b.constant(table.scales.steps, FLOAT32), codes, axis=0))
    return rows if table.dtype == FLOAT32 else b.cast(rows, table.dtype)
