"""Ops that make, move and measure tensors."""

from __future__ import annotations

import functools

from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.frontends.tflite.translating import levels, slices
from graphferry.frontends.tflite.translating.activations import NO_LIMITS
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32
from graphferry.oplib import blocks, diagonals, filling, padding, reordering, reshaping, selecting, slicing, splitting
from graphferry.oplib.arguments import scalar, sizes
from graphferry.oplib.bitcast import bitcast
from graphferry.oplib.dynamic_slicing import dynamic_update_slice

moves = functools.partial(translates, form=Form.MOVED)

moves("BATCH_TO_SPACE_ND")(blocks.batch_to_space)
moves("BROADCAST_TO")(reshaping.broadcast_to)
moves("DEPTH_TO_SPACE")(reordering.depth_to_space)
moves("DYNAMIC_UPDATE_SLICE")(dynamic_update_slice)
moves("EXPAND_DIMS")(reshaping.expand_dims)
translates("MATRIX_DIAG", form=Form.STORED)(diagonals.matrix_diag)
moves("MATRIX_SET_DIAG")(diagonals.matrix_set_diag)
moves("REVERSE_SEQUENCE")(reordering.reverse_sequence)
moves("REVERSE_V2")(reordering.reverse_axes)
moves("SELECT")(selecting.select)
moves("SLICE")(slicing.slice_)
moves("SPACE_TO_BATCH_ND")(blocks.space_to_batch)
moves("SPACE_TO_DEPTH")(reordering.space_to_depth)
moves("SQUEEZE")(reshaping.squeeze)
moves("TILE")(filling.checked_tile)
moves("TRANSPOSE")(reshaping.transpose)
translates("BROADCAST_ARGS")(reshaping.broadcast_args)
translates("ONE_HOT")(filling.one_hot)
translates("RANGE")(filling.range_)
translates("WHERE", form=Form.STORED)(selecting.true_positions)


@moves("DENSIFY")
def densify(x: Value) -> Value:
    """Constants are dense once they are read."""
    return x


@moves("SHAPE", ignores=["out_type"])
def shape(x: Value, *, node: Operator) -> Value:
    return p.cast(p.shape_of(x), node.outputs[0].dtype)


@moves("RANK")
def rank(x: Value) -> Value:
    return p.cast(p.rank(x), INT32)


@moves("RESHAPE")
def reshape(x: Value, shape: Value | None = None, *, new_shape: list[int]) -> Value:
    """Old files have the shape as an option, where [0] is that of a scalar."""
    if shape is None or shape.dtype != INT32 or (shape.shape is not None and shape.rank != 1):
        shape = p.constant([] if new_shape in (0, [0]) else new_shape, INT32)
    return reshaping.reshape(x, shape)


@moves("STRIDED_SLICE")
def strided_slice(
    x: Value, begin: Value, end: Value, strides: Value, *,
    begin_mask: int, end_mask: int, ellipsis_mask: int, new_axis_mask: int, shrink_axis_mask: int, offset: bool,
) -> Value:  # fmt: skip
    masks = slicing.Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return (slices.of_lengths if offset else slices.up_to_ends)(x, begin, end, strides, masks)


@moves("CONCATENATION")
def concatenation(*parts: Value, axis: int, node: Operator) -> Value:
    """A part with another scale than the result's is rescaled."""
    result, rescaled = node.outputs[0], list(parts)
    for position, tensor in enumerate(node.operands):
        if result.is_quantized and tensor.quantization != result.quantization:
            reals = levels.to_reals(levels.rezeroed(parts[position], result, tensor), tensor)
            rescaled[position] = levels.rounded(levels.from_reals(reals, result), result, NO_LIMITS)
    return p.concat(*rescaled, axis=axis)


@moves("PACK", ignores=["values_count"])
def pack(*parts: Value, axis: int) -> Value:
    return p.stack(parts, axis)


@moves("UNPACK", ignores=["num"])
def unpack(x: Value, *, axis: int, node: Operator) -> list[Value]:
    return splitting.unpack(x, num=len(node.outputs), axis=axis)


@moves("SPLIT", ignores=["num_splits"])
def split(axis: Value, x: Value, *, node: Operator) -> list[Value]:
    return splitting.split(axis, x, num_split=len(node.outputs))


@moves("SPLIT_V", ignores=["num_splits"])
def split_v(x: Value, lengths: Value, axis: Value, *, node: Operator) -> list[Value]:
    return splitting.split_v(x, lengths, axis, num_split=len(node.outputs))


@moves("PAD", "PADV2")
def pad(x: Value, paddings: Value, fill: Value | None = None) -> Value:
    return padding.pad_with(x, paddings, p.zero(x.dtype) if fill is None else fill)


@moves("MIRROR_PAD")
def mirror_pad(x: Value, paddings: Value, *, mode: int) -> Value:
    return padding.mirror_pad(x, paddings, mode="SYMMETRIC" if mode else "REFLECT")


@moves("SELECT_V2")
def select(condition: Value, if_true: Value, if_false: Value) -> Value:
    return p.where(condition, if_true, if_false)


@moves("FILL")
def fill(dims: Value, value: Value) -> Value:
    return p.full(sizes(dims, "the shape"), scalar(value, "the value"))


@translates("ZEROS_LIKE", form=Form.STORED)
def zeros_like(x: Value) -> Value:
    return p.zeros(p.shape_of(x), x.dtype)


@translates("BITCAST", form=Form.STORED)
def bitcast_(x: Value, *, node: Operator) -> Value:
    return bitcast(x, type=node.outputs[0].dtype)
