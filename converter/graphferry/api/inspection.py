"""What a model holds and what each target makes of it, with nothing written."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from graphferry.api.conversion import Conversion
from graphferry.frontends.base import Program, Refusal, RefusedNode
from graphferry.frontends.choosing import FRONTENDS, frontend_for
from graphferry.frontends.contents import Composite, NodeInfo, TensorInfo, Weight
from graphferry.support.diagnostics import collecting
from graphferry.support.errors import ConversionError
from graphferry.support.options import SaveOptions, SourceOptions
from graphferry.targets import TARGETS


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
    from graphferry.frontends.stablehlo import frontend as stablehlo  # which reads no source by itself

    families = {family: ops for frontend in FRONTENDS for family, ops in frontend.supported_ops().items()}
    return families | stablehlo.supported_ops()


def _try_targets(conversion: Conversion, options: SaveOptions) -> Iterator[tuple[str, str]]:
    for name, target in TARGETS.items():
        try:
            with collecting() as warnings:
                conversion.export(target, options)
        except ConversionError as error:
            yield name, f"cannot convert: {error}"
        else:
            yield name, ", but ".join(["converts", *sorted(warnings)])


def _describe(program: Program, reading: SourceOptions, writing: SaveOptions) -> SignatureInfo:
    inputs, outputs = program.declared_ports()
    info = SignatureInfo(program.signature, inputs, outputs, composites=program.composites())
    try:
        conversion = Conversion(program, reading)
    except ConversionError as error:
        info.targets = dict.fromkeys(TARGETS, f"cannot convert: {error}")
        info.refused_nodes = list(error.nodes) if isinstance(error, Refusal) else []
        return info
    metadata = conversion.metadata
    info.outputs = [TensorInfo(port.name, port.dtype, port.shape) for port in metadata.outputs[: len(outputs)]]
    info.state = [TensorInfo(port.name, port.dtype, port.shape) for port in metadata.inputs[len(inputs) :]]
    info.targets = dict(_try_targets(conversion, writing))
    return info


def inspect_model(model: Path, reading: SourceOptions, writing: SaveOptions, *, list_nodes: bool) -> Inspection:
    """Every signature, unless the options choose or cut one."""
    programs, contents = frontend_for(model).open_all(model, reading, list_nodes=list_nodes)
    if writing.split64 or writing.rename or writing.channels_first:
        programs = [each for each in programs if each.signature == "serving_default"] or programs  # they name its ports
    signatures = [_describe(program, reading, writing) for program in programs]
    refused = dict.fromkeys(node for each in signatures for node in each.refused_nodes if node.reason == "unsupported")
    unsupported = sorted({node.op for node in refused})
    return Inspection(
        contents.kind,
        contents.tags,
        signatures,
        contents.weights,
        contents.ops,
        unsupported,
        list(refused),
        contents.nodes,
    )
