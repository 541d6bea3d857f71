"""The state of the search for coverage. Each candidate is shown to TensorFlow, and kept if it is of use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from graphferry.frontends.registry import Role
from graphferry.ir import Array, dtypes
from graphferry.verification.budget import shapes_of
from graphferry.verification.inputs import generators
from graphferry.verification.inputs.coverage import Side, Tally
from graphferry.verification.inputs.decisions import Column, Decision, Kind
from graphferry.verification.inputs.domains import Domains
from graphferry.verification.inputs.observer import Observation, Observer
from graphferry.verification.inputs.plans import Feeds, Plan
from graphferry.verification.inputs.strategies import LARGEST_DRAWN
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.recording.cases import Trial

# Within the `Budget` of the whole, these end a step that leads nowhere. They count the elements of large tensors.
SEARCH_BUDGET = 400_000_000  # for each step of the search
_RUN_COST = 50_000  # of any run, however small
KEPT_BUDGET = 16_000_000  # for the trials that one step adds, past its first few
MOST_KEPT = 200
FIRST_FEW = 4
OBSERVED_RUN = 1.3  # times the cost of a plain run
_SHALLOW_RUN = 0.05  # one that ends before the first product
LARGE_BATCH_WORK = 1_000_000

_LARGEST_SIZE = 300  # of a value that is also used as a size
CLOSE = Side.NEAR_LOW | Side.NEAR_HIGH
_STRUCTURES = (generators.Partition, generators.Coordinates, generators.Flags)


class BudgetSpent(Exception):
    """This step's budget is used up."""


class Search:
    def __init__(self, maker: InputMaker, observer: Observer, seed: int, *, half_weights: bool) -> None:
        self.maker, self.observer, self.budget = maker, observer, maker.budget
        self.reserved = 0.0  # of the budget, for the steps to come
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
        self.budget_left, self._step_start = SEARCH_BUDGET * self.budget.effort, len(self.kept)

    def _is_a_size(self, name: str) -> bool:
        return self.maker.base.kinds[name].dtype in dtypes.INTEGERS and Role.SIZE in self.maker.uses[name].roles

    def limits(self, name: str) -> tuple[float, float]:
        dtype = self.maker.base.kinds[name].dtype
        if dtype not in dtypes.INTEGERS:
            return (-6e4, 6e4) if dtype == dtypes.FLOAT16 else (-1e30, 1e30)
        largest = _LARGEST_SIZE if self._is_a_size(name) else LARGEST_DRAWN
        return max(dtypes.limits(dtype)[0], -largest), min(dtypes.limits(dtype)[1], largest)

    def charge(self, work: int) -> None:
        if self.budget_left <= 0 or self.budget.left <= self.reserved:
            raise BudgetSpent
        self.budget_left -= work + _RUN_COST

    def _watch(self, feeds: Feeds) -> Observation | None:
        self.budget.spend_on_runs(shapes_of(feeds), OBSERVED_RUN)
        return self.observer.observe(feeds)

    def glance(self, feeds: Feeds, decisions: Sequence[Decision], work: int) -> dict[Decision, list[Column]]:
        self.charge(work)
        self.budget.spend_on_runs(shapes_of(feeds), 1 if self.observer.lie_deep(decisions) else _SHALLOW_RUN)
        return self.observer.glance(feeds, decisions)

    def observe(self, feeds: Feeds) -> Observation | None:
        """None also for inputs that cost too much to become a trial."""
        self.charge(0)
        seen = self._watch(feeds) if self.budget.affords_trial(shapes_of(feeds)) else None
        self.budget_left -= seen.work if seen else self.work
        return seen

    def valid(self, feeds: Feeds) -> Observation | None:
        return seen if (seen := self.observe(feeds)) and seen.faults <= self.faults else None

    def offer(self, feeds: Feeds, *, always: bool = False) -> bool:
        """Whether the inputs are valid. They become a trial if they reach something new."""
        seen = self.valid(feeds)
        if seen and (self.tally.gains(seen.columns) or always):
            works = [work for _, work in self.kept[self._step_start :]]
            effort = self.budget.effort
            if len(works) >= MOST_KEPT * effort or (len(works) >= FIRST_FEW and sum(works) > KEPT_BUDGET * effort):
                raise BudgetSpent
            if (expected := self.maker.answer(feeds)) is None:
                return False
            self.kept.append((Trial(feeds, expected), seen.work))
            self.budget.spend_on_trial(shapes_of(feeds))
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
        """The inputs of a trial of middling size or, where that is costly, of the smallest."""
        first = [trial.inputs for trial, _ in sorted(self.kept[: self.first_count], key=lambda kept: kept[1])]
        return middle if self.budget.is_light(shapes_of(middle := first[len(first) // 2])) else first[0]

    def uncovered(self, names: Sequence[str]) -> list[Decision]:
        """The decisions on these inputs' values that have a side left to reach."""
        own = [each for each in self.tally.reached if not each.is_on_sizes and not each.flow.values.isdisjoint(names)]
        far = Side.FAR_LOW | Side.FAR_HIGH
        return [d for d in own if any(self.tally.missed(d)) or (d.kind is Kind.BEND and self.tally.lacks(d, far))]

    def _tamed(self, trial: Trial, seen: Observation) -> tuple[Trial, Observation]:
        with suppress(BudgetSpent):
            feeds, tamed = self.domains.learn(trial.inputs, seen)
            is_better = tamed.faults < seen.faults or (feeds is not trial.inputs and not tamed.faults)
            if is_better and (expected := self.maker.answer(feeds)) is not None:
                return Trial(feeds, expected), tamed
        return trial, seen

    def make_finite(self, trials: Sequence[Trial]) -> None:
        faults = []
        for trial in trials:
            if (seen := self._watch(trial.inputs)) and seen.faults:
                trial, seen = self._tamed(trial, seen)
            if seen and not seen.faults:
                self.tally.add(seen.columns)
            faults.append(seen.faults if seen else set())
            self.kept.append((trial, seen.work if seen else 0))
            self.work = max(self.work, seen.work if seen else 0)
        self.faults = set.intersection(*faults)
        avoidable = [own > self.faults for own in faults]
        if not all(avoidable):
            self.kept = [kept for kept, is_faulty in zip(self.kept, avoidable, strict=True) if not is_faulty]
        else:
            self.faults = set.union(*faults)
        for trial, _ in self.kept if self.faults else ():
            if seen := self._watch(trial.inputs):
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
