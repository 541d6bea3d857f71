"""The integer scatters of stitches and ragged gathers, for opsets whose ScatterElements cannot combine."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import stable_order
from graphferry.ir.dtypes import INT32, INT64
from graphferry.ir.primitives.indexing import put
from graphferry.targets.common.workarounds import Workaround, works_around
from graphferry.targets.onnx.opsets import SCATTER_REDUCTIONS


def _scatter(base: Value, indices: Value, updates: Value, reduce: str) -> Value:
    """Once the updates are sorted by index, the last of each run holds its greatest, or its running sum."""
    updates = p.broadcast_to(updates, p.shape_of(indices))
    for by_value in [True, False] if reduce == "max" else [False]:
        order = stable_order(updates if by_value else indices)
        indices, updates = p.gather(indices, order), p.gather(updates, order)
    following = p.slice_(p.concat(indices, p.constant([-1], indices.dtype), axis=0), [1], [p.END])
    lasts = p.nonzero(p.not_equal(indices, following))
    slots = p.gather(indices, lasts)
    if reduce == "max":
        return put(base, slots, p.maximum(p.gather(base, slots), p.gather(updates, lasts)))
    totals = p.gather(p.cumsum(updates), lasts)
    return put(base, slots, p.gather(base, slots) + totals - p.slice_(p.prepend_zero_row(totals), [0], [-1]))


def by_sorting(opset: int) -> Workaround:
    def scatter(base: Value, indices: Value, updates: Value, *, reduce: str) -> Value | None:
        if reduce not in ("sum", "max") or base.dtype not in (INT32, INT64) or base.rank != 1:
            return None
        lacking = opset < SCATTER_REDUCTIONS["add" if reduce == "sum" else reduce]
        return _scatter(base, indices, updates, reduce) if lacking else None

    return works_around(p.scatter)(scatter)
