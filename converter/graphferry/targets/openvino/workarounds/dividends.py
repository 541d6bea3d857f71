"""OpenVINO fuses `constant / x` into the layer or reduction that makes `x`, and then computes `x / constant`.

It usually rewrites a division as a product with a reciprocal first, but not on the way to a size or a loop. So that is
done here, and OpenVINO is kept from putting the two together again.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_fused_constants.py::test_openvino_swaps_the_operands_of_a_fused_division
"""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOATS
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.weights import stored
from graphferry.passes.matching import looked_through, number_of, operands
from graphferry.targets.common.opaque import opaque
from graphferry.targets.common.workarounds import works_around

_MAY_VANISH = (p.reshape, p.squeeze, p.unsqueeze, p.transpose, p.broadcast_to, p.convert)


def is_one(x: Value) -> bool:
    return x.dtype in FLOATS and x.shape == () and number_of(x) == 1


def _is_a_reciprocal(x: Value) -> bool:
    x = looked_through(x, *_MAY_VANISH)
    return any(map(is_one, operands(x, p.div)[:1])) or any(number_of(each) == -1 for each in operands(x, f.power)[1:])


@works_around(p.div)
def by_the_reciprocal(x: Value, y: Value) -> Value | None:
    if x.dtype not in FLOATS or stored(x) is None or stored(y) is not None or is_one(x):
        return None
    return p.div(p.constant(1, x.dtype), y) * x


@works_around(p.mul)
def apart_from_the_reciprocal(a: Value, b: Value) -> Value | None:
    for reciprocal, factor in ((a, b), (b, a)):
        if stored(factor) is not None and _is_a_reciprocal(reciprocal):
            return opaque(reciprocal) * factor
    return None
