"""A rough price for a node, to tell whether a rewrite pays. The unit is the copy of one element."""

from __future__ import annotations

import math
from collections.abc import Iterable

from graphferry.ir import Dim, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOATS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.ir.primitives.products import matmul

MULTIPLY_ADD = 1 / 16  # inside a matrix product
TOLERATED = 0.1  # the share that a rewrite may add to a request whose sizes leave it nothing to save
_OPEN_SIZE = 64
_NORMALISATIONS = (reductions.softmax, reductions.log_softmax, reductions.layer_norm)
_SLOW_FUNCTIONS = (f.exp, f.log, f.erf, f.tanh, f.sigmoid, f.softplus, f.elu, f.gelu, f.power, f.sin, f.cos)


def likely_size(dims: Iterable[Dim]) -> int:
    number, symbols = shapes.factorize(dims)
    return math.prod([number, *(symbol.largest or _OPEN_SIZE for symbol in symbols)])


def work_of(node: Node) -> float:
    """The arithmetic on floats. Moving elements is not counted."""
    op, result = node.primitive, node.outputs[0]
    if (op.moves is not None and op is not p.where) or not any(x.dtype in FLOATS for x in node.inputs):
        return 0
    if op is matmul:
        left = node.inputs[0]
        return likely_size(left.dims) + likely_size([*result.dims, left.dims[-1]]) * MULTIPLY_ADD
    passes = 4 if op in _NORMALISATIONS or op in _SLOW_FUNCTIONS else 1
    return passes * likely_size((result if op.elementwise else node.inputs[0]).dims)


def cost_of_picking(x: Value, last_axis: int) -> int:
    """Of a gather of all that lies along an axis. The runtimes copy short runs at a price for each run."""
    run = likely_size(x.dims[last_axis + 1 :])
    return likely_size(x.dims) * max(8 // run, 1)
