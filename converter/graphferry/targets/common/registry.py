"""A target's two tables: how each primitive is written, and what is rewritten before that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from graphferry.errors import ConversionError
from graphferry.ir import Node, Value
from graphferry.ir.builder import Primitive
from graphferry.passes.rewriter import as_list

F = TypeVar("F", bound=Callable[..., Any])


class Registry:
    def __init__(self, target: str) -> None:
        self.target = target
        self._lowerings: dict[Primitive[..., Any], Callable[..., Any]] = {}
        self._workarounds: dict[Primitive[..., Any], list[Callable[..., Any]]] = defaultdict(list)
        # Workarounds for a kind of value, whatever the primitive; they come after a primitive's own.
        self._general: list[Callable[..., Any]] = []

    def lowers(self, *ops: Primitive[..., Any]) -> Callable[[F], F]:
        """The function takes the builder, then the primitive's inputs in the target's form, then its attributes."""

        def register(lowering: F) -> F:
            self._lowerings.update(dict.fromkeys(ops, lowering))
            return lowering

        return register

    def works_around(self, op: Primitive[..., Any]) -> Callable[[F], F]:
        """The function takes the primitive's arguments, and returns other IR for it, or None to leave it.

        What it builds is worked around in turn, unless it is built under `as_written()`.
        """

        def register(workaround: F) -> F:
            self._workarounds[op].append(workaround)
            return workaround

        return register

    def works_around_any(self, workaround: F) -> F:
        """The same for every primitive: the function takes the primitive, its inputs and its attributes."""
        self._general.append(workaround)
        return workaround

    def intercept(self, op: Primitive[..., Any], inputs: Sequence[Value], attrs: dict[str, Any]) -> list[Value] | None:
        for workaround in self._workarounds.get(op, ()):
            if (result := workaround(*inputs, **attrs)) is not None:
                return as_list(result)
        for workaround in self._general:
            if (result := workaround(op, inputs, attrs)) is not None:
                return as_list(result)
        return None

    def lower(self, builder: Any, node: Node, inputs: Sequence[Any]) -> list[Any]:
        try:
            if node.primitive not in self._lowerings:
                raise ConversionError(f"{self.target} has no '{node.primitive}'.", advice="convert to the other format")
            return as_list(self._lowerings[node.primitive](builder, *inputs, **node.attrs))
        except ConversionError as error:
            error.node = error.node or node.origin
            raise
