"""Where a request's time goes in each runtime's kernels."""

from __future__ import annotations

import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.runners import Feeds, onnx_session, openvino_request

_REQUESTS = 5


def _onnx_kernels(file: Path, feeds: Feeds) -> list[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        session = onnx_session(file, 1, Path(folder) / "profile")
        for _ in range(_REQUESTS):
            session.run(None, feeds)
        events = json.loads(Path(session.end_profiling()).read_text(encoding="utf-8"))
    # The time of an If or a Loop is that of the nodes inside it.
    runs = [(each["args"]["op_name"], each["dur"]) for each in events if each["cat"] == "Node"]
    runs = [run for run in runs if run[0] not in ("If", "Loop")]
    least = np.reshape([duration for _, duration in runs], (_REQUESTS, -1)).min(0)
    return [(operator, duration) for (operator, _), duration in zip(runs, least, strict=False)]


def _openvino_kernels(file: Path, feeds: Feeds) -> list[tuple[str, float]]:
    request, feeds = openvino_request(file, feeds, 1, PERF_COUNT="YES")
    totals = []
    for count in range(1, _REQUESTS + 1):
        request.infer(feeds)
        nodes = request.profiling_info
        totals.append([node.real_time.total_seconds() * 1e6 * count for node in nodes])  # it gives the mean so far
    least = np.diff(totals, axis=0).min(0).clip(0)
    ran = [(node, duration) for node, duration in zip(nodes, least, strict=True) if node.status.name == "EXECUTED"]
    return [(f"{node.node_type} ({node.exec_type})", duration) for node, duration in ran]


def kernel_microseconds(file: Path, feeds: Feeds) -> Counter[str]:
    """By operator. OpenVINO's also have the name of their kernel, which starts with `ref` for a slow, general one."""
    times: Counter[str] = Counter()
    for kernel, duration in (_onnx_kernels if file.suffix == ".onnx" else _openvino_kernels)(file, feeds):
        times[kernel] += duration
    return times
