"""OpenVINO dies compiling a gather that it knows to be empty, and it may know more sizes than the converter did.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_gathers.py::test_openvino_dies_compiling_an_empty_gather
"""

from __future__ import annotations

from typing import Any

import numpy as np
import openvino as ov
from openvino.utils.node_factory import NodeFactory

from graphferry.targets.openvino.bodies import bodies


def _nothing_from(gather: Any) -> Any:
    """It reads the gather's operands, so that their checks still run and it is not taken for a constant."""
    factory, result = NodeFactory("opset15"), gather.output(0)

    def op(kind: str, *inputs: Any, **attrs: Any) -> Any:
        operands = [ov.op.Constant(np.array(x, np.int32)).output(0) if isinstance(x, list) else x for x in inputs]
        return factory.create(kind, operands, attrs).output(0)

    sums = []
    for operand in gather.input_values()[:2]:
        first = op("Slice", op("Reshape", operand, [-1], special_zero=False), [0], [1], [1])
        sums.append(op("ReduceSum", op("Convert", first, destination_type="f32"), [0], keep_dims=False))
    total = op("Add", *sums, auto_broadcast="numpy")
    number = op("Convert", total, destination_type=result.element_type.get_type_name())
    return op("Broadcast", number, list(result.shape), [], mode="explicit")


def replace_empty_gathers(model: Any) -> None:
    nodes = [node for each in (model, *bodies(model)) for node in each.get_ops()]
    for gather in (node for node in nodes if node.get_type_name() == "Gather"):
        result = gather.output(0)
        if result.partial_shape.is_static and 0 in list(result.shape):
            result.replace(_nothing_from(gather))
