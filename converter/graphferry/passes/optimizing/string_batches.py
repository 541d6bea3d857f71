"""Hash or print all of a model's features in one go. A hash is hundreds of operators, whatever its input's size."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64, UINT64
from graphferry.ir.primitives.strings import hash_strings, print_integers
from graphferry.oplib.strings import vectors as v
from graphferry.passes.batching import batch_nodes, pieces


def _kind(node: Node) -> Hashable | None:
    """What nodes must share to run as one. Those on constants stay alone, to be folded."""
    if node.primitive not in (hash_strings, print_integers) or node.inputs[0].const is not None:
        return None
    return node.primitive, node.inputs[0].dtype, node.attrs.get("algorithm"), node.attrs.get("key")


def _buckets_first(nodes: Sequence[Node], parts: Sequence[Value]) -> list[Value]:
    joined, sizes = p.concat(*parts, axis=0), v.int32(p.vector([p.shape_of(part) for part in parts]))
    splits = p.row_splits(sizes)
    if nodes[0].primitive is print_integers:
        return pieces(print_integers(joined), splits, parts)
    hashes = hash_strings(joined, algorithm=nodes[0].attrs["algorithm"], key=nodes[0].attrs["key"], buckets=None)
    buckets = [node.attrs["buckets"] for node in nodes if node.attrs["buckets"]]
    count, results = len(buckets), []
    if buckets:
        own = p.slice_(splits, [0], [count + 1])
        divisors = p.gather(p.constant(buckets, UINT64), p.row_ids(own) if len(set(buckets)) > 1 else 0)
        leading = hashes if count == len(nodes) else p.slice_(hashes, [0], [p.last(own)])
        results = pieces(p.cast(leading % divisors, INT64), own, parts[:count])
    return results + pieces(hashes, v.but_first(splits, count), parts[count:])


def _together(nodes: Sequence[Node], parts: Sequence[Value]) -> list[Value]:
    order = sorted(range(len(nodes)), key=lambda i: not nodes[i].attrs.get("buckets"))
    results = dict(zip(order, _buckets_first([nodes[i] for i in order], [parts[i] for i in order]), strict=True))
    return [results[i] for i in range(len(nodes))]


def batch_features(graph: Graph) -> Graph:
    return batch_nodes(graph, _kind, _together)
