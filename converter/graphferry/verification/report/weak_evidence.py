"""Notes on trials that show little."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from graphferry.ir import Array
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import ModelFinding


def _has_a_number(array: Array) -> bool:
    return bool(np.any(array == array))  # neither empty nor all NaN


def nothing_compared(trials: Sequence[Trial], random_outputs: Collection[str]) -> str | None:
    """Why any file at all would match in these trials, if that is so."""
    answers = [x for trial in trials for name, x in (trial.expected or {}).items() if name not in random_outputs]
    inputs = [array for trial in trials for array in trial.inputs.values()]
    if not answers:
        return "nothing was compared, as every output is random; compare an earlier tensor with --outputs"
    if inputs and not any(map(_has_a_number, inputs)):
        return "nothing was compared, as every input is empty or NaN; give real inputs with --data"
    if not any(map(_has_a_number, answers)):
        return "nothing was compared, as every output is empty or NaN; give real inputs with --data"
    return None


def constant_outputs(trials: Sequence[Trial]) -> Iterator[str]:
    answers = [trial.expected for trial in trials if trial.expected is not None]
    for name in answers[0]:
        arrays = [answer[name] for answer in answers if answer[name].size]
        if not arrays:
            yield f"'{name}' was empty in every trial, which shows little; give real inputs with --data"
            continue
        first = arrays[0].flat[0]
        uniform = (
            all(np.all((array == first) | (array != array)) for array in arrays) and sum(a.size for a in arrays) > 1
        )
        if uniform or (len(arrays) > 1 and all(np.array_equal(array, arrays[0]) for array in arrays)):
            yield f"'{name}' was constant in every trial, which shows little; give real inputs with --data"


def outputs_lost_in_rounding(models: Sequence[ModelFinding]) -> Iterator[str]:
    for model in models:
        for output in filter(lambda output: output.drowned, model.outputs):
            yield (
                f"in {model.file}, the rounding errors of '{output.name}' are about as large as its values, which "
                "shows little; compare an earlier tensor with --outputs, or set --atol"
            )


def cost_of_int8(models: Iterable[ModelFinding]) -> Iterator[str]:
    for model in filter(lambda model: model.ok, models):
        errors = {output.name: output.comparison.largest_error for output in model.outputs}
        if moved := ", ".join(f"'{name}' by up to {error:.3g}" for name, error in errors.items() if error):
            yield f"with the int8 tables of {model.file}, outputs are off: {moved}"
