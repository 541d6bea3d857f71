"""Make inputs that the model accepts.

The graph says what kind of value each input holds. The oracle then says which sizes must be equal and
where each range of indices ends: whatever it rejects is not valid. That holds through any arithmetic or loop.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from graphferry.frontends.base import Oracle, Rejected
from graphferry.frontends.registry import Role
from graphferry.ir import Array, dtypes
from graphferry.support.errors import RunError
from graphferry.support.progress import report
from graphferry.verification.budget import Budget, shapes_of
from graphferry.verification.inputs.first_plans import first_plans
from graphferry.verification.inputs.generators import Ranged, Values
from graphferry.verification.inputs.least_sizes import leaves_something, windows_in
from graphferry.verification.inputs.plans import Axis, Feeds, Plan
from graphferry.verification.inputs.strategies import LARGEST_DRAWN
from graphferry.verification.inputs.traits import Traits
from graphferry.verification.recording.cases import Trial

_SIZES = [1, 2, 7, 3, 16, 33]
_LONG_SIZES = (260, 70)
_MOST_ALONE = 8  # groups that get a trial in which their size alone is 1
_MOST_BROADCAST = 2  # trials in which one input alone has a size of 1
_FEWEST_TRIALS = 2  # whatever they cost
_MOST_TRIALS = 64
_FOR_THE_SEARCH = 0.4  # the share of the budget that is left to the search for coverage
_MODEST_RUN = 0.2  # estimated seconds
_MODEST_GROWTH = 1.6
_REJECTED_RUN = 0.25  # of the cost of a whole one
_MOST_COLUMNS = 64  # up to which each column of an input gets a range of its own
_LARGEST_SIZE = 63  # of an index that is also used as a size


def _largest(accepts: Callable[[int], bool], start: int, hint: int, cap: int) -> int:
    """The largest accepted number up to `cap`, given that `start` is one."""
    if start <= hint < cap and (hint == start or accepts(hint)) and not accepts(hint + 1):
        return hint
    if accepts(cap):
        return cap
    good, step = start, 1
    while good + step < cap and accepts(good + step):
        good, step = good + step, step * 4
    bad = min(good + step, cap)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if accepts(middle) else (good, middle)
    return good


class InputMaker:
    # Known once the trials are made: the first plan that the oracle accepts, and the sizes that change together.
    base: Plan
    groups: list[list[Axis]]

    def __init__(self, inputs: Sequence[Traits], oracle: Oracle, budget: Budget, seed: int) -> None:
        self._ports, self._oracle, self._rng = inputs, oracle, np.random.default_rng(seed)
        self.budget, self.uses = budget, {port.name: port.uses for port in inputs}
        self._has_windows = budget.costs.graph is None or bool(windows_in(budget.costs.graph))
        self._reasons: list[str] = []  # for which the oracle rejected requests
        self._verdicts: dict[tuple[int, ...], bool] = {}  # on the base plan, by its sizes
        self._accepted_as_drawn: set[str] = set()
        self.notes: list[str] = []

    def answer(self, feeds: Feeds) -> Feeds | None:
        try:
            results = self._oracle.run(feeds)
        except Rejected as error:
            self._reasons += error.details or [error.cause]
            results = None
        self.budget.spend_on_runs(shapes_of(feeds), _REJECTED_RUN if results is None else 1)
        return results

    def _is_valid(self, plan: Plan) -> bool:
        if plan.least and not leaves_something(self.budget.costs, plan.full_shapes):
            return False
        return self._is_usable(self.answer(plan.plain()))

    def _is_usable(self, answer: Feeds | None) -> bool:
        """An image that is too small for its filters is no request that a converted file takes."""
        if answer is not None and self._has_windows and any(map(_is_an_empty_image, answer.values())):
            self._reasons.append("its result is an empty image")
            return False
        return answer is not None

    def _accepts(self, plan: Plan) -> bool:
        """For the base plan with other sizes."""
        if (sizes := tuple(plan.sizes.values())) not in self._verdicts:
            self._verdicts[sizes] = self._is_valid(plan)
        return self._verdicts[sizes]

    def _tied(self, plan: Plan) -> list[list[Axis]]:
        """Groups of dynamic dimensions that change together: those that cannot change alone, or share a name."""
        units: dict[object, list[Axis]] = {}
        for name, axis in plan.sizes:
            units.setdefault(plan.shapes[name][axis] or (name, axis), []).append((name, axis))

        def can_change(axes: list[Axis]) -> bool:
            size = plan.sizes[axes[0]]
            return self._accepts(plan.resized(axes, size + 1)) and self._accepts(plan.resized(axes, max(size - 1, 2)))

        def can_double(axes: list[Axis]) -> bool:
            """As an image's height can, where pooling needs a multiple."""
            return self._accepts(plan.resized(axes, 2 * plan.sizes[axes[0]]))

        groups, rest = [], [axis for axes in units.values() for axis in axes]
        for is_free in (can_change, can_double):
            free = [axes for axes in units.values() if set(axes) <= set(rest) and is_free(axes)]
            groups += free
            rest = [axis for axis in rest if not any(axis in axes for axes in free)]
            for position in sorted({position for _, position in rest}):
                if is_free(axes := [axis for axis in rest if axis[1] == position]):
                    groups.append(axes)
                    rest = [axis for axis in rest if axis not in axes]
        by_size = {plan.sizes[axis]: [a for a in rest if plan.sizes[a] == plan.sizes[axis]] for axis in rest}
        return [*groups, *by_size.values()]

    def _find_range(self, port: Traits, kind: Ranged, plain: Feeds) -> None:
        uses, base = self.uses[port.name], plain[port.name]
        cap = min(
            dtypes.limits(port.dtype)[1], _LARGEST_SIZE if uses.roles & {Role.SIZE, Role.SORTED} else LARGEST_DRAWN
        )
        if uses.reaches_xla:
            cap = min(cap, max(uses.rows, default=_SIZES[-1]))  # so that most ids lie inside their table

        def accepts(number: int, column: int | None = None) -> bool:
            array = base.copy()
            array[... if column is None else (..., column)] = number
            answer = self.answer({**plain, port.name: array})
            return answer is not None and not (uses.reaches_xla and any((x != x).any() for x in answer.values()))

        high = _largest(accepts, kind.fill, min(kind.high), cap)
        columns = port.shape[-1] if port.shape else None
        if high < cap and isinstance(columns, int) and 1 < columns <= _MOST_COLUMNS:
            hints = enumerate(np.resize(kind.high, columns).tolist())
            highs = [_largest(lambda n, i=i: accepts(n, i), high, max(hint, high), cap) for i, hint in hints]  # type: ignore[misc]
            kind.high = highs if len(set(highs)) > 1 else [high]
        else:
            kind.high = [high]
        kind.low = -1 if port.dtype.kind == "i" and kind.fill == 0 and accepts(-1) else kind.fill

    def draw(self, plan: Plan) -> Feeds:
        """Within the ranges that were found last."""
        return {name: kind.random(plan.shape(name), plan.extent(name), self._rng) for name, kind in plan.kinds.items()}

    def _as_drawn(self, plan: Plan) -> Trial | None:
        drawn = self.draw(plan)
        if not self._is_usable(expected := self.answer(drawn)):
            return None
        self._accepted_as_drawn.update(drawn)
        return Trial(drawn, expected)

    def trial(self, plan: Plan) -> Trial | None:
        plain = plan.plain()
        for port in self._ports:
            kind = plan.kinds[port.name]
            if isinstance(kind, Ranged) and self.uses[port.name].roles & {Role.INDEX, Role.SORTED}:
                self._find_range(port, kind, plain)
        if trial := self._as_drawn(plan):
            return trial
        # Keep as many drawn inputs as the oracle allows.
        expected = None
        for name, array in self.draw(plan).items():
            if (answer := self.answer({**plain, name: array})) is not None:
                plain[name], expected = array, answer
                self._accepted_as_drawn.add(name)
        expected = expected or self.answer(plain)
        return None if expected is None else Trial(plain, expected)

    def _is_worth_it(self, plan: Plan) -> bool:
        """One more size shows little, so it may not cost much more than the first plan."""
        own, first = (self.budget.costs.of(each.full_shapes).seconds for each in (plan, self.base))
        is_modest = own <= self.budget.effort * max(_MODEST_RUN, _MODEST_GROWTH * first)
        return is_modest and self.budget.affords_trial(plan.full_shapes)

    def _varied(self, turn: int, accepts: Callable[[Plan], bool]) -> Plan:
        """The first turn sets every size to its least; the later ones give each group another size."""
        plan = self.base
        for number, axes in enumerate(self.groups):
            lap, place = divmod(number, len(_SIZES) - 1)  # so that no two groups are equal in every turn
            size = _SIZES[1 + (turn - 1 + place) % (len(_SIZES) - 1)] + lap % 2 if turn else 1
            least, before = self.base.least.get(axes[0], 1), self.base.sizes[axes[0]]
            for attempt in (least + size - 1, before + size, before * 2):
                resized = plan.resized(axes, attempt)
                if (attempt <= before or self._is_worth_it(resized)) and accepts(resized):
                    plan = resized
                    break
        return plan

    def with_a_long_size(self, axes: list[Axis]) -> Plan | None:
        """For these axes, as far as the budget goes. The batch is 1 if the model takes that."""
        batches = [axis for axis in self.base.sizes if axis[1] == 0 and axis not in axes]
        small = single if self._accepts(single := self.base.resized(batches, 1)) else self.base
        plans = (small.resized(axes, size) for size in _LONG_SIZES if size > small.sizes[axes[0]])
        return next((plan for plan in plans if self.budget.affords_trial(plan.full_shapes)), None)

    def _with_one_alone(self, plan: Plan) -> list[Plan]:
        """A size of 1 beside others that are not: a whole group's, or one input's where it may be broadcast."""
        whole = self.groups if len(self.groups) > 1 else []
        tied = [axis for axes in self.groups if len(axes) > 1 for axis in axes]
        single = [[axis] for axis in tied if not plan.shapes[axis[0]][axis[1]]]  # sizes with one name are equal
        return [plan.resized(axes, 1) for axes in [*single[:_MOST_BROADCAST], *whole[:_MOST_ALONE]]]

    def _without_probing(self, plan: Plan) -> Trial | None:
        """Where runs are costly, sizes and ranges are only probed once a draw has been rejected."""
        shapes = plan.full_shapes
        if self.budget.is_light(shapes) or (plan.least and not leaves_something(self.budget.costs, shapes)):
            return None
        return self._as_drawn(plan)

    def _in_turn(self, turn: int) -> Trial | None:
        wanted = self._varied(turn, lambda plan: True)
        return self._without_probing(wanted) or self.trial(self._varied(turn, self._accepts))

    def _most_telling_first(self) -> Iterator[Trial | None]:
        turns = max(math.ceil(len(_SIZES) * self.budget.effort), _FEWEST_TRIALS) if self._ports else 1
        yield self.trial(self._varied(0, self._accepts))
        yield from map(self._in_turn, range(1, min(turns, 2)))
        for plan in self._with_one_alone(self._varied(1, self._accepts)):
            yield (self._without_probing(plan) or self.trial(plan)) if self._accepts(plan) else None
        yield from map(self._in_turn, range(2, turns))
        plans = (self._varied(turn, self._accepts) for turn in range(min(turns, len(_SIZES))))
        largest = max(plans, key=lambda plan: math.prod(plan.sizes.values()))
        for _ in range(math.ceil(_MOST_TRIALS * self.budget.effort) - turns):
            if not any(map(_has_unseen, self.base.kinds.values())):
                break
            yield self.trial(largest)

    def _nothing_accepted(self) -> RunError:
        unranked = [port.name.removesuffix(":0") for port in self._ports if port.shape is None]
        shapes = f", or shapes, as in --inputs '{unranked[0]}[batch,8]'" if unranked else ""
        return RunError(
            f"{self._oracle.framework} rejected every input that was made for this model, so nothing was compared.",
            advice=f"give real inputs with --data FILE{shapes}",
            details=dict.fromkeys([*self._reasons[:1], *self._reasons[-1:]]),
        )

    def trials(self) -> list[Trial]:
        report("finding inputs that the model takes")
        if (base := next(filter(self._is_valid, first_plans(self._ports, self.budget)), None)) is None:
            raise self._nothing_accepted()
        for name in (port.name for port in self._ports if port.shape is None):
            self.notes.append(f"'{name}' has no known rank, and only rank {len(base.shapes[name])} was tried")
        self._verdicts[tuple(base.sizes.values())] = True
        self.base, self.groups, made = base, self._tied(base), []
        for trial in filter(None, self._most_telling_first()):
            made.append(trial)
            self.budget.spend_on_trial(shapes_of(trial.inputs))
            self.budget.report("making inputs")
            if len(made) >= _FEWEST_TRIALS and not self.budget.has_more_than(_FOR_THE_SEARCH):
                break
        if not made:
            raise self._nothing_accepted()
        for name in base.kinds:
            if name not in self._accepted_as_drawn:
                rejects = f"{self._oracle.framework} rejected all varied values of '{name}'"
                self.notes.append(f"{rejects}; give real inputs with --data")
        return made


def _is_an_empty_image(array: Array) -> bool:
    return array.ndim > 2 and 0 in array.shape[1:-1]


def _has_unseen(kind: Values) -> bool:
    """Ranges that vary with the sizes leave older pools behind, so only the current ones count."""
    current = {high - kind.low + 1 for high in kind.high} if isinstance(kind, Ranged) else None
    return any(pool.has_unseen for pool in kind.pools.values() if current is None or pool.count in current)
