"""Kernels of WebGPU that fail on an empty tensor. The CPU needs none of this, so only --check-output pays for it.

Needed for: onnxruntime's WebGPU plug-in 0.5
Test: tests/runtime_faults/test_webgpu.py::test_it_fails_on_valid_input
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphferry.ir import Graph, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT16, FLOAT32, INT32, INT64
from graphferry.ir.primitives import reductions, spatial
from graphferry.ir.primitives.ordering import top_k
from graphferry.ir.primitives.products import matmul
from graphferry.passes.rewriter import Rewriter, as_list
from graphferry.targets.common.empty_batches import fill_empty_batches
from graphferry.targets.onnx.workarounds.empty_reductions import may_be_empty

_ON_THE_GPU = (FLOAT16, FLOAT32, INT32)


def _empty_results(node: Node, inputs: list[Value]) -> Callable[[], list[Value]] | None:
    """What the node gives for no elements, if its kernel would raise. That of a sum does not."""
    op, attrs, x = node.primitive, node.attrs, inputs[0]
    if op is top_k:
        return lambda: [p.zeros([p.dims(x, 0, -1), inputs[1]], dtype) for dtype in (x.dtype, INT64)]
    if op in (reductions.softmax, reductions.log_softmax):
        return lambda: [x]
    if op is reductions.arg_extreme:
        return lambda: [p.cast(p.reduce(p.cast(x, FLOAT32), kind="sum", axes=[attrs["axis"]]), INT64)]
    if op is p.reduce and attrs["kind"] in ("max", "min"):
        identity = p.constant(reductions.identity_of(attrs["kind"], x.dtype), x.dtype)
        return lambda: [p.reduce(x, kind="sum", axes=attrs["axes"], keepdims=attrs["keepdims"]) + identity]
    return None


def _product(a: Value, b: Value) -> Value:
    """MatMul crashes where it sums over nothing, and does not broadcast a matrix to an empty batch."""
    if a.shape is None or b.shape is None:
        return matmul(a, b)
    spreads = a.rank < b.rank and may_be_empty(b)
    if not spreads and (shapes.conflict(a.shape[-1], 0) or shapes.conflict(b.shape[-2], 0)):
        return matmul(a, b)

    def zeros() -> list[Value]:
        return [p.reduce(a, kind="sum", axes=[-1], keepdims=True) + p.reduce(b, kind="sum", axes=[-2], keepdims=True)]

    columns, rows = p.dim(a, -1), p.dim(b, -2)
    is_empty = p.equal(columns, rows) & (p.size(b) <= 0) if spreads else columns + rows <= 0
    return p.cond(is_empty, zeros, lambda: [matmul(a, b)])[0]


class _SkipEmptyKernels(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive is matmul and inputs[0].dtype in _ON_THE_GPU:
            return _product(*inputs)
        empty_results = _empty_results(node, inputs) if inputs and inputs[0].dtype in _ON_THE_GPU else None
        takes_none = node.primitive is top_k and inputs[1].bounds[0] <= 0
        if empty_results is None or not (takes_none or may_be_empty(inputs[0])):
            return super().visit(node, inputs)
        # Sizes are on the CPU, so this branch does not wait for the GPU.
        count = p.minimum(p.size(inputs[0]), inputs[1]) if takes_none else p.size(inputs[0])
        results = p.cond(count <= 0, empty_results, lambda: as_list(node.primitive(*inputs, **node.attrs)))
        for result, old in zip(results, node.outputs, strict=True):
            if result.node is not None and result.node.primitive is p.branch:
                result.known_bounds = old.known_bounds
        return results


def fill_image_batches(graph: Graph) -> Graph:
    return fill_empty_batches(graph, lambda node: node.primitive in spatial.CHANNELS_FIRST)


def skip_empty_kernels(graph: Graph) -> Graph:
    return _SkipEmptyKernels().run(graph)
