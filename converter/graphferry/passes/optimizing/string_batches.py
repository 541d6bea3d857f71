"""Hash or print all of a model's features in one go. A hash is hundreds of operators, whatever its input's size."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64, UINT64
from graphferry.ir.primitives.strings import hash_strings, print_integers
from graphferry.oplib.strings import vectors as v
from graphferry.passes.rewriter import Rewriter


def _kind(node: Node) -> Hashable | None:
    """What nodes must share to run as one. Those on constants stay alone, to be folded."""
    if node.primitive not in (hash_strings, print_integers) or node.inputs[0].const is not None:
        return None
    return node.primitive, node.inputs[0].dtype, node.attrs.get("algorithm"), node.attrs.get("key")


def _pieces(whole: Value, splits: Value, parts: Sequence[Value]) -> list[Value]:
    ends = [p.slice_(splits, [i], [i + 1]) for i in range(len(parts) + 1)]
    return [p.reshape_like(p.slice_(whole, ends[i], ends[i + 1]), part) for i, part in enumerate(parts)]


def _together(nodes: Sequence[Node], parts: Sequence[Value]) -> list[Value]:
    """The nodes that have buckets come first."""
    joined, sizes = p.concat(*parts, axis=0), v.int32(p.vector([p.shape_of(part) for part in parts]))
    splits = p.row_splits(sizes)
    if nodes[0].primitive is print_integers:
        return _pieces(print_integers(joined), splits, parts)
    hashes = hash_strings(joined, algorithm=nodes[0].attrs["algorithm"], key=nodes[0].attrs["key"], buckets=None)
    buckets = [node.attrs["buckets"] for node in nodes if node.attrs["buckets"]]
    count, results = len(buckets), []
    if buckets:
        own = p.slice_(splits, [0], [count + 1])
        divisors = p.gather(p.constant(buckets, UINT64), p.row_ids(own) if len(set(buckets)) > 1 else 0)
        leading = hashes if count == len(nodes) else p.slice_(hashes, [0], [p.last(own)])
        results = _pieces(p.cast(leading % divisors, INT64), own, parts[:count])
    return results + _pieces(hashes, v.but_first(splits, count), parts[count:])


class _Batching(Rewriter):
    def _replay_nodes(self, graph: Graph) -> None:
        # A node's stage is the number of such steps on the longest way to it, so those of a stage are independent.
        stages: dict[Value, int] = {}
        plain: dict[int, list[Node]] = defaultdict(list)
        groups: dict[int, dict[Hashable, list[Node]]] = defaultdict(lambda: defaultdict(list))
        for node in graph.nodes:
            if not self.unused.issuperset(node.outputs):
                stage, kind = max((stages.get(x, 0) for x in node.inputs), default=0), _kind(node)
                (plain[stage] if kind is None else groups[stage][kind]).append(node)
                stages.update(dict.fromkeys(node.outputs, stage + (kind is not None)))
        for stage in sorted({*plain, *groups}):
            self._replay(graph, plain[stage])
            for nodes in groups[stage].values():
                if len(nodes) == 1:
                    self._replay(graph, nodes)
                    continue
                nodes.sort(key=lambda node: not node.attrs.get("buckets"))
                with p.originating(nodes[0].origin):
                    results = _together(nodes, [self.plain(node.inputs[0]) for node in nodes])
                self.new.update(zip((node.outputs[0] for node in nodes), results, strict=True))

    def _replay(self, graph: Graph, nodes: list[Node]) -> None:
        part = replace(graph)
        part.nodes = nodes
        super()._replay_nodes(part)


def batch_features(graph: Graph) -> Graph:
    return _Batching().run(graph) if sum(_kind(node) is not None for node in graph.walk()) > 1 else graph
