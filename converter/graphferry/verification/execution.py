"""Run a converted file on a list of inputs. This is the part that happens in the child process."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from graphferry.formats.metadata import Metadata
from graphferry.ir import Array
from graphferry.runtime.backends.base import SessionOptions
from graphferry.runtime.loading import LoadedModel, runtime
from graphferry.support.errors import Crash, GraphferryError, RunError
from graphferry.support.isolation import Worker

Feeds = dict[str, Array]
_MOST_TIMINGS = 10
_PATIENCE = 1.5  # seconds


@dataclass
class Execution:
    metadata: Metadata
    is_ours: bool
    runtime: str
    device: str
    results: list[Feeds | GraphferryError] = field(default_factory=list)
    off_device: list[str] = field(default_factory=list)
    milliseconds: float | None = None


def best_milliseconds(run: Callable[[], object]) -> float:
    """The least of several times: a first run sets things up, and the machine's other work only ever adds.

    Where a run has had to wait for a core, its CPU time is the lesser. A coarse clock may give 0 for that.
    """
    times: list[float] = []
    while len(times) < _MOST_TIMINGS and sum(times) < (_PATIENCE if len(times) < 3 else _PATIENCE / 10):
        start, cpu_start = time.perf_counter(), time.process_time()
        run()
        times.append(min(time.perf_counter() - start, time.process_time() - cpu_start or math.inf))
    return min(times) * 1000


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
        except Crash:
            raise
        except GraphferryError as error:
            results.append(error)
    return results


@lru_cache(maxsize=2)
def _kept_model(path: Path, stamp: int) -> LoadedModel:
    return LoadedModel(path, "cpu")


def kept_model(path: Path, device: str, *, for_the_last_time: bool = False) -> LoadedModel:
    """Loading can take longer than all the trials, so the child keeps the last files. Each use starts a new state."""
    if device.lower() != "cpu" or not path.is_file():
        return LoadedModel(path, device, SessionOptions(profile=device.lower() == "gpu"))
    model = _kept_model(path.absolute(), path.stat().st_mtime_ns)
    model.reset()
    if for_the_last_time:
        _kept_model.cache_clear()
    return model


def execute(path: Path, device: str, trials: Sequence[Feeds], half: bool = False) -> Execution:
    return _execution(LoadedModel(path, device, SessionOptions(profile=device.lower() == "gpu", half=half)), trials)


def execute_kept(path: Path, device: str, trials: Sequence[Feeds], timed: Feeds | None = None) -> Execution:
    execution = _execution(model := kept_model(path, device), trials)
    if timed is not None:
        with suppress(GraphferryError):  # the trials have shown it
            execution.milliseconds = best_milliseconds(lambda: model(_fed(model, timed)))
    return execution


def _execution(model: LoadedModel, trials: Sequence[Feeds]) -> Execution:
    target = model._target
    session, version = model._session, f"{target.runtime_name} {runtime(target).VERSION}"
    execution = Execution(session.metadata, session.is_ours, version, str(model._device.name))
    execution.results = results_of(model, trials)
    if model._device.kind == "gpu" and not all(isinstance(result, GraphferryError) for result in execution.results):
        execution.off_device = session.off_device()
    return execution


def opened_in(worker: Worker, path: Path, device: str) -> Execution | None:
    """A file that does not load is reported with the results; a missing file or device is an error now."""
    try:
        return worker.call(execute_kept, path, device, [])
    except RunError:
        return None
