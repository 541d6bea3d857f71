"""Read each size from the first tensor that has it.

TensorFlow graphs ask for the shape of a tensor before almost every reshape, and take it apart in int32.
Built from the first tensors instead, equal shapes become one node, and no longer stand in the way of fusion.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Iterable
from typing import Any

from graphferry.ir import Graph, Node, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope
from graphferry.ir.graph import Scope
from graphferry.ir.shapes import Dim, Symbol
from graphferry.ir.sizes import is_size
from graphferry.passes.rewriter import Rewriter, Rewritten, as_list


def _is_visible(value: Value) -> bool:
    scope: Scope | None = current_scope()
    while scope is not None and scope is not value.scope:
        scope = scope.parent
    return scope is not None


class _Sizes(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.first: dict[Symbol, tuple[Value, int]] = {}
        self.held_back: set[Value] = set()  # values that wait for a check or will need one, and must keep it

    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        port, new = super().enter(position, old)
        self._note([port])
        return port, new

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        self._note(inputs)
        results = as_list(super().visit(node, inputs))
        self._note(results)
        x = results[0]
        if node.primitive is p.after:
            self.held_back.add(x)
        if len(results) > 1 or x.elements is None or x.const is not None:
            return results
        may_overflow = node.primitive is p.mul and not all(map(is_size, x.elements.flat))
        if may_overflow or not self.held_back.isdisjoint([x, *inputs]):
            self.held_back.add(x)
            return x
        sizes = list(x.elements.flat)
        if x.rank > 1 or not all(map(self._is_known, sizes)):
            return x
        if node.primitive is p.shape_of and any(self.first.get(size, (None,))[0] is inputs[0] for size in sizes):
            return x
        return p.cast(self._vector(sizes) if x.rank else self._size(sizes[0], ()), x.dtype)

    def _note(self, values: Iterable[Value]) -> None:
        for value in values:
            # The shape of a tensor of strings may be costly to ask for.
            for axis, size in enumerate(value.shape or () if value.dtype != dtypes.STRING else ()):
                if isinstance(size, Symbol) and not self._is_known(size):
                    self.first[size] = value, axis

    def _is_known(self, size: Dim | None) -> bool:
        if not isinstance(size, Symbol):
            return size is not None
        if size in self.first and _is_visible(self.first[size][0]):
            return True
        return bool(size.factors) and all(map(self._is_known, size.factors))

    def _size(self, size: Dim, shape: tuple[int, ...]) -> Value:
        """As a scalar, or as a vector of one."""
        if isinstance(size, int):
            return p.as_size(size)
        if size not in self.first or not _is_visible(self.first[size][0]):
            return functools.reduce(operator.mul, (self._size(factor, shape) for factor in size.factors))
        tensor, axis = self.first[size]
        return p.gather(p.shape_of(tensor), p.full(shape, axis, dtypes.INT64))

    def _vector(self, sizes: list[Any]) -> Value:
        parts: list[Value] = []
        for is_number, group in itertools.groupby(sizes, lambda size: not isinstance(size, Symbol)):
            run = list(group)
            parts += [p.constant(run, dtypes.INT64)] if is_number else [self._size(size, (1,)) for size in run]
        return p.vector(parts)


def share_sizes(graph: Graph) -> Graph:
    return _Sizes().run(graph) if any(node.primitive is p.shape_of for node in graph.walk()) else graph
