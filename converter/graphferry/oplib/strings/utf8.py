"""Between UTF-8 and code points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.lookups import bucketize
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import END, Spans

NO_CHARACTER = 0x110000  # the first number that is no code point; it follows each string in `Characters`
# By the byte that a character starts with. A byte that can start none has the width 0.
_WIDTHS = [1] * 0x80 + [0] * 0x42 + [2] * 0x1E + [3] * 0x10 + [4] * 5 + [0] * 11 + [1]
_LEADING_BITS = [byte & (0xFF >> width + 1 if width > 1 else 0x7F) for byte, width in enumerate(_WIDTHS[:END])]
_LEAST_OF_WIDTH = [0, 0, 0x80, 0x800, 0x10000]
# By a character's width: what of the code point each of four bytes keeps, and the bits that it adds.
_KEPT = [[0, 0, 0, 0], [0, 0, 0, 0x7F], [0, 0, 0x1F, 0x3F], [0, 0x0F, 0x3F, 0x3F], [0x07, 0x3F, 0x3F, 0x3F]]
_ADDED = [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0xC0, 0x80], [0, 0xE0, 0x80, 0x80], [0xF0, 0x80, 0x80, 0x80]]


@dataclass(frozen=True, eq=False)
class Characters:
    """The characters of a vector of strings, with `NO_CHARACTER` after each string."""

    codes: Value
    splits: Value  # of `codes`, by string
    offsets: Value  # where each character begins in `data`
    data: Value


def starts_a_character(data: Value) -> Value:
    return p.not_equal(data & 0xC0, 0x80)


def is_surrogate(codes: Value) -> Value:
    return p.equal(codes & -0x800, 0xD800)


def decode(text: Spans, what: str = "a string") -> Characters:
    """Fails for what is not UTF-8, such as a string that was cut inside a character."""
    splits, data = text.terminated()
    starts = starts_a_character(data)
    offsets = v.true_at(starts)
    first, padded = p.gather(data, offsets), v.append(data, 0, 3)
    widths, codes = v.look_up(_WIDTHS, first), v.look_up([*_LEADING_BITS, NO_CHARACTER], first)
    for place in range(1, 4):
        codes = p.where(widths > place, codes * 64 + (p.gather(padded, offsets + place) & 0x3F), codes)
    all_offsets = p.concat(offsets, p.reshape(v.count(data), [1]), axis=0)
    in_range = (codes >= v.look_up(_LEAST_OF_WIDTH, widths)) & ((codes < NO_CHARACTER) | p.equal(first, END))
    ok = p.all_(p.equal(p.row_splits(widths), all_offsets)) & p.all_(in_range & ~is_surrogate(codes))
    token = p.enforce(ok, cause=f"{what} is not UTF-8")
    return Characters(p.after(codes, token), p.gather(v.counts_before(starts), splits), offsets, data)


def encode(codes: Value) -> Spans:
    """A string for each valid code point."""
    widths = sum((v.int32(codes >= least) for least in _LEAST_OF_WIDTH[2:]), v.int32(1))
    groups = p.stack([shift_right(codes, bits) for bits in (18, 12, 6, 0)], 1)
    kept, added = (p.gather(p.constant(table, codes.dtype), widths) for table in (_KEPT, _ADDED))
    return Spans(v.indices_of(codes) * 4 + 4 - widths, widths, p.flatten(groups & kept | added) & 0xFF)


def in_ranges(codes: Value, edges: Sequence[int]) -> Value:
    """`edges` ascend, and are in turn the first code point inside and the first outside."""
    if not edges:
        return codes < 0
    if len(edges) <= 2:
        return (codes >= edges[0]) & (codes < edges[1])
    if (top := edges[-1] if edges[-1] < NO_CHARACTER else edges[-2]) <= END:
        inside = np.searchsorted(edges, np.arange(top + 1), "right") % 2
        return (v.look_up(inside, p.minimum(codes, top)) > 0) & (codes < NO_CHARACTER)
    return p.equal(v.int32(bucketize(p.cast(codes, FLOAT32), boundaries=tuple(map(float, edges)))) & 1, 1)
