"""Ragged rows as a dense tensor."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.strings import vectors as v


def padded_rows(values: Value, lengths: Value, width: Value, fill: Value) -> Value:
    """For int32 `lengths` that add up to the values: each row cut or filled to `width`. `fill` is a scalar."""
    table = p.concat(p.full([1, p.dims(values, 1)], fill), values, axis=0)
    begins, places = v.but_last(p.row_splits(lengths)), p.arange(v.int32(width))
    picks = p.where(places < p.unsqueeze(lengths, axes=[1]), p.unsqueeze(begins + 1, axes=[1]) + places, 0)
    return p.gather(table, p.minimum(p.maximum(picks, 0), v.count(values)))
