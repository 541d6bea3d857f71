"""Images without rows, columns or channels. Neither runtime convolves or pools them, and TensorFlow does."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node, Symbol, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.rearranging import pad
from graphferry.passes.rewriter import Rewriter
from graphferry.targets.common.effects import tie

_KEEPS_ELEMENTS = (pad, p.concat, p.transpose, p.squeeze, p.unsqueeze, p.reshape, p.gather)


def _without_elements(node: Node, inputs: list[Value]) -> Value:
    """The op runs on an image with enough of whatever it lacks, only to tell the other sizes."""
    x, dims, attrs = inputs[0], node.outputs[0].dims, node.attrs
    reach = spatial.extents(inputs[1].dims[2:], attrs["dilations"]) if inputs[1:] else attrs.get("window", [1])
    missing = [max(reach) * (dim == 0) for dim in x.dims[1:]]
    stand_in = node.primitive(pad(x, [0] * (x.rank + 1) + missing), *inputs[1:], **attrs)
    sizes = [dim if isinstance(dim, int) else p.dim(stand_in, axis) for axis, dim in enumerate(dims)]
    return p.zeros([p.dim(x, 0), *sizes[1:]], x.dtype)


def _least_sizes(node: Node) -> list[int]:
    """An image without rows may have been padded already, so that only the window shows it."""
    reach = node.attrs.get("window")
    if node.primitive is spatial.convolve:
        reach = spatial.extents(node.inputs[1].dims[2:], node.attrs["dilations"])
    if reach is None or node.attrs["pads"] == "same":
        return [1] * (node.inputs[0].rank - 2)
    return [max(extent - sum(widths), 1) for extent, widths in zip(reach, node.attrs["pads"], strict=True)]


class _EmptyImages(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.filled: set[Value] = set()  # what comes from such an op: a window that does not fit fails by itself

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive not in spatial.CHANNELS_FIRST:
            result = super().visit(node, inputs)
            if (node.primitive.elementwise or node.primitive in _KEEPS_ELEMENTS) and not self.filled.isdisjoint(inputs):
                self.filled.add(result)
            return result
        x = inputs[0]
        if 0 in x.dims[1:] and (len(inputs) > 1 or 0 in node.outputs[0].dims[1:]):  # a filter over nothing sums to 0
            return _without_elements(node, inputs)
        if x not in self.filled and any(dim == 0 or isinstance(dim, Symbol) for dim in x.dims[1:]):
            cause = "the image has no rows, columns or channels, or the window is larger than the image"
            if self.graph.scope.index_checks:
                inputs[0] = tie(x, p.check(p.dims(x, 1) >= p.vector([1, *_least_sizes(node)]), cause))
        result = super().visit(node, inputs)
        self.filled.add(result)
        return result


def settle_empty_images(graph: Graph) -> Graph:
    """Where that is known at conversion the result is exact, and otherwise the first such op says what is wrong."""
    images = (node.inputs[0] for node in graph.walk() if node.primitive in spatial.CHANNELS_FIRST)
    at_risk = any(dim == 0 or isinstance(dim, Symbol) for x in images for dim in x.dims[1:])
    return _EmptyImages().run(graph) if at_risk else graph
