"""The state of the search for coverage. Each candidate is shown to TensorFlow, and kept if it is of use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from graphferry.frontends.base import Oracle, Rejected
from graphferry.frontends.registry import Role
from graphferry.ir import Array, dtypes
from graphferry.verification.inputs import generators
from graphferry.verification.inputs.coverage import Side, Tally
from graphferry.verification.inputs.decisions import Decision, Kind
from graphferry.verification.inputs.domains import Domains
from graphferry.verification.inputs.observer import Observation, Observer
from graphferry.verification.inputs.strategies import LARGEST_DRAWN
from graphferry.verification.inputs.trials import Feeds, InputMaker, Plan
from graphferry.verification.recording.cases import Trial

# Budgets count the elements of the large tensors and not seconds, so that a seed always gives the same trials.
SEARCH_BUDGET = 400_000_000  # for each step of the search
_RUN_COST = 50_000  # of any run, however small
KEPT_BUDGET = 16_000_000  # for the trials that one step adds, past its first few
MOST_KEPT = 200
FIRST_FEW = 4
LARGE_BATCH_WORK = 1_000_000

_LARGEST_SIZE = 300  # of a value that is also used as a size
CLOSE = Side.NEAR_LOW | Side.NEAR_HIGH
_STRUCTURES = (generators.Partition, generators.Coordinates, generators.Flags)


class BudgetSpent(Exception):
    """This step's budget is used up."""


