"""The harness's conversion step. It runs in the child process, since a target's library may crash too.

A live TensorFlow object cannot be sent there, and is converted in the test's own process.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from graphferry.api.conversion import Conversion, open_program
from graphferry.api.port_options import WIDE_TYPES
from graphferry.formats.metadata import Port
from graphferry.frontends.base import Program
from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.support.diagnostics import collecting
from graphferry.support.options import SaveOptions, SourceOptions, split_names
from graphferry.targets import ONNX, target_of
from graphferry.verification.recording import cases

K = TypeVar("K")
V = TypeVar("V")
_CASES_KEPT = 64
_recent: dict[tuple[bytes, str], Conversion] = {}


@dataclass
class Converted:
    copied: set[str]  # the outputs whose elements are only moved, and so have to be exact
    split: set[str]


def remember(recent: dict[K, V], key: K, value: V) -> None:
    if len(recent) >= _CASES_KEPT:
        del recent[next(iter(recent))]
    recent[key] = value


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


def _translated(source: Path | Program, reading: SourceOptions) -> Conversion:
    """The same case comes again for the next target, and differs only from here on."""
    if not isinstance(source, Path):
        return Conversion(source, reading)
    if source.name != cases.GRAPH:  # any other source may have more files
        return Conversion(open_program(source, reading), reading)
    key = source.read_bytes(), repr(reading)
    if key not in _recent:
        remember(_recent, key, Conversion(open_program(source, reading), reading))
    return _recent[key]


def convert_for_test(
    source: Path | Program, file: Path, reading: SourceOptions, writing: SaveOptions, *, split_all: bool = False
) -> Converted:
    """`split_all` splits every 64-bit port. float64 is always allowed, and held to float32's tolerance."""
    with collecting():
        conversion = _translated(source, reading)
        ports = [*conversion.metadata.inputs, *conversion.metadata.outputs]
        split = [port.name for port in ports if port.dtype in WIDE_TYPES] if split_all else split_names(writing.split64)
        split = [] if target_of(file).has_64_bits else split
        conversion.save([file], replace(writing, split64=split, allow_float32=True))
    if os.environ.get("GRAPHFERRY_VERIFY_IR") and target_of(file) is ONNX:
        _check_onnx(file, ports)
    return Converted(_copied_outputs(conversion.translated.graph, conversion.translated.outputs), set(split))
