"""Trim the segments of each row to one length in all, taking an item of each in turn."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import MOST_ELEMENTS_IN_32_BITS
from graphferry.oplib.arguments import as_vector, scalar
from graphferry.oplib.row_partitions import checked_splits
from graphferry.oplib.strings import vectors as v

_TAKES = {"input_row_splits": Role.SPLITS}


def _kept_counts(limit: Value, values: Sequence[Value], splits: Sequence[Value]) -> tuple[list[Value], list[Value]]:
    """For each segment: its checked splits, and how many items of each row stay."""
    pairs = zip(values, splits, strict=True)
    checked = [v.int32(checked_splits(each, p.size(as_vector(items, "the values")))) for items, each in pairs]
    token = sum(
        (p.check_same_shape(checked[0], each, "the segments differ in their rows") for each in checked), p.passed()
    )
    shape = p.after(p.shape_of(checked[0]), token)
    lengths = p.stack([v.differences(p.reshape(each, shape)) for each in checked])
    limit = p.minimum(p.maximum(scalar(limit, "max_sequence_length"), 0), MOST_ELEMENTS_IN_32_BITS)
    # If a segment and the longer ones share what the shorter ones leave, each gets so many. The best guess is right.
    is_shorter = p.unsqueeze(lengths, axes=[0]) < p.unsqueeze(lengths, axes=[1])
    left = limit - p.reduce(p.where(is_shorter, lengths, 0), kind="sum", axes=[1])
    sharers = p.maximum(p.reduce(v.int32(~is_shorter), kind="sum", axes=[1]), 1)
    level = p.reduce(p.maximum(left, 0) // sharers, kind="max", axes=[0])
    even = p.minimum(lengths, level)
    spare, counts = limit - p.reduce(even, kind="sum", axes=[0]), []
    for position in range(len(splits)):
        extra = v.int32((p.gather(lengths, position) > level) & (spare > 0))
        spare -= extra
        counts.append(p.gather(even, position) + extra)
    return checked, counts


@translates("TFText>RoundRobinTrim", takes=_TAKES)
def round_robin_trim(limit: Value, values: list[Value], splits: list[Value]) -> list[Value]:
    checked, counts = _kept_counts(limit, values, splits)
    trimmed = list(map(p.row_splits, counts))
    kept = [p.gather(x, p.ranges(v.but_last(old), new)) for x, old, new in zip(values, checked, trimmed, strict=True)]
    return [*kept, *(p.cast(each, splits[0].dtype) for each in trimmed)]


@translates("TFText>RoundRobinGenerateMasks", takes=_TAKES)
def round_robin_masks(limit: Value, values: list[Value], splits: list[Value]) -> list[Value]:
    masks = []
    for checked, counts in zip(*_kept_counts(limit, values, splits), strict=True):
        rows, places = v.places(checked)
        masks.append(places < p.gather(counts, rows))
    return masks
