"""Replace a loop that is a recurrent layer by the runtimes' own operator.

Those operators know no mask. So each sequence's unmasked steps are moved to its front, the layer runs over
all steps, and each result is read from the last unmasked step before it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, FLOAT32, INT32
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.recurrent import rnn
from graphferry.passes.analyses.liveness import unused_values
from graphferry.passes.matching import operands
from graphferry.passes.optimizing.fusions.rnn_patterns import Cell, find_cell
from graphferry.passes.rewriter import Rewriter, Rewritten


@dataclass
class _Result:
    """One that is the layer's state, unless a mask says otherwise."""

    otherwise: Value | None = None
    holds: bool = False  # a masked step repeats the one before, so `otherwise` lasts only until the first unmasked one


@dataclass
class _Layer:
    cell: Cell
    x: Value
    mask: Value | None  # [steps, batch, 1]
    first: list[Value]
    results: dict[int, _Result | None]  # by the loop's outputs; None is an LSTM's cell state


class _Loop:
    """What a counted loop's body reads and returns."""

    def __init__(self, node: Node, needed: list[int]) -> None:
        self.needed, self.body = needed, node.attrs["body"]
        self.iteration, *state = self.body.parameters
        self.first = dict(zip(state, node.inputs[1:], strict=False))
        self.following = dict(zip(state, self.body.results[1:], strict=False))

    def sequence(self, row: Value) -> Value | None:
        """The outer tensor of which each iteration reads the next row."""
        whole, index = operands(row, p.gather) or (row, row)
        is_row = index is self.iteration and row.node is not None and row.node.attrs["axis"] == 0
        return whole if is_row and whole.scope is not self.body.scope else None

    def layer(self, state: Value) -> _Layer | None:
        if state.dtype != FLOAT32 or state.shape is None or state.rank != 2:
            return None
        mask, new, held = operands(self.following[state], p.where) or (None, self.following[state], state)
        if held is not state or (cell := find_cell(state, new)) is None or (x := self.sequence(cell.x)) is None:
            return None
        masks = None if mask is None else self.sequence(mask)
        if cell.x.dims[0] != state.dims[0] or (
            mask is not None and (masks is None or mask.shape != (state.dims[0], 1))
        ):
            return None
        first, results = [self.first[state]], dict[int, _Result | None]()
        if cell.memory is not None:
            memory, written = cell.memory
            if memory not in self.first or memory.shape != state.shape:
                return None
            following = self.following[memory]
            if (following is not written) if mask is None else operands(following, p.where) != (mask, written, memory):
                return None
            first.append(self.first[memory])
        for position in self.needed:
            result = self.body.results[1 + position]
            if position < len(self.first) and self.body.parameters[1 + position].shape != state.shape:
                return None
            if mask is None and cell.memory and result is cell.memory[1] and position < len(self.first):
                results[position] = None
            elif found := self._result(result, new, mask):
                results[position] = found
            else:
                return None
        return _Layer(cell, x, masks, first, results)

    def _result(self, result: Value, new: Value, mask: Value | None) -> _Result | None:
        if result is new:
            return _Result() if mask is None else None
        condition, chosen, otherwise = operands(result, p.where) or (None, None, result)
        if mask is None or condition is not mask or chosen is not new or result.shape != new.shape:
            return None
        if self.following.get(otherwise) is result:
            return _Result(self.first[otherwise], holds=True)
        return _Result(otherwise) if otherwise.scope is not self.body.scope else None


def _without_broadcast(x: Value) -> Value:
    """Keras runs a whole step just to give a tensor of zeros its shape."""
    source = operands(x, p.broadcast_to)
    return source[0] if source else x


class _Packing:
    """Where each step goes when a sequence's unmasked steps come first. `mask` is [steps, batch, 1]."""

    def __init__(self, mask: Value) -> None:
        self.mask, self.batch = mask, p.cast(p.dim(mask, 1), INT32)
        self.counts = p.cast(p.squeeze(mask, axes=[2]), INT32)
        self.seen = p.cumsum(self.counts)

    def _row(self, step: Value) -> Value:
        return step * self.batch + p.arange(self.batch)

    def packed(self, x: Value) -> Value:
        steps = p.unsqueeze(p.arange(p.cast(p.dim(x, 0), INT32)), axes=[1])
        back = p.last(self.seen) + steps - self.seen
        places = back + self.counts * (self.seen - 1 - back)  # quicker than a choice, on onnxruntime
        order = p.last_writer(p.flatten(self._row(places)), p.size(places)) - 1
        return p.gather(p.reshape(x, [-1, p.dim(x, 2)]), p.reshape(order, p.dims(x, 0, 2)))

    def unpacked(self, states: Value, otherwise: Value, *, holds: bool, only_last: bool) -> Value:
        seen, mask = (p.last(x) if only_last else x for x in (self.seen, self.mask))
        latest = p.gather(p.reshape(states, [-1, p.dim(states, 2)]), self._row(p.maximum(seen - 1, 0)))
        return p.where(p.unsqueeze(seen > 0, axes=[-1]) if holds else mask, latest, _without_broadcast(otherwise))


