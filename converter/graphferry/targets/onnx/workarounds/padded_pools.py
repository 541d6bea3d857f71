"""onnxruntime takes zeros around an image for a max pool's own padding, which does not count in the maximum.

Needed for: onnxruntime 1.17 to 1.23
Test: layer_tests/targets/test_older_releases.py::test_zeros_around_a_negative_image_count_in_a_max_pool
"""

from __future__ import annotations

from graphferry.ir import Graph
from graphferry.ir import primitives as p
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.rearranging import pad
from graphferry.passes.analyses.signs import is_never_negative
from graphferry.passes.matching import looked_through, number_of, operands
from graphferry.targets.common.opaque import hide


def hide_padding_from_pools(graph: Graph) -> Graph:
    hidden = set()
    for node in (node for node in graph.walk() if node.primitive is spatial.max_pool):
        # onnxruntime looks through a cast too, so the floats behind it are hidden.
        image = looked_through(node.inputs[0], p.transpose)
        padding = operands(looked_through(image, p.transpose, p.convert), pad)
        if padding and number_of(padding[2]) == 0 and not is_never_negative(padding[0]):
            hidden.add(image)
    return hide(graph, hidden)
