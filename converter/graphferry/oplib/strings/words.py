"""Text to words, with where they lie in their strings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.strings import regex, utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.patterns import Characters, Choice, Pattern, Repeat, overlap
from graphferry.oplib.strings.spans import Spans


@dataclass(frozen=True, eq=False)
class Words:
    spans: Spans
    splits: Value  # by string
    starts: Value  # of each word in its string

    @classmethod
    def between(cls, chars: utf8.Characters, begins: Value, ends: Value, splits: Value) -> Words:
        splits = p.reshape_like(splits, chars.splits)
        origins = p.gather(p.gather(chars.offsets, v.but_last(chars.splits)), p.row_ids(splits))
        return cls(Spans(begins, ends - begins, chars.data & 0xFF), splits, begins - p.reshape_like(origins, begins))

    @property
    def ends(self) -> Value:
        return self.starts + self.spans.lengths


def at_classes(text: Spans, gaps: Sequence[int], singles: Sequence[int] = (), *, overruns: bool = False) -> Words:
    """Words lie between `gaps`, and each of `singles` is a word of its own. Both are edges of ranges.

    With `overruns`, a word ends only at the last byte of the character after it.
    """
    chars = utf8.decode(text)
    is_end = p.equal(chars.codes, utf8.NO_CHARACTER)
    is_gap = utf8.in_ranges(chars.codes, gaps) | is_end
    is_break = is_gap | utf8.in_ranges(chars.codes, singles) if singles else is_gap
    # A word reaches from one of these borders to the next. The last is the end of a string.
    borders = v.true_at(is_break | v.behind(is_break, True))
    begins_a_word = ~p.gather(is_gap, borders)
    chosen = v.true_at(begins_a_word)
    firsts, stops = p.gather(borders, chosen), p.gather(borders, chosen + 1)
    ends = p.gather(chars.offsets, stops) + (p.gather(chars.widths, stops) - 1 if overruns else 0)
    splits = v.prepend(0, p.gather(v.counts_before(begins_a_word), v.true_at(p.gather(is_end, borders))))
    return Words.between(chars, p.gather(chars.offsets, firsts), ends, splits)


def _options(pattern: Pattern) -> tuple[tuple[Pattern, ...], ...]:
    """Without the groups around the whole."""
    match pattern:
        case Choice([[Choice() as inner]]):
            return _options(inner)
        case Choice(options):
            return options
    return ((pattern,),)


def at_pattern(text: Spans, delimiter: Pattern, kept: Pattern) -> Words:
    """A delimiter is a word too if `kept` matches all of it. It may not be empty."""
    match _options(delimiter), _options(kept):
        # BERT's own: runs of one class are dropped, and each character of another is kept.
        case [[Repeat(Characters(gaps), 1, None)], [Characters(singles)]], [[Characters(same)]]:
            if same == singles and not overlap(gaps, singles):
                return at_classes(text, gaps, singles)
    chars, ends = regex.match_everywhere(text, delimiter)
    # The end of each string is one more delimiter.
    is_end = p.equal(chars.codes, utf8.NO_CHARACTER)
    ends = p.where(is_end, v.indices_of(ends) + 1, ends)
    padded = v.append(ends, -1)
    starts = regex.without_overlaps(padded >= 0, padded)
    stops, is_last = p.gather(ends, starts), p.gather(is_end, starts)
    places = v.behind(stops, 0), starts, p.where(is_last, starts, stops)
    resumes, begins, ends = (p.gather(chars.offsets, each) for each in places)
    is_kept = regex.full_match(Spans(begins, ends - begins, chars.data & 0xFF), kept)
    # What lies before each delimiter, and then the delimiter itself.
    is_word = v.interleave([resumes < begins, p.reshape_like(is_kept, starts) & ~is_last])
    begins, ends = (p.gather(v.interleave(both), p.nonzero(is_word)) for both in ([resumes, begins], [begins, ends]))
    splits = v.prepend(0, p.gather(v.counts_before(is_word), 2 * v.true_at(is_last) + 2))
    return Words.between(chars, begins, ends, splits)
