"""Both runtimes fuse what only looks like a layer, RMS or L2 norm: they check the operators, and little else.

So a root of a reduction is left for them to find only if it is exactly one of those norms.
"""

from __future__ import annotations

from collections import defaultdict

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.passes.matching import either_order, number_of, operands
from graphferry.targets.common.opaque import hide

_Readers = dict[Value, list[Node]]


def _uncast(x: Value) -> Value:
    return _uncast(inner[0]) if (inner := operands(x, p.convert)) else x


def _is_reduction(x: Value) -> bool:
    return bool(operands(x, reductions.mean, p.reduce))


def _under_the_root(root: Node) -> tuple[Value, Value | None] | None:
    """The reduction, and the epsilon that goes with it."""
    total = _uncast(root.inputs[0])
    pairs = [(total, None), *((a, b) for a, b in either_order(total, p.add, p.maximum))]
    return next(((_uncast(x), epsilon) for x, epsilon in pairs if _is_reduction(_uncast(x))), None)


def is_padded_mean(x: Value) -> bool:
    """Whether it is a mean and an epsilon, as under the root of a layer or RMS norm."""
    return any(operands(_uncast(mean), reductions.mean) for mean, _ in either_order(_uncast(x), p.add))


def _squared(x: Value) -> Value | None:
    if (parts := operands(x, f.power)) and number_of(parts[1]) == 2:
        return parts[0]
    return parts[0] if (parts := operands(x, p.mul)) and parts[0] is parts[1] else None


def _is_centred_rightly(x: Value, spread: Node, readers: _Readers) -> bool:
    """If a mean is subtracted at all, then always from its own tensor, and over the axes of the variance."""
    for mean in map(_uncast, operands(_uncast(x), p.sub)):
        if mean.node is not None and _is_reduction(mean):
            differences = {reader.inputs for reader in readers[mean] if reader.primitive is p.sub}
            if mean.node.attrs != spread.attrs or differences != {(mean.node.inputs[0], mean)}:
                return False
    return True


def _scales_rightly(normal: Value, readers: _Readers, depth: int = 2) -> bool:
    """Whether each gain and bias that follows is a constant vector for the last axis, or else as large as `normal`."""
    for reader in readers[normal] if depth else ():
        if reader.primitive in (p.mul, p.add):
            fits = all(x.shape in (normal.shape, (normal.shape or ())[-1:]) for x in reader.inputs)
            if not fits or not _scales_rightly(reader.outputs[0], readers, depth - 1):
                return False
    return True


def _starts_with_a_cast(x: Value) -> bool:
    """onnxruntime takes it into a layer norm, whatever its type, and then does not load."""
    return any(operands(each, p.convert) for each in operands(_uncast(x), p.sub)[:1])


def _is_a_norm(root: Node, spread: Node, epsilon: Value | None, readers: _Readers) -> bool:
    x = _squared(_uncast(spread.inputs[0]))
    if x is None or x.shape is None or not spread.attrs["keepdims"] or not _is_centred_rightly(x, spread, readers):
        return False
    if _starts_with_a_cast(x) or (epsilon is not None and not (number_of(epsilon) or 0) > 0):
        return False
    if root.primitive is f.power and number_of(root.inputs[1]) not in (0.5, -0.5):
        return False
    quotients = [node for node in readers[root.outputs[0]] if node.primitive is p.div]
    return all(
        number_of(node.inputs[0]) == 1
        or (_uncast(node.inputs[0]) is _uncast(x) and _scales_rightly(node.outputs[0], readers))
        for node in quotients
    )


def hide_near_norms(graph: Graph) -> Graph:
    roots = [node for node in graph.walk() if node.primitive in (f.sqrt, f.power)]
    readers: _Readers = defaultdict(list)
    for node in graph.walk() if roots else ():
        for x in node.inputs:
            readers[x].append(node)
    hidden = set()
    for root in roots:
        spread, epsilon = _under_the_root(root) or (None, None)
        if spread is not None and spread.node is not None and not _is_a_norm(root, spread.node, epsilon, readers):
            hidden.add(spread)
    return hide(graph, hidden)
