"""The ports of a prepared graph."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir.dtypes import DType
from graphferry.support.options import DeclaredShape

if TYPE_CHECKING:
    from graphferry.host.examples.step import Examples


@dataclass(frozen=True)
class Input:
    name: str
    tensor: Tensor
    dtype: DType
    shape: DeclaredShape


@dataclass(frozen=True)
class Interface:
    inputs: list[Input]
    outputs: dict[str, Tensor]
    signature: str | None
    effects: list[str] = field(default_factory=list)  # the writes of a request that no output waits for
    carries_state: bool = False
    allows_random: bool = False
    asked_inputs: dict[str, DeclaredShape] = field(default_factory=dict)
    asked_outputs: list[str] = field(default_factory=list)
    examples: list[Examples] = field(default_factory=list)  # the inputs that have given way to their parsed features
    serialized: Interface | None = None  # the interface that has those inputs

    def fed_by(self, names: Iterable[str]) -> Interface:
        """The one that data with these names is for: it holds either serialized Examples or their features."""
        given = {name.removesuffix(":0") for name in names}
        has_examples = any(rules.name.removesuffix(":0") in given for rules in self.examples)
        return self.serialized if self.serialized and has_examples else self


def needed_nodes(source: Source, interface: Interface) -> list[SourceNode]:
    """What a request runs, producers first."""
    fed, graph = {port.tensor for port in interface.inputs}, source.graph
    nodes = graph.needed((tensor.node for tensor in interface.outputs.values() if tensor not in fed), fed)
    return list(dict.fromkeys([*nodes, *graph.needed(interface.effects, fed, controls=False)]))
