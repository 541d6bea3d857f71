"""Images without rows, columns or channels. Neither runtime convolves or pools them, and TensorFlow does."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from graphferry.ir import Graph, Node, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.rearranging import pad
from graphferry.ir.primitives.reductions import layer_norm, mean
from graphferry.ir.primitives.weights import stored
from graphferry.passes.analyses.layers import layer_behind
from graphferry.passes.rewriter import Rewriter
from graphferry.targets.common.effects import tie

_KEEPS_ELEMENTS = (pad, p.concat, p.transpose, p.squeeze, p.unsqueeze, p.reshape, layer_norm)
_MOST_MERGED = 8  # steps that prepare an image
_TOO_SMALL = "the image has no rows, columns or channels, or the window is larger than the image"


def _keeps_elements(node: Node) -> bool:
    if node.primitive is matmul:
        return (weights := stored(node.inputs[1])) is not None and weights.size > 0
    if node.primitive is p.gather:
        return (sizes := shapes.static(node.inputs[1].shape)) is not None and all(sizes)
    return node.primitive.elementwise or node.primitive in _KEEPS_ELEMENTS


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


def _least_roots(graph: Graph) -> dict[Symbol, tuple[int, Node]]:
    """How large each open size must be for all the windows that slide over it, and the node that needs most."""
    needs: dict[Symbol, tuple[int, Node]] = {}
    for node in (node for node in graph.nodes if node.primitive in spatial.CHANNELS_FIRST):
        for dim, least in zip(node.inputs[0].dims[2:], _least_sizes(node), strict=True):
            if isinstance(dim, Symbol):
                root, offset, stride = shapes.as_count(dim)
                if root not in needs or least * stride - offset > needs[root][0]:
                    needs[root] = least * stride - offset, node
    return needs


def _roots(x: Value) -> frozenset[Symbol]:
    return frozenset(shapes.as_count(dim)[0] for dim in x.dims[2:] if isinstance(dim, Symbol))


def _least_before(node: Node, least: list[int]) -> list[int] | None:
    """The sizes that the first operand needs, if the node is one that the runtimes merge into the next layer."""
    if not node.inputs:
        return None
    source, *others = node.inputs
    if any(x.const is None for x in others) or source.dtype != node.outputs[0].dtype:
        return None
    if node.primitive is p.transpose:
        return [least[node.attrs["perm"].index(axis)] for axis in range(len(least))]
    if node.primitive is pad and (widths := others[0].const) is not None:
        added = widths.reshape(2, -1).sum(0).tolist()
        # Once the padding is merged, an image that is nothing but padding would not run.
        is_filled = all(size > width or not width for size, width in zip(least, added, strict=True))
        return [size - width for size, width in zip(least, added, strict=True)] if is_filled else None
    scales = node.primitive in (p.add, p.sub, p.mul, p.div) and source.shape == node.outputs[0].shape
    return least if scales and not layer_behind(source) else None  # or else it is merged into that one


def _at_least(x: Value, least: list[int], depth: int = _MOST_MERGED, *, is_scaled: bool = False) -> Value:
    """`x`, behind a check of its sizes. That goes ahead of the steps which it would keep from being merged."""
    node = x.node
    # Unless the check lies between them, OpenVINO moves a scaling ahead of a transpose, where three channels are slow.
    if (
        node is None
        or not depth
        or (is_scaled and node.primitive is p.transpose)
        or (before := _least_before(node, least)) is None
    ):
        return tie(x, p.check(p.vector(least) <= p.shape_of(x), _TOO_SMALL))
    source = _at_least(node.inputs[0], before, depth - 1, is_scaled=is_scaled or node.primitive.elementwise)
    with p.originating(node.origin):
        result: Value = node.primitive(source, *node.inputs[1:], **node.attrs)
    return result


class _EmptyImages(Rewriter):
    """A check costs a copy of the image. So the first window checks for all later ones, while the image is small."""

    def __init__(self, graph: Graph, unchecked: Collection[Primitive[..., Any]]) -> None:
        super().__init__()
        self.unchecked, self.needs = unchecked, _least_roots(graph)
        # What comes from such an op, where most windows that do not fit fail by themselves, and the sizes it checked.
        self.filled: dict[Value, frozenset[Symbol]] = {}

    def _checked(self, node: Node, x: Value, *, for_all: bool) -> Value:
        sizes, neediest = _least_sizes(node), node
        for axis, dim in enumerate(node.inputs[0].dims[2:]):
            if for_all and isinstance(dim, Symbol):
                root, offset, stride = shapes.as_count(dim)
                need, needer = self.needs[root]
                if (need + offset) // stride > sizes[axis]:
                    sizes[axis], neediest = (need + offset) // stride, needer
        with p.originating(neediest.origin):
            return _at_least(x, [0, 1, *sizes])

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op, result = node.primitive, node.outputs[0]
        if op not in spatial.CHANNELS_FIRST:
            known = [self.filled[x] for x in node.inputs if x in self.filled]
            if known and _keeps_elements(node):
                self.filled[result] = frozenset().union(*known)
            return super().visit(node, inputs)
        x = node.inputs[0]
        if 0 in x.dims[1:] and (len(inputs) > 1 or 0 in result.dims[1:]):  # a filter over nothing sums to 0
            return _without_elements(node, inputs)
        is_always_run, checked = current_scope().parent is None, self.filled.get(x, frozenset())
        is_first = x not in self.filled and any(dim == 0 or isinstance(dim, Symbol) for dim in x.dims[1:])
        may_not_fit = op in self.unchecked and max(_least_sizes(node)) > 1
        is_at_risk = may_not_fit and not _roots(x) <= (checked if is_always_run else frozenset())
        if (is_first or is_at_risk) and self.graph.scope.index_checks:
            inputs[0] = self._checked(node, inputs[0], for_all=is_always_run)
            # A size that was divided on its way here does not tell whether a later, finer need is met.
            exact = (dim for dim in x.dims[2:] if isinstance(dim, Symbol) and is_always_run)
            checked |= {root for root, _, stride in map(shapes.as_count, exact) if stride == 1}
        self.filled[result] = checked
        return super().visit(node, inputs)


def settle_empty_images(graph: Graph, unchecked: Collection[Primitive[..., Any]] = ()) -> Graph:
    """Where that is known at conversion the result is exact, and otherwise the first such op says what is wrong.

    `unchecked` are the ops for which the runtime itself does not see that a window is larger than the image.
    """
    images = (node.inputs[0] for node in graph.walk() if node.primitive in spatial.CHANNELS_FIRST)
    at_risk = any(dim == 0 or isinstance(dim, Symbol) for x in images for dim in x.dims[1:])
    return _EmptyImages(graph, unchecked).run(graph) if at_risk else graph


def _pixel_sources(node: Node) -> Sequence[Value]:
    """The operands that give the result a pixel wherever they all have one."""
    op, attrs = node.primitive, node.attrs
    if op.elementwise:
        return node.inputs
    keeps_planes = (op is p.slice_ and attrs["axes"] == (0,)) or (op is mean and attrs["keepdims"])
    keeps_planes |= op is spatial.scale_channels
    return node.inputs[:1] if keeps_planes else node.inputs if op is p.concat else ()


def has_pixels(x: Value) -> bool:
    """Whether `x` is computed from a convolution or pooling, pixel by pixel. Those fail on an image without any."""
    pending, seen = [x], {x}
    while pending:
        node = pending.pop().node
        if node is None:
            return False
        if node.primitive not in spatial.CHANNELS_FIRST:
            if not (sources := _pixel_sources(node)):
                return False
            images = {each for each in sources if each.const is None or each.is_empty}
            pending.extend(images - seen)
            seen |= images
    return True
