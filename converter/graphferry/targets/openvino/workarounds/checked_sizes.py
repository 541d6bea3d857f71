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


def _to_hidden_sizes(node: Node, x: Value, shape: Value) -> Value:
    # A reshape with one open size is removed, with the checks that it waits for. What follows would then run on a
    # vector of another length, and the gather of short integer vectors reads past their end.
    for token in _awaited_tokens(shape) if x.dtype in INTEGERS else ():
        x = p.after(x, token)
    hidden = [
        size if isinstance(size, int) else p.gather(opaque(shape), p.vector([axis]))
        for axis, size in enumerate(as_dims(shape) or ())
    ]
    return p.reshape(x, hidden or opaque(shape))


def protect_size_checks(graph: Graph) -> Graph:
    checked = sizes_read(node.inputs[0] for node in graph.walk() if node.primitive is p.enforce)
    return replace_nodes(graph, lambda node: node.primitive is p.reshape and _equated(node) & checked, _to_hidden_sizes)
