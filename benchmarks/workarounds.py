"""What each step of a target costs: a request with it, over one without. The file without it may be wrong."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf

import graphferry
from benchmarks import runners
from benchmarks.measuring import Bench
from benchmarks.runners import Contender, Feeds
from benchmarks.workloads import Workload, noise
from fixtures.models import save_function
from graphferry.passes.pipeline import run_passes
from graphferry.support.errors import GraphferryError
from graphferry.support.isolation import Worker
from graphferry.targets.common.workarounds import Workaround
from graphferry.targets.onnx import pipeline as onnx_pipeline
from graphferry.targets.openvino import pipeline as openvino_pipeline

PIPELINES = {".onnx": onnx_pipeline, ".xml": openvino_pipeline}
_SIDE = 256
_FILTER, _BIAS = noise(1, 1, 8, 8), noise(_SIDE)


def _image(x: Any) -> Any:
    return tf.reshape(x, [-1, 32, _SIDE // 8, 8])


# For the steps that no whole model needs. Each takes a matrix of floats and one of small positive integers.
_PROBES: dict[str, Callable[[Any, Any], Any]] = {
    "exp": lambda x, i: tf.exp(x),
    "erf": lambda x, i: tf.math.erf(x),
    "sqrt": lambda x, i: tf.sqrt(tf.abs(x)),
    "softplus": lambda x, i: tf.nn.softplus(x),
    "log_sigmoid": lambda x, i: tf.math.log(tf.sigmoid(x)),
    "log_softmax": lambda x, i: tf.nn.log_softmax(x),
    "erfc": lambda x, i: tf.math.erfc(x),
    "gelu": lambda x, i: x * 0.5 * (1 + tf.math.erf(x * 0.5**0.5)),
    "relu": lambda x, i: tf.nn.relu(x),
    "clip": lambda x, i: tf.nn.relu6(x),
    "maximum": lambda x, i: tf.maximum(x, x[::-1]),
    "reduce_max": lambda x, i: tf.reduce_max(x, 1),
    "reduce_mean": lambda x, i: tf.reduce_mean(x, [0, 1]),
    "select": lambda x, i: tf.where(x[:, :1] > 0, i, i[::-1]),
    "floor_of_quotient": lambda x, i: tf.floor(x * 0.7 / 0.3),
    "clip_integers": lambda x, i: tf.maximum(tf.minimum(i, 50), 5),
    "select_booleans": lambda x, i: tf.where(x > 0, i > 9, i < 50),
    "backwards": lambda x, i: x[200::-2],
    "from_the_end": lambda x, i: x[-200:220],
    "batched_gather": lambda x, i: tf.gather(_image(x), i[:8, :16] % 32, batch_dims=1),
    "tile_by_sizes": lambda x, i: tf.tile(_image(x), tf.minimum(tf.shape(_image(x)), 2)),
    "open_columns": lambda x, i: tf.matmul(x, x, transpose_b=True) + _BIAS,
    "float64_layers": lambda x, i: tf.nn.log_softmax(tf.nn.leaky_relu(tf.cast(x, tf.float64))),
    "unsigned": lambda x, i: tf.math.top_k(tf.cast(i, tf.uint64), 4)[1],
    "short_extremes": lambda x, i: tf.reduce_max(tf.cast(i, tf.int16), 1),
    "float_remainder": lambda x, i: x % 0.3,
    "float16": lambda x, i: tf.cast(tf.cast(x, tf.float16) * 3, tf.float32),
    "float64": lambda x, i: tf.cast(tf.math.sinh(tf.cast(x, tf.float64)), tf.float32),
    "floor_div": lambda x, i: (i - 50) // i[::-1],
    "floor_mod": lambda x, i: (i - 50) % i[::-1],
    "shifts": lambda x, i: tf.bitwise.right_shift(tf.bitwise.left_shift(i, 3), 2),
    "integer_product": lambda x, i: tf.matmul(i[:32], i[:32], transpose_b=True),
    "integer_sum": lambda x, i: tf.reduce_sum(i, 1),
    "int64_extremes": lambda x, i: tf.reduce_max(tf.maximum(tf.cast(i, tf.int64) * 2**20, 7), 1),
    "bytes": lambda x, i: tf.cast(i, tf.uint8) * 3,
    "pad": lambda x, i: tf.pad(i, [[1, 1], [2, 2]], constant_values=2**30 + 1),
    "tile": lambda x, i: tf.tile(_image(x)[:, :1], [1, 32, 2, 1]),
    "top_k": lambda x, i: tf.math.top_k(x, 16)[1],
    "unique_rows": lambda x, i: tf.raw_ops.UniqueV2(x=i[:, :2], axis=[0])[1],
    "buckets": lambda x, i: tf.raw_ops.Bucketize(input=x, boundaries=list(np.linspace(-1, 1, 99))),
    "scatter_max": lambda x, i: tf.math.unsorted_segment_max(i, i[:, 0], 100),
    "max_pool": lambda x, i: tf.nn.max_pool2d(_image(x), 3, 2, "SAME"),
    "strided_convolution": lambda x, i: tf.nn.conv2d(_image(x), _FILTER, 2, "SAME"),
    "open_product": lambda x, i: tf.matmul(x, x, transpose_a=True) * 0.5,
    "outer_product": lambda x, i: tf.matmul(x[:, :1], x[:1]),
    "loop": lambda x, i: tf.scan(lambda total, row: total * 0.5 + row, x),
}


def _probe(name: str) -> Workload:
    def save(path: Path) -> None:
        shape = [None, _SIDE]
        save_function(path, lambda x, i: {"y": _PROBES[name](x, i)}, [], x=(shape, tf.float32), i=(shape, tf.int32))

    def feeds() -> Feeds:
        return {"x": noise(_SIDE, _SIDE), "i": np.random.default_rng(0).integers(1, 100, (_SIDE, _SIDE), np.int32)}

    return Workload(f"probe_{name}", f"{name} alone", save, feeds)


PROBES = list(map(_probe, _PROBES))


def names_of(pipeline: ModuleType) -> dict[Workaround, str]:
    modules = filter(inspect.ismodule, vars(pipeline).values())
    return {
        each: f"{module.__name__.rpartition('.')[2]}.{name}"
        for module in modules
        for name, each in vars(module).items()
        if isinstance(each, Workaround) and each in pipeline.WORKAROUNDS
    }


@contextmanager
def _without(pipeline: ModuleType, left_out: str | None) -> Iterator[set[str]]:
    """Gives the names of the workarounds and passes that rewrite something."""
    used: set[str] = set()

    def rewrite(name: str, workaround: Workaround, /, *operands: Any, **attrs: Any) -> Any:
        result = None if name == left_out else workaround.rewrite(*operands, **attrs)
        used.update([] if result is None else [name])
        return result

    def run(graph: Any, passes: Sequence[Any], **options: Any) -> Any:
        for step in passes:
            if (name := getattr(step, "func", step).__name__) != left_out:
                before, graph = graph, run_passes(graph, [step], **options)
                used.update([] if graph is before or name == "work_around" else [name])
        return graph

    names = names_of(pipeline)
    watched = [each._replace(rewrite=partial(rewrite, names[each], each)) for each in pipeline.WORKAROUNDS]
    with mock.patch.multiple(pipeline, WORKAROUNDS=watched, run_passes=run):
        yield used


def _ratio(usual: Path, other: Path, feeds: Feeds) -> float:
    with closing(Worker()) as worker:
        for file in (usual, other):
            worker.call(runners.start, Contender(file.stem, file), feeds, 1)
        turns = [[min(worker.call(runners.milliseconds, f.stem, 0.02, 1)) for f in (usual, other)] for _ in range(6)]
    return float(np.divide(*np.min(turns, axis=0)))


def costs(bench: Bench, workload: Workload, suffix: str, known: Sequence[str]) -> dict[str, float | None]:
    """Of each step that the workload needs, but for the `known` ones. None if no file runs without it."""
    model, pipeline = graphferry.convert(bench.model(workload)), PIPELINES[suffix]
    usual, other = (bench.folder / f"{name}{suffix}" for name in ("with", "without"))
    with _without(pipeline, None) as used:
        try:
            model.save(usual)
        except GraphferryError:  # a probe of float64
            return {}
    found: dict[str, float | None] = {}
    for name in sorted(used.difference(known)):
        try:
            with _without(pipeline, name):
                model.save(other)
            found[name] = _ratio(usual, other, workload.feeds())
        except Exception:  # a later step, or the runtime, counts on this one
            found[name] = None
    return found
