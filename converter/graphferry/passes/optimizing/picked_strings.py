"""Strings that are picked from a constant, as a tokenizer's pieces are, are looked up and hashed at conversion."""

from __future__ import annotations

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import STRING
from graphferry.ir.primitives.lookups import find
from graphferry.ir.primitives.strings import hash_strings
from graphferry.passes.patterns import replace_nodes


def _pick(strings: Value) -> tuple[Value, Value] | None:
    """The constant vector, and the positions in it."""
    node = strings.node
    if strings.dtype != STRING or node is None or node.primitive is not p.gather:
        return None
    table, positions = node.inputs
    return (table, positions) if table.const is not None and table.rank == 1 else None


def _on_the_constant(node: Node, strings: Value) -> Value:
    if (pick := _pick(strings)) is None:
        return node.primitive(strings, **node.attrs)  # type: ignore[no-any-return]
    return p.gather(node.primitive(pick[0], **node.attrs), pick[1])


def look_up_picked_strings(graph: Graph) -> Graph:
    def is_chosen(node: Node) -> bool:
        return node.primitive in (find, hash_strings) and _pick(node.inputs[0]) is not None

    return replace_nodes(graph, is_chosen, _on_the_constant)
