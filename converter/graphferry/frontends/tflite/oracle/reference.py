"""LiteRT's reference kernels: the answer that converted models are held to. Its other kernels say how closely."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from graphferry.frontends.base import InnerValue, Rejected
from graphferry.frontends.tflite.oracle import select_ops, session
from graphferry.frontends.tflite.ports import Interface
from graphferry.frontends.tflite.reading.model import Model, Tensor
from graphferry.frontends.tflite.translating.foreign import custom_settings
from graphferry.ir import Array
from graphferry.support.errors import Crash, InputError
from graphferry.support.isolation import Worker

_ROUNDING = 1.001  # a level of a float output is a difference of two rounded products
_LARGEST = np.finfo(np.float32).max


def _installed_version() -> str:
    try:
        return metadata.version("ai-edge-litert")
    except metadata.PackageNotFoundError:
        advice = "install graphferry with its 'litert' extra, or pip install ai-edge-litert"
        raise InputError("running the original model needs LiteRT, which is not installed.", advice=advice) from None


def _distance(first: Array, second: Array) -> float:
    if first.shape != second.shape:
        return 0.0
    with np.errstate(invalid="ignore"):
        errors = np.abs(first.astype(np.complex128) - second)
    return float(errors[np.isfinite(errors)].max(initial=0))


def _with_infinities(reference: Array, default: Array) -> Array:
    """The reference kernels clip an overflow to the largest float. The default ones give infinity, as we do."""
    if reference.dtype != np.float32 or reference.shape != default.shape:
        return reference
    # XNNPACK may lose the infinity on the way: without AVX-512, its logarithm of infinity is 88.
    lost = (np.abs(reference) == _LARGEST) & (np.abs(default) < _LARGEST / 2)
    restored = np.where(lost, np.copysign(np.float32(np.inf), reference), reference)
    return np.where(np.isfinite(reference) & np.isinf(default), default, restored)


class LiteReference:
    framework = "LiteRT"

    def __init__(self, model: Model, interface: Interface, worker: Worker | None = None) -> None:
        """It starts a child process of its own, unless it is given one."""
        self.version, self._interface, self._worker = _installed_version(), interface, worker or Worker()
        if worker is None:
            weakref.finalize(self, self._worker.close)
        self._frozen = {f"frozen {tensor.name}": array for tensor, array in interface.frozen.items()}
        inputs = {**interface.inputs, **dict(zip(self._frozen, interface.frozen, strict=True))}
        self._part = session.part_of(model, interface.subgraph, inputs, interface.outputs, interface.operators)
        if interface.is_whole:
            self._part = replace(self._part, signature=interface.signature, operators=None)
        self._runner = select_ops.run if select_ops.has_select_ops(model, interface.operators) else session.run
        self._makers = {tensor: node for node in interface.operators for tensor in node.outputs}

    def _request(self, kernels: str, feeds: Mapping[str, Array], inner: Sequence[Tensor] = ()) -> Callable[[], Any]:
        fed = {name: np.array(array, order="C") for name, array in {**feeds, **self._frozen}.items()}
        positions, resets = [tensor.position for tensor in inner], not self._interface.carries_state
        return partial(self._runner, self._part, kernels, fed, positions, resets)

    def _in_worker(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._worker.call(function, *arguments)
        except Crash as crash:
            raise Rejected("LiteRT crashes on these inputs.", details=crash.details) from crash

    def time(self, timer: Callable[[Callable[[], object]], float], feeds: Mapping[str, Array]) -> float:
        """With the kernels that its users get."""
        return float(self._in_worker(timer, self._request(session.DEFAULT, feeds)))

    def _run(self, kernels: str, feeds: Mapping[str, Array], inner: Sequence[Tensor] = ()) -> list[Array]:
        results: list[Array] = self._in_worker(self._request(kernels, feeds, inner))
        self._clear_unused_detections(dict(zip(inner or self._interface.outputs.values(), results, strict=True)))
        return results

    def _clear_unused_detections(self, results: Mapping[Tensor, Array]) -> None:
        """Past the number of detections, LiteRT leaves whatever was in memory."""
        for node in self._interface.operators:
            if node.op == "TFLite_Detection_PostProcess" and node.outputs[-1] in results:
                settings = custom_settings(node) or {}
                rows = 1 if settings.get("use_regular_nms") else settings.get("max_classes_per_detection", 1)
                for tensor in filter(results.__contains__, node.outputs[:-1]):
                    results[tensor][:, int(results[node.outputs[-1]].item()) * rows :] = 0

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        results = self._run(session.REFERENCE, feeds)
        if any(each.dtype == np.float32 for each in results) and not self._interface.carries_state:
            with suppress(Rejected):
                results = list(map(_with_infinities, results, self._run(session.DEFAULT, feeds)))
        return dict(zip(self._interface.outputs, results, strict=True))

    def _level(self, tensor: Tensor) -> float:
        """What one level is, in a tensor that is quantized or has just been dequantized."""
        maker = self._makers.get(tensor)
        if maker is not None and maker.op == "DEQUANTIZE" and maker.operands[0].is_quantized:
            return float(maker.operands[0].scale.max()) * _ROUNDING
        return float(tensor.is_quantized)

    def _margins(self, tensors: Sequence[Tensor], feeds: Mapping[str, Array], *, inner: bool) -> list[float]:
        """One level, or twice the distance between LiteRT's own kernels."""
        margins = [self._level(tensor) for tensor in tensors]
        if self._interface.carries_state:  # another run would start from another state
            return margins
        wanted = self._run(session.REFERENCE, feeds, tensors if inner else ())
        for kernels in session.OTHER_KERNELS:
            with suppress(Rejected):
                others = self._run(kernels, feeds, tensors if inner else ())
                for position, (tensor, want, other) in enumerate(zip(tensors, wanted, others, strict=True)):
                    if tensor.is_quantized or want.dtype.kind in "fc":
                        margins[position] = max(margins[position], 2 * _distance(want, other))
        return margins

    def margins(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        outputs = self._interface.outputs
        margins = self._margins(list(outputs.values()), feeds, inner=False)
        return {name: np.asarray(margin) for name, margin in zip(outputs, margins, strict=True) if margin}

    def values_inside(self, feeds: Mapping[str, Array]) -> list[InnerValue]:
        tensors = [tensor for tensor in self._makers if tensor.type not in ("resource", "variant")]
        values, margins = self._run(session.REFERENCE, feeds, tensors), self._margins(tensors, feeds, inner=True)
        found = []
        for tensor, value, margin in zip(tensors, values, margins, strict=True):
            node = self._makers[tensor]
            reads = [self._makers[each].name for each in node.operands if each in self._makers]
            held = (value - tensor.zero).astype(np.float32) if tensor.is_quantized else value
            found.append(InnerValue(node.name, node.op, reads, held, np.asarray(margin)))
        return found
