"""Reductions along axes."""

from __future__ import annotations

from graphferry.errors import ConversionError
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import reductions
from graphferry.readers.graph import SourceNode
from graphferry.translators.registry import translates


@translates("Sum", "Prod", "Max", "Min", "All", "Any", "Mean")
def reduce(x: Value, axis: Value, *, keep_dims: bool, node: SourceNode) -> Value:
    if axis.const is None:
        raise ConversionError("the axes must be constant.")
    axes = axis.const.ravel().tolist()
    if node.op == "Mean":
        return reductions.mean(x, axes=axes, keepdims=keep_dims)
    return p.reduce(x, kind=node.op.lower(), axes=axes, keepdims=keep_dims)  # type: ignore[arg-type]


@translates("Softmax")
def softmax(x: Value) -> Value:
    return reductions.softmax(x)
