"""Ops that split strings into tokens, and join tokens into n-grams."""

from __future__ import annotations

from graphferry.frontends.tensorflow.ops.strings.crosses import as_sparse
from graphferry.frontends.tensorflow.ops.strings.text import known_bytes, raw
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.strings import MOST_BYTES
from graphferry.oplib.arguments import as_vector
from graphferry.oplib.row_partitions import checked_splits
from graphferry.oplib.strings import splitting
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import WHITESPACE, Spans
from graphferry.support.errors import InvalidGraphError


def _as_sparse(strings: Value, tokens: Spans, splits: Value) -> list[Value]:
    indices, values, shape = as_sparse(tokens.strings(), splits)
    return [indices, values, p.vector([p.size(strings), p.gather(shape, 1)])]


@translates("StringSplit")
def string_split(strings: Value, delimiter: Value, *, skip_empty: bool) -> list[Value]:
    """Each byte of the delimiter splits. An empty string has no token, even where empty ones are kept."""
    text, delimiters = Spans.of(as_vector(strings, "the input")), known_bytes(delimiter, "the delimiter")
    if not delimiters:
        return _as_sparse(strings, *splitting.into_bytes(text))
    if skip_empty:
        return _as_sparse(strings, *splitting.without_empty(*splitting.at_any_of(text, delimiters)))
    filled = text.lengths > 0
    tokens, splits = splitting.at_any_of(text.take(p.nonzero(filled)), delimiters)
    return _as_sparse(strings, tokens, p.gather(splits, v.counts_before(filled)))


@translates("StringSplitV2")
def string_split_v2(strings: Value, sep: Value, *, maxsplit: int) -> list[Value]:
    text, separator = Spans.of(as_vector(strings, "the input")), known_bytes(sep, "the separator")
    if maxsplit == 0:
        return _as_sparse(strings, text, p.arange(v.count(text.lengths) + 1))
    if separator:
        rows = splitting.at_each(text, separator)
    else:
        rows = splitting.without_empty(*splitting.at_any_of(text, WHITESPACE))
    if 0 < maxsplit < MOST_BYTES:
        rows = splitting.at_most(*rows, text, maxsplit, ends_with_a_cut=not separator)
    return _as_sparse(strings, *rows)


@translates("StringNGrams")
def string_ngrams(
    data: Value, data_splits: Value, *, separator: str, ngram_widths: list[int], left_pad: str, right_pad: str,
    pad_width: int, preserve_short_sequences: bool,
) -> list[Value]:  # fmt: skip
    if not all(0 < width < 2**20 for width in ngram_widths) or pad_width >= 2**20:
        raise InvalidGraphError("the widths of n-grams must be from 1 to 2**20.")
    if preserve_short_sequences and pad_width < 0 and not ngram_widths:
        raise InvalidGraphError("without widths, short sequences need a pad_width.")
    splits, pads = v.int32(checked_splits(data_splits, p.size(data))), [raw(left_pad), raw(right_pad)]
    grams, rows = splitting.ngrams(
        Spans.of(data), splits, ngram_widths, raw(separator), pads, pad_width, keep_short=preserve_short_sequences
    )
    return [grams.strings(), p.reshape_like(p.cast(rows, data_splits.dtype), splits)]
