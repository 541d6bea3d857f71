"""onnxruntime turns x * (1 / y) into x / y, whose last digit differs. It then may lose the step that makes x.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_fusions.py::test_onnxruntime_loses_the_factor_of_a_reciprocal
"""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import ieee
from graphferry.passes.matching import operands
from graphferry.targets.common.workarounds import works_around_each


def _is_one(x: Value) -> bool:
    return x.const is not None and x.const.size == 1 and x.const.item() == 1


@works_around_each(p.mul, ieee.mul)
def unfused(multiply: Primitive[..., Value], a: Value, b: Value) -> Value | None:
    for x, factor in ((a, b), (b, a)):
        quotient = factor.node
        if quotient is None or quotient.primitive not in (p.div, ieee.div) or not _is_one(quotient.inputs[0]):
            continue
        one, y = quotient.inputs
        if one.shape == () and operands(y, f.sqrt):
            return x / y  # which the runtime needs to find an RMS norm
        return multiply(x, quotient.primitive(-one, -y))
    return None