class Search:
    def __init__(
        self, maker: InputMaker, observer: Observer, reference: Oracle, seed: int, *, half_weights: bool
    ) -> None:
        self.maker, self.observer, self.reference = maker, observer, reference
        self.rng, self.half_weights = np.random.default_rng([seed, 1]), half_weights
        self.tally = Tally(observer.decisions)
        self.faults: set[str] = set()  # that no input avoids
        kinds = maker.base.kinds
        self.free = [
            name
            for name, kind in kinds.items()
            if not isinstance(kind, _STRUCTURES)
            and kind.dtype not in dtypes.COMPLEXES
            and not getattr(kind, "ascending", False)
        ]
        # Numbers that mean an amount, and so can be scaled.
        self.amounts = [
            name
            for name in self.free
            if type(kinds[name]) in (generators.Floats, generators.Values) and not self._is_a_size(name)
        ]
        self.domains = Domains(self.amounts, self.observe)
        self.kept: list[tuple[Trial, int]] = []  # each with its work
        self.boundaries: dict[str, Array] = {}
        self.first_count = 0  # of the kept trials, those that the search began with
        self.ran_on: dict[Decision, Feeds] = {}
        self.large_batch, self.work = maker.base, 0
        self._begin_step()

    def _begin_step(self) -> None:
        self.budget_left, self._step_start = SEARCH_BUDGET, len(self.kept)

    def _is_a_size(self, name: str) -> bool:
        return self.maker.base.kinds[name].dtype in dtypes.INTEGERS and Role.SIZE in self.maker.uses[name].roles

    def limits(self, name: str) -> tuple[float, float]:
        dtype = self.maker.base.kinds[name].dtype
        if dtype not in dtypes.INTEGERS:
            return (-6e4, 6e4) if dtype == dtypes.FLOAT16 else (-1e30, 1e30)
        largest = _LARGEST_SIZE if self._is_a_size(name) else LARGEST_DRAWN
        return max(dtypes.limits(dtype)[0], -largest), min(dtypes.limits(dtype)[1], largest)

    def charge(self, work: int) -> None:
        if self.budget_left <= 0:
            raise BudgetSpent
        self.budget_left -= work + _RUN_COST

    def observe(self, feeds: Feeds) -> Observation | None:
        self.charge(0)
        seen = self.observer.observe(feeds)
        self.budget_left -= seen.work if seen else self.work
        return seen

    def valid(self, feeds: Feeds) -> Observation | None:
        return seen if (seen := self.observe(feeds)) and seen.faults <= self.faults else None

    def offer(self, feeds: Feeds, *, always: bool = False) -> bool:
        """Whether the inputs are valid. They become a trial if they reach something new."""
        seen = self.valid(feeds)
        if seen and (self.tally.gains(seen.columns) or always):
            works = [work for _, work in self.kept[self._step_start :]]
            if len(works) >= MOST_KEPT or (len(works) >= FIRST_FEW and sum(works) > KEPT_BUDGET):
                raise BudgetSpent
            try:
                self.kept.append((Trial(feeds, self.reference.run(feeds)), seen.work))
            except Rejected:
                return False
            self.tally.add(seen.columns)
            self.ran_on.update(dict.fromkeys(seen.columns, feeds))
        return seen is not None

    def drawn(self, plan: Plan) -> Feeds | None:
        """Valid random inputs. The ranges of indices are only searched again if they have changed with the sizes."""
        for draw in (self.maker.draw, lambda plan: (trial := self.maker.trial(plan)) and trial.inputs):
            if (feeds := draw(plan)) and (seen := self.observe(feeds)):
                if seen.faults <= self.faults:
                    return feeds
                return feeds if self.valid(feeds := self.domains.applied(feeds)) else None
        return None

    def sample(self) -> Feeds:
        """The inputs of a trial of middling size."""
        first = sorted(self.kept[: self.first_count], key=lambda kept: kept[1])
        return first[len(first) // 2][0].inputs

    def uncovered(self, names: Sequence[str]) -> list[Decision]:
        """The decisions on these inputs' values that have a side left to reach."""
        own = [each for each in self.tally.reached if not each.is_on_sizes and not each.flow.values.isdisjoint(names)]
        far = Side.FAR_LOW | Side.FAR_HIGH
        return [d for d in own if any(self.tally.missed(d)) or (d.kind is Kind.BEND and self.tally.lacks(d, far))]

    def make_finite(self, trials: Sequence[Trial]) -> None:
        faults = []
        for trial in trials:
            if seen := self.observer.observe(trial.inputs):
                with suppress(BudgetSpent, Rejected):
                    feeds, tamed = self.domains.learn(trial.inputs, seen) if seen.faults else (trial.inputs, seen)
                    if tamed.faults < seen.faults or (feeds is not trial.inputs and not tamed.faults):
                        trial, seen = Trial(feeds, self.reference.run(feeds)), tamed
            faults.append(seen.faults if seen else set())
            self.kept.append((trial, seen.work if seen else 0))
            self.work = max(self.work, seen.work if seen else 0)
        self.faults = set.intersection(*faults)
        avoidable = [own > self.faults for own in faults]
        if not all(avoidable):
            self.kept = [kept for kept, is_faulty in zip(self.kept, avoidable, strict=True) if not is_faulty]
        else:
            self.faults = set.union(*faults)
        for trial, _ in self.kept:
            if seen := self.observer.observe(trial.inputs):
                self.tally.add(seen.columns)

    def filled(self, feeds: Feeds, name: str, value: object, column: int | None = None) -> Feeds:
        array = feeds[name].copy()
        array[... if column is None else (..., column)] = value
        return {**feeds, name: array}

    def changed(self, feeds: Feeds, names: Sequence[str], change: Callable[[Array], Any]) -> Feeds:
        changed = {name: np.clip(change(feeds[name].astype(float)), *self.limits(name)) for name in names}
        return {**feeds, **{name: np.asarray(array).astype(feeds[name].dtype) for name, array in changed.items()}}

    def with_normal_values(self, feeds: Feeds, scale: float, names: Sequence[str] = ()) -> Feeds:
        """With normal values in these inputs, or else in all float amounts."""
        names = names or [name for name in self.amounts if feeds[name].dtype in dtypes.FLOATS]
        return self.changed(feeds, names, lambda x: self.rng.standard_normal(x.shape) * scale)

    def run_step(self, step: Callable[[Search], None]) -> None:
        self._begin_step()
        with suppress(BudgetSpent):
            step(self)
