"""onnxruntime's Sigmoid keeps few digits below -10, and is 0 below about -18.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_digits.py::test_onnxruntimes_sigmoid_reaches_zero
"""

from __future__ import annotations

import numpy as np

from graphferry.ir import Graph, Value
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.elementwise import unary
from graphferry.passes.analyses.small_results import hidden_activations
from graphferry.passes.matching import operands
from graphferry.passes.patterns import Pattern, apply_rule, rewrites

reciprocal = unary("reciprocal", np.reciprocal)  # quicker than a division, which broadcasts its 1
_SWISH = Pattern(lambda x: x * f.sigmoid(x))


@rewrites(lambda x: f.sigmoid(x))
def _by_its_formula(x: Value) -> Value:
    return reciprocal(f.exp(-x) + 1) if x.dtype == FLOAT32 else 1 / (f.exp(-x) + 1)


def spell_out_sigmoids(graph: Graph) -> Graph:
    """The swish of a hidden layer keeps its kernel."""
    swishes = [node for node in graph.walk() if _SWISH.match(node.outputs[0])]
    gates = {x for node in swishes for x in node.inputs if operands(x, f.sigmoid)}
    return apply_rule(graph, _by_its_formula, spared=gates & hidden_activations(graph) if gates else ())
