"""WordPiece, by a lookup table or by the fast tokenizer's model."""

from __future__ import annotations

import string
from collections.abc import Mapping

import numpy as np

from graphferry.frontends.registry import Effect
from graphferry.frontends.tensorflow.ops.strings.text import raw
from graphferry.frontends.tensorflow.ops.text.fast_models import FastWordpiece, read_wordpiece
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64, STRING
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings import words
from graphferry.oplib.strings.spans import Spans, join_columns
from graphferry.oplib.strings.tries import NONE, Trie
from graphferry.oplib.strings.unicode_data import unicode_data
from graphferry.oplib.strings.wordpiece import Pieces, cut_into_pieces
from graphferry.oplib.tables import as_table
from graphferry.support.errors import ConversionError, InvalidGraphError

_ABSENT = -1  # a key with this value counts as missing


def _can_match(piece: bytes, most_characters: int) -> bool:
    """Words are only cut between characters."""
    try:
        return len(piece.decode()) <= most_characters or most_characters <= 0
    except UnicodeDecodeError:
        return False


def _own_text(text: Spans, pieces: Pieces, prefix: bytes) -> Value:
    own = Spans(p.gather(text.begins, pieces.words) + pieces.starts, pieces.lengths, text.data)
    return join_columns([Spans.literals(b"", prefix).take(v.int32(pieces.starts > 0)), own]).strings()


@translates("WordpieceTokenizeWithOffsets", effect=Effect.READS)
def wordpiece_tokenize(
    strings: Value, handle: object, *, suffix_indicator: str, max_bytes_per_word: int, max_chars_per_token: int,
    use_unknown_token: bool, unknown_token: str, split_unknown_characters: bool, output_row_partition_type: str,
) -> list[Value]:  # fmt: skip
    table, text, prefix, unknown = as_table(handle), Spans.of(strings), raw(suffix_indicator), raw(unknown_token)
    if table.keys.array.dtype != STRING or table.values.dtype != INT64 or table.values.ndim > 1:
        raise InvalidGraphError("the vocabulary must be a table from strings to int64.")
    vocabulary = table.keys.array[table.values != _ABSENT].tolist()
    numbers = {piece: number for number, piece in enumerate(vocabulary, 1)}
    later = {piece[len(prefix) :]: number for piece, number in numbers.items() if piece.startswith(prefix)}
    first_trie, later_trie = (
        Trie.of({piece: number for piece, number in each.items() if _can_match(piece, max_chars_per_token)})
        for each in (numbers, later)
    )
    first = first_trie.match(text.begins, text.ends, text.data)
    pieces = cut_into_pieces(
        text, *first, later_trie, most_bytes=max_bytes_per_word, keeps_unknown=split_unknown_characters
    )
    ends = pieces.starts + pieces.lengths
    if use_unknown_token:
        picks, names = pieces.numbers, [unknown, *vocabulary]
        if split_unknown_characters:
            picks = p.where(p.equal(picks, NONE) & (pieces.starts > 0), len(names), picks)
            names.append(prefix + unknown)
        texts = p.gather(p.constant(names, STRING), picks)
        # For a word that is too long, TensorFlow gives the end of the unknown token.
        ends = p.where(pieces.lengths > max_bytes_per_word, len(unknown), ends)
    else:
        texts = _own_text(text, pieces, prefix)
    rows = pieces.splits if output_row_partition_type == "row_splits" else v.differences(pieces.splits)
    return [texts, *map(p.as_size, (rows, pieces.starts, ends))]


def _words(text: Spans, model: FastWordpiece) -> words.Words:
    """The tokenizer finds the ends of words as it falls out of its trie, which comes to this for a usual model."""
    data = unicode_data("normalization")
    known = np.array([ord(each) for each in b"".join([*model.first, *model.later]).decode(errors="replace")])
    has_spaces = (np.searchsorted(data["whitespace"], known, "right") % 2).any()
    if has_spaces or model.most_bytes < 4 or len(model.prefix) != 2 or model.prefix.strip(string.punctuation.encode()):
        cause = "this tokenizer has pieces with whitespace, a limit below 4 bytes, or a suffix_indicator unlike '##'."
        raise ConversionError(cause, advice="split the words first, and make it with no_pretokenization=True")
    return words.at_classes(text, data["whitespace"], data["punctuation"])


def _first_pieces(text: Spans, model: FastWordpiece, numbers: Mapping[bytes, int], alone: int) -> tuple[Value, Value]:
    """A word that begins with the prefix is read as if it went on with another, unless it is nothing more."""
    if model.splits_words or not model.prefix:
        return Trie.of(numbers).match(text.begins, text.ends, text.data)
    found, lengths = Trie.of({**numbers, model.prefix: alone}).match(text.begins, text.ends, text.data)
    is_prefix, fails = p.equal(found, alone), model.prefix_alone[0] == model.unknown_id
    found = p.where(is_prefix & ((lengths < text.lengths) | fails), NONE, found)
    return found, p.where(is_prefix, model.prefix_alone[1], lengths)


@translates("FastWordpieceTokenizeWithOffsets")
def fast_wordpiece_tokenize(strings: Value, stored: Value) -> list[Value]:
    model, text = read_wordpiece(stored), Spans.of(strings)
    found = _words(text, model) if model.splits_words else None
    text = found.spans if found else text
    # The model lists each punctuation mark that its vocabulary lacks as unknown, which it is anyway.
    first = {
        piece: id_
        for piece, id_ in model.first.items()
        if id_ != model.unknown_id or not found or piece == model.unknown
    }
    ids = [model.unknown_id, *first.values(), *model.later.values(), model.prefix_alone[0]]
    names = [
        model.unknown,
        *(model.unknown if id_ == model.unknown_id else piece for piece, id_ in first.items()),
        *(model.prefix + (model.unknown if id_ == model.unknown_id else piece) for piece, id_ in model.later.items()),
        model.prefix[: model.prefix_alone[1]],
    ]
    starts = _first_pieces(text, model, {piece: number for number, piece in enumerate(first, 1)}, len(ids) - 1)
    later = Trie.of({piece: number for number, piece in enumerate(model.later, len(first) + 1)})
    pieces = cut_into_pieces(text, *starts, later, most_bytes=model.most_bytes)
    splits, offsets = pieces.splits, pieces.starts
    if found:
        splits, offsets = p.gather(splits, found.splits), offsets + p.gather(found.starts, pieces.words)
    texts, numbers = p.gather(p.constant(names, STRING), pieces.numbers), v.look_up(ids, pieces.numbers)
    return [texts, *map(p.as_size, (numbers, splits, offsets, offsets + pieces.lengths))]
