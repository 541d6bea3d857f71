"""TensorFlow Lite files: published ones, and quantized ones that are made here. Their yardstick is LiteRT."""

from __future__ import annotations

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from keras import layers

from benchmarks import runners
from benchmarks.converters import IR, ONNX, OVC, TF2ONNX
from benchmarks.measuring import Bench, Times
from benchmarks.published import from_wheel
from benchmarks.runners import Contender, Feeds
from benchmarks.tables import header, latency, row
from benchmarks.workloads import Workload, rng
from graphferry.frontends.tflite.oracle.reference import LiteReference
from graphferry.frontends.tflite.program import open_program
from graphferry.support.errors import GraphferryError
from graphferry.support.isolation import Worker
from graphferry.support.options import SourceOptions
from graphferry.testing.lite import to_lite
from graphferry.verification.compare.arrays import Tolerance, compare

_SAME_MODEL = Tolerance(1e-3, 1e-3)
_LITERT = "litert"
_TF2ONNX = replace(TF2ONNX, command=tuple("--tflite" if part == "--saved-model" else part for part in TF2ONNX.command))
_CONVERTERS = [_TF2ONNX, ONNX, OVC, IR]


def _pixels(name: str, size: int) -> Feeds:
    return {name: rng.random((1, size, size, 3), np.float32)}


def _mediapipe(file: str, name: str, size: int) -> Workload:
    def save(path: Path) -> None:
        with tempfile.TemporaryDirectory() as temporary:
            from_wheel("mediapipe==0.10.9", "mediapipe/modules", folder := Path(temporary, "modules"))
            shutil.copyfile(next(folder.rglob(f"{file}.tflite")), path)

    return Workload(file, f"MediaPipe's {file}", save, partial(_pixels, name, size))


def _with_statistics(make: Callable[..., Any]) -> Any:
    """Without those of its own activations, an untrained network's fade to nothing."""
    model = make((224, 224, 3), weights=None, classifier_activation=None)
    for layer in filter(lambda layer: isinstance(layer, layers.BatchNormalization), model.layers):
        layer.momentum = 0.0
    model(rng.random((4, 224, 224, 3), np.float32), training=True)
    return model


def _encoder() -> Any:
    ids = keras.Input((64,), 1, "int32")
    x = layers.Embedding(5000, 256, keras.initializers.RandomNormal(0, 1))(ids)
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 64)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(256)(layers.Dense(1024, "gelu")(x)))
    return keras.Model(ids, x)


def _quantized(name: str, mode: str, make: Callable[[], Any], sample: Callable[[str], Feeds]) -> Workload:
    def save(path: Path) -> None:
        keras.utils.set_random_seed(0)
        model, (x,) = make(), sample("x").values()
        spec = tf.TensorSpec(x.shape, x.dtype, "x")
        contents = to_lite(tf.function(lambda x: model(x), autograph=False).get_concrete_function(spec), {"x": x}, mode)
        # The peers name ports after the tensors, and so do we where there is no signature.
        unpacked, builder = schema.ModelT.InitFromPackedBuf(contents, 0), flatbuffers.Builder()
        unpacked.signatureDefs = None
        builder.Finish(unpacked.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())

    return Workload(f"{name}_{mode}", f"{name}, {mode.replace('_', ' ')}", save, partial(sample, "serving_default_x:0"))


def _tokens(name: str) -> Feeds:
    return {name: rng.integers(5000, size=(1, 64), dtype=np.int32)}


_IMAGE = partial(_pixels, size=224)
_MOBILENET_V2 = partial(_with_statistics, keras.applications.MobileNetV2)
_MOBILENET_V3 = partial(_with_statistics, partial(keras.applications.MobileNetV3Small, include_preprocessing=False))
LITE = [
    _mediapipe("face_detection_short_range", "input", 128),
    _mediapipe("face_landmark", "input_1", 192),
    _mediapipe("hand_landmark_lite", "input_1", 224),
    _mediapipe("palm_detection_lite", "input_1", 192),
    _mediapipe("pose_detection", "input_1", 224),
    _quantized("mobilenet_v2", "int8", _MOBILENET_V2, _IMAGE),
    _quantized("mobilenet_v3", "int8", _MOBILENET_V3, _IMAGE),
    _quantized("mobilenet_v2", "int8_weights", _MOBILENET_V2, _IMAGE),
    _quantized("encoder", "int8", _encoder, _tokens),
    _quantized("encoder", "int8_weights", _encoder, _tokens),
]


def _files(bench: Bench, workload: Workload) -> tuple[Path, list[Contender]]:
    (folder := bench.folder / f"lite_{workload.name}").mkdir(exist_ok=True)
    if not (source := folder / "model.tflite").exists():
        workload.save(source)
    contenders = [Contender(each.name, folder / f"{each.name}{each.suffix}") for each in _CONVERTERS]
    for converter, contender in zip(_CONVERTERS, contenders, strict=True):
        if converter in (ONNX, IR) or not contender.path.exists():
            converter.convert(source, contender.path)
    return source, contenders


def _measure(bench: Bench, workload: Workload) -> tuple[Times, set[str]]:
    """The time of a request, and the files whose results lie outside LiteRT's bound."""
    (source, contenders), feeds = _files(bench, workload), workload.feeds()
    program = open_program(source, SourceOptions())
    oracle = LiteReference(program.model, program.interface)
    wanted, margins = oracle.run(feeds), oracle.margins(feeds)

    def is_right(results: Feeds) -> bool:
        pairs = ((results.get(name, np.zeros(0)), want, margins.get(name)) for name, want in wanted.items())
        return all(compare(got, want, _SAME_MODEL, margin).ok for got, want, margin in pairs)

    least, wrong = defaultdict(list), set()
    for _ in range(bench.launches):
        with ExitStack() as stack:
            workers = {_LITERT: stack.enter_context(closing(Worker()))}
            workers[_LITERT].call(runners.start, Contender(_LITERT, source), feeds, bench.threads)
            for contender in (each for each in contenders if each.path.exists()):
                with suppress(GraphferryError, RuntimeError):
                    worker = stack.enter_context(closing(Worker()))
                    results = worker.call(runners.start, contender, feeds, bench.threads)
                    wrong.update([] if is_right(results) else [contender.name])
                    workers[contender.name] = worker
            for name, times in bench.time_in_turn(workers).items():
                least[name].append(min(times))
    faults: Times = {each.name: "does not run" if each.path.exists() else "unsupported" for each in contenders}
    return faults | {name: median(times) for name, times in least.items()}, wrong


def print_lite(bench: Bench, workloads: list[Workload]) -> None:
    title = "TensorFlow Lite, in ms (over the peer's on the same runtime); * marks results outside LiteRT's bound"
    header(title, "Model", "LiteRT", "tf2onnx", "ONNX", "ovc", "IR")
    for workload in workloads:
        times, wrong = _measure(bench, workload)
        bases = {"tf2onnx": None, "onnx": times["tf2onnx"], "ovc": None, "ir": times["ovc"]}
        cells = [latency(times[name], base) + "*" * (name in wrong) for name, base in bases.items()]
        row(workload.title, latency(times[_LITERT]), *cells)
