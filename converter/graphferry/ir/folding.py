"""Work out a constant that was left unfolded because it is large, such as a long range."""

from __future__ import annotations

import numpy as np

from graphferry.ir.graph import Array, Value


def evaluated(value: Value) -> Array | None:
    """None if it is known only at run time."""
    if value.const is not None:
        return value.const
    node = value.node
    if node is None or node.primitive.fold is None:
        return None
    operands = [evaluated(operand) for operand in node.inputs]
    if any(operand is None for operand in operands):
        return None
    results = node.primitive.fold(*operands, **node.attrs)
    return np.asarray(results[node.outputs.index(value)] if isinstance(results, list | tuple) else results, value.dtype)
