"""Models on their plain runtimes, or through `graphferry.load`. This is the part that runs in a child process."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.targets.openvino import COMPILE_SETTINGS

Feeds = dict[str, np.ndarray]
Opened = tuple[Callable[[], Any], list[list[str]]]  # a request, and the names that each of its results has


@dataclass(frozen=True)
class Contender:
    name: str
    path: Path
    through_load: bool = False


_requests: dict[str, Callable[[], Any]] = {}


def _open_tensorflow(path: Path, feeds: Feeds, threads: int) -> Opened:
    """Its numbers are tensors already. Strings come from NumPy, as they must for the others."""
    import tensorflow as tf
    import tensorflow_text  # noqa: F401 (it registers the tokenizers' ops)

    tf.config.threading.set_inter_op_parallelism_threads(threads)
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    model = tf.saved_model.load(str(path))
    tensors = {name: tf.constant(array) for name, array in feeds.items() if array.dtype != object}
    strings = {name: array for name, array in feeds.items() if array.dtype == object}
    names = list(model.signatures["serving_default"].structured_outputs)

    def request() -> list[Any]:
        texts = {name: tf.constant(array) for name, array in strings.items()}
        return list(map(model.signatures["serving_default"](**tensors, **texts).get, names))

    return request, [[name] for name in names]


def onnx_session(path: Path, threads: int, profile: Path | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_profiling, options.profile_file_prefix = profile is not None, str(profile)
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def openvino_request(path: Path, feeds: Feeds, threads: int, **settings: Any) -> tuple[Any, Feeds]:
    """With the feeds as OpenVINO takes them."""
    import openvino

    compiled = openvino.compile_model(path, "CPU", {**COMPILE_SETTINGS, "INFERENCE_NUM_THREADS": threads, **settings})
    return compiled.create_infer_request(), {n: x.astype(str) if x.dtype == object else x for n, x in feeds.items()}


def _open_onnx(path: Path, feeds: Feeds, threads: int) -> Opened:
    session = onnx_session(path, threads)
    return partial(session.run, None, feeds), [[output.name] for output in session.get_outputs()]


def _open_openvino(path: Path, feeds: Feeds, threads: int) -> Opened:
    request, feeds = openvino_request(path, feeds, threads)
    infer = partial(request.infer, feeds, share_inputs=True, share_outputs=True)
    return lambda: infer().to_tuple(), [list(output.names) for output in request.model_outputs]


def _open_litert(path: Path, feeds: Feeds, threads: int) -> Opened:
    """With its default kernels, which are XNNPACK's."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=threads)
    interpreter.allocate_tensors()
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()

    def request() -> list[Any]:
        for port in inputs:
            interpreter.set_tensor(port["index"], feeds[port["name"]])
        interpreter.invoke()
        return [interpreter.get_tensor(port["index"]) for port in outputs]

    return request, [[port["name"]] for port in outputs]


def _open_through_load(path: Path, feeds: Feeds, threads: int) -> Opened:
    import graphferry

    model = graphferry.load(path, threads=threads)
    return lambda: model(feeds).values(), [[port.name] for port in model.outputs]


def _clock(threads: int) -> Callable[[], float]:
    """CPU time is disturbed least by other work, but would add up that of several threads."""
    return time.process_time if threads == 1 else time.perf_counter


def _open(contender: Contender, feeds: Feeds, threads: int) -> Opened:
    by_suffix = {".onnx": _open_onnx, ".xml": _open_openvino, ".tflite": _open_litert}
    plain = by_suffix.get(contender.path.suffix, _open_tensorflow)
    return (_open_through_load if contender.through_load else plain)(contender.path, feeds, threads)


def start(contender: Contender, feeds: Feeds, threads: int) -> Feeds:
    """Load the model, and return its results under every name that they have."""
    _requests[contender.name], names = _open(contender, feeds, threads)
    results = _requests[contender.name]()
    return {name: np.array(result) for aliases, result in zip(names, results, strict=True) for name in aliases}


def load_milliseconds(contender: Contender, feeds: Feeds, threads: int) -> float:
    """Load the model again, now that the runtime is imported and the file is cached."""
    clock = _clock(threads)
    before = clock()
    loaded = _open(contender, feeds, threads)
    elapsed = clock() - before
    del loaded
    return elapsed * 1000


def milliseconds(name: str, for_seconds: float, threads: int) -> list[float]:
    """The time of each request that starts within `for_seconds`."""
    clock, request = _clock(threads), _requests[name]
    times, end = [], clock() + for_seconds
    while (before := clock()) < end:
        request()
        times.append((clock() - before) * 1000)
    return times
