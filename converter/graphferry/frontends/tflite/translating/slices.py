"""A strided slice as LiteRT reads it. Where its kernel departs from TensorFlow's without a reason, the slice fails."""

from __future__ import annotations

from graphferry.frontends.tflite.advice import FROM_THE_SOURCE
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import entries
from graphferry.oplib.slicing import Masks, plan_slice
from graphferry.support.errors import ConversionError


def _refuse_misread_masks(x: Value, count: int, masks: Masks) -> None:
    if (masks.new_axis | masks.ellipsis | masks.shrink) >> count or masks.begin & masks.shrink:
        raise ConversionError("the masks of this slice do not fit its bounds or each other.", advice=FROM_THE_SOURCE)
    if 0 < masks.ellipsis.bit_length() < count:
        # LiteRT gives an ellipsis one axis at least, and so applies the entries after it to the wrong ones.
        indexed = count - (masks.ellipsis | masks.new_axis).bit_count()
        cause = f"an ellipsis covers no axis, which LiteRT slices wrongly; {FROM_THE_SOURCE}"
        p.enforce(p.rank(x) > indexed, cause=cause)


def up_to_ends(x: Value, begin: Value, end: Value, strides: Value, masks: Masks) -> Value:
    _refuse_misread_masks(x, len(entries(strides, "strides")), masks)
    return plan_slice(x, begin, end, strides, masks).apply(x)


def of_lengths(x: Value, begin: Value, lengths: Value, strides: Value, masks: Masks) -> Value:
    """The converter writes `tf.strided_slice(x, i, i + 2)` so. At -2 LiteRT gives the last rows; TensorFlow none."""
    steps = entries(strides, "strides")
    if masks.ellipsis or masks.new_axis or x.rank != len(steps):
        cause = "a slice of fixed length has no entry for some axis, so LiteRT has no answer."
        raise ConversionError(cause, advice=FROM_THE_SOURCE)
    starts = p.wrap_negative(p.as_size(begin), p.shape_of(x))
    result = up_to_ends(x, starts, starts + p.as_size(lengths), strides, masks)
    # LiteRT sizes the result by the lengths alone, and leaves what lies outside the tensor unwritten.
    fits = p.all_(starts >= 0)
    axes = enumerate(zip(entries(lengths, "end", len(steps)), steps, strict=True))
    for position, (length, step) in enumerate(pair for axis, pair in axes if not masks.shrink >> axis & 1):
        count = -(-length // p.where(p.equal(step, 0), 1, step))
        fits &= p.equal(p.dim(result, position), p.maximum(count, 0))
    p.enforce(fits, cause="a slice of fixed length does not lie within the tensor, so LiteRT has no answer")
    return result
