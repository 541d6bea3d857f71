"""SentencePiece's unigram model: of all ways to cut a text into pieces, take the one with the best sum of scores.

Runs of one character, as in "......", have several best ways, and rounding decides among them. So the scores are
added from the start of each text in float32, as in the release that tensorflow-text has built in. Later releases of
the sentencepiece library decide otherwise.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.ir.primitives.control import iterate
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.strings import MOST_BYTES
from graphferry.oplib.strings import utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.tries import NONE, Trie
from graphferry.support.errors import ConversionError

_NUMBER_BITS, _LONGEST_PIECE = 22, 255  # a piece's number and its rank among equals share an int32
_IMPOSSIBLE = -1e30
_LANES_PER_TEXT = 8  # so a lane is at most an eighth longer than the longest text


@dataclass(frozen=True, eq=False)
class _Matches:
    """Every piece at every place. Places count characters."""

    starts: Value
    lengths: Value
    numbers: Value

    @property
    def lasts(self) -> Value:
        return self.starts + self.lengths - 1


@dataclass(frozen=True, eq=False)
class Unigram:
    """Pieces are numbered from 1, and `NONE` is an unknown character."""

    trie: Trie
    lengths: Array  # in characters
    shorter: Array  # the next piece to try at the same place, or -1
    scores: Array  # in float64

    @classmethod
    def of(cls, pieces: Sequence[str], scores: Sequence[float], unknown_score: float) -> Unigram:
        numbers = {piece: number for number, piece in enumerate(pieces, 1)}
        if len(pieces) >> _NUMBER_BITS or max(map(len, pieces), default=0) > _LONGEST_PIECE:
            cause = f"the vocabulary has more than {2**_NUMBER_BITS:,} pieces, or one of {_LONGEST_PIECE} characters."
            raise ConversionError(cause)

        def shorter(piece: str) -> int:
            """A character is unknown only if it is no piece by itself."""
            prefixes = (numbers.get(piece[:end]) for end in range(len(piece) - 1, 0, -1))
            return next(filter(None, prefixes), NONE) if len(piece) > 1 else -1

        trie = Trie.of({piece.encode(): number for piece, number in numbers.items()})
        lengths, chains = [1, *map(len, pieces)], [-1, *map(shorter, pieces)]
        return cls(trie, np.array(lengths, np.int32), np.array(chains, np.int32), np.array([unknown_score, *scores]))

    def _matches(self, chars: utf8.Characters, is_end: Value) -> _Matches:
        places = v.true_at(~is_end)
        ends = p.gather(chars.offsets, v.next_true(is_end, places))
        longest, _ = self.trie.match(p.gather(chars.offsets, places), ends, chars.data & 0xFF)

        def step(starts: Value, numbers: Value, new_starts: Value, new_numbers: Value) -> list[Value]:
            following = p.gather(p.constant(self.shorter), new_numbers)
            going = p.nonzero(following >= 0)
            found = p.gather(new_starts, going), p.gather(following, going)
            return [p.size(going) > 0, p.concat(starts, found[0], axis=0), p.concat(numbers, found[1], axis=0), *found]

        starts, numbers, *_ = v.repeat(p.constant(True), [places, longest, places, longest], step)
        numbers = p.reshape_like(numbers, starts)
        return _Matches(starts, p.gather(p.constant(self.lengths), numbers), numbers)

    def _scores_of(self, numbers: Value) -> Value:
        table = p.constant(self.scores.astype(FLOAT32))
        table.is_pattern = True  # which keeps --fp16 from rounding it
        return p.gather(table, numbers)

    def _best_sums(self, matches: _Matches, is_end: Value, splits: Value) -> Value:
        """For each character: the best sum of the pieces up to it. The end of a text starts the next one with 0."""
        width, total = int(self.lengths.max()), v.count(is_end)
        token = p.enforce(total < MOST_BYTES // width, cause="the texts are too long in all; send a smaller batch")
        grid = p.full([p.after(total, token) * width], _IMPOSSIBLE, FLOAT32)
        grid = put(grid, matches.lasts * width + matches.lengths - 1, self._scores_of(matches.numbers))
        grid, goes_on = p.reshape(grid, [total, width]), p.cast(~is_end, FLOAT32)
        lanes = _lanes(splits)
        firsts, steps = v.but_last(lanes), p.largest(v.differences(lanes), 1)

        def step(iteration: Value, recent: Value) -> list[Value]:
            at = p.minimum(firsts + v.int32(iteration), total - 1)
            sums = p.reduce(recent + p.gather(grid, at), kind="max", axes=[1]) * p.gather(goes_on, at)
            moved = p.concat(p.unsqueeze(sums, axes=[1]), p.slice_(recent, [0], [-1], axes=[1]), axis=1)
            return [p.constant(True), moved, sums]

        _, by_step = iterate(p.as_size(steps), [p.zeros([v.count(firsts), width], FLOAT32)], step)
        owners, places = v.places(lanes)
        return p.reshape_like(p.gather(p.flatten(by_step), places * v.count(firsts) + owners), is_end)

    def _winners(self, matches: _Matches, best: Value) -> Value:
        """For each character: the piece that ends there in the best sum.

        Pieces are tried longest first. A sum is stored rounded, but is compared before it is: so the longest of those
        that round to the best wins, unless a shorter one's exact sum is above that.
        """
        before, scores = p.gather(v.prepend(0, best), matches.starts), self._scores_of(matches.numbers)
        sums = p.gather(best, matches.lasts)
        tied = p.nonzero(p.equal(before + scores, sums))
        before, scores, sums, numbers, lasts, lengths = (
            p.gather(x, tied) for x in (before, scores, sums, matches.numbers, matches.lasts, matches.lengths)
        )
        added = sums - before
        error = (before - (sums - added)) + (scores - added)  # exact: Knuth's two-sum
        was_rounded_down = v.look_up(self.scores > self.scores.astype(FLOAT32), numbers) > 0
        # The sum for an unknown character is rounded first.
        is_above = ((error > 0) | (p.equal(error, 0) & was_rounded_down)) & (numbers > NONE)
        ranks = p.where(is_above, 2 * _LONGEST_PIECE + 1 - lengths, lengths)
        marks = p.scatter(p.zeros(p.shape_of(best), INT32), lasts, ranks * 2**_NUMBER_BITS + numbers, reduce="max")
        return p.minimum(marks & 2**_NUMBER_BITS - 1, len(self.lengths) - 1)

    def cut(self, chars: utf8.Characters) -> tuple[Value, Value]:
        """The last character of each piece, and its number. The end of each text counts as an unknown character."""
        is_end = p.equal(chars.codes, utf8.NO_CHARACTER)

        def some() -> list[Value]:
            matches = self._matches(chars, is_end)
            winners = self._winners(matches, self._best_sums(matches, is_end, chars.splits))
            here, last = v.indices_of(winners), v.count(winners) - 1
            steps = v.chain(here + p.gather(p.constant(self.lengths), p.gather(winners, last - here)))
            lasts = last - p.gather(steps, v.count(steps) - 1 - v.indices_of(steps))
            return [lasts, p.gather(winners, lasts)]

        lasts, numbers = p.cond(p.size(is_end) > 0, some, lambda: [v.int32([]), v.int32([])])
        return lasts, p.reshape_like(numbers, lasts)


def _lanes(splits: Value) -> Value:
    """The splits of runs of whole texts, which are worked through side by side. Unlike padding, they waste little."""
    starts = v.but_last(splits)
    lanes = starts // p.maximum(p.largest(v.differences(splits), 0) // _LANES_PER_TEXT, 1)
    return p.concat(p.gather(starts, p.nonzero(lanes > v.behind(lanes, -1))), p.slice_(splits, [-1], [p.END]), axis=0)
