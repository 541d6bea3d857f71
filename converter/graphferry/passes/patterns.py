"""Short forms for a pass that replaces one node at a time.

@rewrites(lambda x: f.log(f.sigmoid(x)), when=lambda x: x.dtype == FLOAT32)
def log_of_sigmoid(x: Value) -> Value:
    return -f.softplus(-x)
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, parameter
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.graph import Primitive, Scope
from graphferry.passes.rewriter import Rewriter

Bindings: TypeAlias = dict[str, Any]  # values of the graph, and whatever else a match has found
_COMMUTATIVE = (p.add, p.mul, p.equal, p.logical_and, p.logical_or)


class Pattern:
    """A formula of element-wise primitives. Its parameters match any value, and its numbers equal scalars."""

    def __init__(self, formula: Callable[..., Value]) -> None:
        self._formula = formula

    @cached_property
    def _root(self) -> Value:
        with building(Scope()):
            names = inspect.signature(self._formula).parameters
            return self._formula(*(parameter(FLOAT32, None, name) for name in names))

    def match(self, value: Value) -> Bindings | None:
        return _match(self._root, value, {})


def _match(wanted: Value, value: Value, bound: Bindings) -> Bindings | None:
    if wanted.const is not None:
        return bound if value.const is not None and value.shape == () and value.const == wanted.const else None
    if wanted.node is None:
        return {**bound, wanted.origin: value} if bound.get(wanted.origin, value) is value else None
    node = value.node
    if node is None or node.primitive is not wanted.node.primitive or node.attrs != wanted.node.attrs:
        return None
    orders = [node.inputs, node.inputs[::-1]] if node.primitive in _COMMUTATIVE else [node.inputs]
    matches = (_match_all(wanted.node.inputs, inputs, bound) for inputs in orders)
    return next((each for each in matches if each is not None), None)


def _match_all(wanted: Sequence[Value], values: Sequence[Value], bound: Bindings) -> Bindings | None:
    for part, value in zip(wanted, values, strict=True):
        if (more := _match(part, value, bound)) is None:
            return None
        bound = more
    return bound


class Rule(NamedTuple):
    pattern: Pattern
    when: Callable[..., bool]
    replacement: Callable[..., Value]

    def match(self, value: Value) -> Bindings | None:
        bound = self.pattern.match(value)
        return bound if bound is not None and self.when(**bound) else None


def rewrites(
    formula: Callable[..., Value], when: Callable[..., bool] = lambda **_: True
) -> Callable[[Callable[..., Value]], Rule]:
    """`when` and the function take the formula's parameters by name."""
    return lambda replacement: Rule(Pattern(formula), when, replacement)


class _Matches(Rewriter):
    def __init__(self, matches: Mapping[Node, Bindings], replacement: Callable[..., Value]) -> None:
        super().__init__()
        self.matches, self.replacement = matches, replacement

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node not in self.matches:
            return super().visit(node, inputs)
        bound = self.matches[node].items()
        return self.replacement(**{name: self.plain(x) if isinstance(x, Value) else x for name, x in bound})


def find_matches(graph: Graph, match: Callable[[Value], Bindings | None]) -> dict[Node, Bindings]:
    return {node: bound for node in graph.walk() if (bound := match(node.outputs[0])) is not None}


def replace_matches(graph: Graph, matches: Mapping[Node, Bindings], replacement: Callable[..., Value]) -> Graph:
    """`replacement` takes what each match has bound, by name."""
    return _Matches(matches, replacement).run(graph) if matches else graph


def apply_rule(graph: Graph, rule: Rule, *, spared: Collection[Value] = ()) -> Graph:
    """Wherever it matches, but for the results that are `spared`."""
    matches = find_matches(graph, lambda result: None if result in spared else rule.match(result))
    return replace_matches(graph, matches, rule.replacement)


class _Chosen(Rewriter):
    def __init__(self, nodes: Collection[Node], replace: Callable[..., Any]) -> None:
        super().__init__()
        self.nodes, self.replace = nodes, replace

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        return self.replace(node, *inputs) if node in self.nodes else super().visit(node, inputs)


def replace_nodes(graph: Graph, is_chosen: Callable[[Node], object], replace: Callable[..., Any]) -> Graph:
    """`replace` takes a chosen node and then its new inputs."""
    nodes = set(filter(is_chosen, graph.walk()))
    return _Chosen(nodes, replace).run(graph) if nodes else graph


def replace_primitives(graph: Graph, replacements: Mapping[Primitive[..., Any], Callable[..., Any]]) -> Graph:
    """Each replacement takes the arguments of its primitive."""

    def replace(node: Node, *inputs: Value) -> Any:
        return replacements[node.primitive](*inputs, **node.attrs)

    return replace_nodes(graph, lambda node: node.primitive in replacements, replace)


def rebuilt(node: Node, *inputs: Value) -> Any:
    """The same node, on new inputs."""
    return node.primitive(*inputs, **node.attrs)
