"""What a model holds and what each target makes of it, with nothing written."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from graphferry.errors import ConversionError, GraphferryWarning, InputError
from graphferry.ir import dtypes
from graphferry.model import Conversion
from graphferry.readers import tensors
from graphferry.readers.graph import SourceNode, Tensor
from graphferry.readers.interface import InputRequest, Interface, Names, choose_interface, split_names
from graphferry.readers.opening import open_source
from graphferry.readers.source import Source
from graphferry.targets import TARGETS
from graphferry.targets.base import SaveOptions
from graphferry.translators.driver import needed_nodes
from graphferry.translators.registry import initializers, translators
from graphferry.translators.unsupported import reachable

_SMALLEST_WEIGHT = 9  # elements; smaller integer constants are axes and shapes


@dataclass
class TensorInfo:
    name: str
    dtype: str
    shape: list[int | str | None] | None


@dataclass
class Weight(TensorInfo):
    bytes: int


@dataclass
class SignatureInfo:
    name: str | None
    inputs: list[TensorInfo] = field(default_factory=list)
    outputs: list[TensorInfo] = field(default_factory=list)
    targets: dict[str, str] = field(default_factory=dict)  # "converts", or why not


@dataclass
class Inspection:
    kind: str
    tags: list[str]
    signatures: list[SignatureInfo]
    weights: list[Weight]
    ops: dict[str, int]
    unsupported: list[str]


def supported_ops() -> dict[str, list[str]]:
    families = defaultdict(list)
    for op, translator in sorted((initializers() | translators()).items()):
        families[translator.family.replace("_", " ")].append(op)
    return dict(sorted(families.items()))


def _declared(source: Source, signature: str | None, name: str, tensor: Tensor) -> TensorInfo:
    """An output as the file states it, for a model whose shapes cannot be inferred."""
    stored = source.original.signature_def[signature].outputs if source.kind == "SavedModel" and signature else {}
    tensor = source.graph.producer(tensor)
    codes = source.graph.nodes[tensor.node].output_types()[tensor.output :] or [0]
    shape = tensors.shape_of(stored[name].tensor_shape) if name in stored else None
    try:
        dtype = dtypes.name(tensors.dtype_of(stored[name].dtype if name in stored else codes[0]))
    except (ConversionError, InputError):
        dtype = "unknown"
    return TensorInfo(name, dtype, None if shape is None else list(shape))


def _try_targets(conversion: Conversion, options: SaveOptions) -> Iterator[tuple[str, str]]:
    for name, target in TARGETS.items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", GraphferryWarning)
            try:
                conversion.export(target, options)
            except ConversionError as error:
                yield name, f"cannot convert: {error}"
                continue
        notes = {str(warning.message) for warning in caught if warning.category is GraphferryWarning}
        yield name, ", but ".join(["converts", *sorted(notes)])


def _describe(source: Source, interface: Interface, options: SaveOptions) -> SignatureInfo:
    info = SignatureInfo(interface.signature)
    for port in interface.inputs:
        shape = None if port.shape is None else list(port.shape)
        info.inputs.append(TensorInfo(port.name, dtypes.name(port.dtype), shape))
    try:
        conversion = Conversion(source, interface)
    except ConversionError as error:
        info.outputs = [_declared(source, interface.signature, *output) for output in interface.outputs.items()]
        info.targets = dict.fromkeys(TARGETS, f"cannot convert: {error}")
    else:
        info.outputs = [TensorInfo(port.name, port.dtype, port.shape) for port in conversion.metadata.outputs]
        info.targets = dict(_try_targets(conversion, options))
    return info


def _weights(nodes: Sequence[SourceNode]) -> Iterator[Weight]:
    for node in nodes:
        try:
            array = node.constant() if node.op == "Const" else None
        except ConversionError:
            continue
        if array is not None and (array.size >= _SMALLEST_WEIGHT or (array.ndim and array.dtype in dtypes.FLOATS)):
            size = sum(map(len, array.flat)) if array.dtype == dtypes.STRING else array.nbytes
            yield Weight(node.name.removesuffix("/saved"), dtypes.name(array.dtype), list(array.shape), size)


def inspect_model(
    model: Path, inputs: InputRequest, outputs: Names, signature: str | None, tags: Names, split64: Sequence[str]
) -> Inspection:
    """Every signature, unless the arguments choose or cut one."""
    source = open_source(model, split_names(tags) or None)
    chosen = signature or inputs or outputs or split64 or not source.signatures
    keys: list[str | None] = [signature] if chosen else list(source.signatures)
    if source.kind == "SavedModel" and not (source.signatures or outputs or signature):
        keys = []
    interfaces = [choose_interface(source, inputs, outputs, key) for key in keys]
    needed = dict.fromkeys(node for interface in interfaces for node in needed_nodes(source, interface))
    nodes = list(reachable(needed, source.library))
    counts = Counter(node.op for node in nodes)
    return Inspection(
        source.kind,
        source.tags,
        [_describe(source, interface, SaveOptions(split64=split64)) for interface in interfaces],
        sorted(_weights(nodes), key=lambda weight: -weight.bytes),
        dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))),
        sorted(counts.keys() - translators().keys()),
    )
