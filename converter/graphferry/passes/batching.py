"""Do one step for all of a model's features in one go, where the step is many operators whatever its input's size."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TypeAlias

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.joined import piece
from graphferry.ir.primitives.ragged import lengths_between
from graphferry.passes.rewriter import Rewriter

Kind: TypeAlias = Callable[[Node], Hashable | None]  # what nodes must share to run as one; None for the others
Together: TypeAlias = Callable[[list[Node], list[Value]], Sequence[Value]]  # from their operands to their results


def pieces(whole: Value, splits: Value, parts: Sequence[Value]) -> list[Value]:
    """In the shapes of the parts that were joined."""
    lengths = lengths_between(splits)
    rows = (piece(whole, splits, lengths, p.size(part), number=i) for i, part in enumerate(parts))
    return list(map(p.reshape_like, rows, parts))


class _Batching(Rewriter):
    def __init__(self, kind: Kind, together: Together) -> None:
        super().__init__()
        self.kind, self.together = kind, together

    def _replay_nodes(self, graph: Graph) -> None:
        # A node's stage is the number of such steps on the longest way to it, so those of a stage are independent.
        stages: dict[Value, int] = {}
        plain: dict[int, list[Node]] = defaultdict(list)
        groups: dict[int, dict[Hashable, list[Node]]] = defaultdict(lambda: defaultdict(list))
        for node in graph.nodes:
            if not self.unused.issuperset(node.outputs):
                stage, kind = max((stages.get(x, 0) for x in node.inputs), default=0), self.kind(node)
                (plain[stage] if kind is None else groups[stage][kind]).append(node)
                stages.update(dict.fromkeys(node.outputs, stage + (kind is not None)))
        for stage in sorted({*plain, *groups}):
            self._replay(graph, plain[stage])
            for nodes in groups[stage].values():
                if len(nodes) == 1:
                    self._replay(graph, nodes)
                    continue
                with p.originating(nodes[0].origin):
                    results = self.together(nodes, [self.plain(node.inputs[0]) for node in nodes])
                self.new.update(zip((node.outputs[0] for node in nodes), results, strict=True))

    def _replay(self, graph: Graph, nodes: list[Node]) -> None:
        part = replace(graph)
        part.nodes = nodes
        super()._replay_nodes(part)


def batch_nodes(graph: Graph, kind: Kind, together: Together) -> Graph:
    has_several = sum(kind(node) is not None for node in graph.walk()) > 1
    return _Batching(kind, together).run(graph) if has_several else graph
