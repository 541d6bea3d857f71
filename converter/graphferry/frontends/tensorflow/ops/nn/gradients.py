"""The gradients that saliency maps put in serving graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from graphferry.frontends.tensorflow.ops.math.functions import SELU_ALPHA, SELU_SCALE
from graphferry.frontends.tensorflow.ops.nn.morphology import pooled_with_positions
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import conj
from graphferry.ir.dtypes import FLOAT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.products import matmul
from graphferry.oplib.arguments import entries, known_ints, not_negative, once
from graphferry.oplib.patches import Patches, in_format, space_of, with_channels_last
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import ranked, shaped, shaped_like
from graphferry.oplib.windows import Format
from graphferry.support.errors import ConversionError

_SAME_MAXIMUM = 1e-5  # how near to its window's maximum an element is when MaxPool3DGrad takes it for one


def _unless_zero(dy: Value, gradient: Value) -> Value:
    return p.where(p.equal(dy, 0), dy, gradient)


_OF_ACTIVATIONS: dict[str, Callable[[Value, Value], Value]] = {
    "ReluGrad": lambda dy, x: dy * p.cast(x > 0, x.dtype),
    "Relu6Grad": lambda dy, x: dy * p.cast((x > 0) & (x < 6), x.dtype),
    "EluGrad": lambda dy, y: p.where(y < 0, (y + 1) * dy, dy),
    "SeluGrad": lambda dy, y: dy * p.where(y >= 0, SELU_SCALE, y + SELU_SCALE * SELU_ALPHA),
    "SoftplusGrad": lambda dy, x: dy / (f.exp(-x) + 1),
    "SoftsignGrad": lambda dy, x: dy / ((f.abs_(x) + 1) * (f.abs_(x) + 1)),
}
_OF_RESULTS: dict[str, Callable[[Value, Value], Value]] = {
    "SigmoidGrad": lambda y, dy: dy * conj(y * (1 - y)),
    "TanhGrad": lambda y, dy: dy * conj(1 - y * y),
    "SqrtGrad": lambda y, dy: _unless_zero(dy, dy * 0.5 / conj(y)),
    "RsqrtGrad": lambda y, dy: _unless_zero(dy, dy * conj(y) * conj(y * y) * -0.5),
    "InvGrad ReciprocalGrad": lambda y, dy: _unless_zero(dy, -dy * conj(y * y)),
}


def _elementwise(formula: Callable[[Value, Value], Value], first: Value, second: Value) -> Value:
    return p.cast(formula(widened(first), widened(shaped_like(second, first, "the two inputs"))), first.dtype)


def _in_flat_order(formula: Callable[[Value, Value], Value], y: Value, dy: Value) -> Value:
    """These kernels compare only the numbers of elements."""
    if y.shape is None or dy.shape != y.shape:
        token = p.check(p.equal(p.size(y), p.size(dy)), "the two inputs differ in size")
        dy = p.reshape(dy, once(p.shape_of(y), token))
    return p.cast(formula(widened(y), widened(dy)), y.dtype)


for _ops, _formula in _OF_ACTIVATIONS.items():
    translates(*_ops.split())(partial(_elementwise, _formula))
for _ops, _formula in _OF_RESULTS.items():
    translates(*_ops.split())(partial(_in_flat_order, _formula))


@translates("LeakyReluGrad")
def leaky_relu_grad(dy: Value, x: Value, *, alpha: float) -> Value:
    return _elementwise(lambda dy, x: p.where(x > 0, dy, dy * alpha), dy, x)


@translates("BiasAddGrad")
def bias_add_grad(dy: Value, *, data_format: str) -> Value:
    p.check(p.rank(dy) >= 2, "the gradient must be at least a matrix")
    if data_format == "NHWC":
        return p.reduce(p.as_matrix(dy, p.rank(dy) - 1), kind="sum", axes=[0])
    return p.reduce(p.reshape(dy, [p.dim(dy, 0), p.dim(dy, 1), p.product(p.dims(dy, 2))]), kind="sum", axes=[0, 2])


def _pooling(
    space: Sequence[Value], form: Format, ksize: list[int], strides: list[int], padding: str, explicit: Sequence[int]
) -> Patches:
    window, steps = form.spatial(ksize, "ksize"), form.spatial(strides, "strides")
    return Patches(space, window, steps, (1,) * len(window), form.pads(padding, explicit))


@translates("MaxPoolGrad", "MaxPool3DGrad")
def max_pool_grad(
    x: Value,
    y: Value,
    dy: Value,
    *,
    ksize: list[int],
    strides: list[int],
    padding: str,
    data_format: str,
    explicit_paddings: Sequence[int] = (),
) -> Value:
    """In an image the first maximum of a window gets its gradient. In a volume, each of them does."""
    form, dtype = Format.named(data_format), dy.dtype
    x, y, dy = (with_channels_last(widened(each), form) for each in (x, y, dy))
    patches = _pooling(space_of(x), form, ksize, strides, padding, explicit_paddings)
    y, dy = (patches.rows(each, p.dim(x, 0), p.dim(x, -1)) for each in (y, dy))
    if form.rank == 5:
        is_maximum = f.abs_(patches.read(x) - p.unsqueeze(y, axes=[2])) < _SAME_MAXIMUM
        dx = patches.spread(p.where(is_maximum, p.unsqueeze(dy, axes=[2]), 0))
    else:
        _, positions = pooled_with_positions(x, patches, with_batch=True)
        dx = p.reshape_like(
            p.scatter(p.zeros([p.size(x)], dy.dtype), *map(p.flatten, (positions, dy)), reduce="sum"), x
        )
    return p.cast(in_format(dx, form), dtype)


@translates("MaxPoolGradV2")
def max_pool_grad_v2(
    x: Value, y: Value, dy: Value, ksize: Value, strides: Value, *, padding: str, data_format: str
) -> Value:
    window, steps = known_ints(ksize, "ksize"), known_ints(strides, "strides")
    return max_pool_grad(x, y, dy, ksize=window, strides=steps, padding=padding, data_format=data_format)


@translates("MaxPoolGradWithArgmax")
def max_pool_grad_with_argmax(
    x: Value,
    dy: Value,
    argmax: Value,
    *,
    ksize: list[int],
    strides: list[int],
    padding: str,
    include_batch_in_index: bool,
) -> Value:
    form, x = Format.named("NHWC"), ranked(x, 4, "the input")
    patches, batch, size = (
        _pooling(space_of(x), form, ksize, strides, padding, ()),
        p.dim(x, 0),
        p.product(p.dims(x, 1)),
    )
    terms, argmax = (patches.rows(each, batch, p.dim(x, 3)) for each in (widened(dy), p.as_size(argmax)))
    starts = p.unsqueeze(p.arange(batch), axes=[1, 2]) * size
    places = p.checked_indices(argmax - starts if include_batch_in_index else argmax, size, "an entry of argmax")
    dx = p.scatter(p.zeros([p.size(x)], terms.dtype), p.flatten(places + starts), p.flatten(terms), reduce="sum")
    return p.cast(p.reshape_like(dx, x), dy.dtype)


@translates("AvgPoolGrad", "AvgPool3DGrad")
def average_pool_grad(
    shape: Value, dy: Value, *, ksize: list[int], strides: list[int], padding: str, data_format: str
) -> Value:
    form = Format.named(data_format)
    sizes = [not_negative(size, "a size") for size in entries(shape, "the input's shape", form.rank)]
    batch, channels, *space = form.ordered(sizes, "the input's shape")
    patches = _pooling(space, form, ksize, strides, padding, ())
    rows = patches.rows(with_channels_last(widened(dy), form), batch, channels)
    shares = rows / p.reduce(p.cast(patches.inside, rows.dtype), kind="sum", axes=[1], keepdims=True)
    terms = p.broadcast_to(p.unsqueeze(shares, axes=[2]), [batch, p.shape_of(patches.positions), channels])
    return p.cast(in_format(patches.spread(terms), form), dy.dtype)


def _filter_grad(
    depthwise: bool,
    x: Value,
    shape: Value,
    dy: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: Sequence[int] = (),
) -> Value:
    form, dtype = Format.named(data_format), x.dtype
    x, dy = (with_channels_last(widened(each), form) for each in (x, dy))
    sizes = [not_negative(size, "a size") for size in entries(shape, "filter_sizes", form.rank)]
    (*window, inputs, outputs), channels = sizes, p.dim(x, -1)
    groups = p.maximum(inputs if depthwise else channels // p.maximum(inputs, 1), 1)
    inputs, outputs = (p.as_size(1), inputs * outputs) if depthwise else (inputs, outputs)
    fits = p.equal(groups * inputs, channels) & p.equal(outputs % groups, 0)
    groups = p.after(groups, p.check(fits, "the channels of the image do not match the filter"))
    geometry = form.spatial(strides, "strides"), form.spatial(dilations, "dilations")
    patches = Patches(space_of(x), window, *geometry, form.pads(padding, explicit_paddings))
    count, taps = p.dim(x, 0) * p.dim(patches.positions, 0), p.dim(patches.positions, 1)
    read = p.transpose(p.reshape(patches.read(x, 0), [count, taps, groups, inputs]), perm=[2, 1, 3, 0])
    token = patches.check_gradient(dy, p.dim(x, 0), outputs)
    rows = p.reshape(dy, once(p.vector([count, groups, outputs // groups]), token))
    sums = matmul(p.reshape(read, [groups, taps * inputs, count]), p.transpose(rows, perm=[1, 0, 2]))
    return p.cast(p.reshape(p.transpose(sums, perm=[1, 0, 2]), sizes), dtype)


translates("Conv2DBackpropFilter", "Conv3DBackpropFilterV2", ignores=["use_cudnn_on_gpu"])(partial(_filter_grad, False))
translates("DepthwiseConv2dNativeBackpropFilter")(partial(_filter_grad, True))


@translates("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def fused_batch_norm_grad(
    dy: Value,
    x: Value,
    scale: Value,
    mean: Value,
    variance: Value,
    *_: Value,
    epsilon: float,
    data_format: str,
    is_training: bool,
) -> list[Value | ConversionError]:
    form, dtype = Format.named(data_format), x.dtype
    x, dy = (p.cast(with_channels_last(each, form), FLOAT32) for each in (x, shaped_like(dy, x, "x and its gradient")))
    scale, mean, variance = (shaped(each, [p.dim(x, -1)], "a parameter") for each in (scale, mean, variance))
    deviation, axes = f.sqrt(variance + epsilon), range(form.rank - 1)
    normalized = (x - mean) / deviation
    of_scale, of_offset = (p.reduce(terms, kind="sum", axes=axes) for terms in (dy * normalized, dy))
    if is_training:
        dy -= (of_offset + normalized * of_scale) / p.cast(p.product(p.dims(x, 0, -1)), FLOAT32)
    unset = ConversionError("TensorFlow leaves this output unset.", advice="leave it out with --outputs")
    return [p.cast(in_format(dy * (scale / deviation), form), dtype), of_scale, of_offset, unset, unset]
