"""How many of the ids and keys that an input can hold the trials have used."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphferry.frontends.registry import Role
from graphferry.verification.inputs.generators import Choices, Ranged
from graphferry.verification.inputs.plans import Plan
from graphferry.verification.inputs.strategies import LARGEST_DRAWN
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.recording.cases import Trial


@dataclass
class IdRange:
    name: str
    used: int
    count: int

    @property
    def unread(self) -> int:
        return self.count - self.used

    def per_trial(self, plan: Plan) -> int:
        return math.prod(plan.shape(self.name))


def id_ranges(maker: InputMaker, trials: Sequence[Trial]) -> dict[str, IdRange]:
    found = {}
    for name, kind in maker.base.kinds.items():
        roles, arrays = maker.uses[name].roles, [trial.inputs[name] for trial in trials]
        if isinstance(kind, Choices) and Role.KEY in roles:
            keys = set(kind.keys.tolist())
            used = keys.intersection(key for array in arrays for key in array.ravel().tolist())
            found[name] = IdRange(name, len(used), len(keys))
        elif isinstance(kind, Ranged) and roles & {Role.INDEX, Role.CLASS} and max(kind.high) < LARGEST_DRAWN:
            columns = np.concatenate([array.reshape(-1, len(kind.high)) for array in arrays]).T
            valid = [ids[(ids >= kind.low) & (ids <= high)] for ids, high in zip(columns, kind.high, strict=True)]
            count = sum(high - kind.low + 1 for high in kind.high)
            found[name] = IdRange(name, sum(len(np.unique(ids)) for ids in valid), count)
    return found
