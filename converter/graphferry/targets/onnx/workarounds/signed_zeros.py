"""onnxruntime's Where turns a -0 of its first choice into 0. That shows in a divisor, and in moved data.

The sum that stands for a PReLU does the same.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_digits.py::test_onnxruntimes_where_loses_the_sign_of_zero
"""

from __future__ import annotations

import numpy as np

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOATS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.prelu import prelu
from graphferry.passes.analyses.copying import copied_into, copy_sources
from graphferry.passes.patterns import replace_nodes

_KEEP_THE_SIGN = (p.neg, p.mul, p.convert, f.sqrt)


def _may_lose_a_sign(node: Node) -> bool:
    if node.primitive is prelu:
        return True
    if node.primitive is not p.where or node.outputs[0].dtype not in FLOATS:
        return False
    first = node.inputs[1].const
    return first is None or bool(np.signbit(first[first == 0]).any())


def _where_signs_show(graph: Graph, choices: list[Node]) -> set[Node]:
    sources = copy_sources(graph)
    returned = copied_into(graph.results, sources)
    moved = {
        node
        for node in choices
        if node.primitive is p.where
        and node.outputs[0] in returned
        and any(x.node is None for x in copied_into([node.inputs[1]], sources))
    }
    divisors: list[Value] = []
    for node in graph.walk():
        if node.primitive in _KEEP_THE_SIGN:
            sources[node.outputs[0]] = list(node.inputs)
        elif node.primitive is p.div:
            divisors.append(node.inputs[1])
        elif node.primitive is f.power:
            divisors.append(node.inputs[0])  # the exponent may be negative
    divided_by = copied_into(divisors, sources)
    return moved | {node for node in choices if node.outputs[0] in divided_by}


def _as_a_product(node: Node, *inputs: Value) -> Value:
    if node.primitive is prelu:
        x, slopes = inputs
        return x * p.where(x >= 0, 1, slopes)
    # Each choice comes second in a Where of its own. onnxruntime would remove a Not, by swapping them back.
    condition, first, second = inputs
    return p.where(condition ^ True, 1, first) * p.where(condition, 1, second)


def keep_signed_zeros(graph: Graph) -> Graph:
    if not (choices := list(filter(_may_lose_a_sign, graph.walk()))):
        return graph
    return replace_nodes(graph, _where_signs_show(graph, choices).__contains__, _as_a_product)
