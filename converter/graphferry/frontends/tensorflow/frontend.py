"""TensorFlow as a front end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphferry.frontends.base import Oracle, Translated
from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.frontends.tensorflow.preparing.ports import prepare, warn_of_other_signatures
from graphferry.frontends.tensorflow.reading.opening import open_source
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import INITIALIZERS, OPS
from graphferry.frontends.tensorflow.translating.refusals import translate
from graphferry.host.base import HostStep
from graphferry.ir.primitives.host import READS
from graphferry.support.options import SourceOptions, split_names

if TYPE_CHECKING:
    from graphferry.frontends.contents import Composite, Contents, TensorInfo


@dataclass(frozen=True)
class TensorFlowProgram:
    source: Source
    interface: Interface

    @property
    def kind(self) -> str:
        return self.source.kind

    @property
    def signature(self) -> str | None:
        return self.interface.signature

    @property
    def files(self) -> Sequence[Path]:
        return self.source.files

    def translate(self, *, index_checks: bool) -> Translated:
        graph, state = translate(self.source, self.interface, index_checks=index_checks)
        names = [port.name for port in self.interface.inputs]
        steps: list[HostStep] = [step for step in self.interface.examples if set(names).issuperset(step.inputs)]
        if any(node.primitive in READS for node in graph.walk()):
            from graphferry.host.lifting import lift_host_reads  # which few models need

            graph, names, decoded = lift_host_reads(graph, names)
            steps += decoded
        return Translated(graph, names, list(self.interface.outputs), state, steps)

    def oracle(self) -> Oracle:
        from graphferry.frontends.tensorflow.oracle.reference import Reference  # which converting does not need

        inputs = {port.name: port.tensor for port in self.interface.inputs}
        return Reference(self.source, inputs, self.interface.outputs, self.interface.effects)

    def declared_ports(self) -> tuple[list[TensorInfo], list[TensorInfo]]:
        from graphferry.frontends.tensorflow.listing import declared_input, declared_output

        inputs = list(map(declared_input, self.interface.inputs))
        return inputs, [declared_output(self.source, self.signature, *each) for each in self.interface.outputs.items()]

    def composites(self) -> list[Composite]:
        from graphferry.frontends.tensorflow.preparing.composites import composites_of

        return composites_of(self.source, self.interface)


def _read(source: Any, options: SourceOptions) -> Source:
    return open_source(source, split_names(options.tags) or None, options.custom_ops)


def _signatures_to_list(source: Source, options: SourceOptions) -> list[str | None]:
    if source.kind == "SavedModel" and not (source.signatures or options.outputs or options.signature):
        return []
    is_one_chosen = options.signature or options.inputs or options.outputs or options.freeze
    return [options.signature] if is_one_chosen or not source.signatures else list(source.signatures)


class TensorFlowFrontend:
    def reads(self, source: Any) -> bool:
        return True

    def open(self, source: Any, options: SourceOptions) -> TensorFlowProgram:
        opened = _read(source, options)
        prepared = prepare(opened, options)
        if options.signature is None:
            warn_of_other_signatures(opened, prepared.interface.signature)
        return TensorFlowProgram(*prepared)

    def open_all(
        self, source: Any, options: SourceOptions, *, list_nodes: bool
    ) -> tuple[Sequence[TensorFlowProgram], Contents]:
        from graphferry.frontends.tensorflow.listing import contents_of

        opened = _read(source, options)
        signatures = [prepare(opened, replace(options, signature=key)) for key in _signatures_to_list(opened, options)]
        programs = [TensorFlowProgram(*each) for each in signatures]
        return programs, contents_of(opened, signatures, list_nodes=list_nodes)

    def supported_ops(self) -> dict[str, list[str]]:
        families = defaultdict(list)
        for op, translator in sorted((INITIALIZERS.all() | OPS.all()).items()):
            families[translator.family.replace("_", " ")].append(op)
        return dict(sorted(families.items()))
