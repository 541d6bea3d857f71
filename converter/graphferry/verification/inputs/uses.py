"""Follow an integer or string input through the graph, to learn what it is used as."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.functions import functions_named
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import OPS, measures
from graphferry.ir import Array, dtypes

_COMPARISONS = re.compile("(Not)?Equal|(Less|Greater)(Equal)?")
_PASSED_ON = {"Identity", "Cast", "Reshape", "EnsureShape"}


@dataclass
class Uses:
    roles: set[Role] = field(default_factory=set)
    tables: list[Tensor] = field(default_factory=list)  # the handles of the tables that it is a key of
    depths: list[int] = field(default_factory=list)  # of the one-hot encodings
    steps: list[SourceNode] = field(default_factory=list)  # the nodes that it goes through
    rows: list[int] = field(default_factory=list)  # of the tables that it indexes
    reaches_xla: bool = False  # which rejects no index: it clamps one, or gives NaN for it
    keys: Array = field(default_factory=lambda: np.array([]))  # of the tables that it is looked up in


def _input_name(node: SourceNode, position: int) -> str | None:
    for argument in schema.op_definitions()[node.op].input_arg:
        position -= len(node.argument_types(argument))
        if position < 0:
            return str(argument.name)
    return None


def _role(node: SourceNode, position: int) -> Role | None:
    """The walk ends at an input that has a role, and goes through every other."""
    if measures(node.op):
        return Role.SHAPE_ONLY
    if node.op == "RaggedTensorToTensor" and position >= 3:
        kinds = {b"ROW_SPLITS": Role.SPLITS, b"VALUE_ROWIDS": Role.SORTED}
        return kinds.get(node.attr("row_partition_types").list.s[position - 3], Role.SIZE)
    translator = OPS.find(node.op)
    return translator.takes.get(_input_name(node, position) or "") if translator and translator.takes else None


def _takes_differences(graph: SourceGraph, node: SourceNode) -> bool:
    """splits[1:] - splits[:-1] is how every ragged op finds its row lengths."""
    slices = [graph.nodes[graph.producer(tensor).node] for tensor in node.inputs]
    return (
        node.op == "Sub"
        and all(part.op == "StridedSlice" and not part.attr("shrink_axis_mask").i for part in slices)
        and len({graph.producer(part.inputs[0]) for part in slices}) == 1
    )


class UseFinder:
    def __init__(self, source: Source, nodes: list[SourceNode]) -> None:
        self._source = source
        self._readers = {source.graph: self._index(nodes)}
        # What each parameter of a branch or loop body is, in the graph around it.
        self._arguments: dict[tuple[SourceGraph, Tensor], tuple[SourceGraph, Tensor]] = {}

    @staticmethod
    def _index(nodes: list[SourceNode]) -> dict[Tensor, list[tuple[SourceNode, int]]]:
        readers = defaultdict(list)
        for node in nodes:
            for position, tensor in enumerate(node.inputs):
                readers[tensor].append((node, position))
        return readers

    def _outermost(self, graph: SourceGraph, tensor: Tensor) -> tuple[SourceGraph, Tensor]:
        place = graph, graph.producer(tensor)
        return self._outermost(*self._arguments[place]) if place in self._arguments else place

    def _inside(self, graph: SourceGraph, node: SourceNode, position: int) -> Iterator[tuple[SourceGraph, Tensor]]:
        for reference in functions_named(node.attrs):
            body = self._source.library.body(reference, node.name)
            if body.graph not in self._readers:
                self._readers[body.graph] = self._index(list(body.graph.nodes.values()))
                for parameter, argument in zip(body.parameters[::-1], node.inputs[::-1], strict=False):
                    self._arguments[body.graph, parameter] = graph, argument
            if len(node.inputs) - position <= len(body.parameters):
                yield body.graph, body.parameters[position - len(node.inputs)]

    def _note(self, uses: Uses, graph: SourceGraph, node: SourceNode, role: Role) -> None:
        uses.roles.add(role)
        if role in (Role.KEY, Role.CLASS):
            home, tensor = self._outermost(graph, node.inputs[0 if role is Role.KEY else 1])
            if role is Role.KEY and home is self._source.graph:
                uses.tables.append(tensor)
            elif role is Role.CLASS and home.nodes[tensor.node].op == "Const":
                uses.depths.append(int(home.nodes[tensor.node].constant().item()))

    def uses_of(self, start: Tensor) -> Uses:
        uses = Uses()
        # The flag says whether the values are still the input's own, with no arithmetic on the way.
        pending = [(self._source.graph, start, True)]
        seen = set(pending)
        for graph, tensor, unchanged in pending:
            for node, position in self._readers[graph].get(tensor, ()):
                role = _role(node, position)
                if _takes_differences(graph, node):
                    role = Role.SPLITS
                elif node.op == "Cast" and node.attr("DstT").type not in _integer_codes():
                    role = Role.FLAG
                elif _COMPARISONS.fullmatch(node.op):
                    role = Role.SHAPE_ONLY
                if role is not None:
                    # What is computed from an input may be sorted, say, though the input is not.
                    ordered = role in (Role.SORTED, Role.COORDINATES, Role.SPLITS)
                    self._note(uses, graph, node, Role.SIZE if ordered and not unchanged else role)
                    continue
                uses.steps.append(node)
                uses.reaches_xla |= node.op in ("XlaCallModule", "XlaGather")
                if node.op in ("FloorMod", "Mod", "TruncateMod") and position == 0:
                    uses.roles.add(Role.DIVIDEND)
                elif node.op == "Cumsum" and unchanged:
                    uses.roles.add(Role.SUMMED)
                inner = list(self._inside(graph, node, position))
                if node.op.endswith("While"):
                    # Whatever a loop's condition reads may be how long it runs.
                    condition = self._source.library.body(node.attr("cond").func, node.name)
                    if self._readers[condition.graph].get(condition.parameters[position]):
                        uses.roles.add(Role.SIZE)
                    outputs = [position]
                elif node.op.endswith(("If", "Case")) or node.op == "IdentityN":
                    outputs = [position] if node.op == "IdentityN" else []
                else:
                    outputs = [1] if node.op == "SparseFillEmptyRows" else list(range(len(node.output_types())))
                    outputs = outputs[:1] if node.op.startswith("Unique") else outputs
                kept = unchanged and (bool(inner) or node.op in _PASSED_ON | {"IdentityN", "StridedSlice"})
                for place in [*inner, *((graph, Tensor(node.name, output)) for output in outputs)]:
                    if (step := (*place, kept)) not in seen:
                        seen.add(step)
                        pending.append(step)
        return uses


@cache
def _integer_codes() -> frozenset[int]:
    return frozenset(map(tensors.code_of, dtypes.INTEGERS))
