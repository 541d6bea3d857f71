"""Time models with raw features by CPU time on one thread, which other work on the machine disturbs least."""

from __future__ import annotations

import json
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.targets.openvino import COMPILE_SETTINGS

Feeds = dict[str, np.ndarray]
_ROUNDS, _CALLS = 30, 10


def _session(file: Path, profile: Path | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_profiling, options.profile_file_prefix = profile is not None, str(profile)
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def _cpu_milliseconds(call: Callable[[], Any]) -> float:
    before = time.process_time()
    call()
    return (time.process_time() - before) * 1000


def least_times(model: Path, onnx: Path, ir: Path, feeds: Feeds) -> dict[str, float]:
    """Call this in a new process, where TensorFlow's threads can still be set."""
    import openvino
    import tensorflow as tf

    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    loaded, session = tf.saved_model.load(str(model)), _session(onnx)
    serve, tensors = loaded.signatures["serving_default"], {name: tf.constant(x) for name, x in feeds.items()}
    request = openvino.compile_model(ir, "CPU", COMPILE_SETTINGS | {"INFERENCE_NUM_THREADS": 1}).create_infer_request()
    texts = {name: x.astype(str) for name, x in feeds.items()}
    calls: dict[str, Callable[[], Any]] = {
        "tensorflow": lambda: list(serve(**tensors).values()),
        "tensorflow_from_numpy": lambda: list(serve(**{name: tf.constant(x) for name, x in feeds.items()}).values()),
        "onnx": lambda: session.run(None, feeds),
        "ir": lambda: request.infer(texts).to_tuple(),
    }
    for call in calls.values():
        np.testing.assert_allclose(call(), calls["tensorflow"](), rtol=1e-4, atol=1e-5)
    times = defaultdict(list)
    for _ in range(_ROUNDS):
        for name, call in calls.items():
            times[name] += [_cpu_milliseconds(call) for _ in range(_CALLS)]
    return {name: min(each) for name, each in times.items()}


def profile(onnx: Path, feeds: Feeds) -> Counter[str]:
    """Each operator's share of onnxruntime's time in kernels, from the least time of each of its runs in a request."""
    with tempfile.TemporaryDirectory() as folder:
        session = _session(onnx, Path(folder) / "profile")
        for _ in range(_CALLS):
            session.run(None, feeds)
        events = json.loads(Path(session.end_profiling()).read_text(encoding="utf-8"))
    # The time of an If or a Loop is that of the nodes inside it.
    runs = [(each["args"]["op_name"], each["dur"]) for each in events if each["cat"] == "Node"]
    runs = [run for run in runs if run[0] not in ("If", "Loop")]
    least = np.reshape([duration for _, duration in runs], (_CALLS, -1)).min(0)
    shares: Counter[str] = Counter()
    for (operator, _), duration in zip(runs, least, strict=False):
        shares[operator] += duration / least.sum()
    return shares
