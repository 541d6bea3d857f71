"""Time the files beside their source, and say when one is much slower."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from graphferry.verification.budget import Budget, shapes_of
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import ModelFinding

_SLOWER = 3  # times
_NOTICEABLE = 10  # milliseconds; below this, calling from Python and the machine's other work decide


def trial_to_time(trials: Sequence[Trial], budget: Budget) -> int:
    """The largest that is cheap to repeat, or else the smallest."""
    seconds = [budget.costs.of(shapes_of(trial.inputs)).seconds for trial in trials]
    light = [index for index, trial in enumerate(trials) if budget.is_light(shapes_of(trial.inputs))]
    return max(light, key=seconds.__getitem__) if light else seconds.index(min(seconds))


def may_be_slow(model: ModelFinding) -> bool:
    return (model.milliseconds or 0) >= _NOTICEABLE


def slow_files(models: Sequence[ModelFinding], source_milliseconds: float, framework: str, trial: int) -> Iterator[str]:
    for model in filter(may_be_slow, models):
        if (own := model.milliseconds or 0) >= _SLOWER * source_milliseconds:
            yield (
                f"{model.file} is {own / source_milliseconds:.0f} times slower than {framework}: trial {trial} takes "
                f"{own:,.0f} ms, against {source_milliseconds:,.1f}; the runtime's profiler names the node"
            )
