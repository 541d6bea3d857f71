"""One model on its plain runtime. Each lives in a process of its own, so that thread pools do not compete."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

_call: Callable[[], Any]
_open: Callable[[], Any]


def _open_tensorflow(path: Path, feeds: dict[str, np.ndarray]) -> tuple[Callable[[], Any], list[list[str]]]:
    import tensorflow as tf

    model = tf.saved_model.load(str(path))
    tensors = {name: tf.constant(array) for name, array in feeds.items()}
    names = list(model.signatures["serving_default"].structured_outputs)
    return lambda: list(map(model.signatures["serving_default"](**tensors).get, names)), [[name] for name in names]


def _open_onnx(path: Path, feeds: dict[str, np.ndarray]) -> tuple[Callable[[], Any], list[list[str]]]:
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return partial(session.run, None, feeds), [[output.name] for output in session.get_outputs()]


def _open_openvino(path: Path, feeds: dict[str, np.ndarray]) -> tuple[Callable[[], Any], list[list[str]]]:
    import openvino

    compiled = openvino.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    feeds = {name: array.astype(str) if array.dtype == object else array for name, array in feeds.items()}
    infer = partial(compiled.create_infer_request().infer, feeds, share_inputs=True, share_outputs=True)
    return lambda: infer().to_tuple(), [list(output.names) for output in compiled.outputs]


def _open_through_load(path: Path, feeds: dict[str, np.ndarray]) -> tuple[Callable[[], Any], list[list[str]]]:
    import graphferry

    model = graphferry.load(path)
    return lambda: model(feeds).values(), [[port.name] for port in model.outputs]


def start(path: Path, feeds: dict[str, np.ndarray], through_load: bool = False) -> dict[str, np.ndarray]:
    """Load the model, and return its results under every name that they have."""
    global _call, _open
    plain = {".onnx": _open_onnx, ".xml": _open_openvino}.get(path.suffix, _open_tensorflow)
    _open = partial(_open_through_load if through_load else plain, path, feeds)
    _call, names = _open()
    return {name: np.array(result) for aliases, result in zip(names, _call(), strict=True) for name in aliases}


def load_milliseconds() -> float:
    """Load the model again, now that the runtime is imported and the file is cached."""
    before = time.perf_counter()
    loaded = _open()
    elapsed = time.perf_counter() - before
    del loaded
    return elapsed * 1000


def milliseconds(for_seconds: float) -> list[float]:
    _call()
    times, end = [], time.perf_counter() + for_seconds
    while (before := time.perf_counter()) < end:
        _call()
        times.append((time.perf_counter() - before) * 1000)
    return times
