"""Check recorded cases with only the runtimes that this machine has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphferry.ir import dtypes
from graphferry.runtime.backends.base import OldRuntime
from graphferry.runtime.loading import find_device
from graphferry.support.errors import InputError
from graphferry.support.isolation import Worker
from graphferry.support.progress import tracked
from graphferry.targets import target_of
from graphferry.targets.base import Target
from graphferry.targets.overwriting import File, refuse_overwriting
from graphferry.verification.compare.arrays import TOLERANCES, Tolerance, tolerance_for
from graphferry.verification.compare.criteria import Arithmetic, Criteria
from graphferry.verification.compare.evaluate import judge
from graphferry.verification.execution import opened_in
from graphferry.verification.recording.cases import MANIFEST, Case, Trial, for_arithmetic, read_case
from graphferry.verification.recording.record import converted_files
from graphferry.verification.report.findings import ModelFinding
from graphferry.verification.report.junit import write_junit


@dataclass
class Replay:
    models: list[ModelFinding] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(model.ok for model in self.models)

    def lines(self) -> Iterator[str]:
        for model in self.models:
            yield from model.lines()
            if model.rejections:
                yield "  it rejects the inputs, as TensorFlow does"
        yield from (f"{skip['file']}: skipped: {skip['reason']}" for skip in self.skipped)
        passed, strayed = sum(m.ok for m in self.models), sum(bool(m.off_device) for m in self.models)
        counts = [f"{passed} of {len(self.models)} models match the recording"]
        if strayed:
            counts.append(f"{strayed} ran partly on the CPU")
        if self.skipped:
            counts.append(f"{len(self.skipped)} skipped")
        yield f"{'ok' if self.ok else 'FAILED'}: {', '.join(counts)}"

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "models": [model.to_dict() for model in self.models], "skipped": self.skipped}


def _missing(worker: Worker, target: Target, device: str) -> InputError | None:
    try:
        worker.call(find_device, target, device)
    except OldRuntime:
        raise
    except InputError as error:
        return error
    return None


def _criteria(worker: Worker, case: Case, path: Path, device: str, *, is_recorded: bool) -> Criteria:
    if is_recorded and not case.criteria:
        return Criteria(case.models[path.name])
    target, execution = target_of(path), opened_in(worker, path, device)
    arithmetic = Arithmetic.of(target, execution.metadata if execution else None)
    if case.criteria:
        return for_arithmetic(case.criteria, arithmetic)
    # The recorded model's tolerances hold, unless the new file computes more coarsely than the source.
    alike = [tolerances for name, tolerances in case.models.items() if target_of(Path(name)) is target]
    recorded, tolerances = next(iter(alike or case.models.values()), {}), {}
    for name, want in next((trial.expected for trial in case.trials if trial.expected), {}).items():
        usual = tolerance_for(want.dtype, target.name, half=arithmetic.half_weights)
        own = recorded.get(name, usual)
        is_coarser = usual != TOLERANCES.get(dtypes.real_part(want.dtype), usual)
        tolerances[name] = Tolerance(*map(max, own, usual)) if is_coarser else own
    return Criteria(tolerances)


def _trials(worker: Worker, case: Case, path: Path, device: str) -> list[Trial]:
    """On a GPU, only checks that are data are held to the inputs that TensorFlow rejects."""
    accepted = [trial for trial in case.trials if trial.expected is not None]
    if device.lower() == "cpu" or len(accepted) == len(case.trials):
        return case.trials
    execution = opened_in(worker, path, device)
    return accepted if execution and not execution.metadata.check_output else case.trials


def replay(folder: Path, device: str, files: Sequence[Path] = (), junit: Path | None = None) -> Replay:
    """With `files`, these are checked in place of the recorded ones."""
    manifests = [folder / MANIFEST] if (folder / MANIFEST).is_file() else sorted(folder.glob(f"*/{MANIFEST}"))
    if not manifests:
        raise InputError(f"{folder} holds no recorded case.", advice=f"graphferry verify MODEL --record {folder}")
    if files and len(manifests) > 1:
        advice = f"name the one that the files belong to, such as {manifests[0].parent}"
        raise InputError(f"{folder} holds {len(manifests)} cases.", advice=advice)
    if junit:
        # An IR's name ends in .xml too.
        recorded = [File(file, "a file of a recorded case") for each in manifests for file in each.parent.iterdir()]
        models = [File(file, "a file to check") for path in files for file in converted_files(path)]
        refuse_overwriting([File(junit, "the JUnit report")], [*recorded, *models])
    found = Replay()
    missing: dict[Target, InputError | None] = {}
    with closing(Worker()) as worker:
        for manifest in tracked(manifests, "replaying"):
            case = read_case(manifest.parent)
            for path in files or [manifest.parent / name for name in case.models]:
                if (target := target_of(path)) not in missing:
                    missing[target] = _missing(worker, target, device)
                if files and (error := missing[target]):
                    raise error  # a file that was asked for is never skipped
                trials = [] if missing[target] else _trials(worker, case, path, device)
                if not trials:
                    reason = error.cause if (error := missing[target]) else "on a GPU, checks need --check-output."
                    found.skipped.append({"file": str(path), "reason": reason})
                    continue
                try:
                    criteria = _criteria(worker, case, path, device, is_recorded=not files)
                    found.models.append(judge(worker, path, device, trials, criteria))
                except OldRuntime as too_old:
                    if len(manifests) == 1:
                        raise
                    # One such file must not hide the verdicts on the other cases.
                    found.models.append(ModelFinding(str(path), target.name, error=str(too_old)))
    if not found.models:
        raise next(filter(None, missing.values()), InputError(f"{folder} holds nothing that can be checked here."))
    if junit:
        write_junit(junit, "replay", found.models, found.skipped)
    return found
