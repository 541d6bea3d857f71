"""More trials for a source whose decisions cannot be watched: larger values, a large batch and a long sequence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from graphferry.ir import dtypes
from graphferry.verification.budget import shapes_of
from graphferry.verification.inputs.plans import Feeds
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.recording.cases import Trial

_SCALES = (256, 16, 4)


def _candidates(maker: InputMaker, trials: Sequence[Trial]) -> Iterator[Feeds]:
    floats = [name for name, kind in maker.base.kinds.items() if kind.dtype in dtypes.FLOATS]
    for turn, scale in enumerate(_SCALES if floats else ()):
        feeds = trials[min(turn, len(trials) - 1)].inputs
        yield feeds | {name: np.asarray(feeds[name] * scale, feeds[name].dtype) for name in floats}
    yield from map(maker.draw, filter(None, map(maker.with_a_long_size, maker.groups)))


def more_trials(maker: InputMaker, trials: Sequence[Trial]) -> list[Trial]:
    found = []
    for feeds in _candidates(maker, trials):
        if not maker.budget.has_more_than(0):
            break
        expected = maker.answer(feeds)
        if expected and all(np.isfinite(x).all() for x in expected.values() if x.dtype in dtypes.FLOATS):
            found.append(Trial(feeds, expected))
            maker.budget.spend_on_trial(shapes_of(feeds))
    return found
