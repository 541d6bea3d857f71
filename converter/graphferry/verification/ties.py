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

    def fit(self, output: Array) -> bool:
        is_laid_out = self.items.ndim == 3 and self.items.size > 0 and output.size % self.items[0].size == 0
        return is_laid_out and self.results.shape == (len(self.items), *output.shape)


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


def follows_places(ties: Ties) -> bool:
    """Whether the output is laid out by place, so that each part of it depends on one choice alone."""
    entries, places = len(ties.items), ties.items[0].size
    if not places or not ties.results[0].size or ties.results[0].size % places:
        return False
    parts, kept = ties.results.reshape(entries, places, -1), (ties.items == ties.items[0]).reshape(entries, places)
    return bool(((parts == parts[0]) | (parts != parts))[kept].all())


def resolve(got: Array, ties: Ties, wrong_in: Callable[[Array], Array]) -> tuple[Array, int]:
    """TensorFlow's output had it made the file's choices, as far as they are allowed, and how many those are."""
    entries, rankings, places = ties.items.shape
    fits = np.stack([~wrong_in(np.asarray(each)).reshape(rankings, places, -1).any(-1) for each in ties.results])
    picks = np.zeros((rankings, places), int)
    for ranking in np.flatnonzero(~fits[0].all(1)):
        # No item may stand in two places.
        taken = set(ties.items[0, ranking, fits[0, ranking]].tolist())
        for place in np.flatnonzero(~fits[0, ranking]):
            for entry in np.flatnonzero(fits[:, ranking, place]):
                if (item := ties.items[entry, ranking, place].item()) not in taken:
                    taken.add(item)
                    picks[ranking, place] = entry
                    break
    parts = ties.results.reshape(entries, picks.size, -1)
    return parts[picks.ravel(), np.arange(picks.size)].reshape(got.shape), int(np.count_nonzero(picks))


def shared_items(got: Array, want: Array, places: int) -> int:
    """How many of TensorFlow's items are anywhere in the file's ranking."""
    rows = zip(got.reshape(-1, places).tolist(), want.reshape(-1, places).tolist(), strict=True)
    return sum((Counter(ours) & Counter(theirs)).total() for ours, theirs in rows)
