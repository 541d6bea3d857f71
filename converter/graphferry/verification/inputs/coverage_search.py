"""Add trials that reach what random inputs do not. Each candidate is shown to TensorFlow, and kept if it is of use."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from graphferry.frontends.tensorflow.oracle.reference import Reference, Rejected
from graphferry.ir import Array, dtypes
from graphferry.support.progress import tracked
from graphferry.verification.inputs import generators
from graphferry.verification.inputs.boundary_values import Columns, Marks, extreme
from graphferry.verification.inputs.coverage import Side, Tally
from graphferry.verification.inputs.crossings import crossings
from graphferry.verification.inputs.decisions import Decision, Kind
from graphferry.verification.inputs.domains import Domains
from graphferry.verification.inputs.observer import Observation, Observer
from graphferry.verification.inputs.ranges import id_ranges
from graphferry.verification.inputs.strategies import LARGEST_DRAWN
from graphferry.verification.inputs.trials import Axis, Feeds, InputMaker, Plan
from graphferry.verification.inputs.uses import Role
from graphferry.verification.recording.cases import Trial

# Budgets count the elements of the large tensors and not seconds, so that a seed always gives the same trials.
_SEARCH_BUDGET = 400_000_000  # for each step of the search
_RUN_COST = 50_000  # of any run, however small
_KEPT_BUDGET = 16_000_000  # for the trials that one step adds, past its first few
_MOST_KEPT = 200
_FIRST_FEW = 4
_ROOMY_WORK = 1_000_000
_LONG_WORK = 30_000_000

_MOST_ROWS = 1024
_LONG = 260  # past the usual lengths of a sequence, for a cut that only the converted file has
_LONGEST = 2**17
_LARGEST_SIZE = 300  # of a value that is also used as a size
_USUAL_SCALES: tuple[float, ...] = (16, 256)
_SCALES: tuple[float, ...] = (4, 64, 2**12, 2**16, 2**20, 2**-4, 2**-10, 0)
_APPROACH_SCALES = (1, 1, 1, 16, 16, 256, *(2**power for power in (12, 12, 16, 16, 20, 20)))
_STEP_CLEAR = 3e-3  # of the way between two inputs
_MOST_COLUMNS = 64
_CLOSE = Side.NEAR_LOW | Side.NEAR_HIGH
_STRUCTURES = (generators.Partition, generators.Coordinates, generators.Flags)


class _Spent(Exception):
    """This step's budget is used up."""


