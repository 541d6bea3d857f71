"""The ops that are not held to TensorFlow's answer for NaN. docs/exactness.md says what that would cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from graphferry.readers.interface import Interface
from graphferry.readers.source import Source
from graphferry.targets import ONNX, OPENVINO
from graphferry.targets.base import Target
from graphferry.translators.driver import needed_nodes
from graphferry.translators.unsupported import reachable

_CONVOLUTIONS = ("Conv", "DepthwiseConv")
# The layers, the ops that are fused into them, and what comes of it.
_FUSED: dict[Target, list[tuple[tuple[str, ...], tuple[str, ...], str]]] = {
    ONNX: [
        (
            _CONVOLUTIONS,
            ("MaxPool", "MaxPoolV2", "MaxPool3D"),
            "after a convolution may differ from TensorFlow for NaN and minus infinity; keep NaN out of the inputs",
        )
    ],
    OPENVINO: [
        (_CONVOLUTIONS, ("Relu", "Relu6"), "after a convolution turns NaN into 0; keep NaN out of the inputs"),
        (
            (*_CONVOLUTIONS, "MatMul", "BatchMatMul", "Einsum"),
            ("Erf", "Erfc"),
            "in a layer's GELU may turn infinity into NaN, and a number past 1.7e38 into infinity",
        ),
    ],
}


def nonfinite_notes(source: Source, interface: Interface, targets: Iterable[Target]) -> Iterator[str]:
    ops = {node.op for node in reachable(needed_nodes(source, interface), source.library)}
    for target in dict.fromkeys(targets):
        for layers, listed, effect in _FUSED[target]:
            if any(op.startswith(layers) for op in ops) and (found := " or ".join(op for op in listed if op in ops)):
                yield f"on {target.runtime_name}, {found} {effect}"
