"""Near ties: TopK and ArgMax may choose another item whose score is within tolerance of the one TensorFlow chose.

A threshold on a computed float is such a choice too: each element is a ranking with one place.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphferry.ir import Array

_FURTHEST = 32  # places in TensorFlow's ranking that an item may move


@dataclass
class Ties:
    """Each entry fills every place of a ranking with one item that may stand there. The first is TensorFlow's own."""

    items: Array  # [entries, rankings, places]
    results: Array  # [entries, *the output's shape]: the output that follows from those items
    # For each element of the output, the flat place that it follows, or -1. None if the output is laid out by place.
    owners: Array | None = None

    def owner_of_each(self) -> Array:
        size = self.results[0].size
        return np.arange(size) // (size // self.items[0].size) if self.owners is None else self.owners.ravel()

    def fit(self, output: Array) -> bool:
        if self.items.ndim != 3 or not self.items.size or self.results.shape != (len(self.items), *output.shape):
            return False
        if self.owners is None:
            return output.size > 0 and output.size % self.items[0].size == 0
        is_in_range = self.owners.dtype.kind == "i" and ((self.owners >= -1) & (self.owners < self.items[0].size)).all()
        return self.owners.shape == output.shape and bool(is_in_range)


def candidates(scores: Array, slack: Array, chosen: Array) -> Array:
    """The `items` of `Ties`, from scores of [rankings, items], where more is better, and TensorFlow's choices."""
    order = np.argsort(-scores, axis=1, kind="stable")
    ranks = np.take_along_axis(np.argsort(order, axis=1), chosen, 1)
    own_score, own_slack = (np.take_along_axis(array, chosen, 1) for array in (scores, slack))
    found = [chosen]
    for direction in (1, -1):
        for distance in range(1, _FURTHEST + 1):
            places = ranks + direction * distance
            others = np.take_along_axis(order, places.clip(0, scores.shape[1] - 1), 1)
            with np.errstate(invalid="ignore"):
                gap = np.abs(np.take_along_axis(scores, others, 1) - own_score)
            close = np.isfinite(gap) & (gap <= np.maximum(own_slack, np.take_along_axis(slack, others, 1)))
            close &= (places >= 0) & (places < scores.shape[1])
            if not close.any():
                break
            found.append(np.where(close, others, chosen))
    return np.stack(found)


def _changed(result: Array, want: Array) -> Array:
    return np.asarray((result != want) & ((result == result) | (want == want))).ravel()


def follows_places(ties: Ties) -> bool:
    """Whether each element of the output changes with the choice at its own place alone."""
    if ties.owners is None and (not ties.results[0].size or ties.results[0].size % ties.items[0].size):
        return False
    owners = ties.owner_of_each()
    return not any(
        (_changed(result, ties.results[0]) & ~np.append(items != ties.items[0], False)[owners]).any()
        for items, result in zip(ties.items[1:], ties.results[1:], strict=True)
    )


def find_owners(items: Array, want: Array, output_for: Callable[[Array], Array]) -> Array | None:
    """The `owners` of an output that is cut, transposed or joined. None if an element follows several places.

    Each pair of runs changes the places with and without one bit in their number, which spells out that number.
    """
    differs = items != items[0]
    others = np.take_along_axis(items, differs.argmax(0)[None], 0)[0]
    places = np.flatnonzero(differs.any(0))
    numbers, moves = np.zeros(want.size, np.int64), np.zeros(want.size, bool)
    for bit in range(max(len(places) - 1, 1).bit_length()):
        changes = []
        for side in (0, 1):
            mixed, chosen = items[0].copy(), places[np.arange(len(places)) >> bit & 1 == side]
            mixed.flat[chosen] = others.flat[chosen]
            if (result := output_for(mixed)).shape != want.shape:
                return None
            changes.append(_changed(result, want))
        if (changes[0] & changes[1]).any():
            return None
        numbers |= changes[1].astype(np.int64) << bit
        moves |= changes[0] | changes[1]
    return np.where(moves, places[numbers.clip(max=len(places) - 1)], -1).reshape(want.shape)


def resolve(got: Array, ties: Ties, wrong_in: Callable[[Array], Array]) -> tuple[Array, int]:
    """TensorFlow's output had it made the file's choices, as far as they are allowed, and how many those are."""
    entries, rankings, places = ties.items.shape
    owners = ties.owner_of_each()

    def by_place(flags: Array) -> Array:
        return np.bincount(owners[flags.ravel()] + 1, minlength=rankings * places + 1)[1:].reshape(rankings, places) > 0

    fits = np.stack([~by_place(wrong_in(np.asarray(each))) for each in ties.results])
    # A place that the output does not show may hold any item.
    is_settled = fits[0] & by_place(np.ones(got.size, bool))
    picks = np.zeros((rankings, places), int)
    for ranking in np.flatnonzero(~fits[0].all(1)):
        # No item may stand in two places.
        taken = set(ties.items[0, ranking, is_settled[ranking]].tolist())
        for place in np.flatnonzero(~fits[0, ranking]):
            for entry in np.flatnonzero(fits[:, ranking, place]):
                if (item := ties.items[entry, ranking, place].item()) not in taken:
                    taken.add(item)
                    picks[ranking, place] = entry
                    break
    allowed = ties.results.reshape(entries, -1)[np.append(picks, 0)[owners], np.arange(got.size)]
    return allowed.reshape(got.shape), int(np.count_nonzero(picks))


def is_allowed(items: Array, made: Array) -> bool:
    """Whether each of these choices is among the `items` of its place, with no item twice in a ranking."""
    made = made.reshape(items.shape[1:])
    is_listed = ((items == made) | ((items != items) & (made != made))).any(0).all()
    return bool(is_listed and (np.diff(np.sort(made, 1), axis=1) != 0).all())


def is_between(items: Array, made: Array) -> bool:
    """For a staircase, whose `items` are only the furthest steps that rounding reaches."""
    made = made.reshape(items.shape[1:])
    return bool(((items.min(0) <= made) & (made <= items.max(0)) | (made != made) & (items[0] != items[0])).all())


def shared_items(got: Array, want: Array, places: int) -> int:
    """How many of TensorFlow's items are anywhere in the file's ranking."""
    rows = zip(got.reshape(-1, places).tolist(), want.reshape(-1, places).tolist(), strict=True)
    return sum((Counter(ours) & Counter(theirs)).total() for ours, theirs in rows)
