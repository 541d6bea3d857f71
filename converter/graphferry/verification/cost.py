"""What one run of a model costs, estimated from its IR. Nothing is timed, so a seed gives the same trials anywhere."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from graphferry.ir import Graph, Node, Symbol, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.builder import elements_of, parameter
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.recurrent import rnn
from graphferry.ir.primitives.spatial import convolve, convolve_transposed
from graphferry.ir.shapes import Dim
from graphferry.passes.rewriter import Rewriter, Rewritten
from graphferry.support.diagnostics import collecting
from graphferry.support.errors import GraphferryError

Shapes = Mapping[str, tuple[int, ...]]  # of each input

# Seconds on one core of a server, for TensorFlow without graph optimisation.
_NODE = 3e-6
_ELEMENT = 1.5e-9
_STRING = 5e-8
_MULTIPLY_ADD = 7e-11
_PACKED_WEIGHT = 1.5e-8  # a batched product packs weights that no cache holds again for each matrix of the batch
_READ_WEIGHT = 1e-9
_CACHED_WEIGHTS = 2**22
_UNKNOWN_MODEL = 1e-6  # for each element of the inputs, where there is no IR
_FEWEST_ITERATIONS = 8  # that a loop of unknown length is taken to have
_FREE = (p.reshape, p.squeeze, p.unsqueeze, p.shape_of, p.after)


@dataclass(frozen=True)
class Cost:
    seconds: float
    results: float  # elements of the outputs
    packing: float = 0  # the part of `seconds` that a converted file does not have

    def scaled(self, factor: float) -> Cost:
        return Cost((self.seconds - self.packing) * factor + self.packing, self.results * factor, self.packing)


class _WithShapes(Rewriter):
    def __init__(self, shapes: Sequence[tuple[int, ...] | None]) -> None:
        super().__init__()
        self._shapes = dict(enumerate(shapes))

    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        shape = self._shapes.get(position)
        port = parameter(old.dtype, old.shape if shape is None else shape, old.origin)
        return port, port


class _Estimate:
    """A size that the data decides is guessed where it first appears: as if that node kept the number of elements."""

    def __init__(self, known: Mapping[Dim, int]) -> None:
        self._sizes, self.packing = dict(known), 0.0

    def _size(self, dim: Dim) -> int:
        if isinstance(dim, int):
            return dim
        return math.prod(map(self._size, dim.factors)) if dim.factors else self._sizes.get(dim, 1)

    def elements(self, value: Value) -> int:
        return math.prod(map(self._size, value.shape or ()))

    def _guess_sizes(self, value: Value, operands: Sequence[Value]) -> None:
        new = [dim for dim in value.shape or () if isinstance(dim, Symbol) and not (dim.factors or dim in self._sizes)]
        if new:
            largest = max((self.elements(each) for each in operands if each.const is None), default=1)
            share = (largest / max(self.elements(value), 1)) ** (1 / len(new))
            self._sizes.update(dict.fromkeys(new, max(round(share), 1)))

    def _iterations(self, loop: Node) -> int:
        count = elements_of(loop.inputs[0])
        if count is not None and isinstance(count.item(), int):
            return int(count.item())
        rows = [self._size(value.shape[0]) for value in loop.inputs if value.shape and value.const is None]
        return max([_FEWEST_ITERATIONS, *rows])

    def _products(self, node: Node) -> float:
        if node.primitive not in (matmul, convolve, convolve_transposed, rnn) or not node.inputs[1].shape:
            return 0
        (x, weights, *others), result = node.inputs, node.outputs[0]
        if node.primitive is matmul:
            seconds = self.elements(result) * self._size(weights.dims[-2]) * _MULTIPLY_ADD
            matrices = math.prod(map(self._size, (x.shape or ())[:-2]))
            is_packed = len(x.shape or ()) > 2 and self.elements(weights) > _CACHED_WEIGHTS
            self.packing += self.elements(weights) * matrices * _PACKED_WEIGHT * is_packed
            return seconds + self.elements(weights) * _READ_WEIGHT
        if node.primitive is rnn:
            steps, batch = map(self._size, x.dims[:2])
            return steps * (batch * (self.elements(weights) + self.elements(others[0])) * _MULTIPLY_ADD + 30 * _NODE)
        per_element = math.prod(map(self._size, weights.dims[1:]))
        return self.elements(result if node.primitive is convolve else x) * per_element * _MULTIPLY_ADD

    def _node(self, node: Node) -> float:
        if node.primitive is p.while_:
            for inner, first in zip(node.subgraphs[0].parameters[1:], node.inputs[1:], strict=False):
                self._guess_sizes(inner, [first])
        inside = max(map(self.seconds, node.subgraphs), default=0.0)
        for value in node.outputs:
            self._guess_sizes(value, node.inputs)
        if node.primitive is p.while_:
            return inside * self._iterations(node)
        made = sum(self.elements(x) * (_STRING if x.dtype == dtypes.STRING else _ELEMENT) for x in node.outputs)
        return _NODE + inside + self._products(node) + (0 if node.primitive in _FREE else made)

    def seconds(self, graph: Graph) -> float:
        return sum(map(self._node, graph.nodes))


class CostModel:
    """`names` are those of the graph's first parameters. Without a graph, the cost follows the inputs' sizes."""

    def __init__(self, graph: Graph | None, names: Sequence[str]) -> None:
        self.graph, self.names = graph, names
        self._known: dict[tuple[int, int], tuple[int, Cost]] = {}

    def with_shapes(self, shapes: Shapes) -> Graph | None:
        """The graph for inputs of these shapes, with the sizes that follow. None if it cannot take them."""
        try:
            with collecting():
                return self.graph and _WithShapes([shapes.get(name) for name in self.names]).run(self.graph)
        except GraphferryError:
            return None

    def _estimate(self, shapes: Shapes, elements: int) -> Cost:
        if (graph := self.with_shapes(shapes) or self.graph) is None:
            return Cost(elements * _UNKNOWN_MODEL, elements)
        ports = zip(graph.parameters, self.names, strict=False)
        sizes = [zip(value.shape or (), shapes.get(name, ()), strict=False) for value, name in ports]
        estimate = _Estimate({dim: size for pairs in sizes for dim, size in pairs})
        seconds = estimate.seconds(graph)
        return Cost(seconds + estimate.packing, sum(map(estimate.elements, graph.results)), estimate.packing)

    def of(self, shapes: Shapes) -> Cost:
        """An estimate walks the whole graph, so shapes within a factor of two of earlier ones share theirs."""
        elements = max(sum(map(math.prod, shapes.values())), 1)
        rows = max((shape[0] for shape in shapes.values() if shape), default=1)
        if (key := (elements.bit_length(), rows.bit_length())) not in self._known:
            self._known[key] = elements, self._estimate(shapes, elements)
        estimated_for, cost = self._known[key]
        return cost.scaled(elements / estimated_for)
