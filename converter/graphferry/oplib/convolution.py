"""Convolutions: plain, grouped and transposed. A filter is [*window, inputs, outputs]."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.linear import known_numbers
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.spatial import Pads, Sizes
from graphferry.oplib.arguments import entries, not_negative
from graphferry.oplib.patches import Patches, in_format, with_channels_last
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import ranked
from graphferry.oplib.windows import Format, known_widths, settle_pads, space_of
from graphferry.support.errors import ConversionError, InvalidGraphError


def _filter_shape(filters: Value, rank: int) -> Sizes:
    """[*window, inputs, outputs]"""
    shape = shapes.static(filters.shape)
    if filters.dtype not in dtypes.FLOATS:
        raise ConversionError("neither runtime convolves integers exactly.", advice="cast to float32 first")
    assert shape is not None
    if len(shape) != rank or 0 in shape:
        raise InvalidGraphError(f"the filter must have {rank} dimensions, none of them 0, but it is {filters}.")
    return shape


def _as_weights(filters: Value) -> Value:
    return p.transpose(filters, perm=[filters.rank - 1, filters.rank - 2, *range(filters.rank - 2)])


def as_grouped(filters: Value, rank: int) -> tuple[Value, int]:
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


def _with_open_filter(
    space: Sequence[Value], channels: Value, filters: Value, geometry: tuple[Sizes, Sizes, Pads], groups: Value | None
) -> tuple[Patches, Value]:
    """No runtime convolves with a filter of open shape. This is the filter as [groups, taps * inputs, outputs]."""
    *window, inputs, outputs = (p.dim(filters, axis) for axis in range(filters.rank))
    groups = p.maximum(channels // p.maximum(inputs, 1) if groups is None else groups, 1)
    fits = p.equal(groups * inputs, channels) & p.equal(outputs % groups, 0) & p.all_(p.shape_of(filters) > 0)
    groups = p.after(groups, p.check(fits, "the channels of the image do not match the filter, or it is empty"))
    matrices = p.reshape(widened(filters), [p.product(p.dims(filters, 0, -1)), groups, outputs // groups])
    return Patches(space, window, *geometry), p.transpose(matrices, perm=[1, 0, 2])


def is_open(filters: Value) -> bool:
    return filters.dtype in dtypes.FLOATS and shapes.static(filters.shape) is None


def convolve_patches(
    x: Value, filters: Value, form: Format, geometry: tuple[Sizes, Sizes, Pads], groups: Value | None
) -> Value:
    image, filters = with_channels_last(widened(x), form), ranked(filters, form.rank, "the filter")
    space = [p.dim(image, axis) for axis in range(1, form.rank - 1)]
    patches, matrices = _with_open_filter(space, p.dim(image, -1), filters, geometry, groups)
    batch, windows, groups = p.dim(image, 0), p.dim(patches.positions, 0), p.dim(matrices, 0)
    read = p.reshape(patches.read(image, 0), [batch * windows, p.dim(patches.positions, 1), groups, p.dim(filters, -2)])
    rows = p.reshape(p.transpose(read, perm=[2, 0, 1, 3]), [groups, batch * windows, p.dim(matrices, 1)])
    sums = p.reshape(p.transpose(matmul(rows, matrices), perm=[1, 0, 2]), [batch, *patches.counts, p.dim(filters, -1)])
    return p.cast(in_format(sums, form), x.dtype)


def convolve(
    x: Value, filters: Value, form: Format, strides: Sizes, dilations: Sizes, pads: Pads, groups: int | None = None
) -> Value:
    if is_open(filters):
        return convolve_patches(
            x, filters, form, (strides, dilations, pads), None if groups is None else p.as_size(groups)
        )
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


def _check_sizes(given: Sequence[Value], space: Sequence[Value], reach: Sizes, strides: Sizes, pads: Pads) -> Value:
    """A convolution of an image of the size asked for has to give the size that was `given`."""
    spare = [-1] * len(reach) if pads == "same" else [sum(w) - extent for w, extent in zip(pads, reach, strict=True)]
    counts = [(size + (more + stride)) // stride for size, more, stride in zip(space, spare, strides, strict=True)]
    return p.check_shape(given, counts, "the output size does not fit the input's size, stride and padding")


def _spread_patches(sizes: Value, filters: Value, x: Value, form: Format, geometry: tuple[Sizes, Sizes, Pads]) -> Value:
    image, filters = with_channels_last(widened(x), form), ranked(filters, form.rank, "the filter")
    if form.rank == 4 and sizes.shape == (2,):
        batch, channels, space = (
            p.dim(image, 0),
            p.dim(filters, -2),
            entries(not_negative(sizes, "a size"), "the shape"),
        )
    else:
        batch, channels, *space = form.ordered(
            entries(not_negative(sizes, "a size"), "the shape", form.rank), "the shape"
        )
    patches, matrices = _with_open_filter(space, channels, filters, geometry, None)
    count, taps, groups = batch * p.dim(patches.positions, 0), p.dim(patches.positions, 1), p.dim(matrices, 0)
    rows = p.reshape(patches.rows(image, batch, p.dim(filters, -1)), [count, groups, p.dim(matrices, 2)])
    terms = matmul(p.transpose(rows, perm=[1, 0, 2]), p.transpose(matrices, perm=[0, 2, 1]))
    terms = p.transpose(p.reshape(terms, [groups, count, taps, p.dim(filters, -2)]), perm=[1, 2, 0, 3])
    spread = patches.spread(p.reshape(terms, [batch, p.shape_of(patches.positions), channels]))
    return p.cast(in_format(spread, form), x.dtype)


def convolve_transposed(
    sizes: Value,
    filters: Value,
    x: Value,
    form: Format,
    strides: Sizes,
    dilations: Sizes,
    pads: Pads,
    groups: int | None = None,
) -> Value:
    if is_open(filters):
        return _spread_patches(sizes, filters, x, form, (strides, dilations, pads))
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
    counts = space_of(x)
    if (offsets := known_numbers(p.vector(space) - p.vector(counts) * p.vector(strides))) is not None:
        # The size follows the input's, as in Keras. The widths are then the same for any input, so one stands for all.
        counts = [p.as_size(extent + abs(offset)) for extent, offset in zip(reach, offsets, strict=True)]
        space = [count * stride + offset for count, stride, offset in zip(counts, strides, offsets, strict=True)]
    _check_sizes(counts, space, reach, strides, pads)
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
    axes = zip(counts, reach, strides, stops, strict=True)
    excess = p.vector([(count - 1) * stride + extent - stop for count, extent, stride, stop in axes]).const
    if widths is not None and excess is not None:
        kept = tuple((before, max(over, 0)) for (before, _), over in zip(widths, excess.tolist(), strict=True))
        return form.leave(spread(kept, tuple(max(-over, 0) for over in excess.tolist())))
    covered = [pads == "same" and extent >= stride for extent, stride in zip(reach, strides, strict=True)]
    extra = tuple(0 if enough else stride - 1 for enough, stride in zip(covered, strides, strict=True))
    whole = spread(spatial.no_pads(len(window)), extra)
    return form.leave(p.slice_(whole, befores, stops, axes=range(2, form.rank)))
