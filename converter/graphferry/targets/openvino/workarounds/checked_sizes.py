"""From a reshape OpenVINO concludes that sizes are equal, and then takes a check of them to pass.

So where a reshape fits only because a check says so, OpenVINO is not shown which sizes it takes.

Needed for: OpenVINO 2026.5
Test: layer_tests/targets/test_sizes.py::test_a_check_of_sizes_is_never_lost
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from graphferry.ir import Graph, Node, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INTEGERS
from graphferry.ir.primitives.layout import as_dims
from graphferry.passes.analyses.sizes import sizes_read
from graphferry.passes.patterns import replace_nodes
from graphferry.targets.common.effects import tie
from graphferry.targets.common.opaque import opaque


def _equated(reshape: Node) -> set[Symbol]:
    """The sizes of the tensor that the reshape puts others in place of."""
    (x, shape), result = reshape.inputs, reshape.outputs[0]
    if shape.const is not None or x.shape is None or result.shape is None:
        return set()
    before, after = (Counter(shapes.factorize(each)[1]) for each in (x.shape, result.shape))
    return set(before - after)


def _awaited_tokens(shape: Value) -> Iterator[Value]:
    if (node := shape.node) is None or not (node.primitive.moves or node.primitive is p.convert):
        return
    if node.primitive is p.after:
        yield node.inputs[1]
    for part in node.inputs[node.primitive.moves or slice(None)]:
        yield from _awaited_tokens(part)


def _may_be_removed(reshape: Node) -> bool:
    """One that changes nothing but a single open size is removed, with the checks that it waits for."""
    before, after = ([d if isinstance(d, int) else None for d in x.dims] for x in (reshape.inputs[0], *reshape.outputs))
    return before == after and before.count(None) == 1


def _to_hidden_sizes(node: Node, x: Value, shape: Value) -> Value:
    # What follows must not run first, on a tensor of another length. The gather of short integer vectors would read
    # past their end, and the check would read its size from a result that has been broadcast.
    for token in _awaited_tokens(shape):
        x = p.after(x, token) if x.dtype in INTEGERS else tie(x, token) if _may_be_removed(node) else x
    hidden = [
        size if isinstance(size, int) else p.gather(opaque(shape), p.vector([axis]))
        for axis, size in enumerate(as_dims(shape) or ())
    ]
    return p.reshape(x, hidden or opaque(shape))


def protect_size_checks(graph: Graph) -> Graph:
    checked = sizes_read(node.inputs[0] for node in graph.walk() if node.primitive is p.enforce)
    return replace_nodes(graph, lambda node: node.primitive is p.reshape and _equated(node) & checked, _to_hidden_sizes)
