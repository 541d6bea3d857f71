"""Walk a source graph in order, and keep track of what is refused on the way."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from graphferry.frontends.tensorflow.reading import limits
from graphferry.frontends.tensorflow.reading.graph import (
    SourceGraph,
    SourceNode,
    Tensor,
)
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.translating import unread
from graphferry.frontends.tensorflow.translating.blocked import Blocked, Cause, causes_of
from graphferry.frontends.tensorflow.translating.memory import Findings, Handle, Memory, Order
from graphferry.ir.builder import originating
from graphferry.support.errors import ConversionError, InputError
from graphferry.support.progress import tracked

# TensorFlow writes in place, so a later read would see such a write without taking its flow.
_WRITES_AN_ARRAY = ("TensorArrayWriteV3", "TensorArrayScatterV3", "TensorArraySplitV3")

# It takes the walk, a node, the tensors that are known, and how many of the node's results are read.
NodeTranslator: TypeAlias = Callable[["Walk", SourceNode, dict[Tensor, Any], int], list[Any] | Blocked]


def lost_flow(node: str | None = None) -> ConversionError:
    advice = "export again after tf.compat.v1.enable_control_flow_v2()"
    return ConversionError("the flow of this TensorArray does not come from its last write.", node, advice)


def read(known: dict[Tensor, Any], tensor: Tensor) -> Any:
    if tensor not in known:
        raise InputError(f"the input '{tensor}' is not in the graph.", advice="export the model again")
    result = known[tensor]
    if isinstance(result, ConversionError):
        result.node = tensor.node
        raise result
    return result


class Walk:
    """One attempt to translate a model. What it finds out goes to `findings`, and may call for another."""

    def __init__(self, source: Source, findings: Findings, translate_node: NodeTranslator, *, writes: bool) -> None:
        self._translate_node, self.budget = translate_node, limits.PaddingBudget()
        self.source, self.findings, self.has_writes = source, findings, writes
        self.memory, self.streams = Memory(findings), itertools.count(1)
        self.required: list[Blocked] = []  # besides the results: assertions, and writes to who knows what
        self.places: dict[SourceNode, SourceNode] = {}  # for each node that is a cause, the one of the main graph
        self.drops_everything = False
        self.loose: list[Blocked] = []  # nodes that may be there for what they do, not for what they return
        self.stored: list[Any] = []  # what has been written to variables
        self.open_conditions: list[Blocked] = []  # of the branches around the node
        self.path: list[SourceNode] = []  # the node, and the branches and loops around it
        self.custom_path: list[SourceNode] = []  # the first of these is the last node that the model itself has

    def ordered(self, graph: SourceGraph, nodes: list[SourceNode]) -> list[SourceNode]:
        return graph.in_order(nodes) if self.has_writes else nodes

    def causes(self, results: Iterable[Any]) -> list[Cause]:
        """Why these results cannot be had, in the order of the graph."""
        stored = set(causes_of(self.stored))
        loose = [c for c in causes_of(self.loose) if c.kind in ("unsupported", "error") and c not in stored]
        found = {*causes_of([*results, *self.required]), *loose}
        rank = {node: position for position, node in enumerate(self.places)}
        return sorted(found, key=lambda cause: (rank.get(cause.node, -1), cause.node.name, cause.kind))

    @contextmanager
    def undecided(self, condition: Blocked) -> Iterator[None]:
        """Whether the nodes translated here run depends on `condition`."""
        self.open_conditions.append(condition)
        try:
            yield
        finally:
            self.open_conditions.pop()

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """What is refused here does not count."""
        required, loose = len(self.required), len(self.loose)
        try:
            yield
        finally:
            del self.required[required:], self.loose[loose:]

    def evaluate(
        self, graph: SourceGraph, nodes: Sequence[SourceNode], known: dict[Tensor, Any], results: Collection[Tensor]
    ) -> None:
        order, accesses = Order(graph, self.findings), self.memory.accesses
        fillers = [node.initializer for node in nodes if node.initializer]
        used = {tensor for node in (*nodes, *fillers) for tensor in node.inputs}.union(results)
        counts = {tensor.node: tensor.output + 1 for tensor in sorted(used, key=lambda tensor: tensor.output)}
        measured = unread.only_measured(nodes, results)
        for node in nodes if self.path else tracked(nodes, "translating"):
            start = len(accesses)
            self.path.append(node)
            try:
                outputs = self._translate_node(self, node, known, counts.get(node.name, 0))
                if node.name in measured and isinstance(outputs, list):
                    with originating(node.name):
                        unread.check_broadcasts(outputs, [known.get(tensor) for tensor in node.inputs])
                if node.op in _WRITES_AN_ARRAY and node.name not in counts:
                    self.required.append(self.because("error", node, lost_flow(node.name)))
                if error := self.findings.racing.get(node):
                    outputs = self._raced(node, error, outputs, accesses[start:])
            finally:
                self.path.pop()
            if len(accesses) > start:
                order.note(node, accesses[start:])
            if isinstance(outputs, Blocked):
                self.loose += [] if node.name in counts else [outputs]
                outputs = [outputs] * min(counts.get(node.name, 0), limits.OUTPUTS_OF_A_NODE)
            for output, result in enumerate(outputs):
                known.setdefault(Tensor(node.name, output), result)

    def _raced(
        self, node: SourceNode, error: ConversionError, outputs: Any, accesses: list[tuple[Handle, bool]]
    ) -> Blocked:
        result = Blocked(self.because("race", node, error), *(outputs if isinstance(outputs, list) else [outputs]))
        for handle in dict.fromkeys(handle for handle, writes in accesses if writes):
            self.memory.write(handle, result)
        return result

    def because(self, kind: Any, node: SourceNode, error: ConversionError | None = None) -> Blocked:
        self.places.setdefault(node, self.path[0])
        return Blocked(cause=Cause(kind, node, error))
