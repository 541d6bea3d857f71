"""Run one converted file on the trials, and hold each output to TensorFlow's."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphferry.ir import Array, dtypes
from graphferry.support.errors import GraphferryError, InputError, RunError
from graphferry.support.isolation import Worker
from graphferry.support.progress import tracked
from graphferry.targets import TARGETS, target_of
from graphferry.verification.compare.arrays import Comparison, scale_of
from graphferry.verification.compare.criteria import Criteria
from graphferry.verification.execution import Execution, Feeds, execute_kept
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import ModelFinding, OutputFinding

_WORST_FIRST = ("different", "not compared", "near tie", "within tolerance", "bit-exact")
_FLOAT16_ERROR = 0.01  # relative to an output's largest value
_DROWNED = 0.25  # the share of an output's scale from which its rounding errors hide a fault


def output_named(name: str, got: Feeds, wanted: Feeds) -> Array | None:
    """Other converters add or drop the ':0', or rename a lone output."""
    keys = [name, name.removesuffix(":0"), f"{name}:0", *(got if len(got) == len(wanted) == 1 else ())]
    return next((got[key] for key in keys if key in got), None)


def _total(histograms: Iterable[list[int]]) -> list[int]:
    return [sum(counts) for counts in zip(*filter(None, histograms), strict=True)]


def _merged(comparisons: dict[int, Comparison]) -> Comparison:
    """Every count is over all trials. `comparisons` is keyed by the trial's number."""
    every = comparisons.values()
    number, worst = min(comparisons.items(), key=lambda pair: _WORST_FIRST.index(pair[1].verdict))
    ranked = [(each.overlap * each.size, each.size) for each in every if each.overlap is not None]
    found = replace(
        worst,
        largest_error=max(each.largest_error for each in every),
        differing=sum(each.differing for each in every),
        size=sum(each.size for each in every),
        histogram=_total(each.histogram for each in every),
        differing_histogram=_total(each.differing_histogram for each in every),
        near_ties=sum(each.near_ties for each in every),
        overlap=sum(shared for shared, _ in ranked) / sum(size for _, size in ranked) if ranked else None,
        margin=max(each.margin for each in every),
    )
    if worst.differing:
        example = worst.detail.partition("; ")[2]
        found.detail = f"{found.differing} of {found.size} elements differ; in trial {number}, {example}"
    elif not worst.ok:
        found.detail = f"in trial {number}, {worst.detail}"
    elif found.near_ties:
        choices = f"{found.near_ties} choice{' differs' if found.near_ties == 1 else 's differ'}"
        found.detail = f"{choices}, only where TensorFlow's scores are within tolerance"
    elif found.verdict == "within tolerance":
        found.detail = f"largest error {found.largest_error:.3g}"
    if found.overlap is not None and found.verdict != "bit-exact":
        found.detail += f"; the rankings overlap by {math.floor(found.overlap * 1000) / 10:g}%"
    return found


def _likely_cause(got: Array, want: Array, target: str, execution: Execution) -> str | None:
    """The two things that other converters do in silence."""
    if got.shape != want.shape or not want.size or execution.is_ours:
        return None
    if not TARGETS[target].has_64_bits and want.dtype in dtypes.INTEGERS and (want != want.astype(np.int32)).any():
        return "these values need 64 bits, and OpenVINO computes in 32: convert with graphferry and --split64"
    if want.dtype == dtypes.FLOAT32 and np.abs(got - want).max() <= _FLOAT16_ERROR * np.abs(want).max():
        return "errors of this size suggest weights rounded to float16, as by ovc without --compress_to_fp16=False"
    return None


def _finding_on(name: str, comparisons: dict[int, Comparison], drowned: int, criteria: Criteria) -> OutputFinding:
    merged = _merged(comparisons)
    first_wrong = next((number for number, comparison in comparisons.items() if not comparison.ok), None)
    is_drowned = merged.ok and 2 * drowned >= len(comparisons)
    return OutputFinding(name, criteria.tolerances[name], merged, first_wrong, criteria.follows_scale, is_drowned)


def _judge_outputs(
    finding: ModelFinding,
    answered: list[tuple[int, Feeds, Feeds]],
    execution: Execution,
    criteria: Criteria,
    costly: Collection[int],
) -> None:
    comparisons: dict[str, dict[int, Comparison]] = {name: {} for name in answered[0][2]}
    drowned, failed = Counter[str](), set[str]()
    for number, results, wanted in tracked(answered, f"comparing {Path(finding.file).name}"):
        for name, want in wanted.items():
            got = output_named(name, results, wanted)
            if got is None or (name in failed and number - 1 in costly):
                continue
            comparison = comparisons[name][number] = criteria.compare(number - 1, name, got, want)
            drowned[name] += comparison.margin > 0 and comparison.margin > _DROWNED * scale_of(want)
            if not comparison.ok:
                failed.add(name)
                if (cause := _likely_cause(got, want, finding.target, execution)) and cause not in finding.advice:
                    finding.advice.append(cause)
    first, results, _ = answered[0]
    missing = Comparison("different", f"the file has no such output, only {', '.join(results)}")
    for name, own in comparisons.items():
        lacking = OutputFinding(name, criteria.tolerances[name], missing, first, criteria.follows_scale)
        finding.outputs.append(_finding_on(name, own, drowned[name], criteria) if own else lacking)


def judge(
    worker: Worker,
    path: Path,
    device: str,
    trials: Sequence[Trial],
    criteria: Criteria,
    *,
    timed: Feeds | None = None,
    costly: Collection[int] = (),
) -> ModelFinding:
    """`costly` has the indices of the trials in which an output that has already failed is not compared."""
    finding = ModelFinding(str(path), target_of(path).name)
    try:
        execution = worker.call(execute_kept, path, device, [trial.inputs for trial in trials], timed)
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
                flags = "--inputs, --outputs, --signature and --freeze"
                finding.advice.append(f"give verify the {flags} that the file was made with")
        elif trial.expected is None:
            finding.error = finding.error or f"in trial {number}, it accepts inputs that {criteria.framework} rejects."
        else:
            answered.append((number, result, trial.expected))
    if answered:
        _judge_outputs(finding, answered, execution, criteria, costly)
    return finding
