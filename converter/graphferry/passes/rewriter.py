"""The base of every pass: build a graph again, node by node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, originating, parameter
from graphferry.ir.graph import Interceptor, Scope
from graphferry.ir.primitives.control import iterate
from graphferry.passes.analyses.liveness import unused_values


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

    def __init__(self, intercept: Interceptor | None = None, most_elements: int | None = None) -> None:
        self.intercept, self.most_elements = intercept, most_elements
        self.new: dict[Value, Rewritten] = {}
        self.unused: set[Value] = set()

    def run(self, graph: Graph) -> Graph:
        self.graph, self.unused = graph, unused_values(graph)
        most = self.most_elements or graph.scope.most_elements
        with building(Scope(None, graph.scope.index_checks, self.intercept, most_elements=most)) as scope:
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
        self._replay_nodes(graph)
        return [self.lookup(value) for value in graph.results]

    def _replay_nodes(self, graph: Graph) -> None:
        for node in graph.nodes:
            if self.unused and self.unused.issuperset(node.outputs):
                continue
            with originating(node.origin):
                if node.subgraphs:
                    outputs = self.control(node)
                else:
                    outputs = as_list(self.visit(node, [self.lookup(value) for value in node.inputs]))
            self.new.update({old: new for old, new in zip(node.outputs, outputs, strict=True) if new is not None})

    def plain(self, old: Value) -> Value:
        """What stands for a value that is never a pair."""
        new = self.lookup(old)
        assert isinstance(new, Value)
        return new

    def loop_control(self, old: Value) -> Value:
        """What stands for a loop's first condition, or for its number of iterations."""
        return self.plain(old)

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

    def control(self, node: Node) -> list[Rewritten | None]:
        """Build a branch or loop again with the results that are needed; the others are None."""
        token = node.attrs["token"]
        kept = [i for i, output in enumerate(node.outputs) if i != token and output not in self.unused]
        paired: set[int] = set()

        def flatten(olds: Sequence[Value], positions: Sequence[int]) -> list[Value]:
            news = {i: self.lookup(olds[i]) for i in positions}
            if not (found := {i for i, new in news.items() if isinstance(new, Pair)}) <= paired:
                paired.update(found)
                raise _MorePairs
            wide = [self.widen(olds[i], new) if i in paired else new for i, new in news.items()]
            return [v for new in wide for v in ((new.first, new.second) if isinstance(new, Pair) else (new,))]

        def regroup(flat: Sequence[Value], positions: Sequence[int]) -> dict[int, Rewritten]:
            rest = iter(flat)
            grouped = {i: Pair(next(rest), next(rest)) if i in paired else next(rest) for i in positions}
            # Checks register themselves again as they are replayed, so the old token is spent.
            return grouped if token is None else {**grouped, token: p.passed()}

        def arm(graph: Graph) -> list[Value]:
            self._replay_nodes(graph)
            return flatten(graph.results, kept)

        def loop(body: Graph) -> list[Value]:
            state = [i for i in kept if i + 1 < len(body.parameters)]

            def step(iteration: Value, *flat: Value) -> list[Value]:
                self.new[body.parameters[0]] = iteration
                self.new.update({body.parameters[i + 1]: new for i, new in regroup(flat, state).items()})
                self._replay_nodes(body)
                return [self.plain(body.results[0]), *flatten(body.results[1:], kept)]

            return iterate(self.loop_control(node.inputs[0]), flatten(node.inputs[1:], state), step)

        while True:
            try:
                if node.primitive is p.branch:
                    flat = p.cond(self.plain(node.inputs[0]), *(partial(arm, graph) for graph in node.subgraphs))
                else:
                    flat = loop(node.attrs["body"])
            except _MorePairs:
                continue
            return list(map(regroup(flat, kept).get, range(len(node.outputs))))
