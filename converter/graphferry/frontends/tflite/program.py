"""A TensorFlow Lite model whose ports have been chosen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from graphferry.frontends.base import Oracle, Translated
from graphferry.frontends.contents import Composite, TensorInfo
from graphferry.frontends.tensorflow.reading.custom_ops import CustomOps, read_custom_ops
from graphferry.frontends.tflite.listing import KIND, describe
from graphferry.frontends.tflite.ports import Interface, prepare
from graphferry.frontends.tflite.reading.model import Model, Operator
from graphferry.frontends.tflite.reading.opening import read_model
from graphferry.frontends.tflite.translating.translation import translate
from graphferry.support.diagnostics import warn
from graphferry.support.options import SourceOptions


@dataclass(frozen=True)
class LiteProgram:
    model: Model
    interface: Interface
    custom_ops: CustomOps

    @property
    def kind(self) -> str:
        return KIND

    @property
    def signature(self) -> str | None:
        return self.interface.signature

    @property
    def files(self) -> Sequence[Path]:
        return [file for file in (self.model.path, self.custom_ops.file) if file]

    @property
    def operators(self) -> list[Operator]:
        return self.model.reachable(self.interface.operators)

    def translate(self, *, index_checks: bool) -> Translated:
        return translate(self.model, self.interface, self.custom_ops, index_checks=index_checks)

    def oracle(self) -> Oracle:
        from graphferry.frontends.tflite.oracle.reference import LiteReference  # which converting does not need

        return LiteReference(self.model, self.interface)

    def declared_ports(self) -> tuple[list[TensorInfo], list[TensorInfo]]:
        ports = self.interface
        inputs = [describe(name, tensor, ports.shapes[name]) for name, tensor in ports.inputs.items()]
        return inputs, [describe(name, tensor, tensor.shape) for name, tensor in ports.outputs.items()]

    def composites(self) -> list[Composite]:
        return []


def open_program(path: Path, options: SourceOptions) -> LiteProgram:
    model = read_model(path)
    interface = prepare(model, options)
    others = [key for key, each in model.signatures.items() if each.subgraph is not interface.subgraph]
    if others and options.signature is None:
        warn(f"only the signature '{interface.signature}' is converted; --signature chooses {', '.join(others)}")
    return LiteProgram(model, interface, read_custom_ops(options.custom_ops))


def open_programs(path: Path, options: SourceOptions) -> list[LiteProgram]:
    """One for each signature, unless the options choose one."""
    model, custom_ops = read_model(path), read_custom_ops(options.custom_ops)
    is_one_chosen = options.signature or options.inputs or options.outputs or options.freeze
    keys = [options.signature] if is_one_chosen or not model.signatures else list(model.signatures)
    return [LiteProgram(model, prepare(model, replace(options, signature=key)), custom_ops) for key in keys]
