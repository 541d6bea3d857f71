"""Check each contender's result, then time them in turn."""

from __future__ import annotations

import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks import profiles, runners
from benchmarks.converters import OVC, TF2ONNX, Converter, Cost
from benchmarks.runners import Contender, Feeds
from benchmarks.workloads import Workload
from graphferry.ir.given_data import as_bytes
from graphferry.support.errors import GraphferryError
from graphferry.support.isolation import Worker
from graphferry.verification.compare.arrays import Tolerance, compare

_ROUNDS, _ROUND_SECONDS = 4, 0.03
_SPIN_DOWN_SECONDS = 0.1  # runtimes keep their threads spinning after a call
_CONVERSIONS, _CONVERSION_SECONDS = 5, 10
_SAME_MODEL = Tolerance(1e-3, 1e-3)  # enough to tell that a file does the work; `verify` is for exactness
TENSORFLOW, THROUGH_LOAD = "tensorflow", "_through_load"

Times = dict[str, float | str]  # milliseconds for each contender, or why there are none


def _remove(file: Path) -> None:
    """With its weights, since graphferry does not write over a .bin that has no IR."""
    for each in (file, file.with_suffix(".bin")):
        each.unlink(missing_ok=True)


def _is_right(got: np.ndarray, want: np.ndarray) -> bool:
    if want.dtype == object:
        return np.array_equal(as_bytes(got), want)
    return compare(got, want, _SAME_MODEL).ok


@dataclass
class Bench:
    folder: Path
    given: Path | None  # a folder of SavedModels that stand in for those of the same name
    threads: int = 1
    launches: int = 3  # one file can take half as long again in one process as in the next
    _tensorflow: Worker = field(default_factory=Worker)
    _converted: set[Path] = field(default_factory=set)  # in this run

    def close(self) -> None:
        self._tensorflow.close()

    def model(self, workload: Workload) -> Path:
        if self.given and (self.given / workload.name).is_dir():
            return self.given / workload.name
        if not (path := self.folder / workload.name / "model").exists():
            path.parent.mkdir(exist_ok=True)
            workload.save(path)
        return path

    def file(self, workload: Workload, converter: Converter) -> Path:
        stands_in = self.model(workload).parent == self.given
        (folder := self.folder / (f"given_{workload.name}" if stands_in else workload.name)).mkdir(exist_ok=True)
        return folder / f"{converter.name}{converter.suffix}"

    def converted(self, workload: Workload, converter: Converter) -> Path:
        """Our files are made again in each run. The peers' are kept, as is the fact that they made none."""
        file = self.file(workload, converter)
        tried = file.with_suffix(".tried")
        if file not in self._converted and not (converter in (TF2ONNX, OVC) and tried.exists()):
            _remove(file)
            converter.convert(self.model(workload), file)
            self._converted.add(file)
            tried.touch()
        return file

    def _expected(self, workload: Workload, feeds: Feeds) -> Feeds:
        return self._tensorflow.call(runners.start, Contender(TENSORFLOW, self.model(workload)), feeds, self.threads)

    def _fault(self, worker: Worker, contender: Contender, feeds: Feeds, expected: Feeds) -> str | None:
        if not contender.path.exists():
            return "unsupported"
        try:
            results = worker.call(runners.start, contender, feeds, self.threads)
        except (GraphferryError, RuntimeError):
            return "does not run"
        is_right = all(name in results and _is_right(results[name], want) for name, want in expected.items())
        return None if is_right else "wrong"

    def conversion(self, workload: Workload, converters: Sequence[Converter]) -> dict[str, Cost | str]:
        model, feeds = self.model(workload), workload.feeds()
        costs: dict[Converter, list[Cost]] = {converter: [] for converter in converters}
        for _ in range(_CONVERSIONS):
            for converter, runs in costs.items():
                if sum(run.seconds for run in runs) < _CONVERSION_SECONDS:
                    _remove(self.file(workload, converter))
                    runs.append(converter.convert(model, self.file(workload, converter)) or Cost(float("inf"), 0))
        expected = self._expected(workload, feeds)
        with closing(Worker()) as worker:
            return {
                each.name: self._fault(worker, Contender(each.name, self.file(workload, each)), feeds, expected)
                or Cost(statistics.median(r.seconds for r in runs), statistics.median(r.mebibytes for r in runs))
                for each, runs in costs.items()
            }

    def inference(
        self, workload: Workload, converters: Sequence[Converter], loaded: Sequence[Converter] = ()
    ) -> tuple[Times, Times]:
        """The time of a request, and the time to load. The files of `loaded` also run through `graphferry.load`."""
        contenders = [Contender(each.name, self.converted(workload, each)) for each in converters]
        contenders += [Contender(each.name + THROUGH_LOAD, self.converted(workload, each), True) for each in loaded]
        feeds = workload.feeds()
        expected = self._expected(workload, feeds)
        faults: Times = {}
        requests: dict[str, list[float]] = defaultdict(list)
        loads: Times = {}
        for _ in range(self.launches):
            with ExitStack() as stack:
                workers = {TENSORFLOW: self._tensorflow}
                for contender in (each for each in contenders if each.name not in faults):
                    # A process for each, so that thread pools do not compete and a crash is its own.
                    worker = stack.enter_context(closing(Worker()))
                    if fault := self._fault(worker, contender, feeds, expected):
                        faults[contender.name] = fault
                        continue
                    workers[contender.name] = worker
                    if contender.name not in loads and not contender.through_load:
                        loads[contender.name] = worker.call(runners.load_milliseconds, contender, feeds, self.threads)
                for name, times in self.time_in_turn(workers).items():
                    requests[name].append(min(times))
        return {name: statistics.median(each) for name, each in requests.items()} | faults, loads | faults

    def profile(self, workload: Workload, converter: Converter) -> Counter[str]:
        """Empty for a file that is missing or does not run."""
        with closing(Worker()) as worker, suppress(GraphferryError, RuntimeError):
            return worker.call(profiles.kernel_microseconds, self.converted(workload, converter), workload.feeds())
        return Counter()

    def time_in_turn(self, workers: dict[str, Worker]) -> dict[str, list[float]]:
        times: dict[str, list[float]] = {name: [] for name in workers}
        for _ in range(_ROUNDS):
            for name, worker in workers.items():
                time.sleep(_SPIN_DOWN_SECONDS if self.threads > 1 else 0)
                times[name] += worker.call(runners.milliseconds, name, _ROUND_SECONDS, self.threads)
        return times
