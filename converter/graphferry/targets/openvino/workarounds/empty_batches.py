"""OpenVINO pools no batch of 0.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_spatial.py::test_openvino_pools_no_empty_batch
"""

from __future__ import annotations

from graphferry.ir import Graph, Node
from graphferry.ir.primitives import spatial
from graphferry.targets.common.empty_batches import fill_empty_batches


def _is_pooling(node: Node) -> bool:
    """OpenVINO turns the stride of a convolution with a window of one into a pooling further upstream."""
    if node.primitive is spatial.convolve:
        return set(node.inputs[1].dims[2:]) == {1} and max(node.attrs["strides"]) > 1
    return node.primitive in (spatial.max_pool, spatial.average_pool)


def fill_pooled_batches(graph: Graph) -> Graph:
    return fill_empty_batches(graph, _is_pooling)
