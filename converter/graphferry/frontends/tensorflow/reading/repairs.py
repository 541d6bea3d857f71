"""Mend what older tools left in a GraphDef, and today's TensorFlow would not load."""

from __future__ import annotations

from graphferry.frontends.tensorflow.reading.graph import Tensor
from graphferry.frontends.tensorflow.reading.schema import Message

# What each op that takes a reference to a variable is, once freezing has made that variable a constant.
_ON_A_VALUE = {"AssignSub": "Sub", "AssignAdd": "Add", "Assign": "Identity", "RefSwitch": "Switch", "RefEnter": "Enter"}
_OF_WRITERS = ("use_locking", "validate_shape")


def _on_frozen_variables(proto: Message) -> list[Message]:
    takers = [node for node in proto.node if node.op in _ON_A_VALUE and node.input]
    values = {node.name for node in proto.node if node.op == "Const"} if takers else set()
    found: list[Message] = []
    while new := [node for node in takers if node.name not in values and Tensor.parse(node.input[0]).node in values]:
        found += new
        values.update(node.name for node in new)
    return found


def _old_fused_convolutions(proto: Message) -> list[Message]:
    return [node for node in proto.node if node.op == "_FusedConv2D" and "TArgs" not in node.attr]


def needs_repair(proto: Message) -> bool:
    return bool(_on_frozen_variables(proto) or _old_fused_convolutions(proto))


def repair(proto: Message) -> None:
    """The update of a frozen moving average gives its result, and changes nothing."""
    for node in _on_frozen_variables(proto):
        if node.op == "Assign":
            del node.input[0]
        node.op = _ON_A_VALUE[node.op]
        for name in _OF_WRITERS:
            node.attr.pop(name, None)
    for node in _old_fused_convolutions(proto):
        node.attr["TArgs"].list.type.extend(node.attr["T"].type for name in node.input[2:] if not name.startswith("^"))
