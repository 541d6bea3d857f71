"""How much work one verification may do, in the estimated seconds of `CostModel`."""

from __future__ import annotations

from collections.abc import Mapping

from graphferry.ir import Array
from graphferry.support import progress
from graphferry.verification.cost import CostModel, Shapes

_SECONDS = 32  # for an effort of 1; the rest of a minute goes to loading and converting
_LIGHT = 0.02  # a run that costs less can be repeated hundreds of times
_RUNS_OF_A_TRIAL = 4  # besides the source's own: both files, and runs with noise where rounding needs a margin
_COMPARED_ELEMENT = 2e-7
_SHARE_OF_ONE_TRIAL = 1 / 6


def shapes_of(feeds: Mapping[str, Array]) -> Shapes:
    return {name: array.shape for name, array in feeds.items()}


class Budget:
    def __init__(self, costs: CostModel, effort: float = 1, compiling: float = 0) -> None:
        """`compiling` is what the source's framework spends on each shape that it has not seen."""
        self.costs, self.effort, self._compiling = costs, effort, compiling
        self._compiled: set[tuple[tuple[int, ...], ...]] = set()
        self.total = self.left = _SECONDS * effort

    def for_model(self, costs: CostModel) -> Budget:
        """What is left, for the same model with other inputs."""
        budget = Budget(costs, self.effort, self._compiling)
        budget.left = self.left
        return budget

    def is_light(self, shapes: Shapes) -> bool:
        return self.costs.of(shapes).seconds + self._compiling <= _LIGHT

    def _of_keeping(self, shapes: Shapes) -> float:
        cost = self.costs.of(shapes)
        return (cost.seconds - cost.packing) * _RUNS_OF_A_TRIAL + cost.results * _COMPARED_ELEMENT

    def affords_trial(self, shapes: Shapes) -> bool:
        """Whether a trial of this size leaves room for several others."""
        return self._of_keeping(shapes) <= self.total * _SHARE_OF_ONE_TRIAL

    def spend_on_runs(self, shapes: Shapes, count: float = 1) -> None:
        self.left -= count * self.costs.of(shapes).seconds
        if (key := tuple(shapes.values())) not in self._compiled:
            self._compiled.add(key)
            self.left -= self._compiling

    def spend_on_trial(self, shapes: Shapes) -> None:
        """For what is done with a trial later."""
        self.left -= self._of_keeping(shapes)

    def has_more_than(self, share: float) -> bool:
        return self.left > share * self.total

    def report(self, step: str) -> None:
        progress.report(step, min(round(100 * (1 - self.left / self.total)), 100), 100)
