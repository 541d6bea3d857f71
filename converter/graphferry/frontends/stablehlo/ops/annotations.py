"""Assertions on sizes, and ops that tell the compiler something and hand their operands on."""

from __future__ import annotations

import re

from graphferry.frontends.stablehlo.reading.module import Op
from graphferry.frontends.stablehlo.registry import translates
from graphferry.frontends.stablehlo.translating.walk import Walk
from graphferry.ir import Symbol, Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.layout import as_dims
from graphferry.oplib.arguments import once

_PREAMBLE = "Input shapes do not match the polymorphic shapes specification. "


def _cause(message: str) -> str:
    """JAX's first sentence, without the numbers that it would fill in."""
    sentence = re.split(r"\. Using the following|\. Please see", message.removeprefix(_PREAMBLE))[0]
    return f"the inputs do not have the exported shapes: {re.sub(r' [(]= [{][0-9]+[}][)]', '', sentence)}"


@translates("@shape_assertion")
def shape_assertion(ok: Value, *_: Value, op: Op, walk: Walk, error_message: str = "") -> list[Value]:
    """An argument whose size has to equal another gets that size's symbol, so that the two are known to broadcast."""
    token, test = p.check(ok, _cause(error_message)), op.operands[0].op
    if test is None or test.attributes.get("comparison_direction") != "EQ":
        return []
    measured, expected = test.operands
    while measured.op is not None and measured.op.kind == "stablehlo.convert" and measured.dtype == "int64":
        measured = measured.op.operands[0]
    if measured.op is None or measured.op.kind != "stablehlo.get_dimension_size" or op not in walk.main.ops:
        return []
    argument, axis = measured.op.operands[0], measured.op.attributes["dimension"]
    x, size = walk.read(argument), p.vector([walk.read(expected)])
    if isinstance(x.dims[axis], Symbol) and as_dims(size) != [None]:
        walk.known[argument] = p.reshape(x, once(p.vector([p.dims(x, 0, axis), size, p.dims(x, axis + 1)]), token))
    return []


@translates("stablehlo.optimization_barrier")
@translates("@Sharding", "@LayoutConstraint", "@annotate_device_placement", ignores=["backend_config"])
@translates("sdy.sharding_constraint", ignores=["sharding"])
def hand_on(*operands: Value) -> list[Value]:
    return list(operands)
