"""Tables by code point, and text whose characters are replaced one by one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.indexing import put
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import END, Spans, combined, in_one_buffer, join_rows


def if_ascii(text: Spans, simple: Callable[[Spans], Spans], general: Callable[[Spans], Spans]) -> Spans:
    """Most text needs no decoding."""

    def fields(result: Spans) -> list[Value]:
        return [result.begins, result.lengths, result.data]

    result = Spans(*p.cond(p.in_range(text.data, 0x80), lambda: fields(simple(text)), lambda: fields(general(text))))
    return result.moved(lambda x: p.reshape_like(x, text.lengths))


def up_to_zero(text: Spans) -> Spans:
    """Some ops read each string only up to its first zero byte."""
    return text.cut(text.begins, p.minimum(v.next_true(p.equal(text.data, 0), text.begins), text.ends))


def around_ascii(text: Spans, ascii_table: bytes, general: Callable[[Spans], Spans]) -> Spans:
    """Only runs of other characters go through `general`, each with the ASCII character before it."""
    splits, data = text.terminated()
    is_wide = v.is_among(data, range(0x80, END))
    is_end = p.equal(data, END)
    is_inside = (is_wide | p.reshape_like(v.ahead(is_wide, 1, False), data)) & ~is_end
    # Between two of these borders, bytes are either all inside or all outside. Each string begins with one.
    borders = v.true_at((is_inside ^ v.behind(is_inside, False)) | v.behind(is_end, True))
    stops = p.reshape_like(v.but_first(p.concat(borders, p.reshape(v.count(data), [1]), axis=0)), borders)
    is_last, chosen = p.gather(is_end, stops - 1), p.nonzero(p.gather(is_inside, borders))
    runs = Spans(borders, stops - borders - v.int32(is_last), data & 0xFF)
    kept, changed = in_one_buffer([with_bytes_mapped(runs, ascii_table), general(runs.take(chosen))])
    pieces = Spans(put(kept.begins, chosen, changed.begins), put(kept.lengths, chosen, changed.lengths), kept.data)
    return join_rows(pieces, p.reshape_like(v.prepend(0, v.true_at(is_last) + 1), splits))


def without_bytes(text: Spans, is_dropped: Value) -> Spans:
    """The mask is for the whole buffer."""
    return text.moved_to(v.counts_before(~is_dropped), p.gather(text.data, p.nonzero(~is_dropped)))


def numbered(codes: Value, members: Array) -> Value:
    """The position of each code point among the members, from 1, or 0 for any other."""
    table = np.zeros(members.max(initial=0) + 1, np.int32)
    table[members] = np.arange(1, len(members) + 1)
    return v.look_up_sparse(table, codes)


@dataclass(frozen=True, eq=False)
class Replaced:
    chars: utf8.Characters
    pieces: Spans  # for each of `chars`
    is_kept: Value

    @classmethod
    def of(cls, chars: utf8.Characters, is_kept: Value, others: Spans) -> Replaced:
        """`others` has a string for each character. The end of a string becomes empty."""
        own = Spans(chars.offsets, p.where(chars.codes < utf8.NO_CHARACTER, chars.widths, 0), chars.data & 0xFF)
        return cls(chars, combined([own, others], lambda both: p.where(is_kept, *both)), is_kept)

    @classmethod
    def by_table(cls, text: Spans, mapping: Mapping[int, bytes]) -> Replaced:
        chars = utf8.decode(text)
        found = numbered(chars.codes, np.array(list(mapping), np.int32))
        return cls.of(chars, found < 1, Spans.literals(b"", *mapping.values()).take(found))

    def joined(self) -> Spans:
        return join_rows(self.pieces, self.chars.splits)

    def source_offsets(self) -> tuple[Value, Value]:
        """For each byte of the result, and for its end: where that was in its string. Then the row splits of these."""
        chars = self.chars
        splits = p.row_splits(self.pieces.lengths + v.int32(p.equal(chars.codes, utf8.NO_CHARACTER)))
        owners, places = v.places(splits)
        inside = p.where(p.gather(self.is_kept, owners), places, 0)
        return p.gather(chars.own_offsets, owners) + inside, p.gather(splits, chars.splits)


def replace_characters(text: Spans, mapping: Mapping[int, bytes]) -> Spans:
    def general(text: Spans) -> Spans:
        return Replaced.by_table(text, mapping).joined()

    table = [mapping.get(code, bytes([code])) for code in range(0x80)]
    if any(len(each) != 1 for each in table):
        return general(text)
    return if_ascii(text, lambda text: with_bytes_mapped(text, b"".join(table)), general)


def with_bytes_mapped(text: Spans, table: bytes) -> Spans:
    """Bytes past the table stay as they are."""
    if table == bytes(range(len(table))):
        return text
    return Spans(text.begins, text.lengths, v.look_up(table + bytes(range(len(table), 256)), text.data))
