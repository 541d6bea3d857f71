"""Check recorded cases with only the runtimes that this machine has."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphferry.errors import InputError
from graphferry.progress import tracked
from graphferry.runtimes.isolation import Worker
from graphferry.runtimes.loading import find_device
from graphferry.targets import target_of
from graphferry.targets.base import Target
from graphferry.verification.evaluate import judge
from graphferry.verification.recording.cases import MANIFEST, read_case
from graphferry.verification.report import ModelFinding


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
        counts += [f"{strayed} ran partly on the CPU"] * bool(strayed) + [f"{len(self.skipped)} skipped"] * bool(
            self.skipped
        )
        yield f"{'ok' if self.ok else 'FAILED'}: {', '.join(counts)}"

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "models": [model.to_dict() for model in self.models], "skipped": self.skipped}


def _missing(worker: Worker, target: Target, device: str) -> InputError | None:
    try:
        worker.call(find_device, target, device)
    except InputError as error:
        return error
    return None


def replay(folder: Path, device: str) -> Replay:
    manifests = [folder / MANIFEST] if (folder / MANIFEST).is_file() else sorted(folder.glob(f"*/{MANIFEST}"))
    if not manifests:
        raise InputError(f"{folder} holds no recorded case.", advice=f"graphferry verify MODEL --record {folder}")
    found = Replay()
    missing: dict[Target, InputError | None] = {}
    with closing(Worker()) as worker:
        for manifest in tracked(manifests, "replaying"):
            case = read_case(manifest.parent)
            trials = [trial for trial in case.trials if trial.expected is not None or device.lower() == "cpu"]
            for name, tolerances in case.models.items():
                path = manifest.parent / name
                if (target := target_of(path)) not in missing:
                    missing[target] = _missing(worker, target, device)
                if missing[target] or not trials:
                    reason = error.cause if (error := missing[target]) else "checks are promised for the CPU only."
                    found.skipped.append({"file": str(path), "reason": reason})
                else:
                    found.models.append(judge(worker, path, device, trials, tolerances))
    if not found.models:
        raise next(filter(None, missing.values()), InputError(f"{folder} holds nothing that can be checked here."))
    return found
