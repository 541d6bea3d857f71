"""Keep elementwise operations off tensors of more than six dimensions whose sizes vary.

The CPU plug-in caches such kernels without their rank. One that was made for six dimensions is used again for
seven, and leaves most of its result unwritten.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_combinations.py::test_a_kernel_for_six_dimensions_is_used_for_seven
"""

from __future__ import annotations

from typing import Any

from graphferry.targets.openvino.operators import Operators, Output

GREATEST_SAFE_RANK = 6

_ELEMENTWISE = frozenset({
    "Abs", "Acos", "Acosh", "Add", "Asin", "Asinh", "Atan", "Atanh", "BitwiseAnd", "BitwiseLeftShift", "BitwiseOr",
    "BitwiseRightShift", "BitwiseXor", "Ceiling", "Clamp", "Cos", "Cosh", "Divide", "Elu", "Equal", "Erf", "Exp",
    "Floor", "Gelu", "Less", "LessEqual", "Log", "LogicalAnd", "LogicalNot", "LogicalOr", "LogicalXor",
    "Maximum", "Minimum", "Multiply", "Negative", "NotEqual", "Power", "PRelu", "Relu", "Round", "Select", "Sigmoid",
    "Sign", "Sin", "Sinh", "SoftPlus", "Sqrt", "Subtract", "Tan", "Tanh",
})  # fmt: skip
# OpenVINO moves an elementwise operation in front of these, and so up to the rank that they take.
_SEEN_THROUGH = frozenset({"Gather", "Reshape", "Squeeze"})


def _is_at_risk(x: Output) -> bool:
    shape = x.get_partial_shape()
    return bool(shape.rank.is_static and len(shape) > GREATEST_SAFE_RANK and shape.is_dynamic)


def _shape(b: Operators, x: Output) -> Output:
    return b.op("ShapeOf", x, output_type="i32")


def _flat(b: Operators, x: Output) -> Output:
    """The elements as a vector, behind a Slice that nothing is moved past."""
    vector = b.ops("Reshape", x, b.constant([-1]), special_zero=False)[0]
    return b.op("Slice", vector, b.constant([0]), _shape(b, vector), b.constant([1]), b.constant([0]))


def _is_single(x: Output) -> bool:
    return str(x.get_partial_shape()) in ("[]", "[1]")


def _broadcast_together(b: Operators, operands: list[Output]) -> list[Output]:
    """Spelled out, since a bidirectional Broadcast is itself compiled as a Multiply."""
    ranks = [len(x.get_partial_shape()) for x in operands]
    rank = max(ranks)
    shape = b.constant([1] * rank)
    for x, own in zip(operands, ranks, strict=True):
        sizes = b.op("Concat", b.constant([1] * (rank - own)), _shape(b, x), axis=0)
        is_one = b.op("Equal", sizes, b.constant(1), auto_broadcast="numpy")
        shape = b.op("Select", is_one, shape, sizes, auto_broadcast="numpy")
    axes = [b.constant(range(rank - own, rank)) for own in ranks]
    return [b.op("Broadcast", x, shape, own, mode="explicit") for x, own in zip(operands, axes, strict=True)]


def on_vectors(b: Operators, kind: str, inputs: tuple[Output, ...], attrs: dict[str, Any]) -> Output:
    """An elementwise operation on its flattened operands."""
    tensors = list(dict.fromkeys(x for x in inputs if not _is_single(x)))
    whole = _broadcast_together(b, tensors) if len(tensors) > 1 else tensors
    vectors = {x: _flat(b, broadcast) for x, broadcast in zip(tensors, whole, strict=True)}
    result = b.op(kind, *(vectors.get(x, x) for x in inputs), **attrs)
    return b.op("Reshape", result, _shape(b, whole[0]), special_zero=False)


def at_safe_rank(b: Operators, kind: str, inputs: tuple[Output, ...], attrs: dict[str, Any], result: Output) -> Output:
    """`result`, or the same tensor made in a way that is safe."""
    if kind in _ELEMENTWISE and _is_at_risk(result):
        return on_vectors(b, kind, inputs, attrs)
    descends = kind in _SEEN_THROUGH and _is_at_risk(inputs[0]) and not _is_at_risk(result)
    if descends and result.get_element_type().get_type_name() != "string":
        return b.op("Reshape", _flat(b, result), _shape(b, result), special_zero=False)
    return result
