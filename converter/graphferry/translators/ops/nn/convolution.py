"""Convolutions: plain, grouped, depthwise and transposed."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.errors import ConversionError, InvalidGraphError
from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.spatial import Pads, Sizes
from graphferry.translators.ops.nn.windows import Format, known_widths, settle_pads, space_of
from graphferry.translators.registry import translates


def _filter_shape(filters: Value, rank: int) -> Sizes:
    """[*window, inputs, outputs]"""
    shape = shapes.static(filters.shape)
    if filters.dtype not in dtypes.FLOATS:
        raise ConversionError("neither runtime convolves integers exactly.", advice="cast to float32 first")
    if shape is None:
        advice = "fix it with tf.ensure_shape, or with --inputs if the filter is an input"
        raise ConversionError(f"a filter needs a known shape, but this one is {filters}.", advice=advice)
    if len(shape) != rank or 0 in shape:
        raise InvalidGraphError(f"the filter must have {rank} dimensions, none of them 0, but it is {filters}.")
    return shape


def _as_weights(filters: Value) -> Value:
    return p.transpose(filters, perm=[filters.rank - 1, filters.rank - 2, *range(filters.rank - 2)])


def _as_grouped(filters: Value, rank: int) -> tuple[Value, int]:
    """A depthwise filter as a grouped one, and its number of groups."""
    *window, channels, multiplier = _filter_shape(filters, rank)
    return p.reshape(filters, [*window, 1, channels * multiplier]), channels


def _count_groups(channels: Value, filters: Value, groups: int | None) -> tuple[int, Value]:
    """Unless it is given, the number of groups is how often the filter's channels fit in those of the image."""
    *_, inputs, outputs = _filter_shape(filters, filters.rank)
    if groups is None and channels.const is None:
        cause = f"the image does not have the filter's {inputs} channels; for groups, fix its channels with --inputs"
        return 1, p.enforce(p.equal(channels, inputs), cause=cause)
    if groups is None:
        assert channels.const is not None
        groups = max(int(channels.const) // inputs, 1)
    token = p.check(p.equal(channels, inputs * groups), f"the channels of the image do not match the filter {filters}")
    if outputs % groups:
        raise InvalidGraphError(f"the filter's {outputs} outputs cannot be shared among {groups} groups.")
    return groups, token


def _with_channels(x: Value, count: int, token: Value) -> Value:
    """The primitives need to know the number of channels."""
    return x if x.dims[1] == count else p.reshape(x, [p.after(p.dim(x, 0), token), count, p.dims(x, 2)])


def _convolve(
    x: Value, filters: Value, form: Format, strides: Sizes, dilations: Sizes, pads: Pads, groups: int | None = None
) -> Value:
    *window, inputs, outputs = _filter_shape(filters, form.rank)
    x = form.enter(x)
    batch, channels = p.dim(x, 0), p.dim(x, 1)

    def apply(image: Value, count: int) -> Value:
        image, rest = settle_pads(image, tuple(window), strides, dilations, pads)
        weights = _as_weights(filters)
        return spatial.convolve(image, weights, strides=strides, dilations=dilations, pads=rest, groups=count)

    if groups is not None or channels.const is not None:
        groups, token = _count_groups(channels, filters, groups)
        return form.leave(apply(_with_channels(x, inputs * groups, token), groups))
    # With open channels each group is convolved as an image of its own, and keeps its share of the outputs.
    count = p.maximum(channels // inputs, 1)
    fits = p.equal(count * inputs, channels) & p.equal(p.as_size(outputs) % count, 0)
    token = p.check(fits, f"the channels of the image do not match the filter {filters}")
    every = apply(p.reshape(x, [p.after(batch * count, token), inputs, p.dims(x, 2)]), 1)
    each, share = p.arange(outputs), p.maximum(p.as_size(outputs) // count, 1)
    every = p.reshape(every, [batch, count * outputs, p.dims(every, 2)])
    return form.leave(p.gather(every, each // share * outputs + each, axis=1))


def _geometry(
    form: Format, strides: Sequence[int], dilations: Sequence[int], padding: str, explicit: Sequence[int] = ()
) -> tuple[Format, Sizes, Sizes, Pads]:
    return form, form.spatial(strides, "strides"), form.spatial(dilations, "dilations"), form.pads(padding, explicit)


@translates("Conv2D", "Conv3D", ignores=["use_cudnn_on_gpu"])
def convolution(
    x: Value,
    filters: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: Sequence[int] = (),
) -> Value:
    return _convolve(x, filters, *_geometry(Format.named(data_format), strides, dilations, padding, explicit_paddings))


@translates("DepthwiseConv2dNative")
def depthwise_convolution(
    x: Value,
    filters: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: list[int],
) -> Value:
    grouped, groups = _as_grouped(filters, 4)
    geometry = _geometry(Format.named(data_format), strides, dilations, padding, explicit_paddings)
    return _convolve(x, grouped, *geometry, groups)


@translates("Conv")
def general_convolution(
    x: Value,
    filters: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: list[int],
    batch_dims: int,
    groups: int,
) -> Value:
    form = Format(len(strides), data_format == "CHANNELS_LAST")
    geometry = _geometry(form, strides, dilations or [1] * form.rank, padding, explicit_paddings)
    result = _convolve(p.merge_leading(x, batch_dims), filters, *geometry, groups)
    return p.reshape(result, [p.dims(x, 0, batch_dims), p.dims(result, 1)])


def _check_sizes(x: Value, space: Sequence[Value], reach: Sizes, strides: Sizes, pads: Pads) -> Value:
    """A convolution of an image of the size asked for has to give the size of `x`."""
    spare = [-1] * len(reach) if pads == "same" else [sum(w) - extent for w, extent in zip(pads, reach, strict=True)]
    counts = [(size + (more + stride)) // stride for size, more, stride in zip(space, spare, strides, strict=True)]
    return p.check_shape(p.dims(x, 2), counts, "the output size does not fit the input's size, stride and padding")


def _convolve_transposed(
    sizes: Value,
    filters: Value,
    x: Value,
    form: Format,
    strides: Sizes,
    dilations: Sizes,
    pads: Pads,
    groups: int | None = None,
) -> Value:
    *window, _, outputs = _filter_shape(filters, form.rank)
    x, sizes, reach = form.enter(x), p.as_size(sizes), spatial.extents(window, dilations)
    if form.rank == 4 and sizes.shape == (2,):
        space, groups = [p.gather(sizes, 0), p.gather(sizes, 1)], groups or 1
    else:
        p.check_shape(p.shape_of(sizes), [form.rank], "the output shape has the wrong length")
        batch, channels, *space = form.ordered([p.gather(sizes, axis) for axis in range(form.rank)], "the shape")
        p.check(p.equal(batch, p.dim(x, 0)), "the output shape and the input differ in their batch")
        groups, _ = _count_groups(channels, filters, groups)
    token = p.check(p.equal(p.dim(x, 1), outputs), f"the channels of the input do not match the filter {filters}")
    _check_sizes(x, space, reach, strides, pads)
    x, weights = _with_channels(x, outputs, token), _as_weights(filters)

    def spread(widths: spatial.Widths, extra: Sizes) -> Value:
        return spatial.convolve_transposed(
            x, weights, strides=strides, dilations=dilations, pads=widths, extra=extra, groups=groups
        )

    widths = known_widths(space, reach, strides, pads)
    # How far the windows reach past the output's last element; negative where they fall short of it.
    befores = [spatial.same_widths(*each)[0] for each in zip(space, reach, strides, strict=True)]
    befores = befores if widths is None else [p.as_size(before) for before, _ in widths]
    stops = [before + size for before, size in zip(befores, space, strict=True)]
    axes = zip(space_of(x), reach, strides, stops, strict=True)
    excess = p.vector([(count - 1) * stride + extent - stop for count, extent, stride, stop in axes]).const
    if widths is not None and excess is not None:
        kept = tuple((before, max(over, 0)) for (before, _), over in zip(widths, excess.tolist(), strict=True))
        return form.leave(spread(kept, tuple(max(-over, 0) for over in excess.tolist())))
    covered = [pads == "same" and extent >= stride for extent, stride in zip(reach, strides, strict=True)]
    extra = tuple(0 if enough else stride - 1 for enough, stride in zip(covered, strides, strict=True))
    whole = spread(spatial.no_pads(len(window)), extra)
    return form.leave(p.slice_(whole, befores, stops, axes=range(2, form.rank)))


@translates("Conv2DBackpropInput", "Conv3DBackpropInputV2", ignores=["use_cudnn_on_gpu"])
def transposed_convolution(
    sizes: Value,
    filters: Value,
    x: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: Sequence[int] = (),
) -> Value:
    geometry = _geometry(Format.named(data_format), strides, dilations, padding, explicit_paddings)
    return _convolve_transposed(sizes, filters, x, *geometry)


@translates("DepthwiseConv2dNativeBackpropInput")
def transposed_depthwise_convolution(
    sizes: Value,
    filters: Value,
    x: Value,
    *,
    strides: list[int],
    padding: str,
    data_format: str,
    dilations: list[int],
    explicit_paddings: list[int],
) -> Value:
    grouped, groups = _as_grouped(filters, 4)
    geometry = _geometry(Format.named(data_format), strides, dilations, padding, explicit_paddings)
    return _convolve_transposed(sizes, grouped, x, *geometry, groups)
