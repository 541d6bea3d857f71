"""The harness's conversion step. It runs in the child process, since a target's library may crash too.

A live TensorFlow object cannot be sent there, and is converted in the test's own process.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from graphferry.api.model import Conversion
from graphferry.api.port_options import WIDE_TYPES
from graphferry.formats.metadata import Port
from graphferry.frontends.tensorflow.preparing.interface import choose_interface
from graphferry.frontends.tensorflow.reading.opening import open_source
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.support.errors import GraphferryWarning
from graphferry.targets import ONNX, target_of
from graphferry.targets.base import DEFAULT_OPSET, SaveOptions


@dataclass
class Converted:
    copied: set[str]  # the outputs whose elements are only moved, and so have to be exact
    split: set[str]


def _is_copied(value: Value) -> bool:
    pending, seen = [value], {value}
    while pending:
        node = pending.pop().node
        if node is None:
            continue
        if node.primitive.moves is None and node.primitive not in (p.real, p.imag, p.complex_):
            return False
        sources = [source for source in node.inputs[node.primitive.moves or slice(None)] if source not in seen]
        seen.update(sources)
        pending.extend(sources)
    return True


def _copied_outputs(graph: Graph, names: Sequence[str]) -> set[str]:
    # A constant may have been computed at conversion, with other rounding than TensorFlow's.
    pairs = zip(names, graph.results, strict=True)
    return {name for name, value in pairs if value.const is None and _is_copied(value)}


def _check_onnx(file: Path, ports: Sequence[Port]) -> None:
    """The checker wants the rank of every port."""
    import onnx

    if all(port.shape is not None for port in ports):
        onnx.checker.check_model(file, full_check=True)


def convert_for_test(
    source: Path | Source,
    outputs: Sequence[str] | None,
    file: Path,
    fp16: bool,
    split64: bool | Sequence[str],
    index_checks: bool,
    check_output: bool = False,
    allow_random: bool = False,
    opset: int = DEFAULT_OPSET,
) -> Converted:
    opened = open_source(source) if isinstance(source, Path) else source
    interface = choose_interface(opened, None, outputs, None, allow_random=allow_random)
    conversion = Conversion(opened, interface, index_checks=index_checks)
    ports = [*conversion.metadata.inputs, *conversion.metadata.outputs]
    split = [port.name for port in ports if port.dtype in WIDE_TYPES] if split64 is True else list(split64 or ())
    split = [] if target_of(file).has_64_bits else split
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", GraphferryWarning)
        conversion.save(
            [file], SaveOptions(opset, fp16=fp16, split64=split, check_output=check_output, allow_float32=True)
        )
    if os.environ.get("GRAPHFERRY_VERIFY_IR") and target_of(file) is ONNX:
        _check_onnx(file, ports)
    return Converted(_copied_outputs(conversion.graph, list(conversion.interface.outputs)), set(split))
