"""Keep the axis of 1 from one 1-D convolution to the next.

TensorFlow writes each as a 2-D one between an unsqueeze and a squeeze. Those keep a runtime from fusing the bias and
the activation, and make it leave its own layout. This pass applies what follows to the tensor from before the squeeze.
"""

from __future__ import annotations

from typing import Any

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope, elements_of
from graphferry.ir.primitives import rearranging, reductions, spatial
from graphferry.passes.matching import operands
from graphferry.passes.rewriter import Rewriter

_ROW = (2,)  # of [batch, channels, 1, steps]


def _drops_the_row(node: Node) -> bool:
    is_squeeze = node.primitive is p.squeeze and node.attrs["axes"] == _ROW and len(node.inputs[0].shape or ()) == 4
    return is_squeeze and node.inputs[0].dims[2] == 1


class _UnitAxes(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.images: dict[Value, Value] = {}  # a new sequence, and the image of one row that it is a squeeze of

    def _leave(self, image: Value) -> Value:
        sequence = p.squeeze(image, axes=_ROW)
        if sequence.scope is current_scope():
            self.images[sequence] = image
        return sequence

    def _image(self, x: Value) -> Value | None:
        """None for an operand that would need a node of its own."""
        if x in self.images or x.shape == ():
            return self.images.get(x, x)
        if x.const is None:
            return None
        return p.unsqueeze(p.unsqueeze(x, axes=range(3 - x.rank)), axes=_ROW)

    def _on_images(self, node: Node, inputs: list[Value]) -> Value | None:
        op, attrs = node.primitive, node.attrs
        if op.elementwise or op is p.concat:
            images = [self._image(x) for x in inputs] if len(node.outputs[0].shape or ()) == 3 else [None]
            if None in images:
                return None
            moved = {"axis": 3} if op is p.concat and attrs["axis"] == 2 else {}
            return self._leave(op(*images, **attrs | moved))
        if (image := self.images.get(inputs[0])) is None:
            return None
        if op is p.unsqueeze and attrs["axes"] == _ROW:
            return image
        if op is p.shape_of:
            return p.gather(p.shape_of(image), p.vector([0, 1, 3]))
        if op is rearranging.pad and elements_of(inputs[1]) is not None:
            widths = p.gather(p.vector([inputs[1], 0]), p.vector([0, 1, 6, 2, 3, 4, 6, 5]))
            return self._leave(rearranging.pad(image, widths, inputs[2]))
        if op in (p.reduce, reductions.mean) and tuple(attrs["axes"] or ()) == (2,) and not attrs["keepdims"]:
            reduced: Value = op(image, **attrs | {"axes": (2, 3)})
            return reduced
        return None

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if _drops_the_row(node) and operands(inputs[0], *spatial.CHANNELS_FIRST):
            return self._leave(inputs[0])
        if not self.images.keys().isdisjoint(inputs) and (result := self._on_images(node, inputs)) is not None:
            return result
        return super().visit(node, inputs)


def keep_unit_axes(graph: Graph) -> Graph:
    has_sequences = any(_drops_the_row(n) and operands(n.inputs[0], *spatial.CHANNELS_FIRST) for n in graph.walk())
    return _UnitAxes().run(graph) if has_sequences else graph
