"""Fused batch normalisation and local response normalisation."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions
from graphferry.oplib.local_response import band_sums, local_response_normalization
from graphferry.oplib.ranks import shaped_like
from graphferry.oplib.windows import Format


def _moments(x: Value, axes: list[int]) -> tuple[Value, Value, Value]:
    """Each channel's mean and variance, and how many elements it has. Of none, both are NaN."""
    count = p.cast(p.product(p.vector([p.dim(x, axis) for axis in axes])), FLOAT32)
    mean = p.reduce(x, kind="sum", axes=axes, keepdims=True) / count
    return p.flatten(mean), p.reduce((x - mean) * (x - mean), kind="sum", axes=axes) / count, count


@translates("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def fused_batch_norm(
    x: Value,
    scale: Value,
    offset: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float,
    exponential_avg_factor: float,
    data_format: str,
    is_training: bool,
) -> list[Value]:
    form, dtype = Format.named(data_format), x.dtype
    # The tensor keeps its layout, which the layout pass changes where that pays.
    x = p.cast(form.leave(form.enter(x)), FLOAT32)
    channel_axis = form.rank - 1 if form.channels_last else 1
    others = [axis for axis in range(form.rank) if axis != channel_axis]
    reads_statistics = not is_training or exponential_avg_factor != 1
    for vector in (scale, offset, *((mean, variance) if reads_statistics else ())):
        p.check_shape(
            p.shape_of(vector), [p.dim(x, channel_axis)], "a parameter does not have one element for each channel"
        )
    scale, offset, mean, variance = (p.cast(vector, FLOAT32) for vector in (scale, offset, mean, variance))
    statistics = [mean, variance]
    if is_training:
        mean, variance, count = _moments(x, others)
        measured = [mean, variance * (count / p.maximum(count - 1, 1))]
        pairs = zip(statistics, measured, strict=True)
        rate = exponential_avg_factor
        statistics = [old * (1 - rate) + new * rate for old, new in pairs] if reads_statistics else measured
    # Runtimes fold these sums and this product into a convolution that comes before them; not so a difference.
    shift, factor, offset = (
        p.unsqueeze(vector, axes=others) for vector in (-mean, scale / functions.sqrt(variance + epsilon), offset)
    )
    result = p.cast((x + shift) * factor + offset, dtype)
    nothing = p.equal(p.size(x), 0)
    statistics = [p.where(nothing, float("nan"), vector) for vector in statistics]
    # The gradient reads the statistics that were used. On the CPU, the last output holds nothing.
    saved = [p.where(nothing, float("nan"), vector) for vector in (mean, variance)]
    return [result, *statistics, *saved, p.zero(FLOAT32)]


translates("LRN")(local_response_normalization)


@translates("LRNGrad")
def local_response_normalization_grad(
    dy: Value, x: Value, y: Value, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> Value:
    form, dtype = Format.named("NHWC"), x.dtype
    dy, x, y = (p.cast(form.enter(shaped_like(each, x, "the inputs")), FLOAT32) for each in (dy, x, y))
    norms = band_sums(x * x, depth_radius, alpha) + bias
    dx = dy * functions.power(norms, -beta) + x * band_sums(dy * y / norms, depth_radius, -2 * alpha * beta)
    return form.leave(p.cast(dx, dtype))
