"""Window ops that are read from a table of positions: pooling with its argmax, grey dilation, patches of volumes."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.oplib.patches import Patches, first_maximum, space_of
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import ranked, shaped
from graphferry.oplib.windows import Format

_NHWC, _NDHWC = Format.named("NHWC"), Format.named("NDHWC")


def pooled_with_positions(x: Value, patches: Patches, *, with_batch: bool) -> tuple[Value, Value]:
    """Each window's maximum and its flat position in `x`, both [batch, windows, channels]."""
    best, taps = first_maximum(patches.read(x), 2)
    windows, channels = p.unsqueeze(p.arange(p.dim(best, 1)), axes=[1]), p.dim(x, -1)
    pixels = p.gather(p.flatten(patches.positions), windows * p.dim(patches.positions, 1) + taps)
    if with_batch:
        pixels += p.unsqueeze(p.arange(p.dim(x, 0)), axes=[1, 2]) * p.product(p.vector(patches.space))
    return best, pixels * channels + p.arange(channels)


@translates("MaxPoolWithArgmax")
def max_pool_with_argmax(
    x: Value, *, ksize: list[int], strides: list[int], padding: str, include_batch_in_index: bool, Targmax: DType
) -> tuple[Value, Value]:
    x, window, steps = ranked(x, 4, "the input"), _NHWC.spatial(ksize, "ksize"), _NHWC.spatial(strides, "strides")
    p.check(p.shape_of(x) > 0, "the input is empty")
    patches = Patches(space_of(x), window, steps, (1, 1), _NHWC.pads(padding))
    best, positions = pooled_with_positions(widened(x), patches, with_batch=include_batch_in_index)
    return p.cast(patches.image(best), x.dtype), p.cast(patches.image(positions), Targmax)


@translates("Dilation2D")
def dilation(x: Value, filters: Value, *, strides: list[int], rates: list[int], padding: str) -> Value:
    """TensorFlow starts from the lowest finite number, and passes over NaN."""
    x, filters = ranked(x, 4, "the input"), ranked(filters, 3, "the filter")
    window = [p.dim(filters, 0), p.dim(filters, 1)]
    filters = p.merge_leading(shaped(filters, [*window, p.dim(x, 3)], "the filter"), 2)
    geometry = _NHWC.spatial(strides, "strides"), _NHWC.spatial(rates, "rates"), _NHWC.pads(padding)
    patches = Patches(space_of(x), window, *geometry)
    lowest = -dtypes.largest_finite(x.dtype) if x.dtype in dtypes.FLOATS else dtypes.limits(x.dtype)[0]
    sums = patches.masked(patches.read(x) + filters, lowest)
    if x.dtype in dtypes.FLOATS:
        sums = p.where(sums > lowest, sums, lowest)
    return patches.image(p.reduce(sums, kind="max", axes=[2]))


@translates("ExtractVolumePatches")
def extract_volume_patches(x: Value, *, ksizes: list[int], strides: list[int], padding: str) -> Value:
    x, window, steps = ranked(x, 5, "the input"), _NDHWC.spatial(ksizes, "ksizes"), _NDHWC.spatial(strides, "strides")
    patches = Patches(space_of(x), window, steps, (1, 1, 1), _NDHWC.pads(padding))
    taps = patches.read(x, 0)
    return p.reshape(taps, [p.dim(x, 0), *patches.counts, p.product(p.dims(taps, 2))])
