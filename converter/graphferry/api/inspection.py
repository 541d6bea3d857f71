"""What a model holds and what each target makes of it, with nothing written."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from graphferry.api.model import Conversion
from graphferry.frontends.tensorflow.preparing.composites import Composite, composites_of
from graphferry.frontends.tensorflow.preparing.cuts import Cuts
from graphferry.frontends.tensorflow.preparing.freezing import FreezeRequest
from graphferry.frontends.tensorflow.preparing.interface import (
    InputRequest,
    Interface,
    Names,
    choose_interface,
    split_names,
)
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.custom_ops import CustomOpsRequest
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.opening import open_source
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import initializers, translators
from graphferry.frontends.tensorflow.translating.driver import needed_nodes
from graphferry.frontends.tensorflow.translating.refusals import Refusal, RefusedNode
from graphferry.frontends.tensorflow.translating.unsupported import reachable
from graphferry.ir import dtypes
from graphferry.support.errors import ConversionError, GraphferryWarning, InputError
from graphferry.targets import TARGETS
from graphferry.targets.base import SaveOptions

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
class NodeInfo:
    name: str
    op: str
    inputs: list[str]
    outputs: list[str]  # their types
    can_cut: bool


@dataclass
class SignatureInfo:
    name: str | None
    inputs: list[TensorInfo] = field(default_factory=list)
    outputs: list[TensorInfo] = field(default_factory=list)
    targets: dict[str, str] = field(default_factory=dict)  # "converts", or why not
    composites: list[Composite] = field(default_factory=list)
    state: list[TensorInfo] = field(default_factory=list)
    refused_nodes: list[RefusedNode] = field(default_factory=list)


@dataclass
class Inspection:
    kind: str
    tags: list[str]
    signatures: list[SignatureInfo]
    weights: list[Weight]
    ops: dict[str, int]
    unsupported: list[str]
    unsupported_nodes: list[RefusedNode]
    nodes: list[NodeInfo] | None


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
    info = SignatureInfo(interface.signature, composites=composites_of(source, interface))
    for port in interface.inputs:
        shape = None if port.shape is None else list(port.shape)
        info.inputs.append(TensorInfo(port.name, dtypes.name(port.dtype), shape))
    try:
        conversion = Conversion(source, interface)
    except ConversionError as error:
        info.outputs = [_declared(source, interface.signature, *output) for output in interface.outputs.items()]
        info.targets = dict.fromkeys(TARGETS, f"cannot convert: {error}")
        info.refused_nodes = list(error.nodes) if isinstance(error, Refusal) else []
    else:
        outputs = [TensorInfo(port.name, port.dtype, port.shape) for port in conversion.metadata.outputs]
        carried = conversion.metadata.inputs[len(interface.inputs) :]
        info.outputs = outputs[: len(interface.outputs)]
        info.state = [TensorInfo(port.name, port.dtype, port.shape) for port in carried]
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


def _listed(graph: SourceGraph, nodes: Sequence[SourceNode], main: Collection[SourceNode]) -> Iterator[NodeInfo]:
    cuts = Cuts(graph)
    for node in nodes:
        is_untyped = node in main and node.op in ("Identity", "Const")
        codes = [graph.type_code(Tensor(node.name))] if is_untyped else node.output_types()
        can_cut = node in main and bool(codes) and cuts.allows(Tensor(node.name))
        types = [schema.type_name(code) if code else "unknown" for code in codes]
        yield NodeInfo(node.name, node.op, list(map(str, node.inputs)), types, can_cut)


def _op_counts(source: Source, groups: Sequence[Sequence[SourceNode]]) -> Counter[str]:
    """Signatures that call one function each have a copy of its nodes, which share their attributes."""
    seen: dict[int, SourceNode] = {}
    counts: Counter[str] = Counter()
    for nodes in groups:
        own = [node for node in reachable(nodes, source.library) if _is_in_the_file(source, node)]
        counts.update(node.op for node in own if id(node.attrs) not in seen)
        seen.update({id(node.attrs): node for node in own})
    return counts


def _is_in_the_file(source: Source, node: SourceNode) -> bool:
    """The readers add nodes for calls and their results, and for stored weights."""
    return not node.arguments and bool(node.attrs or not node.inlined or node.op not in ("Identity", "Const", "NoOp"))


def inspect_model(
    model: Path,
    inputs: InputRequest,
    outputs: Names,
    signature: str | None,
    tags: Names,
    split64: Sequence[str],
    freeze: FreezeRequest = None,
    state: bool = False,
    allow_random: bool = False,
    custom_ops: CustomOpsRequest = None,
    nodes: bool = False,
    allow_float32: bool = False,
) -> Inspection:
    """Every signature, unless the arguments choose or cut one."""
    source = open_source(model, split_names(tags) or None, custom_ops)
    chosen = signature or inputs or outputs or split64 or freeze or not source.signatures
    keys: list[str | None] = [signature] if chosen else list(source.signatures)
    if source.kind == "SavedModel" and not (source.signatures or outputs or signature):
        keys = []
    flags: dict[str, Any] = {"freeze": freeze, "state": state, "allow_random": allow_random}
    interfaces = [choose_interface(source, inputs, outputs, key, **flags) for key in keys]
    # What is listed and counted is the file's own TensorFlow 1 control flow, not the functions that it became.
    saved = replace(source, graph=replace(source.graph, nodes=source.graph.nodes | source.graph.replaced))
    groups = [needed_nodes(saved, interface) for interface in interfaces]
    main = dict.fromkeys(node for group in groups for node in group)
    everything = list(reachable(main, source.library))
    options = SaveOptions(split64=split64, allow_float32=allow_float32)
    signatures = [_describe(source, interface, options) for interface in interfaces]
    refused = dict.fromkeys(node for each in signatures for node in each.refused_nodes if node.reason == "unsupported")
    return Inspection(
        source.kind,
        source.tags,
        signatures,
        sorted(_weights(everything), key=lambda weight: -weight.bytes),
        dict(sorted(_op_counts(source, groups).items(), key=lambda pair: (-pair[1], pair[0]))),
        sorted({node.op for node in refused}),
        list(refused),
        list(_listed(saved.graph, everything, main)) if nodes else None,
    )
