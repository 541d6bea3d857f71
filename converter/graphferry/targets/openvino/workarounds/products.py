"""Matrix products that OpenVINO cannot load or run, or runs slowly.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_fusions.py::test_openvino_fuses_a_bias_into_open_columns
"""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import FIRST
from graphferry.ir.dtypes import FLOATS
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.weights import stored
from graphferry.passes.analyses.layers import follows_a_convolution, layer_behind
from graphferry.passes.analyses.sizes import comes_from_sizes
from graphferry.passes.matching import operands
from graphferry.targets.common.opaque import hide, opaque
from graphferry.targets.common.workarounds import works_around, works_around_each


@works_around(matmul)
def product_of_sizes(a: Value, b: Value) -> Value | None:
    """OpenVINO works out the range of what comes from a shape, and fails to load a MatMul on the way to a check."""
    if not all(comes_from_sizes(x) and shapes.static(x.shape) for x in (a, b)):
        return None
    return p.reduce(p.unsqueeze(a, axes=[-1]) * p.unsqueeze(b, axes=[-3]), kind="sum", axes=[-2])


@works_around(matmul)
def product_of_nothing(a: Value, b: Value) -> Value | None:
    """MatMul crashes for an operand that is known to be empty, or gives whatever memory held."""
    if not (a.is_empty or b.is_empty) or a.shape is None or b.shape is None:
        return None
    return p.reduce(a, kind="sum", axes=[-1], keepdims=True) * p.reduce(b, kind="sum", axes=[-2], keepdims=True)


@works_around(matmul)
def outer_product(a: Value, b: Value) -> Value | None:
    """Two products in a row with an inner size of 1 do not compile."""
    return a * b if a.shape is not None and b.shape is not None and a.dims[-1] == b.dims[-2] == 1 else None


@works_around(matmul)
def open_batch_of_weights(a: Value, b: Value) -> Value | None:
    """A stack of constant matrices becomes a dense layer, which does not broadcast a batch that turns out to be 1."""
    if stored(b) is None or a.shape is None or not a.rank == b.rank == 3:
        return None
    if b.dims[0] == 1 or not isinstance(a.dims[0], Symbol):
        return None
    return matmul(p.broadcast_to(a, [p.dim(b, 0), p.dims(a, 1)]), b)


@works_around_each(p.add, p.sub, p.mul, p.div)
def bias_for_open_columns(op: Primitive[..., Any], a: Value, b: Value) -> Value | None:
    """A constant for each column is fused into a product even if its columns are open, and then fails."""
    for x, bias in ((a, b), (b, a)):
        is_open = bool(x.shape) and isinstance(x.dims[-1], Symbol)
        if is_open and (array := stored(bias)) is not None and array.size > 1 and layer_behind(x) is matmul:
            result: Value = op(*(opaque(each) if each is x else each for each in (a, b)))
            return result
    return None


def _is_dense_layer(x: Value) -> bool:
    terms = [x, *operands(x, p.add)]
    return any(stored(weights) is not None for term in terms for weights in operands(term, matmul)[1:])


@works_around(p.mul)
def scale_of_a_dense_image(a: Value, b: Value) -> Value | None:
    """A factor is merged into a layer's weights in the layer's rank. Past rank 3, the quickest kernel takes none."""
    for x, scale in ((a, b), (b, a)):
        if len(x.shape or ()) > 3 and x.dtype in FLOATS and stored(scale) is not None and _is_dense_layer(x):
            return opaque(x) * scale
    return None


def _may_be_broadcast(x: Value, other: Value) -> bool:
    """In a way that OpenVINO does not foresee."""
    sizes = shapes.static(x.shape)
    if sizes is not None:
        return 1 in sizes and shapes.static(other.shape) is None
    pairs = zip((x.shape or ())[::-1], (other.shape or ())[::-1], strict=False)
    return stored(other) is None and any(isinstance(own, int) != isinstance(size, int) for own, size in pairs)


@works_around_each(p.add, p.sub)
def sum_that_widens_a_convolution(op: Primitive[..., Any], a: Value, b: Value) -> Value | None:
    """A sum is fused into a convolution even if a size is open in only one term, and then fails where they differ."""
    for x, other in ((a, b), (b, a)):
        if _may_be_broadcast(x, other) and follows_a_convolution(x):
            result: Value = op(*(opaque(each) if each is x else each for each in (a, b)))
            return result
    return None


def _before_moves(x: Value) -> Value:
    """OpenVINO drops a reshape or transpose that changes nothing, and moves a step up past the others."""
    while x.node is not None and x.node.primitive.moves == FIRST:
        x = x.node.inputs[0]
    return x


def unfuse_open_sums(graph: Graph) -> Graph:
    """A product with a step fused into it fails where its inner size is 0."""
    steps = (node for node in graph.walk() if node.primitive.elementwise and node.primitive is not opaque)
    fused = (_before_moves(x) for node in steps for x in node.inputs)
    lefts = {x: left for x in fused for left in operands(x, matmul)[:1] if left.shape and x.dtype in FLOATS}
    return hide(graph, {x for x, left in lefts.items() if isinstance(left.dims[-1], Symbol)})
