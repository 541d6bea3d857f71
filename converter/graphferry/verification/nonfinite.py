"""The ops that are not held to TensorFlow's answer for NaN. docs/exactness.md says what that would cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from graphferry.readers.interface import Interface
from graphferry.readers.source import Source
from graphferry.targets import ONNX, OPENVINO
from graphferry.targets.base import Target
from graphferry.translators.driver import needed_nodes
from graphferry.translators.unsupported import reachable

_AFTER_A_CONVOLUTION = {
    ONNX: (("MaxPool", "MaxPoolV2", "MaxPool3D"), "may differ from TensorFlow for NaN and minus infinity"),
    OPENVINO: (("Relu", "Relu6"), "turns NaN into 0"),
}


def nonfinite_notes(source: Source, interface: Interface, targets: Iterable[Target]) -> Iterator[str]:
    ops = {node.op for node in reachable(needed_nodes(source, interface), source.library)}
    if not any(op.startswith(("Conv", "DepthwiseConv")) for op in ops):
        return
    for target in dict.fromkeys(targets):
        listed, effect = _AFTER_A_CONVOLUTION[target]
        if found := " or ".join(op for op in listed if op in ops):
            yield f"on {target.runtime_name}, {found} after a convolution {effect}; keep NaN out of the inputs"
