"""Which integers a request decides, and whether a check or a clamp has been at them since."""

from __future__ import annotations

from collections.abc import Iterator

from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, FLOATS, INTEGERS
from graphferry.ir.graph import Graph, Node, Value
from graphferry.ir.primitives import (
    checks,
    joined,
)


class Provenance:
    def __init__(self, graph: Graph) -> None:
        self.requested = set(graph.parameters)  # all that the values of a request go into
        self.unconfined = set(graph.parameters)
        known = -1
        while known < len(self.unconfined) + len(self.requested):  # a loop's state may carry them round
            known = len(self.unconfined) + len(self.requested)
            for node in graph.walk():
                self._follow(node)

    def _follow(self, node: Node) -> None:
        if node.primitive is p.shape_of:
            return
        for value, sources in self.sources_of(node):
            if not self.requested.isdisjoint(sources):
                self.requested.add(value)
            if value.dtype != BOOL and not self.unconfined.isdisjoint(sources) and not self._is_confined(node, value):
                self.unconfined.add(value)

    @staticmethod
    def sources_of(node: Node) -> Iterator[tuple[Value, list[Value]]]:
        for position, output in enumerate(node.outputs):
            if node.primitive is p.branch:
                yield output, [graph.results[position] for graph in node.subgraphs]
            elif node.primitive is p.while_:
                body = node.attrs["body"]
                state = body.parameters[position + 1 : position + 2]
                sources = [body.results[position + 1], *(node.inputs[position + 1] for _ in state)]
                yield from ((value, sources) for value in (output, *state))
            else:
                yield output, list(node.inputs)

    def _is_confined(self, node: Node, value: Value) -> bool:
        op, inputs = node.primitive, node.inputs
        if value in node.outputs[op.finds or slice(0)] or op in (p.enforce, joined.enforce_columns, checks.assume):
            return True
        if op is p.after:
            return inputs[1] in self.requested or inputs[0] not in self.unconfined
        if op is p.where:  # a mask puts a valid index in place of the others
            return not self.unconfined.issuperset(inputs[1:])
        if op in (p.floor_mod, p.bitwise_and, p.minimum, p.maximum):
            return value.dtype in INTEGERS and value.bounds[0] >= 0 and self._is_capped(node)
        return op.moves is not None and self.unconfined.isdisjoint(inputs[op.moves])

    def _is_capped(self, node: Node) -> bool:
        if node.primitive is not p.maximum:
            return not self.unconfined.issuperset(node.inputs)
        inner = [x.node for x in node.inputs if x in self.unconfined]
        return all(each and each.primitive is p.minimum and self._is_capped(each) for each in inner)


def _is_plain_step(node: Node, value: Value) -> bool:
    op = node.primitive
    return bool(op.elementwise or op.moves or node.subgraphs) and value.dtype not in FLOATS


def directly_requested(graph: Graph) -> set[Value]:
    """What is computed, element by element, from a request's integers, from sizes and from single constants."""
    requested, mixed, count = set(graph.parameters), set[Value](), -1
    while count < len(requested) + len(mixed):  # a loop's state may carry them round
        count = len(requested) + len(mixed)
        for node in (node for node in graph.walk() if node.primitive is not p.shape_of):
            for value, sources in Provenance.sources_of(node):
                picks = node.inputs[1] if node.primitive is p.gather and node.inputs[1].const is None else None
                is_picked_by_mixed = picks is not None and (picks in mixed or picks not in requested)
                sources = sources[node.primitive.moves or slice(None)]
                is_joined = node.primitive is p.concat
                has_table = any(x.const is not None and (x.const.size > 1 or is_joined) for x in sources)
                is_size = value.elements is not None and None not in value.elements.flat
                if not requested.isdisjoint(sources):
                    requested.add(value)
                has_mixed = has_table or is_picked_by_mixed or not mixed.isdisjoint(sources)
                if not is_size and (has_mixed or not _is_plain_step(node, value)):
                    mixed.add(value)
    return requested - mixed