class _Recurrences(Rewriter):
    def __init__(self, layers: dict[Node, _Layer]) -> None:
        super().__init__()
        self.layers = layers

    def control(self, node: Node) -> list[Rewritten | None]:
        if (layer := self.layers.get(node)) is None:
            return super().control(node)
        iterations, variables, cell = self.plain(node.inputs[0]), len(node.attrs["body"].parameters) - 1, layer.cell
        x, first = p.slice_(self.plain(layer.x), [0], [iterations]), list(map(self.plain, layer.first))

        def run() -> list[Value]:
            packing = None if layer.mask is None else _Packing(p.slice_(self.plain(layer.mask), [0], [iterations]))
            weights = map(p.constant, (cell.weights, cell.feedback, cell.bias))
            states, *memory = rnn(packing.packed(x) if packing else x, *weights, *first, kind=cell.kind)

            def read(result: _Result | None, only_last: bool) -> Value:
                if result is None:
                    return memory[0]
                if packing is None or result.otherwise is None:
                    return p.last(states) if only_last else states
                return packing.unpacked(states, self.plain(result.otherwise), holds=result.holds, only_last=only_last)

            return [read(result, position < variables) for position, result in layer.results.items()]

        def skip() -> list[Value]:
            starts = {i: self.plain(node.inputs[1 + i]) for i in layer.results if i < variables}
            shape = p.shape_of(first[0])
            return [
                p.broadcast_to(_without_broadcast(starts[i]), shape)
                if i in starts
                else p.zeros([iterations, shape], FLOAT32)
                for i in layer.results
            ]

        results = dict(zip(layer.results, p.cond((iterations > 0) & (p.dim(x, 1) > 0), run, skip), strict=True))
        return list(map(results.get, range(len(node.outputs))))


def _projection_read_by(node: Node) -> list[Value]:
    """The x, weights and bias, if this reads one step of `x @ weights + bias`, which is batch-major."""
    if node.primitive is not p.gather or node.attrs["axis"] or node.inputs[1].shape != ():
        return []
    steps = node.inputs[0]
    if steps.scope is node.outputs[0].scope or steps.node is None or steps.node.attrs != {"perm": (1, 0, 2)}:
        return []
    product, *bias = operands(steps.node.inputs[0], p.add) or steps.node.inputs
    x, weights = operands(product, matmul) or (product, product)
    is_dense = weights.const is not None and weights.rank == 2 and all(b.shape == weights.dims[1:] for b in bias)
    return [x, weights, *bias] if is_dense else []


class _Projections(Rewriter):
    """Keras on JAX multiplies all steps by a GRU's input weights before its loop. The runtimes' operators do too."""

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if not (found := _projection_read_by(node)):
            return super().visit(node, inputs)
        x, weights, *bias = map(self.plain, found)
        product = matmul(p.gather(p.transpose(x, perm=(1, 0, 2)), inputs[1]), weights)
        return product + bias[0] if bias else product


def _layers_in(graph: Graph) -> dict[Node, _Layer]:
    loops = [node for node in graph.walk() if node.primitive is p.while_ and node.inputs[0].dtype != BOOL]
    if not loops:
        return {}
    # A variable that only the loop itself reads needs no counterpart.
    unused, read, layers = unused_values(graph), set(graph.results), {}
    for node in graph.walk():
        if not unused.issuperset(node.outputs):
            read.update(node.inputs, *(subgraph.results for subgraph in node.subgraphs))
    for node in loops:
        loop = _Loop(node, [i for i, output in enumerate(node.outputs) if output in read and output not in unused])
        if node.attrs["token"] is None and (layer := next(filter(None, map(loop.layer, loop.first)), None)):
            layers[node] = layer
    return layers


def fuse_recurrences(graph: Graph) -> Graph:
    layers = _layers_in(graph)
    if any(map(_projection_read_by, graph.walk())):
        stepwise = _Projections().run(graph)
        if len(more := _layers_in(stepwise)) > len(layers):
            graph, layers = stepwise, more
    return _Recurrences(layers).run(graph) if layers else graph
