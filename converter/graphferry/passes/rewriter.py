"""The base of every pass: build a graph again, node by node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.building import Interceptor, Scope, building, counting, originating, parameter


@dataclass(frozen=True, eq=False)
class Pair:
    """One tensor held as two of the same shape: real and imaginary parts, or low and high words."""

    first: Value
    second: Value


Rewritten: TypeAlias = Value | Pair


def as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, list | tuple) else [result]


class _MorePairs(Exception):
    """A branch or loop turned out to carry a pair where one value was expected."""


class Rewriter:
    """Override `visit` to replace nodes; `enter` and `leave` to change the model's ports."""

    def __init__(self, intercept: Interceptor | None = None) -> None:
        self.intercept = intercept
        self.new: dict[Value, Rewritten] = {}

    def run(self, graph: Graph) -> Graph:
        self.graph = graph
        with building(Scope(index_checks=graph.scope.index_checks, intercept=self.intercept)) as scope:
            parameters = []
            for position, old in enumerate(graph.parameters):
                with originating(old.origin):
                    port, self.new[old] = self.enter(position, old)
                parameters.append(port)
            results = []
            for position, (old, new) in enumerate(zip(graph.results, self.replay(graph), strict=True)):
                with originating(old.origin):
                    results.append(self.leave(position, old, new))
            return scope.finish(parameters, self.conclude(results))

    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        """The new parameter, and what stands for the old one."""
        port = parameter(old.dtype, old.shape, old.origin)
        return port, port

    def leave(self, position: int, old: Value, new: Rewritten) -> Value:
        assert isinstance(new, Value)
        return new

    def conclude(self, results: list[Value]) -> list[Value]:
        """The last word on the model's results."""
        return results

    def constant(self, old: Value) -> Rewritten:
        return old

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        """What stands for the node's output, or a list for several."""
        return node.primitive(*inputs, **node.attrs)

    def widen(self, old: Value, new: Rewritten) -> Pair:
        """`new` as a pair, in a pass that makes pairs."""
        assert isinstance(new, Pair)
        return new

    def lookup(self, old: Value) -> Rewritten:
        if old not in self.new:
            self.new[old] = self.constant(old)
        return self.new[old]

    def replay(self, graph: Graph) -> list[Rewritten]:
        for node in graph.nodes:
            with originating(node.origin), counting(node.counting):
                if node.subgraphs:
                    outputs = self._control(node)
                else:
                    outputs = as_list(self.visit(node, [self.lookup(value) for value in node.inputs]))
            self.new.update(zip(node.outputs, outputs, strict=True))
        return [self.lookup(value) for value in graph.results]

    def plain(self, old: Value) -> Value:
        """What stands for a value that is never a pair."""
        new = self.lookup(old)
        assert isinstance(new, Value)
        return new

    def move_pairs(self, node: Node, inputs: Sequence[Rewritten]) -> list[Pair]:
        """Apply a primitive that only moves elements to each half of its operands."""
        moved = range(len(inputs))[node.primitive.moves or slice(0)]
        pairs = {i: self.widen(node.inputs[i], inputs[i]) for i in moved}
        attrs = {name: attr for name, attr in node.attrs.items() if name != "bounds"}
        halves = [
            as_list(
                node.primitive(*(getattr(pairs[i], half) if i in pairs else x for i, x in enumerate(inputs)), **attrs)
            )
            for half in ("first", "second")
        ]
        return [Pair(*both) for both in zip(*halves, strict=True)]

    def _control(self, node: Node) -> list[Rewritten]:
        carried = node.outputs[: len(node.outputs) - node.attrs["checked"]]
        paired: set[int] = set()

        def flatten(olds: Sequence[Value], news: Sequence[Rewritten]) -> list[Value]:
            news = news[: len(carried)]
            if not (found := {i for i, new in enumerate(news) if isinstance(new, Pair)}) <= paired:
                paired.update(found)
                raise _MorePairs
            wide = [self.widen(olds[i], new) if i in paired else new for i, new in enumerate(news)]
            return [v for new in wide for v in ((new.first, new.second) if isinstance(new, Pair) else (new,))]

        def regroup(flat: Sequence[Value]) -> list[Rewritten]:
            rest = iter(flat)
            grouped = [Pair(next(rest), next(rest)) if i in paired else next(rest) for i in range(len(carried))]
            # Checks register themselves again as they are replayed, so the old token is spent.
            return [*grouped, *[p.passed()] * node.attrs["checked"]]

        def arm(graph: Graph) -> Callable[[], list[Value]]:
            return lambda: flatten(graph.results, self.replay(graph))

        def step(*state: Value) -> list[Value]:
            body = node.attrs["body"]
            self.new.update(zip(body.parameters, regroup(state), strict=True))
            results = self.replay(body)
            return [self.plain(body.results[0]), *flatten(body.results[1:], results[1:])]

        while True:
            try:
                first = self.plain(node.inputs[0])
                if node.primitive is p.branch:
                    return regroup(p.cond(first, arm(node.attrs["then"]), arm(node.attrs["otherwise"])))
                state = node.inputs[1 : 1 + len(carried)]
                return regroup(p.loop(first, flatten(state, [self.lookup(v) for v in state]), step))
            except _MorePairs:
                continue
