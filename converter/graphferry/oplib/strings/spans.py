"""Strings as spans of one vector of bytes. Cutting, picking and repeating them copies no byte."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, STRING
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.strings import MOST_BYTES, from_spans, string_spans
from graphferry.oplib.strings import vectors as v

END = 256  # follows each string in `Spans.terminated`
WHITESPACE = b" \t\n\v\f\r"


@dataclass(frozen=True, eq=False)
class Spans:
    """`begins` and `lengths` have one shape, which is a vector's unless said otherwise."""

    begins: Value
    lengths: Value
    data: Value

    @classmethod
    def of(cls, strings: Value) -> Spans:
        """Of a tensor of any shape, in row-major order."""
        return cls(*string_spans(p.flatten(strings)))

    @classmethod
    def literals(cls, *texts: bytes) -> Spans:
        return cls.of(p.constant(texts, STRING))

    @classmethod
    def between(cls, splits: Value, data: Value) -> Spans:
        return cls(v.but_last(splits), v.differences(splits), data)

    @property
    def ends(self) -> Value:
        return self.begins + self.lengths

    def strings(self, like: Value | None = None) -> Value:
        """As a vector of strings, or in the shape of another tensor."""
        vector = from_spans(self.begins, self.lengths, self.data)
        return vector if like is None else p.reshape_like(vector, like)

    def moved(self, move: Callable[[Value], Value]) -> Spans:
        return Spans(move(self.begins), move(self.lengths), self.data)

    def take(self, positions: Value) -> Spans:
        return self.moved(lambda x: p.gather(x, positions))

    def cut(self, begins: Value, ends: Value) -> Spans:
        return Spans(begins, ends - begins, self.data)

    def moved_to(self, offsets: Value, data: Value) -> Spans:
        """In a rewritten buffer. `offsets` has the new place of each old byte, and of the end."""
        begins = p.gather(offsets, self.begins)
        return Spans(begins, p.gather(offsets, self.ends) - begins, data)

    def packed(self) -> tuple[Value, Value]:
        """The splits and the bytes of the strings, one after the other."""
        splits = checked_splits(self.lengths)
        return splits, p.gather(self.data, p.ranges(self.begins, splits))

    def terminated(self) -> tuple[Value, Value]:
        """Likewise with `END` after each string, so that no scan runs from one into the next."""
        splits, data = Spans(self.begins, self.lengths + 1, v.append(self.data, 0)).packed()
        ends = v.but_first(splits) - 1
        return splits, put(data, ends, p.full(p.shape_of(ends), END, data.dtype))


def checked_splits(lengths: Value, what: str = "bytes") -> Value:
    """Spans can repeat a string more often than int32 offsets can count, so the total is taken in float32 first."""
    total = p.reduce(p.cast(lengths, FLOAT32), kind="sum")
    token = p.enforce(total < MOST_BYTES, cause=f"a tensor of strings has 2**30 {what} or more; send a smaller batch")
    return p.row_splits(p.after(lengths, token))


def in_one_buffer(parts: Sequence[Spans]) -> list[Spans]:
    """The same strings, of any shapes, with one `data`."""
    buffers = list(dict.fromkeys(part.data for part in parts))
    if len(buffers) == 1:
        return list(parts)
    offsets, data = {buffers[0]: v.int32(0)}, p.concat(*buffers, axis=0)
    for earlier, buffer in pairwise(buffers):
        offsets[buffer] = offsets[earlier] + v.count(earlier)
    return [Spans(part.begins + offsets[part.data], part.lengths, data) for part in parts]


def combined(parts: Sequence[Spans], move: Callable[[list[Value]], Value]) -> Spans:
    """`move` makes one tensor of the elements of several."""
    parts = in_one_buffer(parts)
    return Spans(move([part.begins for part in parts]), move([part.lengths for part in parts]), parts[0].data)


def repeated(text: bytes, like: Value) -> Spans:
    return Spans.literals(text).moved(lambda x: p.broadcast_to(x, p.shape_of(like)))


def join_rows(pieces: Spans, splits: Value) -> Spans:
    """One string for each row of pieces."""
    offsets, data = pieces.packed()
    return Spans.between(p.gather(offsets, splits), data)


def join_columns(columns: Sequence[Spans]) -> Spans:
    """String `i` is made of string `i` of each column."""
    if len(columns) == 1:
        return columns[0]
    splits = p.arange(v.count(columns[0].lengths) + 1) * len(columns)
    return join_rows(combined(columns, v.interleave), splits)


def join_with(columns: Sequence[Spans], separator: Spans | bytes) -> Spans:
    """Likewise with one string between them."""
    if separator == b"":
        return join_columns(columns)
    one = Spans.literals(separator) if isinstance(separator, bytes) else separator
    between = one.moved(lambda x: p.broadcast_to(x, p.shape_of(columns[0].lengths)))
    return join_columns([part for column in columns for part in (between, column)][1:])


def spread_out(pieces: Spans, separator: bytes) -> Spans:
    """The same strings in order, with the separator after each. A span across several is their join."""
    joined = join_columns([pieces, repeated(separator, pieces.lengths)])
    return Spans(joined.begins, pieces.lengths, joined.data)


def join_rows_with(pieces: Spans, splits: Value, separator: bytes) -> Spans:
    if not separator:
        return join_rows(pieces, splits)
    spread = spread_out(pieces, separator)
    offsets = p.gather(p.row_splits(pieces.lengths + len(separator)), splits)
    return Spans(v.but_last(offsets), p.maximum(v.differences(offsets) - len(separator), 0), spread.data)


def stripped(text: Spans) -> Spans:
    kept = ~v.is_among(text.data, WHITESPACE)
    begins = p.minimum(v.next_true(kept, text.begins), text.ends)
    return text.cut(begins, p.maximum(v.last_true(kept, text.ends) + 1, begins))


def same_strings(a: Spans, b: Spans) -> Value:
    same_length = p.equal(a.lengths, b.lengths)
    lengths = p.where(same_length, a.lengths, 0)
    (splits, left), (_, right) = (Spans(side.begins, lengths, side.data).packed() for side in (a, b))
    return same_length & p.equal(v.row_sums(v.int32(p.not_equal(left, right)), splits), 0)
