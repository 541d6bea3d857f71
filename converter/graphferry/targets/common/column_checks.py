"""A check of many features is one test. Only a request that fails it runs an operator for each feature, to name it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.ir import Graph, Node
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, current_scope, intercepted_by, subscope
from graphferry.ir.primitives.joined import all_by_column, enforce_columns
from graphferry.passes.rewriter import Rewriter
from graphferry.targets.common.workarounds import Workaround, interceptor


class _NamedOnFailure(Rewriter):
    """It runs after the workarounds, so only the nodes that it adds go through them."""

    def __init__(self, workarounds: Sequence[Workaround]) -> None:
        super().__init__(interceptor([]))
        self.adding = interceptor(workarounds)

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive is not enforce_columns:
            return super().visit(node, inputs)
        (ok,), checks, axis = inputs, node.attrs["checks"], node.attrs["axis"]
        with intercepted_by(self.adding):
            passed = p.all_(ok)
            with building(subscope()) as scope:
                # The lowerings take a vector.
                naming = scope.finish([], [enforce_columns(all_by_column(ok, axis), checks=checks, axis=0)])
        (token,) = p.branch(passed, then=subscope().finish([], [p.passed()]), otherwise=naming, token=0)
        current_scope().checks[token] = None
        return token


def name_columns_on_failure(graph: Graph, workarounds: Sequence[Workaround]) -> Graph:
    needed = any(node.primitive is enforce_columns for node in graph.nodes)
    return _NamedOnFailure(workarounds).run(graph) if needed else graph
