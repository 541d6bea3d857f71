"""Slice, StridedSlice and the ops that write through a strided slice."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.indexing import put
from graphferry.oplib.arguments import sizes
from graphferry.oplib.reshaping import broadcast_to
from graphferry.oplib.slicing import Masks, plan_slice, slice_, strided_slice

translates("Slice", takes={"begin": Role.SIZE, "size": Role.SIZE})(slice_)
translates("StridedSlice", takes={"begin": Role.SIZE, "end": Role.SIZE})(strided_slice)


def _slots(shape: Value, begin: Value, end: Value, strides: Value, masks: Masks) -> Value:
    """The slice of a tensor that holds each element's position."""
    positions = p.reshape(p.arange(p.product(shape)), shape)
    return plan_slice(positions, begin, end, strides, masks).apply(positions)


@translates("TensorStridedSliceUpdate")
def strided_slice_update(
    x: Value, begin: Value, end: Value, strides: Value, value: Value, *,
    begin_mask: int, end_mask: int, ellipsis_mask: int, new_axis_mask: int, shrink_axis_mask: int,
) -> Value:  # fmt: skip
    masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    slots = _slots(p.shape_of(x), begin, end, strides, masks)
    # As in NumPy, the value may have leading dimensions of 1 that the slice lacks.
    value = p.reshape(value, p.dims(value, p.maximum(p.rank(value) - p.rank(slots), 0)))
    return p.reshape_like(put(p.flatten(x), p.flatten(slots), p.flatten(broadcast_to(value, p.shape_of(slots)))), x)


@translates("StridedSliceGrad")
def strided_slice_grad(
    shape: Value, begin: Value, end: Value, strides: Value, gradient: Value, *,
    begin_mask: int, end_mask: int, ellipsis_mask: int, new_axis_mask: int, shrink_axis_mask: int,
) -> Value:  # fmt: skip
    shape = sizes(shape, "shape")
    slots = _slots(
        shape, begin, end, strides, Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    )
    token = p.check_same_shape(gradient, slots, "the gradient does not have the shape of the slice")
    blank = p.zeros([p.product(shape)], gradient.dtype)
    return p.reshape(put(blank, p.after(p.flatten(slots), token), p.flatten(gradient)), shape)
