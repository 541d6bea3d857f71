"""WordPiece: cut each word into the longest pieces that a vocabulary has, from the left.

Most words are one piece. For what is left of the others, the longest piece is found at every position at once, and
the cuts are then followed by doubling.
"""

from __future__ import annotations

from dataclasses import dataclass

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans
from graphferry.oplib.strings.tries import NONE, Trie


@dataclass(frozen=True, eq=False)
class Pieces:
    numbers: Value  # NONE for a whole word that cannot be cut, or for an unknown character
    starts: Value  # in their words
    lengths: Value
    words: Value  # that each belongs to
    splits: Value  # by word


def _character_widths(data: Value, at: Value) -> Value:
    return v.next_true(utf8.starts_a_character(data), at + 1) - at


def _later_pieces(rests: Spans, trie: Trie, keeps_unknown: bool) -> tuple[Value, Value, Value, Value]:
    """Each piece's number and length, the row splits of these by rest, and which rests cannot be cut."""
    splits, data = rests.packed()
    here = v.indices_of(data)
    ends = p.reshape_like(p.gather(v.but_first(splits), p.row_ids(splits)), here)
    numbers, lengths = trie.match(here, ends, data)
    skipped = p.minimum(_character_widths(data, here), ends - here) if keeps_unknown else ends - here
    lengths = p.where(numbers > NONE, lengths, skipped)
    cuts = v.chain(here + lengths)
    is_cut = p.scatter(p.zeros(p.shape_of(here), here.dtype), cuts, p.full(p.shape_of(cuts), v.int32(1)), reduce="max")
    numbers, rows = p.gather(numbers, cuts), p.gather(p.row_splits(is_cut), splits)
    return numbers, p.gather(lengths, cuts), rows, v.row_sums(v.int32(p.equal(numbers, NONE)), rows) > 0


def cut_into_pieces(
    words: Spans, numbers: Value, lengths: Value, later: Trie, *, most_bytes: int, keeps_unknown: bool = False
) -> Pieces:
    """`numbers` and `lengths` are each word's first piece.

    With `keeps_unknown`, a character that no piece begins with is a piece of its own.
    """
    is_whole = words.lengths > most_bytes
    if keeps_unknown:
        first = _character_widths(v.append(words.data, 0), words.begins)
        lengths = p.where(numbers > NONE, lengths, p.minimum(first, words.lengths))
    else:
        is_whole = is_whole | p.equal(numbers, NONE)
    longer = p.nonzero(~is_whole & (lengths < words.lengths))
    rests = Spans(words.begins + lengths, words.lengths - lengths, words.data).take(longer)
    more_numbers, more_lengths, more_splits, has_failed = _later_pieces(rests, later, keeps_unknown)

    def by_word(of_rests: Value) -> Value:
        zeros = p.zeros(p.shape_of(lengths), lengths.dtype)
        return p.scatter(zeros, longer, p.reshape_like(of_rests, longer), reduce="sum")

    if not keeps_unknown:
        is_whole = is_whole | (by_word(v.int32(has_failed)) > 0)
    counts = p.where(is_whole, 1, by_word(v.differences(more_splits)) + 1)
    splits = p.row_splits(p.where(words.lengths > 0, counts, 0))
    owners, places = v.places(splits)
    # The first pieces of all words come before the later ones.
    later_picks = p.gather(by_word(v.but_last(more_splits)), owners) + places - 1 + v.count(lengths)
    picks = p.where(places > 0, later_picks, owners)
    numbers = p.gather(p.concat(p.where(is_whole, NONE, numbers), more_numbers, axis=0), picks)
    lengths = p.gather(p.concat(p.where(is_whole, words.lengths, lengths), more_lengths, axis=0), picks)
    before = p.row_splits(lengths)
    starts = p.reshape_like(v.but_last(before), lengths) - p.gather(p.gather(before, splits), owners)
    return Pieces(numbers, starts, lengths, owners, splits)
