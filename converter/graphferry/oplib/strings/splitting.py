"""Strings to rows of tokens, and tokens to n-grams. Each result is the spans and their row splits."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import TypeAlias

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.regex import without_overlaps
from graphferry.oplib.strings.spans import END, Spans, checked_splits, combined, spread_out

Rows: TypeAlias = tuple[Spans, Value]


def _around(data: Value, separators: Value, width: int) -> Rows:
    """`separators` are where those of `width` bytes begin, and where each string ends."""
    is_last = p.equal(p.gather(data, separators), END)
    resumes = separators + (1 if width == 1 else p.where(is_last, v.int32(1), width))
    begins = p.reshape_like(v.but_last(v.prepend(0, resumes)), separators)
    return Spans(begins, separators - begins, data & 0xFF), v.prepend(0, v.true_at(is_last) + 1)


def at_any_of(text: Spans, delimiters: bytes) -> Rows:
    _, data = text.terminated()
    return _around(data, v.true_at(v.is_among(data, [*delimiters, END])), 1)


def at_each(text: Spans, separator: bytes) -> Rows:
    if len(separator) == 1:
        return at_any_of(text, separator)
    _, data = text.terminated()
    same = (p.equal(p.reshape_like(v.ahead(data, i, END), data), byte) for i, byte in enumerate(separator))
    matches, is_end, here = functools.reduce(operator.and_, same), p.equal(data, END), v.indices_of(data)
    if not any(separator.startswith(separator[i:]) for i in range(1, len(separator))):
        return _around(data, v.true_at(matches | is_end), len(separator))
    # It can overlap itself. A string's end counts as a match that reaches into the next string's first byte.
    ends = v.append(p.where(matches, here + len(separator), p.where(is_end, here + 1, -1)), -1)
    return _around(data, without_overlaps(ends >= 0, ends), len(separator))


def into_bytes(text: Spans) -> Rows:
    splits, data = text.packed()
    return Spans(v.indices_of(data), p.full(p.shape_of(data), v.int32(1)), data), splits


def without_empty(tokens: Spans, splits: Value) -> Rows:
    filled = tokens.lengths > 0
    return tokens.take(p.nonzero(filled)), p.gather(v.counts_before(filled), splits)


def at_most(tokens: Spans, splits: Value, text: Spans, cuts: int, *, ends_with_a_cut: bool) -> Rows:
    """After so many cuts, one more token holds what is left of the string.

    Where whitespace splits, the last token ends with a cut too, after which nothing may be left.
    """
    counts, ends = v.differences(splits), v.but_first(text.terminated()[0]) - 1
    fewer = p.row_splits(p.where(counts < cuts + (not ends_with_a_cut), counts, cuts + 1))
    rows, places = v.places(fewer)
    old = tokens.moved(lambda x: v.append(x, 0)).take(p.gather(splits, rows) + places)
    ends = p.gather(ends, rows)
    begins = p.where(places < p.gather(counts, rows), old.begins, ends)
    return tokens.cut(begins, p.where(places < cuts, old.ends, ends)), fewer


def _padded(tokens: Spans, splits: Value, pads: Sequence[bytes], width: int) -> Rows:
    if not width:
        return tokens, splits
    longer = checked_splits(v.differences(splits) + 2 * width, "tokens")
    rows, places = v.places(longer)
    own = p.gather(splits, rows) + places - width
    picks = p.where(places < width, 0, p.where(own < p.gather(splits, rows + 1), own + 2, 1))
    return combined([Spans.literals(*pads), tokens], lambda both: p.concat(*both, axis=0)).take(picks), longer


def ngrams(
    tokens: Spans, splits: Value, widths: Sequence[int], separator: bytes, pads: Sequence[bytes], pad_width: int,
    *, keep_short: bool,
) -> Rows:  # fmt: skip
    """Each row is joined once, and its n-grams are spans of that. A `pad_width` below 0 pads as far as each can."""
    paddings = [width - 1 if pad_width < 0 else min(pad_width, width - 1) for width in widths]
    widest, lengths = max(paddings, default=max(pad_width, 0)), v.differences(splits)
    padded, offsets = _padded(tokens, splits, pads, widest)
    # For each row and kind of n-gram: how many there are, where the first begins, and how many tokens each has.
    counts = [p.maximum(lengths + (2 * pad - width + 1), 0) for width, pad in zip(widths, paddings, strict=True)]
    firsts = [v.but_last(offsets) + (widest - pad) for pad in paddings]
    sizes = [p.full(p.shape_of(lengths), v.int32(width)) for width in widths]
    if keep_short or not widths:
        counts.append(v.int32((lengths > 0) & p.equal(sum(counts, v.int32(0)), 0) & keep_short))
        firsts.append(v.but_last(offsets))
        sizes.append(lengths + 2 * widest)
    # Without a token in the whole batch, TensorFlow does not even pad.
    kinds = checked_splits(v.interleave(counts) * v.int32(v.count(tokens.lengths) > 0), "n-grams")
    first = p.ranges(v.interleave(firsts), kinds)
    last = first + p.gather(v.interleave(sizes), p.row_ids(kinds)) - 1
    joined = spread_out(padded, separator)
    result = joined.cut(p.gather(joined.begins, first), p.gather(joined.ends, last))
    return result, p.slice_(kinds, [0], [p.END], steps=[len(counts)])
