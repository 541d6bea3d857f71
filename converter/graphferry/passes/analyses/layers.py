"""Which layer a value is the end of. The runtimes compute such a value in that layer's kernel."""

from __future__ import annotations

from typing import Any

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.prelu import prelu
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.reductions import layer_norm
from graphferry.ir.primitives.spatial import convolve, convolve_transposed, scale_channels
from graphferry.ir.primitives.weights import stored

_DEEPEST = 8  # a bias, a normalisation and a shortcut, with the changes of layout between them


def layer_behind(x: Value, depth: int = _DEEPEST) -> Primitive[..., Any] | None:
    """The matrix product or convolution that only sums, factors, ReLUs and moves lie between it and `x`."""
    if x.node is None or not depth:
        return None
    op: Primitive[..., Any] = x.node.primitive
    if op in (matmul, convolve, convolve_transposed):
        return op
    passes_on = op in (p.add, p.sub, p.mul, scale_channels, f.relu, f.clamp, prelu) or op.moves is not None
    return next(filter(None, (layer_behind(each, depth - 1) for each in x.node.inputs[:2] if passes_on)), None)


def follows_a_convolution(x: Value) -> bool:
    """There, keeping NaN as TensorFlow does costs too much, so the convolution's input is checked instead."""
    return layer_behind(x) in (convolve, convolve_transposed)


def follows_a_norm(x: Value, depth: int = _DEEPEST) -> bool:
    """Whether only constants have been applied since a layer norm, so that `x` is far from infinite."""
    if x.node is None or not depth:
        return False
    op = x.node.primitive
    if op is layer_norm:
        return True
    varying = [each for each in x.node.inputs[op.moves or slice(None)] if stored(each) is None]
    is_linear = op in (matmul, convolve, p.add, p.sub, p.mul) or op.moves is not None
    return is_linear and len(varying) == 1 and follows_a_norm(varying[0], depth - 1)
