"""Check each contender's result, then time them in turn."""

from __future__ import annotations

import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks import features, runners
from benchmarks.converters import IR, ONNX, OVC, TF2ONNX, Converter, Cost
from benchmarks.workloads import Feeds, Workload
from graphferry.support.isolation import Crash, Worker
from graphferry.verification.compare.arrays import compare, tolerance_for

_LAUNCHES = 5  # one file can take half as long again in one process as in the next
_ROUNDS, _ROUND_SECONDS = 2, 0.2
_SPIN_DOWN_SECONDS = 0.1  # runtimes keep their threads spinning after a call
_CONVERSIONS, _CONVERSION_SECONDS = 5, 20
THROUGH_LOAD = "_through_load"

Times = dict[str, float | str]  # milliseconds for each contender, or why there are none


def _remove(file: Path) -> None:
    """With its weights, since graphferry does not write over a .bin that has no IR."""
    for each in (file, file.with_suffix(".bin")):
        each.unlink(missing_ok=True)


@dataclass
class Bench:
    folder: Path
    given: Path | None  # a folder of SavedModels that stand in for those of the same name
    summary: Callable[[Iterable[float]], float] = statistics.median

    def model(self, workload: Workload) -> Path:
        if self.given and (self.given / workload.name).is_dir():
            return self.given / workload.name
        if not (path := self.folder / workload.name / "model").exists():
            workload.save(path)
        return path

    def _file(self, workload: Workload, converter: Converter) -> Path:
        stands_in = self.model(workload).parent == self.given
        (folder := self.folder / (f"given_{workload.name}" if stands_in else workload.name)).mkdir(exist_ok=True)
        return folder / f"{converter.name}{converter.suffix}"

    def _fault(
        self, worker: Worker, file: Path, feeds: Feeds, expected: Feeds, through_load: bool = False
    ) -> str | None:
        if not file.exists():
            return "unsupported"
        try:
            results = worker.call(runners.start, file, feeds, through_load)
        except (Crash, RuntimeError):
            return "does not run"
        for name, want in expected.items():
            if name not in results or not compare(results[name], want, tolerance_for(want.dtype, "onnx")).ok:
                return "wrong"
        return None

    def conversion(self, workload: Workload, converters: Sequence[Converter]) -> dict[str, Cost | str]:
        model, feeds = self.model(workload), workload.feeds()
        costs: dict[Converter, list[Cost]] = {converter: [] for converter in converters}
        for _ in range(_CONVERSIONS):
            for converter, runs in costs.items():
                if sum(run.seconds for run in runs) < _CONVERSION_SECONDS:
                    _remove(self._file(workload, converter))
                    runs.append(converter.convert(model, self._file(workload, converter)) or Cost(float("inf"), 0))
        with closing(Worker()) as worker:
            expected = worker.call(runners.start, model, feeds)
            return {
                converter.name: self._fault(worker, self._file(workload, converter), feeds, expected)
                or Cost(self.summary(r.seconds for r in runs), statistics.median(r.mebibytes for r in runs))
                for converter, runs in costs.items()
            }

    def inference(
        self, workload: Workload, converters: Sequence[Converter], loaded: Sequence[Converter] = ()
    ) -> tuple[Times, Times]:
        """The time of a request, and the time to load. The files of `loaded` also run through `graphferry.load`."""
        model, feeds = self.model(workload), workload.feeds()
        files = {converter.name: self._file(workload, converter) for converter in converters}
        for converter in converters:
            if converter not in (TF2ONNX, OVC) or not files[converter.name].exists():
                _remove(files[converter.name])
                converter.convert(model, files[converter.name])
        files |= {f"{converter.name}{THROUGH_LOAD}": files[converter.name] for converter in loaded}
        faults: Times = {}
        requests: dict[str, list[float]] = defaultdict(list)
        loads: dict[str, list[float]] = defaultdict(list)
        with closing(Worker()) as tensorflow:
            expected = tensorflow.call(runners.start, model, feeds)
            for _ in range(_LAUNCHES):
                with ExitStack() as stack:
                    workers = {}
                    for name in (name for name in files if name not in faults):
                        worker = stack.enter_context(closing(Worker()))
                        if fault := self._fault(worker, files[name], feeds, expected, name.endswith(THROUGH_LOAD)):
                            faults[name] = fault
                        else:
                            workers[name] = worker
                    for name, times in _time_in_turn({"tensorflow": tensorflow, **workers}).items():
                        requests[name].append(self.summary(times))
                    for name, worker in workers.items():
                        loads[name].append(worker.call(runners.load_milliseconds))
        return self._summed_up(requests) | faults, self._summed_up(loads) | faults

    def features(self, workload: Workload) -> tuple[list[float], Counter[str]]:
        """The least milliseconds of each contender in `features.least_times`, and the profile of the ONNX file."""
        model, feeds = self.model(workload), workload.feeds()
        files = [self._file(workload, converter) for converter in (ONNX, IR)]
        for converter, file in zip((ONNX, IR), files, strict=True):
            _remove(file)
            converter.convert(model, file)
        with closing(Worker()) as worker:
            times = worker.call(features.least_times, model, *files, feeds)
            return list(times.values()), worker.call(features.profile, files[0], feeds)

    def _summed_up(self, times: dict[str, list[float]]) -> Times:
        return {name: self.summary(each) for name, each in times.items()}


def _time_in_turn(workers: dict[str, Worker]) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in workers}
    for _ in range(_ROUNDS):
        for name, worker in workers.items():
            time.sleep(_SPIN_DOWN_SECONDS)
            times[name] += worker.call(runners.milliseconds, _ROUND_SECONDS)
    return times
