"""Run one converted file on the trials, and hold each output to TensorFlow's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphferry.errors import GraphferryError, InputError, RunError
from graphferry.ir import Array, dtypes
from graphferry.runtimes.isolation import Worker
from graphferry.targets import TARGETS, target_of
from graphferry.verification.compare import Comparison, Tolerance, compare
from graphferry.verification.execution import Execution, Feeds, execute
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report import ModelFinding, OutputFinding

_WORST_FIRST = ("different", "within tolerance", "bit-exact")
_FLOAT16_ERROR = 0.01  # relative to an output's largest value


def _output_named(name: str, got: Feeds, wanted: Feeds) -> Array | None:
    """Other converters add or drop the ':0', or rename a lone output."""
    keys = [name, name.removesuffix(":0"), f"{name}:0", *(got if len(got) == len(wanted) == 1 else ())]
    return next((got[key] for key in keys if key in got), None)


def _merged(comparisons: Sequence[Comparison]) -> Comparison:
    worst = min(comparisons, key=lambda c: (_WORST_FIRST.index(c.verdict), -c.largest_error if c.ok else 0))
    counts = [comparison.histogram for comparison in comparisons if comparison.histogram]
    return replace(
        worst,
        largest_error=max(comparison.largest_error for comparison in comparisons),
        differing=sum(comparison.differing for comparison in comparisons),
        size=sum(comparison.size for comparison in comparisons),
        histogram=np.sum(counts, 0).tolist() if counts else [],
    )


def _likely_cause(got: Array, want: Array, target: str, execution: Execution) -> str | None:
    """The two things that other converters do in silence."""
    if got.shape != want.shape or execution.is_ours:
        return None
    if not TARGETS[target].has_64_bits and want.dtype in dtypes.INTEGERS and (want != want.astype(np.int32)).any():
        return "these values need 64 bits, and OpenVINO computes in 32: convert with graphferry and --split64"
    if want.dtype == dtypes.FLOAT32 and np.abs(got - want).max() <= _FLOAT16_ERROR * np.abs(want).max():
        return "errors of this size suggest weights rounded to float16, as by ovc without --compress_to_fp16=False"
    return None


def _judge_outputs(
    finding: ModelFinding,
    answered: list[tuple[int, Feeds, Feeds]],
    execution: Execution,
    tolerances: dict[str, Tolerance],
) -> None:
    for name in answered[0][2]:
        tolerance, comparisons, first_wrong = tolerances[name], [], None
        for number, results, wanted in answered:
            got = _output_named(name, results, wanted)
            if got is None:
                comparisons.append(Comparison("different", f"the file has no such output, only {', '.join(results)}"))
                break
            comparisons.append(compare(got, wanted[name], tolerance))
            if not comparisons[-1].ok and first_wrong is None:
                first_wrong = number
                if (cause := _likely_cause(got, wanted[name], finding.target, execution)) not in (
                    None,
                    *finding.advice,
                ):
                    finding.advice.append(str(cause))
        finding.outputs.append(OutputFinding(name, tolerance, _merged(comparisons), first_wrong))


def judge(
    worker: Worker,
    path: Path,
    device: str,
    trials: Sequence[Trial],
    tolerances: dict[str, Tolerance],
    *,
    timed: bool = False,
) -> ModelFinding:
    finding = ModelFinding(str(path), target_of(path).name)
    try:
        execution = worker.call(execute, path, device, [trial.inputs for trial in trials], False, timed)
    except RunError as error:
        finding.error = str(error)
        return finding
    finding.runtime, finding.device = execution.runtime, execution.device
    finding.off_device, finding.milliseconds = execution.off_device, execution.milliseconds
    answered = []
    for number, (trial, result) in enumerate(zip(trials, execution.results, strict=True), 1):
        if trial.expected is None and isinstance(result, RunError):
            finding.rejections += 1
        elif isinstance(result, GraphferryError):
            finding.error = finding.error or f"in trial {number}, {result}"
            if isinstance(result, InputError) and not finding.advice:
                finding.advice.append("give verify the --inputs, --outputs and --signature that the file was made with")
        elif trial.expected is None:
            finding.error = finding.error or f"in trial {number}, it accepts inputs that TensorFlow rejects."
        else:
            answered.append((number, result, trial.expected))
    if answered:
        _judge_outputs(finding, answered, execution, tolerances)
    return finding
