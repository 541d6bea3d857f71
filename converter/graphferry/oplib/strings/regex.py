"""Match a regular expression at every position of every string at once, with RE2's choice among matches.

The pattern is worked through backwards. Each step knows, for each position, where the rest of the pattern ends if it
starts there, or -1. So a step costs a few passes over the text, and nothing backtracks.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.indexing import put
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.characters import Replaced, if_ascii, without_bytes
from graphferry.oplib.strings.patterns import WORD, Anchor, Characters, Choice, Pattern, Repeat, may_be_empty, parts
from graphferry.oplib.strings.spans import END, Spans, checked_splits, combined, join_rows, repeated

MOST_REPEATS = 256  # of a group with * or +, each of which is a pass over the text
# For each position: the end of the match, then the start and the end of each group that is asked for.
Rest: TypeAlias = list[Value]


def _is_ascii(pattern: Pattern) -> bool:
    return all(max(part.edges, default=0) <= 0x80 for part in parts(pattern) if isinstance(part, Characters))


def _either(first: Rest, second: Rest) -> Rest:
    return [p.where(first[0] >= 0, a, b) for a, b in zip(first, second, strict=True)]


def _only(allowed: Value, rest: Rest) -> Rest:
    return [p.where(allowed, rest[0], -1), *rest[1:]]


class _Matcher:
    def __init__(self, text: Spans, groups: Sequence[int], *, in_bytes: bool) -> None:
        if in_bytes:
            splits, data = text.terminated()
            self.text = utf8.Characters(p.where(data < END, data, utf8.NO_CHARACTER), splits, v.indices_of(data), data)
        else:
            self.text = utf8.decode(text)
        self.codes, self.groups = self.text.codes, list(groups)
        self.here, self.at_end = v.indices_of(self.codes), p.equal(self.codes, utf8.NO_CHARACTER)

    def run(self, pattern: Pattern) -> Rest:
        return self.match(pattern, [self.here, *[p.full(p.shape_of(self.here), v.int32(-1))] * (2 * len(self.groups))])

    def match(self, pattern: Pattern, rest: Rest) -> Rest:
        if isinstance(pattern, Anchor):
            return _only(self._holds(pattern.kind), rest)
        if isinstance(pattern, Characters):
            return _only(utf8.in_ranges(self.codes, pattern.edges), [self._like(v.ahead(x, 1, -1)) for x in rest])
        if isinstance(pattern, Choice):
            return self._choice(pattern, rest)
        if isinstance(pattern.part, Characters):
            return self._run_of(pattern.part, pattern, rest)
        return self._group(pattern, rest)

    def _like(self, x: Value) -> Value:
        return p.reshape_like(x, self.here)

    def _holds(self, anchor: str) -> Value:
        previous = v.behind(self.codes, utf8.NO_CHARACTER)
        if anchor == "b":
            return utf8.in_ranges(previous, WORD) ^ utf8.in_ranges(self.codes, WORD)
        beside = previous if anchor in "A^" else self.codes
        outermost = p.equal(beside, utf8.NO_CHARACTER)
        return outermost | p.equal(beside, ord("\n")) if anchor in "^$" else outermost

    def _marked(self, rest: Rest, group: int | None, side: int) -> Rest:
        """A repeated group keeps its last match, which is marked first."""
        at = 2 * self.groups.index(group) + side if group in self.groups else None
        return [p.where(x < 0, self.here, x) if i == at else x for i, x in enumerate(rest)]

    def _choice(self, choice: Choice, rest: Rest) -> Rest:
        best: Rest = []
        for option in choice.options:
            own = self._marked(rest, choice.group, 2)
            for part in reversed(option):
                own = self.match(part, own)
            best = _either(best, own) if best else own
        return self._marked(best, choice.group, 1)

    def _run_of(self, members: Characters, repeat: Repeat, rest: Rest) -> Rest:
        """The rest starts at the last, or the first, place within the run from which it matches."""
        nearest, farthest = self.here + repeat.least, v.next_true(~utf8.in_ranges(self.codes, members.edges), self.here)
        farthest = farthest if repeat.most is None else p.minimum(farthest, self.here + repeat.most)
        if repeat.greedy:
            chosen = v.last_true(rest[0] >= 0, farthest + 1)
        else:
            chosen = v.next_true(rest[0] >= 0, p.minimum(nearest, v.count(self.here)))
        fits = (chosen >= nearest) & (chosen <= farthest)
        return _only(fits, [p.gather(x, p.where(fits, chosen, 0)) for x in rest])

    def _group(self, repeat: Repeat, rest: Rest) -> Rest:
        def once_more(later: Rest) -> Rest:
            taken = self.match(repeat.part, later)
            return _either(taken, rest) if repeat.greedy else _either(rest, taken)

        def until_settled(done: Value, *state: Value) -> list[Value]:
            later = [self._like(x) for x in state]
            now = once_more(later)
            changes = p.any_(p.not_equal(p.stack(now), p.stack(later)))
            return [changes & (done <= MOST_REPEATS), p.where(changes, done + 1, 0), *now]

        result = rest
        if repeat.most is None:
            unsettled, *result = v.repeat(p.constant(True), [v.int32(0), *rest], until_settled)
            p.enforce(unsettled < 1, cause=f"a group of the pattern repeats more than {MOST_REPEATS} times in a string")
            result = [self._like(x) for x in result]
        for _ in range(repeat.least, repeat.most or 0):
            result = once_more(result)
        for _ in range(repeat.least):
            result = self.match(repeat.part, result)
        return result


def match_everywhere(text: Spans, pattern: Pattern) -> tuple[utf8.Characters, Value]:
    """The characters, or the bytes if those will do, and for each where a match from it ends, or -1."""
    matcher = _Matcher(text, [], in_bytes=_is_ascii(pattern))
    return matcher.text, matcher.run(pattern)[0]


def full_match(text: Spans, pattern: Pattern) -> Value:
    chars, ends = match_everywhere(text, Choice(((pattern, Anchor("z")),)))
    return p.gather(ends, v.but_last(chars.splits)) >= 0


def without_overlaps(matches: Value, ends: Value) -> Value:
    """Where the matches start that a search from the left finds. None may be empty and touch the one before."""
    starts, before = v.true_at(matches), v.counts_before(matches)
    stops = p.gather(ends, starts)
    resumes = stops + v.int32(p.gather(ends, stops) <= stops)
    return p.gather(starts, v.chain(p.gather(before, resumes)))


def _replace_bytes(text: Spans, members: Sequence[int], rewrite: bytes) -> Spans:
    """Each byte stands alone, so the whole buffer is rewritten where it lies."""
    found = v.is_among(text.data, members)
    if len(rewrite) == 1:
        return Spans(text.begins, text.lengths, p.where(found, rewrite[0], text.data))
    if not rewrite:
        return without_bytes(text, found)
    begins = p.where(found, 0, v.indices_of(text.data) + len(rewrite))
    buffer = p.concat(v.int32(list(rewrite)), text.data, axis=0)
    return text.moved_to(*Spans(begins, p.where(found, v.int32(len(rewrite)), 1), buffer).packed())


def _single_class(pattern: Choice, rewrite: Sequence[bytes | int]) -> Characters | None:
    """The characters that are replaced one by one, if that is all there is to do."""
    if len(pattern.options) > 1 or len(pattern.options[0]) != 1 or any(isinstance(piece, int) for piece in rewrite):
        return None
    (part,) = pattern.options[0]
    if isinstance(part, Repeat) and (part.least, part.most) == (1, None) and not rewrite:
        part = part.part
    return part if isinstance(part, Characters) else None


def replace_class(text: Spans, members: Characters, rewrite: bytes) -> Spans:
    ascii_members = np.flatnonzero(np.searchsorted(members.edges, np.arange(0x80), "right") % 2).tolist()

    def simple(text: Spans) -> Spans:
        return _replace_bytes(text, ascii_members, rewrite) if ascii_members else text

    def general(text: Spans) -> Spans:
        chars = utf8.decode(text)
        return Replaced.of(chars, ~utf8.in_ranges(chars.codes, members.edges), repeated(rewrite, chars.codes)).joined()

    return simple(text) if _is_ascii(members) else if_ascii(text, simple, general)


def replace(text: Spans, pattern: Choice, rewrite: Sequence[bytes | int], *, everywhere: bool) -> Spans:
    """`rewrite` has literals and the numbers of groups, where 0 is the whole match."""
    if everywhere and (members := _single_class(pattern, rewrite)) is not None:
        return replace_class(text, members, b"".join(piece for piece in rewrite if isinstance(piece, bytes)))
    groups = sorted({piece for piece in rewrite if isinstance(piece, int) and piece})
    # After an empty match the search moves on by a character, so that needs to know them.
    matcher = _Matcher(text, groups, in_bytes=_is_ascii(pattern) and not may_be_empty(pattern))
    (ends, *marks), splits, here = matcher.run(pattern), matcher.text.splits, matcher.here
    if everywhere:
        starts = without_overlaps(ends >= 0, ends)
    else:
        firsts = v.next_true(ends >= 0, v.but_last(splits))
        starts = p.gather(firsts, p.nonzero(firsts < v.but_first(splits)))
    # The end of each string is one more match, which is empty and has no rewrite. It sorts after a real one there.
    is_match = put(p.zeros(p.shape_of(here), here.dtype), starts, p.full(p.shape_of(starts), v.int32(1)))
    counts = checked_splits(is_match + v.int32(matcher.at_end))
    starts, place = v.places(counts)
    is_real, row_splits = place < p.gather(is_match, starts), p.gather(counts, splits)
    stops = p.where(is_real, p.gather(ends, starts), starts)

    def between(first: Value, last: Value) -> Spans:
        begins, stop = (p.gather(matcher.text.offsets, p.maximum(each, 0)) for each in (first, last))
        return Spans(begins, stop - begins, matcher.text.data)

    def piece_of(piece: bytes | int) -> Spans:
        if isinstance(piece, bytes):
            found = repeated(piece, starts)
        else:
            own = marks[2 * groups.index(piece) :][:2] if piece else []
            found = between(*(p.gather(mark, starts) for mark in own)) if own else between(starts, stops)
        return Spans(found.begins, p.where(is_real, found.lengths, 0), found.data)

    kept = between(p.reshape_like(v.but_last(v.prepend(0, stops + v.int32(~is_real))), starts), starts)
    return join_rows(combined([kept, *map(piece_of, rewrite)], v.interleave), row_splits * (1 + len(rewrite)))