class Steering:
    def __init__(
        self, maker: InputMaker, observer: Observer, reference: Reference, seed: int, *, half_weights: bool
    ) -> None:
        self._maker, self._observer, self._reference = maker, observer, reference
        self._rng, self._half_weights = np.random.default_rng([seed, 1]), half_weights
        self.tally = Tally(observer.decisions)
        self.faults: set[str] = set()  # that no input avoids
        kinds = maker.base.kinds
        self._free = [
            name
            for name, kind in kinds.items()
            if not isinstance(kind, _STRUCTURES)
            and kind.dtype not in dtypes.COMPLEXES
            and not getattr(kind, "ascending", False)
        ]
        # Numbers that mean an amount, and so can be scaled.
        self._amounts = [
            name
            for name in self._free
            if type(kinds[name]) in (generators.Floats, generators.Values) and not self._is_a_size(name)
        ]
        self._domains = Domains(self._amounts, self._observe)
        self._kept: list[tuple[Trial, int]] = []  # each with its work
        self._marks: dict[str, Array] = {}
        self._ran_on: dict[Decision, Feeds] = {}
        self._roomy, self._work = maker.base, 0
        self._begin_step()

    def _begin_step(self) -> None:
        self._left, self._step_start = _SEARCH_BUDGET, len(self._kept)

    def _is_a_size(self, name: str) -> bool:
        return self._maker.base.kinds[name].dtype in dtypes.INTEGERS and Role.SIZE in self._maker.uses[name].roles

    def _limits(self, name: str) -> tuple[float, float]:
        dtype = self._maker.base.kinds[name].dtype
        if dtype not in dtypes.INTEGERS:
            return (-6e4, 6e4) if dtype == dtypes.FLOAT16 else (-1e30, 1e30)
        largest = _LARGEST_SIZE if self._is_a_size(name) else LARGEST_DRAWN
        return max(dtypes.limits(dtype)[0], -largest), min(dtypes.limits(dtype)[1], largest)

    def _charge(self, work: int) -> None:
        if self._left <= 0:
            raise _Spent
        self._left -= work + _RUN_COST

    def _observe(self, feeds: Feeds) -> Observation | None:
        self._charge(0)
        seen = self._observer.observe(feeds)
        self._left -= seen.work if seen else self._work
        return seen

    def _valid(self, feeds: Feeds) -> Observation | None:
        return seen if (seen := self._observe(feeds)) and seen.faults <= self.faults else None

    def _offer(self, feeds: Feeds, *, always: bool = False) -> bool:
        """Whether the inputs are valid. They become a trial if they reach something new."""
        seen = self._valid(feeds)
        if seen and (self.tally.gains(seen.columns) or always):
            works = [work for _, work in self._kept[self._step_start :]]
            if len(works) >= _MOST_KEPT or (len(works) >= _FIRST_FEW and sum(works) > _KEPT_BUDGET):
                raise _Spent
            try:
                self._kept.append((Trial(feeds, self._reference.run(feeds)), seen.work))
            except Rejected:
                return False
            self.tally.add(seen.columns)
            self._ran_on.update(dict.fromkeys(seen.columns, feeds))
        return seen is not None

    def _drawn(self, plan: Plan) -> Feeds | None:
        """Valid random inputs. The ranges of indices are only searched again if they have changed with the sizes."""
        for draw in (self._maker.draw, lambda plan: (trial := self._maker.trial(plan)) and trial.inputs):
            if (feeds := draw(plan)) and (seen := self._observe(feeds)):
                if seen.faults <= self.faults:
                    return feeds
                return feeds if self._valid(feeds := self._domains.applied(feeds)) else None
        return None

    def _sample(self) -> Feeds:
        """The inputs of a trial of middling size."""
        first = sorted(self._kept[: self._first_count], key=lambda kept: kept[1])
        return first[len(first) // 2][0].inputs

    def _open(self, names: Sequence[str]) -> list[Decision]:
        """The decisions on these inputs' values that have a side left to reach."""
        own = [each for each in self.tally.reached if not each.is_on_sizes and not each.flow.values.isdisjoint(names)]
        far = Side.FAR_LOW | Side.FAR_HIGH
        return [d for d in own if any(self.tally.missed(d)) or (d.kind is Kind.BEND and self.tally.lacks(d, far))]

    def _make_finite(self, trials: Sequence[Trial]) -> None:
        faults = []
        for trial in trials:
            if seen := self._observer.observe(trial.inputs):
                with suppress(_Spent, Rejected):
                    feeds, tamed = self._domains.learn(trial.inputs, seen) if seen.faults else (trial.inputs, seen)
                    if tamed.faults < seen.faults or (feeds is not trial.inputs and not tamed.faults):
                        trial, seen = Trial(feeds, self._reference.run(feeds)), tamed
            faults.append(seen.faults if seen else set())
            self._kept.append((trial, seen.work if seen else 0))
            self._work = max(self._work, seen.work if seen else 0)
        self.faults = set.intersection(*faults)
        avoidable = [own > self.faults for own in faults]
        if not all(avoidable):
            self._kept = [kept for kept, is_faulty in zip(self._kept, avoidable, strict=True) if not is_faulty]
        else:
            self.faults = set.union(*faults)
        for trial, _ in self._kept:
            if seen := self._observer.observe(trial.inputs):
                self.tally.add(seen.columns)

    def _work_of(self, plan: Plan) -> int | None:
        return seen.work if (seen := self._observe(plan.plain())) else None

    def _grown(self, plan: Plan, groups: Sequence[list[Axis]], largest: int, most_work: int) -> Plan:
        """Double these sizes in turn, for as long as TensorFlow and the budget allow."""
        growing, works = list(groups), {id(axes): 0 for axes in groups}
        work = self._work_of(plan) or most_work
        while growing:
            axes = growing.pop(0)
            larger = plan.resized(axes, min(2 * plan.sizes[axes[0]], largest))
            # The next step adds about twice what the last one did.
            fits = plan.sizes[axes[0]] < largest and work + 2 * works[id(axes)] <= most_work
            if fits and (now := self._work_of(larger)) is not None and now <= 2 * most_work:
                plan, works[id(axes)], work = larger, now - work, now
                growing.append(axes)
        return plan

    def _read_the_tables(self) -> None:
        """A large batch also comes close to more of the thresholds inside the model."""
        batches = [axes for axes in self._maker.groups if any(position == 0 for _, position in axes)]
        self._roomy = self._grown(self._maker.base, batches, _MOST_ROWS, _ROOMY_WORK)
        for turn in range(_KEPT_BUDGET // _ROOMY_WORK):
            ranges = id_ranges(self._maker, [trial for trial, _ in self._kept]).values()
            rounds_left = _KEPT_BUDGET // _ROOMY_WORK - turn
            can_finish = any(0 < each.unread <= rounds_left * each.per_trial(self._roomy) for each in ranges)
            if not (can_finish or (turn == 0 and self._roomy is not self._maker.base)):
                break
            if not (feeds := self._drawn(self._roomy)) or not self._offer(feeds, always=True):
                break

    def _filled(self, feeds: Feeds, name: str, value: object, column: int | None = None) -> Feeds:
        array = feeds[name].copy()
        array[... if column is None else (..., column)] = value
        return {**feeds, name: array}

    def _find_marks(self) -> None:
        sample, marks = self._sample(), Marks(self.tally, half_weights=self._half_weights)

        def glance(name: str, decisions: Sequence[Decision], value: float) -> Columns:
            self._charge(sample[name].size)
            low, high = self._limits(name)
            return self._observer.glance(self._filled(sample, name, min(max(value, low), high)), decisions)

        for name in self._free:
            self._left = max(self._left, _SEARCH_BUDGET // 20)
            with suppress(_Spent):
                if (found := marks.of(name, sample[name].dtype, self._limits(name), partial(glance, name))).size:
                    self._marks[name] = found

    def _cycled(self, feeds: Feeds, marks: dict[str, Array], turn: int) -> Feeds:
        """Down the rows, and on through the turns, each column goes through all the marks."""
        changed = {}
        for name, values in marks.items():
            shape, rng = feeds[name].shape, np.random.default_rng(list(name.encode()))
            rows = np.arange(_rows(shape)) + turn * _rows(shape)
            starts = rng.integers(len(values), size=feeds[name].size // max(len(rows), 1))
            # Another order in each round lets the inputs meet in other combinations.
            rounds = range(int(rows.max(initial=0)) // len(values) + 1)
            order = np.concatenate([rng.permutation(len(values)) for _ in rounds])
            changed[name] = values[(order[rows, None] + starts) % len(values)].reshape(shape)
        return {**feeds, **changed}

    def _use_the_marks(self) -> None:
        marks, sample = dict(self._marks), self._sample()
        feeds = (self._drawn(self._roomy) or sample) if marks else sample
        turn, are_sifted = 0, False
        while any(turn * _rows(feeds[name].shape) < 2 * len(each) for name, each in marks.items() if feeds[name].size):
            if not self._offer(self._cycled(feeds, marks, turn), always=True) and not are_sifted:
                valid = {n: [bool(self._valid(self._filled(sample, n, v))) for v in each] for n, each in marks.items()}
                marks, are_sifted = {name: marks[name][own] for name, own in valid.items() if any(own)}, True
                continue
            turn += 1

    def _use_each_mark_alone(self) -> None:
        """A decision on a sum needs the whole input at its mark; where that is not valid, one column may be."""
        sample = self._sample()
        for name, values in self._marks.items():
            steps = [each for each in self.tally.reached if each.kind is Kind.STEP and name in each.flow.near]
            width = sample[name].shape[-1] if sample[name].ndim else 0
            for value in values:
                if not (self._open([name]) or any(self.tally.lacks(each, _CLOSE) for each in steps)):
                    break
                if not self._offer(self._filled(sample, name, value)) and 1 < width <= _MOST_COLUMNS:
                    for column in range(width if self._open([name]) else 0):
                        self._offer(self._filled(sample, name, value, column))

    def _use_the_marks_in_branches(self) -> None:
        """Change one column at a time of inputs that take the branch, so that most changes still take it."""
        for decision, feeds in list(self._ran_on.items()):
            for name in sorted(decision.flow.near & self._marks.keys()) if decision.is_inner else ():
                columns = range(min(feeds[name].shape[-1], _MOST_COLUMNS)) if feeds[name].ndim else ()
                for column, value in product([None, *columns], self._marks[name]):
                    is_rough = decision.kind is Kind.STEP and self.tally.lacks(decision, _CLOSE)
                    if is_rough or any(self.tally.missed(decision)):
                        self._offer(self._filled(feeds, name, value, column))

    def _changed(self, feeds: Feeds, names: Sequence[str], change: Callable[[Array], Any]) -> Feeds:
        changed = {name: np.clip(change(feeds[name].astype(float)), *self._limits(name)) for name in names}
        return {**feeds, **{name: np.asarray(array).astype(feeds[name].dtype) for name, array in changed.items()}}

    def _signed(self, feeds: Feeds, scale: float, names: Sequence[str] = ()) -> Feeds:
        """With normal values in these inputs, or else in all float amounts."""
        names = names or [name for name in self._amounts if feeds[name].dtype in dtypes.FLOATS]
        return self._changed(feeds, names, lambda x: self._rng.standard_normal(x.shape) * scale)

    def _scale(self) -> None:
        """Larger values reach the clips behind a product, and those that only the converted file has."""
        sample = self._sample()
        has_floats = any(sample[name].dtype in dtypes.FLOATS for name in self._amounts)
        for scale in _USUAL_SCALES if has_floats else ():
            if not self._offer(feeds := self._signed(sample, scale), always=True):
                self._offer(self._domains.applied(feeds), always=True)
        for scale in _SCALES:
            names = [name for name in self._amounts if self._open([name])]
            for change in (lambda x: x, np.abs, lambda x: -np.abs(x)) if names else ():
                feeds = self._changed(self._signed(sample, 1), names, lambda x, c=change, s=scale: c(x) * s)  # type: ignore[misc]
                if not self._offer(feeds):
                    self._offer(self._domains.applied(feeds))

    def _mix(self) -> None:
        """Some decisions need several things at once."""
        for turn in range(_MOST_KEPT):
            steps = [
                each for each in self.tally.reached if each.kind is Kind.STEP and each.flow.near & self._marks.keys()
            ]
            is_rough = any(self.tally.lacks(each, _CLOSE) for each in steps)
            if not (is_rough or any(any(self.tally.missed(each)) for each in self._open(list(self._maker.base.kinds)))):
                break
            feeds = self._signed(
                self._maker.draw(self._roomy if turn < _FIRST_FEW else self._maker.base), 4 ** (turn % 3)
            )
            for name, values in self._marks.items():
                if self._rng.random() < 0.8:
                    shape = feeds[name].shape if turn % 2 else ()
                    feeds = self._filled(feeds, name, values[self._rng.integers(len(values), size=shape)])
            if not self._offer(feeds):
                self._offer(self._domains.applied(feeds))

    def _approach(self) -> None:
        """Close in on the thresholds deep in the model, along the line between two inputs on either side."""
        sample = self._sample()
        floats = [name for name in self._amounts if sample[name].dtype in dtypes.FLOATS]
        for decision in self.tally.reached:
            is_exact = decision.flow.precision is None
            is_fine = not self._half_weights and decision.flow.precision in (dtypes.FLOAT32, dtypes.FLOAT64)
            # No mark finds where two integers meet, as marks are for one input at a time.
            names = [name for name in self._amounts if name in decision.flow.values]
            names = names if is_exact and decision.is_relative else floats
            if decision.kind is not Kind.STEP or not (is_fine or is_exact) or decision.flow.values.isdisjoint(names):
                continue
            if is_exact and decision.is_relative and self.tally.lacks(decision, Side.EQUAL):
                self._offer(self._changed(sample, names, np.ones_like))
            for scale in _APPROACH_SCALES:
                if self.tally.lacks(decision, _CLOSE):
                    self._approach_along(decision, sample, self._signed(sample, scale, names), names)
            self._approach_between_rows(decision, names)

    def _approach_between_rows(self, decision: Decision, names: Sequence[str]) -> None:
        """Random inputs may all be on one side, or not finite. The rows of a trial that reached both are neither."""
        for trial, _ in self._kept[::-1]:
            if not self.tally.lacks(decision, _CLOSE):
                break
            self._charge(self._work)
            columns = self._observer.glance(trial.inputs, [decision]).get(decision, ())
            if any(((each.values > b).any() and (each.values < b).any()) for each in columns for b in each.bounds):
                for _ in range(_FIRST_FEW):
                    seed = self._rng.integers(2**32)  # inputs of one length are shuffled alike
                    shuffled = {
                        name: np.random.default_rng(seed).permutation(trial.inputs[name])
                        for name in names
                        if trial.inputs[name].ndim
                    }
                    if self.tally.lacks(decision, _CLOSE):
                        self._approach_along(decision, trial.inputs, {**trial.inputs, **shuffled}, names)

    def _approach_along(self, decision: Decision, start: Feeds, end: Feeds, names: Sequence[str]) -> None:
        def blended(share: float) -> Feeds:
            mixed = {name: start[name] + share * (end[name].astype(float) - start[name]) for name in names}
            mixed = {name: np.clip(array, *self._limits(name)) for name, array in mixed.items()}
            return {**start, **{name: np.asarray(array).astype(start[name].dtype) for name, array in mixed.items()}}

        @cache
        def at(share: float) -> Columns:
            self._charge(self._work)
            return self._observer.glance(blended(share), [decision])

        def element(place: int, index: int, share: float) -> float | None:
            values = next((each.values for each in at(share).get(decision, ()) if each.place == place), ())
            return float(values[index]) if index < len(values) and np.isfinite(values[index]) else None

        for place, values, bounds in at(0).get(decision, [])[:_FIRST_FEW]:
            sides = self.tally.reached[decision][place].sides
            for bound in bounds[~sides & int(_CLOSE) != 0][:_FIRST_FEW] if values.size else ():
                # The closest of the elements that end on the other side, or else of all.
                ends = next((each.values for each in at(1).get(decision, ()) if each.place == place), values)
                stays = (values > bound) == ((ends if ends.shape == values.shape else values) > bound)
                measure = partial(element, place, int(np.lexsort([np.abs(values - bound), stays])[0]))
                for level in bound + np.array([-2e-3, 2e-3]) * max(abs(bound), 1):
                    for span in crossings(measure, float(level), (-1, 0, 1, 2), whole=False)[:1]:
                        for share in span:
                            self._offer(blended(share))
                        if decision.is_relative and level > bound:
                            # Large operands have a wide tolerance, in which any choice passes as a near tie.
                            for step in (-_STEP_CLEAR, _STEP_CLEAR):
                                self._offer(blended(span[0] * (1 + step)), always=True)
                                self._offer(blended(span[0] + step), always=True)

    def _lengthen(self) -> None:
        base, groups = self._maker.base, self._maker.groups
        for axes in [axes for axes in groups if all(position for _, position in axes)][:_FIRST_FEW]:
            if (long := self._grown(base, [axes], _LONG, 4 * _ROOMY_WORK)) is not base and (feeds := self._drawn(long)):
                self._offer(feeds, always=True)
        for axes in groups:
            names = {name for name, _ in axes}
            decisions = [each for each in self.tally.reached if not each.flow.inputs.isdisjoint(names)]
            self._past_the_bounds(axes, [each for each in decisions if each.is_on_sizes and each.kind is not Kind.FLAG])

    def _past_the_bounds(self, axes: list[Axis], decisions: Sequence[Decision]) -> None:
        base = self._maker.base
        wanted = [
            (decision, place, bound)
            for decision in decisions
            for place, reached in self.tally.reached[decision].items()
            for bound, sides in zip(reached.bounds.tolist(), reached.sides.tolist(), strict=True)
            if bound > 1 and (decision.kind is not Kind.SIZE or (len(reached.extremes) > 1 and not sides & Side.HIGH))
        ]
        if not wanted:
            return

        @cache
        def at(size: float) -> tuple[Columns, int]:
            seen = self._observe(base.resized(axes, int(size)).plain())
            return (seen.columns, seen.work) if seen else ({}, 0)

        def largest(decision: Decision, place: int, size: float) -> float | None:
            return extreme(at(size)[0], decision, place, np.fmax)

        ladder = [1, base.sizes[axes[0]], 2 * base.sizes[axes[0]]]
        # Sizes grow only while they move something towards its bound, and 64 is no proof that they do not.
        while ladder[-1] < _LONGEST and 0 < at(ladder[-1])[1] <= _LONG_WORK // 2:
            pairs = [(largest(d, i, ladder[1]), largest(d, i, ladder[-1]), bound) for d, i, bound in wanted]
            if not any(now is not None and now <= b and (now != first or ladder[-1] < 64) for first, now, b in pairs):
                break
            ladder.append(2 * ladder[-1])
        for decision, place, bound in wanted:
            for low, high in crossings(partial(largest, decision, place), bound, ladder, whole=True):
                # Well past a slice, so that a longer cut shows too.
                sizes = [high + 1, high, 2 * high] if decision.kind is Kind.SIZE else [low - 1, low, high, high + 1]
                for size in sizes:
                    if 0 < size <= max(ladder[-1], high + 1) and (feeds := self._drawn(base.resized(axes, int(size)))):
                        self._offer(feeds, always=size == high + 1)

    def _take(self, step: Callable[[], None]) -> None:
        self._begin_step()
        with suppress(_Spent):
            step()

    def _go_to_the_marks(self) -> None:
        """A branch shows its own bounds only once it has run, which may take the marks of the branch around it."""
        for _ in range(_FIRST_FEW):
            known = sum(map(len, self.tally.reached.values()))
            uses = (self._use_the_marks, self._use_each_mark_alone, self._use_the_marks_in_branches)
            for step in (self._find_marks, *uses, self._mix):
                self._take(step)
            if known == sum(map(len, self.tally.reached.values())):
                break

    def improved(self, trials: Sequence[Trial]) -> list[Trial]:
        """The trials, made finite, and more. The last stays last, as it is the one that is timed."""
        self._make_finite(trials)
        count = self._first_count = len(self._kept)
        steps = [self._read_the_tables, self._lengthen, self._scale, self._go_to_the_marks, self._approach]
        for step in tracked(steps if self._maker.base.kinds else [], "reaching the model's decisions"):
            self._take(step)
        kept = [trial for trial, _ in self._kept]
        return [*kept[: count - 1], *kept[count:], kept[count - 1]]


def _rows(shape: tuple[int, ...]) -> int:
    """A vector may be a single row."""
    return shape[0] if len(shape) > 1 or math.prod(shape) > _MOST_COLUMNS else 1
