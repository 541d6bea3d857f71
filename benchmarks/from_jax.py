"""The same Keras models, exported from the JAX back end and from TensorFlow's.

Keras takes its back end when it is imported, so each is exported by running this module in a process of its own.
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers

from benchmarks.converters import IR, ONNX
from benchmarks.lite import _encoder
from benchmarks.measuring import Bench
from benchmarks.tables import header, latency, row
from benchmarks.workloads import Workload, rng


def _recurrent(ids: Any) -> Any:
    x = layers.Embedding(5000, 128, keras.initializers.RandomNormal(0, 1), mask_zero=True)(ids)
    return layers.GRU(128)(layers.Bidirectional(layers.LSTM(128, return_sequences=True))(x))


_IDS = rng.integers(5000, size=(1, 64), dtype=np.int32)
_IMAGE = rng.random((1, 224, 224, 3), np.float32)
_MODELS = {
    "encoder": (lambda ids: _encoder()(ids), _IDS),
    "lstm_and_gru": (_recurrent, _IDS),
    "mobilenet_v2": (lambda x: keras.applications.MobileNetV2(weights=None)(x), _IMAGE),
    "resnet_50": (lambda x: keras.applications.ResNet50(weights=None)(x), _IMAGE),
}


def _export(name: str, path: str) -> None:
    keras.utils.set_random_seed(0)
    body, sample = _MODELS[name]
    x = keras.Input(sample.shape[1:], dtype=sample.dtype.name, name="x")
    keras.Model({"x": x}, {"y": body(x)}).export(path, verbose=False)


def _workload(name: str, back_end: str) -> Workload:
    def save(path: Path) -> None:
        command = [sys.executable, "-m", __name__, name, path]
        subprocess.run(command, check=True, env=os.environ | {"KERAS_BACKEND": back_end})

    return Workload(f"{name}_on_{back_end}", name.replace("_", " "), save, lambda: {"x": _MODELS[name][1]})


FROM_JAX = [_workload(name, "jax") for name in _MODELS]


def print_from_jax(bench: Bench, workloads: list[Workload]) -> None:
    title = "Keras models, in ms (exported from JAX over exported from TensorFlow)"
    header(title, "Model", "ONNX, TensorFlow", "ONNX, JAX", "IR, TensorFlow", "IR, JAX")
    for workload in workloads:
        twin = _workload(workload.name.removesuffix("_on_jax"), "tensorflow")
        ours, base = (bench.inference(each, (ONNX, IR))[0] for each in (workload, twin))
        pairs = [(latency(base[each.name]), latency(ours[each.name], base[each.name])) for each in (ONNX, IR)]
        row(workload.title, *pairs[0], *pairs[1])


if __name__ == "__main__":
    _export(*sys.argv[1:])
