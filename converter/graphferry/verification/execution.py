"""Run a converted file on a list of inputs. This is the part that happens in the child process."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from graphferry.formats.metadata import Metadata
from graphferry.ir import Array
from graphferry.runtime.backends.base import SessionOptions
from graphferry.runtime.loading import LoadedModel, runtime
from graphferry.support.errors import GraphferryError, RunError
from graphferry.support.isolation import Worker
from graphferry.targets import target_of

Feeds = dict[str, Array]


@dataclass
class Execution:
    metadata: Metadata
    is_ours: bool
    runtime: str
    device: str
    results: list[Feeds | GraphferryError] = field(default_factory=list)
    off_device: list[str] = field(default_factory=list)
    milliseconds: float | None = None


def median_milliseconds(run: Callable[[], object], budget_seconds: float = 0.3) -> float:
    times: list[float] = []
    while not times or (sum(times) < budget_seconds and len(times) < 30):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def _for_foreign_file(feeds: Feeds, metadata: Metadata) -> Feeds:
    """Other converters drop the inputs that no output needs."""
    taken = {port.name.removesuffix(":0") for port in metadata.inputs}
    return {name: array for name, array in feeds.items() if name.removesuffix(":0") in taken}


def _fed(model: LoadedModel, feeds: Feeds) -> Feeds:
    return feeds if model._session.is_ours else _for_foreign_file(feeds, model._session.metadata)


def results_of(model: LoadedModel, trials: Sequence[Feeds]) -> list[Feeds | GraphferryError]:
    results: list[Feeds | GraphferryError] = []
    for feeds in trials:
        try:
            results.append(model(_fed(model, feeds)))
        except GraphferryError as error:
            results.append(error)
    return results


def execute(path: Path, device: str, trials: Sequence[Feeds], half: bool = False, timed: bool = False) -> Execution:
    on_gpu, target = device.lower() == "gpu", target_of(path)
    model = LoadedModel(path, device, SessionOptions(profile=on_gpu, half=half))
    session, version = model._session, f"{target.runtime_name} {runtime(target).VERSION}"
    execution = Execution(session.metadata, session.is_ours, version, str(model._device.name))
    execution.results = results_of(model, trials)
    pairs = zip(trials, execution.results, strict=True)
    accepted = [_fed(model, feeds) for feeds, result in pairs if not isinstance(result, GraphferryError)]
    if accepted and on_gpu:
        execution.off_device = session.off_device()
    if accepted and timed:
        execution.milliseconds = median_milliseconds(lambda: model(accepted[-1]))
    return execution


def opened_in(worker: Worker, path: Path, device: str) -> Execution | None:
    """A file that does not load is reported with the results; a missing file or device is an error now."""
    try:
        return worker.call(execute, path, device, [])
    except RunError:
        return None
