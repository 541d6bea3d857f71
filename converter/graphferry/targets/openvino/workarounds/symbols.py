"""OpenVINO gives each open size a symbol, and reads sizes that share one from a single tensor.

It merges the symbols of sizes that an operator needs to be equal, whether or not that operator ever runs. So an
operator that may not run gets operands with symbols of their own.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_symbols.py::test_a_branch_that_is_not_taken_merges_sizes
"""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Graph, Node, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.dtypes import BOOL, STRING
from graphferry.ir.primitives.layout import as_dims, surely_fits
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.recurrent import rnn
from graphferry.passes.analyses.sizes import comes_from_sizes, unproven_sizes
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.openvino.operators import Operators, Output


def merges_symbols(node: Node) -> bool:
    """Whether the node's operator makes open sizes equal that are not known to be."""
    op, inputs = node.primitive, node.inputs
    if op not in (p.concat, p.reshape, matmul, rnn):
        return False
    if any(x.shape is None for x in inputs):
        return True
    if op is p.concat:
        return bool(unproven_sizes(node))
    if op is p.reshape:
        return inputs[1].const is None and not surely_fits(inputs[0], as_dims(inputs[1]))
    if op is matmul:
        sizes = {inputs[0].dims[-1], inputs[1].dims[-2]}
    else:
        sizes = {inputs[0].dims[1], *(state.dims[0] for state in inputs[4:])}
    return sum(isinstance(size, Symbol) for size in sizes) > 1


def _is_read_from_a_shape(x: Value, size: Symbol) -> bool:
    """Whether `x` has this size only because it was asked to have it, as zeros_like or a reshape is."""
    pending, seen = [x], {x}
    while pending:
        if (node := pending.pop().node) is None:
            return False
        if node.primitive in (p.broadcast_to, p.arange) and node.inputs[-1].const is None:
            continue
        if node.primitive is p.reshape and node.inputs[1].const is None:
            # It would fail for another size, unless its elements are made to measure or a -1 takes up the difference.
            if comes_from_sizes(node.inputs[0]) or -1 in (as_dims(node.inputs[1]) or [-1]):
                continue
            return False
        sources = [each for each in node.inputs if size in (each.shape or ())]
        if not sources:
            return False
        pending += [each for each in sources if each not in seen]
        seen.update(sources)
    return True


def kept_apart(b: Operators, node: Node, operands: Sequence[Output]) -> list[Output]:
    """A size that is read from a shape would be read from the other operand's, and so could never differ from it."""
    compared = {node.inputs[i].dims[axis] for part, axis in unproven_sizes(node) for i in (0, part)}
    apart = []
    for x, value in zip(operands, node.inputs, strict=True):
        sizes = [size for size in value.shape or () if isinstance(size, Symbol) and size in compared]
        is_read = any(_is_read_from_a_shape(value, size) for size in sizes)
        apart.append(with_own_symbols(b, x, value) if is_read else x)
    return apart


def with_own_depth(b: Operators, product: Node, second: Output) -> Output:
    """The check of a product's inner sizes has to stay, since fused attention does not compare them itself."""
    is_checked = all(x.shape is not None for x in product.inputs) and merges_symbols(product)
    return with_own_symbols(b, second, product.inputs[1]) if is_checked else second


def _cannot_broadcast(x: Output) -> bool:
    """Element-wise operators merge the symbols of open sizes that are known to be above 1."""
    shape = x.get_partial_shape()
    return bool(shape.rank.is_static) and any(dim.is_dynamic and dim.min_length > 1 for dim in shape)


def needs_own_symbols(body: Graph, operands: list[Output]) -> bool:
    """For a branch or a loop's body, and the operands of its If or Loop."""
    return any(map(merges_symbols, body.nodes)) or any(map(_cannot_broadcast, operands))


def with_own_symbols(b: Operators, x: Output, value: Value) -> Output:
    """The same tensor, without a copy. OpenVINO does not see through BitwiseOr."""
    if shapes.static(value.shape) is not None or value.dtype == STRING:
        return x
    sizes = b.op("ShapeOf", x, output_type="i32")
    if comes_from_sizes(value):  # see unfolded_constants.py
        sizes = b.varying(sizes)
    x = b.op("Reshape", x, b.op("BitwiseOr", sizes, sizes, auto_broadcast="numpy"), special_zero=False)
    known = [dim if isinstance(dim, int) else 0 for dim in value.shape or ()]
    return b.op("Reshape", x, b.constant(known), special_zero=True) if any(known) else x


@works_around(p.where)
def whole_condition(condition: Value, if_true: Value, if_false: Value) -> Value | None:
    """Where both choices are open, Select gives its result the condition's symbol, although that size may be 1."""
    operands = condition, if_true, if_false
    if any(shapes.static(x.shape) is not None for x in operands) or if_true.dtype == BOOL:
        return None
    if (shape := shapes.broadcast(*(x.shape for x in operands))) is None:
        masks = [p.zeros(p.shape_of(x), BOOL) for x in (if_true, if_false)]
    else:
        count = min(x.rank for x in operands)
        at_risk = [
            axis
            for axis in range(-count, 0)
            if all(isinstance(x.dims[axis], Symbol) for x in operands) and condition.dims[axis] is not shape[axis]
        ]
        if not at_risk:
            return None
        masks = [
            p.zeros([p.dim(x, axis) if axis in at_risk else 1 for axis in range(-count, 0)], BOOL)
            for x in (if_true, if_false)
        ]
    with as_written():
        return p.where(condition | masks[0] | masks[1], if_true, if_false)
