"""What each step of a target costs: a request with it, over one without. The file without it may be wrong."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np

import graphferry
from benchmarks import runners
from benchmarks.measuring import Bench
from benchmarks.runners import Contender, Feeds
from benchmarks.workloads import Workload
from graphferry.passes.pipeline import run_passes
from graphferry.support.errors import GraphferryError
from graphferry.support.isolation import Worker
from graphferry.targets.common.workarounds import Workaround
from graphferry.targets.onnx import pipeline as onnx_pipeline
from graphferry.targets.openvino import builder
from graphferry.targets.openvino import pipeline as openvino_pipeline
from graphferry.targets.openvino.lowerings import indexing, layout
from graphferry.targets.openvino.workarounds import symbols

PIPELINES = {".onnx": onnx_pipeline, ".xml": openvino_pipeline}


# The workarounds that OpenVINO's lowerings call: the modules that do so, and a function that leaves each out.
_IN_LOWERINGS: dict[str, tuple[list[ModuleType], Callable[..., Any]]] = {
    "with_own_symbols": ([symbols, builder, layout], lambda b, x, value: x),
    "at_safe_rank": ([builder], lambda b, kind, inputs, attrs, result: result),
    "captures_to_copy": ([builder], lambda body: ()),
    "must_vary": ([builder], lambda node: False),
    "may_be_an_input": ([indexing], lambda x: False),
}


def names_of(pipeline: ModuleType) -> dict[Workaround, str]:
    modules = filter(inspect.ismodule, vars(pipeline).values())
    return {
        each: f"{module.__name__.rpartition('.')[2]}.{name}"
        for module in modules
        for name, each in vars(module).items()
        if isinstance(each, Workaround) and each in pipeline.WORKAROUNDS
    }


@contextmanager
def _without(pipeline: ModuleType, left_out: str | None) -> Iterator[dict[str, bool]]:
    """Gives the name of each workaround and pass, and whether it has rewritten anything."""
    names = names_of(pipeline)
    used = dict.fromkeys(names.values(), False)

    def note(name: str, has_rewritten: bool) -> None:
        used[name] = used.get(name, False) or has_rewritten

    def rewrite(name: str, workaround: Workaround, /, *operands: Any, **attrs: Any) -> Any:
        result = None if name == left_out else workaround.rewrite(*operands, **attrs)
        note(name, result is not None)
        return result

    def run(graph: Any, passes: Sequence[Any], **options: Any) -> Any:
        for step in passes:
            if (name := getattr(step, "func", step).__name__) != left_out:
                before, graph = graph, run_passes(graph, [step], **options)
                note(name, graph is not before)
        used.pop("work_around", None)  # its steps have their own names
        return graph

    def lower(name: str, usual: Callable[..., Any], plain: Callable[..., Any], *arguments: Any) -> Any:
        result = (plain if name == left_out else usual)(*arguments)
        note(name, bool(result) if isinstance(result, list) else result is not plain(*arguments))
        return result

    watched = [each._replace(rewrite=partial(rewrite, names[each], each)) for each in pipeline.WORKAROUNDS]
    with mock.patch.multiple(pipeline, WORKAROUNDS=watched, run_passes=run), ExitStack() as patches:
        for name, (callers, plain) in _IN_LOWERINGS.items():
            for caller in callers:
                patches.enter_context(
                    mock.patch.object(caller, name, partial(lower, name, getattr(caller, name), plain))
                )
        yield used


def _ratio(usual: Path, other: Path, feeds: Feeds) -> float:
    with closing(Worker()) as worker:
        for file in (usual, other):
            worker.call(runners.start, Contender(file.stem, file), feeds, 1)
        turns = [[min(worker.call(runners.milliseconds, f.stem, 0.02, 1)) for f in (usual, other)] for _ in range(6)]
    return float(np.divide(*np.min(turns, axis=0)))


class Costs:
    """Of one target's steps, over the workloads that have been measured."""

    def __init__(self, bench: Bench, suffix: str) -> None:
        self._bench, self._pipeline = bench, PIPELINES[suffix]
        self._usual, self._other = (bench.folder / f"{name}{suffix}" for name in ("with", "without"))
        self._steps: set[str] = set()
        self._ratios: dict[str, float | None] = {}

    @property
    def untimed(self) -> list[str]:
        return sorted(self._steps.difference(self._ratios))

    def measure(self, workload: Workload, *, again: bool) -> dict[str, float | None]:
        """Each step that the workload needs; None if no file runs without it. `again` repeats those timed before."""
        model = graphferry.convert(self._bench.model(workload))
        with _without(self._pipeline, None) as used:
            try:
                model.save(self._usual)
            except GraphferryError:  # a probe of float64
                return {}
        self._steps.update(used)
        wanted = (name for name in sorted(used) if name not in self._ratios or (again and self._ratios[name]))
        found = {name: self._cost(model, name, workload) for name in wanted if used[name]}
        self._ratios |= found
        return found

    def _cost(self, model: graphferry.Model, name: str, workload: Workload) -> float | None:
        try:
            with _without(self._pipeline, name):
                model.save(self._other)
            return _ratio(self._usual, self._other, workload.feeds())
        except Exception:  # a later step, or the runtime, counts on this one
            return None
