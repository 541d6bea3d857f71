"""A target's table of how each primitive is written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from graphferry.ir import Node
from graphferry.ir.graph import Primitive
from graphferry.passes.rewriter import as_list
from graphferry.support.errors import ConversionError

F = TypeVar("F", bound=Callable[..., Any])


class Registry:
    def __init__(self, target: str) -> None:
        self.target = target
        self._lowerings: dict[Primitive[..., Any], Callable[..., Any]] = {}

    def lowers(self, *ops: Primitive[..., Any]) -> Callable[[F], F]:
        """The function takes the builder, then the primitive's inputs in the target's form, then its attributes."""

        def register(lowering: F) -> F:
            if not self._lowerings.keys().isdisjoint(ops):
                raise ValueError(f"{self.target} has two lowerings for one of {ops}")
            self._lowerings.update(dict.fromkeys(ops, lowering))
            return lowering

        return register

    def lower(self, builder: Any, node: Node, inputs: Sequence[Any]) -> list[Any]:
        try:
            if node.primitive not in self._lowerings:
                raise ConversionError(f"{self.target} has no '{node.primitive}'.", advice="convert to the other format")
            return as_list(self._lowerings[node.primitive](builder, *inputs, **node.attrs))
        except ConversionError as error:
            error.node = error.node or node.origin
            raise
