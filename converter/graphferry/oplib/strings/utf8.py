"""Between UTF-8 and code points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.indexing import put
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

    @property
    def widths(self) -> Value:
        """In bytes."""
        return p.reshape_like(
            v.differences(p.concat(self.offsets, p.reshape(v.count(self.data), [1]), axis=0)), self.codes
        )

    @property
    def own_offsets(self) -> Value:
        """Where each character begins in its string."""
        origins = p.gather(p.gather(self.offsets, v.but_last(self.splits)), p.row_ids(self.splits))
        return self.offsets - p.reshape_like(origins, self.offsets)


def starts_a_character(data: Value) -> Value:
    return p.not_equal(data & 0xC0, 0x80)


def is_surrogate(codes: Value) -> Value:
    return p.equal(codes & -0x800, 0xD800)


def decode(text: Spans, what: str = "a string") -> Characters:
    """Fails for what is not UTF-8, such as a string that was cut inside a character."""
    splits, data = text.terminated()
    offsets, padded = v.true_at(starts_a_character(data)), v.append(data, 0, 3)
    first_bytes = p.gather(data, offsets)
    # Only these need work, and they include the ends of the strings.
    wide = v.true_at(first_bytes >= 0x80)
    at, first = p.gather(offsets, wide), p.gather(first_bytes, wide)
    widths, codes = v.look_up(_WIDTHS, first), v.look_up([*_LEADING_BITS, NO_CHARACTER], first)
    for place in range(1, 4):
        codes = p.where(widths > place, codes * 64 + (p.gather(padded, at + place) & 0x3F), codes)
    following = p.gather(p.concat(offsets, p.reshape(v.count(data), [1]), axis=0), wide + 1)
    in_range = (codes >= v.look_up(_LEAST_OF_WIDTH, widths)) & ((codes < NO_CHARACTER) | p.equal(first, END))
    has_no_strays = p.equal(v.count(offsets) + p.reduce(widths - 1, kind="sum"), v.count(data))
    ok = p.all_(p.equal(at + widths, following) & in_range & ~is_surrogate(codes)) & has_no_strays
    token = p.enforce(ok, cause=f"{what} is not UTF-8")
    ends = p.gather(wide, p.nonzero(p.equal(first, END)))
    all_codes = put(first_bytes, wide, p.minimum(codes, NO_CHARACTER))
    return Characters(p.after(all_codes, token), p.reshape_like(v.prepend(0, ends + 1), splits), offsets, data)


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
    if edges[-1] == NO_CHARACTER:  # the other characters end sooner, so their table is shorter
        return ~in_ranges(codes, sorted({*edges} ^ {0, NO_CHARACTER})) & (codes < NO_CHARACTER)
    return v.look_up_sparse(np.repeat(np.arange(len(edges)) % 2, np.diff(edges, prepend=0)), codes) > 0
