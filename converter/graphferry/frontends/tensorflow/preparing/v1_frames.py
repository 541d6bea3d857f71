"""Where each node of a TensorFlow 1 graph runs: in which loop, and under which conditions."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TypeAlias

from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor

SWITCHES = frozenset({"Switch", "RefSwitch", "_SwitchN"})
MERGES = frozenset({"Merge", "RefMerge"})
ENTERS = frozenset({"Enter", "RefEnter"})
EXITS = frozenset({"Exit", "RefExit"})
BACK_EDGES = frozenset({"NextIteration", "RefNextIteration"})
V1_OPS = SWITCHES | MERGES | ENTERS | EXITS | BACK_EDGES | {"LoopCond"}

Frame: TypeAlias = tuple[bytes, ...]  # the names of the loops around a node, outermost first
# A tensor has a value if each of these predicates chooses that output of its switches. None if it never has.
Condition: TypeAlias = frozenset[tuple[Tensor, int]] | None
ALWAYS: frozenset[tuple[Tensor, int]] = frozenset()


def frames(nodes: Iterable[SourceNode], given: Collection[Tensor] = ()) -> dict[str, Frame]:
    """The frame of each node's results. `nodes` has producers first."""
    found: dict[str, Frame] = {}
    back_edges = set()
    for node in nodes:
        names = [*(tensor.node for tensor in node.inputs if tensor not in given), *node.controls]
        frame = max((found.get(name, ()) for name in names), key=len, default=())
        if node.op in ENTERS:
            frame = (*frame, node.attr("frame_name").s)
        found[node.name] = frame[:-1] if node.op in EXITS else frame
        # The way back comes before its own inputs, and lies in the loop of the Merge that it leads to.
        for tensor in node.inputs if node.op in MERGES else ():
            if tensor.node in back_edges:
                found[tensor.node] = frame
        if node.op in BACK_EDGES:
            back_edges.add(node.name)
    return found


class Conditions:
    """What a Switch leaves without a value has none, and neither has anything after it, up to a Merge."""

    def __init__(self, graph: SourceGraph, nodes: Iterable[SourceNode], given: Collection[Tensor] = ()) -> None:
        self._graph, self._given = graph, given
        self.of_node: dict[str, Condition] = {}
        self.predicates: dict[str, Tensor] = {}  # of each Switch, and what each Merge chooses by
        self.ways: dict[Tensor, int] = {}  # how many outputs the switches of a predicate have
        for node in nodes:
            if node.op in MERGES:
                self.of_node[node.name] = self._merged(node)
                continue
            parts = [*map(self.of, node.inputs), *(self.of_node.get(name, ALWAYS) for name in node.controls)]
            self.of_node[node.name] = _all_of(parts)
            if node.op in SWITCHES and len(node.inputs) == 2:
                if graph.nodes[(predicate := self._origin(node.inputs[1])).node].op == "LoopCond":
                    continue
                self.predicates[node.name] = predicate
                self.ways[predicate] = node.attr("num_outs").i if node.op == "_SwitchN" else 2

    def _origin(self, tensor: Tensor) -> Tensor:
        """One predicate may reach its switches by several ways."""
        for _ in self._graph.nodes:
            node = self._graph.nodes[tensor.node]
            if tensor in self._given or not node.inputs or node.op not in ("Identity", *SWITCHES):
                break
            tensor = node.inputs[0]
        return tensor

    def of(self, tensor: Tensor) -> Condition:
        if tensor in self._given:
            return ALWAYS
        own = self.of_node.get(tensor.node, ALWAYS)
        if self._graph.nodes[tensor.node].op in SWITCHES and tensor.node in self.predicates:
            return _all_of([own, frozenset([(self.predicates[tensor.node], tensor.output)])])
        return own

    def _merged(self, merge: SourceNode) -> Condition:
        """A Merge that does not close a branch gets no predicate."""
        inputs = [tensor for tensor in merge.inputs if self._graph.nodes[tensor.node].op not in BACK_EDGES]
        live = [condition for condition in map(self.of, inputs) if condition is not None]
        if len(live) < 2:
            return live[0] if live else None
        shared = frozenset.intersection(*live)
        if (predicate := self._splits([condition - shared for condition in live])) is not None:
            self.predicates[merge.name] = predicate
        return shared

    def _splits(self, conditions: list[frozenset[tuple[Tensor, int]]]) -> Tensor | None:
        """A predicate to choose by, if exactly one of the conditions holds in every run."""
        for predicate in sorted({predicate for predicate, _ in conditions[0]}):
            if self.ways[predicate] > len(conditions):
                continue
            outcomes = [(predicate, way) for way in range(self.ways[predicate])]
            sides = [[each - {outcome} for each in conditions if outcome in each] for outcome in outcomes]
            if sum(map(len, sides)) == len(conditions) and all(sides):
                return predicate if all(side == [ALWAYS] or self._splits(side) for side in sides) else None
        return None


def inner_nodes(graph: SourceGraph) -> set[str]:
    """Those inside a branch or loop. Their results do not exist once in every run."""
    if not any(node.op in V1_OPS for node in graph.nodes.values()):
        return set()
    nodes = graph.needed(list(graph.nodes))
    conditions, frame = Conditions(graph, nodes), frames(nodes)
    return {
        node.name
        for node in nodes
        if frame[node.name] or conditions.of_node[node.name] != ALWAYS or node.op in SWITCHES | BACK_EDGES
    }


def machinery(graph: SourceGraph, read: Collection[str]) -> set[str]:
    """The nodes that are no outputs though nothing reads them: inner ones, and the spare results of a loop."""
    if not (inner := inner_nodes(graph)):
        return inner
    loops = {}
    for node in graph.nodes.values():
        if node.op in EXITS and node.inputs:
            loops[node.name] = tuple(graph.nodes[node.inputs[0].node].inputs[1:])
    used = {loop for name, loop in loops.items() if name in read}
    return inner | {name for name, loop in loops.items() if loop in used}


def _all_of(parts: list[Condition]) -> Condition:
    if None in parts:
        return None
    distinct = [part for part in dict.fromkeys(parts) if part]
    if len(distinct) < 2:
        return distinct[0] if distinct else ALWAYS
    joined = ALWAYS.union(*distinct)
    return joined if len({predicate for predicate, _ in joined}) == len(joined) else None
