"""A graph as text, a line for each node, with what is known of each value."""

from __future__ import annotations

from collections.abc import Iterator

from graphferry.ir import dtypes, shapes
from graphferry.ir.graph import Graph, Value
from graphferry.ir.shapes import Symbol
from graphferry.support.errors import printable

_SHOWN_ELEMENTS = 8


class _Printer:
    def __init__(self) -> None:
        self.values: dict[Value, str] = {}
        self.symbols: dict[Symbol, str] = {}

    def size(self, size: object) -> str:
        if not isinstance(size, Symbol):
            return "?" if size is None else str(size)
        if size.factors:
            return "*".join(self.size(factor) for factor in size.factors if factor != 1)
        return self.symbols.setdefault(size, f"s{len(self.symbols)}")

    def type(self, value: Value) -> str:
        dims = "..." if value.shape is None else ",".join(map(self.size, value.shape))
        return f"{dtypes.name(value.dtype)}[{dims}]"

    def use(self, value: Value) -> str:
        if value.const is None:
            return self.values.setdefault(value, f"%{len(self.values)}")
        if value.const.size > _SHOWN_ELEMENTS:
            return f"const:{dtypes.name(value.dtype)}{shapes.describe(value.shape)}"
        return f"{value.const.tolist()}:{dtypes.name(value.dtype)}"

    def define(self, value: Value) -> str:
        text = f"{self.use(value)}: {self.type(value)}"
        if value.elements is not None and any(element is not None for element in value.elements.flat):
            text += f" = ({','.join(map(self.size, value.elements.flat))})"
        elif value.known_bounds and value.known_bounds != dtypes.limits(value.dtype):
            text += f" in {value.bounds[0]}..{value.bounds[1]}"
        return text + (f" < {self.size(value.below)}" if value.below else "")

    def lines(self, graph: Graph, title: str) -> Iterator[str]:
        yield f"{title}({', '.join(map(self.define, graph.parameters))}):"
        for node in graph.nodes:
            plain = {k: v for k, v in node.attrs.items() if not isinstance(v, Graph) and k != "bounds"}
            arguments = ", ".join([*map(self.use, node.inputs), *(f"{k}={v!r:.80}" for k, v in plain.items())])
            results = ", ".join(map(self.define, node.outputs))
            yield f"  {results} <- {node.primitive}({arguments})" + (f"  # {node.origin}" if node.origin else "")
            for name, attr in node.attrs.items():
                yield from (f"    {line}" for line in (self.lines(attr, name) if isinstance(attr, Graph) else ()))
        yield f"  return {', '.join(map(self.use, graph.results))}"


def format_graph(graph: Graph, title: str = "graph") -> str:
    return "\n".join(map(printable, _Printer().lines(graph, title)))
