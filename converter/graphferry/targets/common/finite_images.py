"""Some kernels that a runtime fuses into a convolution turn NaN into a number, and exact forms slow a model by half.

So what enters the first layer is checked instead. From there on, sums and products keep it finite.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import FLOAT16, FLOAT32, FLOATS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions, spatial
from graphferry.ir.primitives.prelu import prelu
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.quantized import nearest_level, range_end
from graphferry.ir.primitives.weights import decompress
from graphferry.passes.matching import operands
from graphferry.passes.rewriter import Rewriter
from graphferry.targets.common.near_norms import is_padded_mean
from graphferry.targets.common.opaque import opaque

NOT_FINITE = "NaN, infinity or a number past 1e15 enters a convolution, whose fused kernels would hide it"
_LARGEST_TOTAL = 1e15  # far enough from the end of float32 that a square does not overflow

_LAYERS = (matmul, spatial.convolve, spatial.convolve_transposed)
_KEEP_FINITE = (
    *_LAYERS, p.add, p.sub, p.mul, p.neg, p.maximum, p.minimum, p.floor, decompress, opaque,
    f.abs_, f.relu, f.clamp, f.leaky_relu, f.elu, f.gelu, f.sigmoid, f.tanh, f.softplus, f.erf, f.erfc, f.round_,
    f.hard_swish, prelu, reductions.mean, reductions.softmax, reductions.layer_norm,
    spatial.max_pool, spatial.average_pool, spatial.upsample, spatial.shuffle_pixels, range_end,
)  # fmt: skip


@primitive(fold=np.linalg.norm)
def total_magnitude(x: Value) -> Value:
    """The root of the sum of all squares, which each runtime takes in one pass. It is NaN if an element is."""
    return emit(total_magnitude, [x], Spec(x.dtype, ()))


def _is_deviation(x: Value) -> bool:
    return any(map(is_padded_mean, operands(x, f.sqrt)))


def _keeps_finite(node: Node) -> bool:
    op = node.primitive
    if op is p.div:
        divisor = node.inputs[1]
        return _is_deviation(divisor) if divisor.const is None else bool(divisor.const.all())
    if op is p.convert:
        return node.attrs["dtype"] != FLOAT16 and node.inputs[0].dtype.itemsize <= 4
    return op in _KEEP_FINITE or op.moves is not None or _is_deviation(node.outputs[0])


def _to_check(graph: Graph, hides_nan: Callable[[Node], bool]) -> dict[Node, list[Value]]:
    nodes = list(graph.walk())
    upstream = {node.outputs[0] for node in nodes if hides_nan(node)}
    for node in reversed(nodes if upstream else []):
        if node.outputs[0] in upstream and _keeps_finite(node):
            upstream.update(node.inputs)
    finite = {node.outputs[0] for node in nodes if node.primitive is nearest_level}
    checked: set[tuple[object, Value]] = set()  # a check in a branch says nothing outside it
    found: dict[Node, list[Value]] = {}
    for node in nodes:
        result = node.outputs[0]
        if result not in upstream or not _keeps_finite(node):
            continue
        floats = [x for x in node.inputs if x.dtype in FLOATS and x not in finite and (result.scope, x) not in checked]
        if any(x.const is not None and not np.isfinite(x.const).all() for x in floats):
            continue
        unknown = [x for x in floats if x.const is None]
        if unknown and (node.primitive in _LAYERS or hides_nan(node)):
            found[node] = unknown
            checked.update((result.scope, x) for x in unknown)
        if not unknown or node in found:
            finite.add(result)
    return found


class _FiniteOperands(Rewriter):
    def __init__(self, operands: dict[Node, list[Value]]) -> None:
        super().__init__()
        self.operands = operands

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        for old in self.operands.get(node, ()):
            image = self.plain(old)
            total = total_magnitude(p.cast((operands(image, p.transpose) or [image])[0], FLOAT32))
            p.enforce(total < _LARGEST_TOTAL, cause=NOT_FINITE)
        return super().visit(node, inputs)


def check_finite_images(graph: Graph, hides_nan: Callable[[Node], bool]) -> Graph:
    """`hides_nan` tells the nodes that the target writes in a form which is right for finite numbers only."""
    found = _to_check(graph, hides_nan)
    return _FiniteOperands(found).run(graph) if found else graph
