"""Hold the tensors inside a model to the limit on elements, from which the bounds of all sizes follow.

Inputs are within it. Another tensor is checked only if it may be larger than they are, and a size or a count of it is
computed.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from graphferry.ir import Dim, Graph, Node, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT64, MOST_ELEMENTS_IN_32_BITS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ordering, rearranging, spatial
from graphferry.ir.primitives.detection import nms
from graphferry.ir.primitives.layout import squeeze_ones
from graphferry.ir.sizes import is_size
from graphferry.passes.rewriter import Rewriter

TOO_LARGE = "a tensor with an open size has 2**30 elements or more, and OpenVINO counts in 32 bits; convert to ONNX"

# No size of their results is above a size of their first operand.
_SHRINK = (p.slice_, p.nonzero, ordering.unique, ordering.top_k, nms, spatial.max_pool, spatial.average_pool)
# Their results have no more elements than their first operand, and no size above that number.
_KEEP_COUNT = (p.slice_, p.reshape, p.squeeze, p.unsqueeze, p.transpose, squeeze_ones, p.reduce, p.after, p.cumsum)


@dataclass
class _Known:
    """What is known to be within the limit at one place in a graph."""

    sizes: set[Symbol] = field(default_factory=set)
    counts: dict[Symbol, list[tuple[int, Counter[Symbol]]]] = field(default_factory=dict)  # of tensors, by each factor
    unranked: set[Value] = field(default_factory=set)

    def copy(self) -> _Known:
        return _Known(set(self.sizes), {size: list(each) for size, each in self.counts.items()}, set(self.unranked))

    def add_count(self, dims: tuple[Dim, ...]) -> None:
        self.sizes.update(dim for dim in dims if isinstance(dim, Symbol))
        number, symbols = shapes.factorize(dim for dim in dims if dim != 0)
        for symbol in symbols:
            self.counts.setdefault(symbol, []).append((number, Counter(symbols)))

    def add_tensor(self, x: Value) -> None:
        if x.shape is None:
            self.unranked.add(x)
        elif not self.has_count(x.shape):
            self.add_count(x.shape)

    def has_count(self, dims: tuple[Dim, ...]) -> bool:
        number, symbols = shapes.factorize(dim for dim in dims if dim != 0)
        if not symbols or (number == len(symbols) == 1 and self.has_size(symbols[0])):
            return True
        return any(number <= held and Counter(symbols) <= others for held, others in self.counts.get(symbols[0], ()))

    def has_size(self, size: Dim) -> bool:
        if isinstance(size, int) or size in self.sizes or size.largest:
            return True
        if size.covers:
            return all(map(self.has_size, size.covers))
        return bool(size.factors) and self.has_count((size,))

    def has_sizes(self, x: Value) -> bool:
        return x in self.unranked if x.shape is None else all(map(self.has_size, x.shape))

    def has_tensor(self, x: Value) -> bool:
        return x in self.unranked if x.shape is None else self.has_count(x.shape)


def _counts_elements(node: Node) -> Value | None:
    """The operand whose number of elements bounds the node's 64-bit result."""
    op = node.primitive
    if op is rearranging.argwhere:
        return node.inputs[0]
    is_sum = op is p.cumsum or node.attrs.get("kind", node.attrs.get("reduce")) == "sum"
    if is_sum and node.outputs[0].dtype == INT64 and node.outputs[0].known_bounds:
        return node.inputs[-1]
    return None


def _products(node: Node) -> list[Symbol]:
    """The products of sizes that the node computes, and that are taken to be within the limit."""
    elements = node.outputs[0].elements if node.primitive in (p.mul, p.reduce) else None
    sizes = () if elements is None else elements.flat
    return [size for size in sizes if isinstance(size, Symbol) and size.factors and is_size(size)]


def _is_lengthened_by_constants(node: Node) -> bool:
    """A few more elements, such as the 0 before row splits, do not take a size near 2**31."""
    if node.primitive is p.concat:
        return sum(shapes.static(part.shape) is None for part in node.inputs) == 1 and node.inputs[0].shape is not None
    return node.primitive is spatial.convolve or (
        node.primitive is rearranging.pad and node.inputs[1].const is not None
    )


def _derive(node: Node, known: _Known) -> None:
    op, varying = node.primitive, [x for x in node.inputs if shapes.static(x.shape) is None]
    if op in _KEEP_COUNT and known.has_tensor(node.inputs[0]):
        known.add_tensor(node.outputs[0])
    if op.elementwise and [x for x in node.inputs if x.shape != ()] == varying[:1] and known.unranked & {*varying}:
        known.add_tensor(node.outputs[0])
    is_bounded = (
        (op in _SHRINK and known.has_sizes(node.inputs[0]))
        or (_is_lengthened_by_constants(node) and all(map(known.has_sizes, varying)))
        or (op is rearranging.argwhere and known.has_tensor(node.inputs[0]))
        or (op in (p.arange, p.broadcast_to) and node.inputs[-1].bounds[1] <= MOST_ELEMENTS_IN_32_BITS + 1)
    )
    if is_bounded:
        for x in node.outputs:
            known.sizes.update(dim for dim in x.shape or () if isinstance(dim, Symbol) and not dim.factors)


def _find_unlimited(graph: Graph, known: _Known, found: dict[Node, Value | None]) -> None:
    """For each node that needs a check: the tensor to check, or None for the product that the node computes."""
    for node in graph.nodes:
        for subgraph in node.subgraphs:
            _find_unlimited(subgraph, known.copy(), found)
        counted = _counts_elements(node)
        if node.primitive is p.shape_of and not known.has_sizes(node.inputs[0]):
            counted = node.inputs[0]
        if counted is not None and not known.has_tensor(counted):
            found[node] = counted
            known.add_tensor(counted)
        for product in _products(node):
            if not known.has_size(product):
                found[node] = None
                known.add_count((product,))
        if node.inputs:
            _derive(node, known)


class _Limited(Rewriter):
    def __init__(self, unlimited: dict[Node, Value | None]) -> None:
        super().__init__()
        self.unlimited = unlimited

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node in self.unlimited:
            if (tensor := self.unlimited[node]) is None:
                count = node.primitive(*(p.cast(x, FLOAT32) for x in inputs), **node.attrs)
            else:
                count = p.product(p.cast(p.shape_of(self.plain(tensor)), FLOAT32))
            # A size that has wrapped is negative, and its root is NaN.
            p.enforce(f.sqrt(count) < 2.0**15, cause=TOO_LARGE)
        return super().visit(node, inputs)


def limit_sizes(graph: Graph) -> Graph:
    known, unlimited = _Known(), dict[Node, Value | None]()
    for x in graph.parameters:
        known.add_tensor(x)
    _find_unlimited(graph, known, unlimited)
    return _Limited(unlimited).run(graph) if unlimited else graph
