"""Try an IR as plain OpenVINO runs it. `load` overrides defaults that give wrong answers, and a server may not."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from graphferry.support.errors import GraphferryError, RunError
from graphferry.support.isolation import Worker
from graphferry.targets.openvino import COMPILE_SETTINGS
from graphferry.verification.compare.criteria import Criteria
from graphferry.verification.compare.evaluate import output_named
from graphferry.verification.execution import Feeds, kept_model, results_of
from graphferry.verification.recording.cases import Trial

if TYPE_CHECKING:
    from graphferry.runtime.backends.ov import OvSession

_PRECISIONS = {"bf16": "bfloat16", "f16": "float16"}
_PATIENCE = 60  # seconds; in half precision a loop may never end


@dataclass
class _DefaultRun:
    precision: str
    swallows_errors: bool
    results: list[Feeds | GraphferryError]


def _run(path: Path, device: str, trials: Sequence[Feeds]) -> _DefaultRun:
    """In the child process. With float32 as the default, the results are those that were compared already."""
    model = kept_model(path, device, for_the_last_time=True)
    session = cast("OvSession", model._session)
    precision, is_on_one_thread = session.use_default_precision()
    has_raising_checks = bool(session.metadata.checks) and not session.metadata.check_output
    results = [] if precision == "f32" else results_of(model, trials)
    return _DefaultRun(_PRECISIONS.get(precision, precision), is_on_one_thread and has_raising_checks, results)


def _differences(run: _DefaultRun, trials: Sequence[Trial], criteria: Criteria) -> Iterator[str]:
    for index, (trial, result) in enumerate(zip(trials, run.results, strict=False)):
        if isinstance(result, GraphferryError):
            yield f"it fails in trial {index + 1}: {result.cause.rstrip('.')}"
            continue
        for name, want in (trial.expected or {}).items():
            got = output_named(name, result, trial.expected or {})
            if got is not None and not (comparison := criteria.compare(index, name, got, want)).ok:
                yield f"'{name}' differs: in trial {index + 1}, {comparison.detail.rpartition('; ')[2]}"


def default_settings_note(
    worker: Worker, path: Path, title: str, device: str, trials: Sequence[Trial], criteria: Criteria, started: float
) -> str | None:
    """For an IR that has passed. `started` is when its own run began, by `time.monotonic`."""
    timeout = _PATIENCE + 10 * (time.monotonic() - started)
    try:
        run = worker.call(_run, path, device, [trial.inputs for trial in trials], timeout=timeout)
    except RunError as error:
        faults = [f"fails: {error.cause.rstrip('.')}"]
    else:
        difference = next(_differences(run, trials, criteria), None)
        faults = [f"computes in {run.precision}, and {difference}"] if difference else []
        faults += ["runs on one thread, where a synchronous call swallows a failed check"] * run.swallows_errors
    if not faults:
        return None
    return (
        f"with OpenVINO's default settings on this machine, {title} {'; it also '.join(faults)}; "
        f"compile it with {json.dumps(COMPILE_SETTINGS)}"
    )
