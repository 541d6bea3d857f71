"""Max and average pooling."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.spatial import Pads, Sizes
from graphferry.oplib.windows import Format, settle_pads
from graphferry.support.errors import InvalidGraphError

_EXACT_IN_FLOAT32 = 2**24


def _geometry(
    form: Format, ksize: Sequence[int], strides: Sequence[int], padding: str, explicit: Sequence[int] = ()
) -> tuple[Sizes, Sizes, Sizes, Pads]:
    """The window, the strides, the dilations and the pads."""
    window, pads = form.spatial(ksize, "ksize"), form.pads(padding, explicit)
    if pads != "same" and any(max(widths) >= size for widths, size in zip(pads, window, strict=True)):
        raise InvalidGraphError("the padding must be smaller than the window.")
    return window, form.spatial(strides, "strides"), (1,) * len(window), pads


def _max_over_channels(x: Value, count: int) -> Value:
    p.check(p.equal(p.dim(x, 1) % count, 0), f"the channels are no multiple of the window ({count})")
    grouped = p.reshape(x, [p.dim(x, 0), p.dim(x, 1) // count, count, p.dims(x, 2)])
    return p.reduce(grouped, kind="max", axes=[2])


def max_pool(
    x: Value,
    *,
    ksize: list[int],
    strides: list[int],
    padding: str,
    data_format: str,
    explicit_paddings: Sequence[int] = (),
) -> Value:
    form, dtype = Format.named(data_format), x.dtype
    x = form.enter(x)
    batch, channels, *space = form.ordered(ksize, "ksize")
    if channels > 1 and ksize == strides and {batch, *space} == {1}:
        return form.leave(_max_over_channels(x, channels))
    window, steps, ones, pads = _geometry(form, ksize, strides, padding, explicit_paddings)
    if dtype in dtypes.INTEGERS and not x.within(-_EXACT_IN_FLOAT32, _EXACT_IN_FLOAT32):
        # Runtimes pool only floats, and float32 does not hold these.
        least = p.constant(x.bounds[0], dtype)
        reads = spatial.taps(spatial.padded(x, window, steps, pads, least), window, steps, ones)
        return form.leave(functools.reduce(p.maximum, (read for _, read in reads)))
    x = p.cast(x, dtypes.FLOAT32) if dtype in dtypes.INTEGERS else x
    x, pads = settle_pads(x, window, steps, ones, pads, p.constant(float("-inf"), x.dtype))
    return form.leave(p.cast(spatial.max_pool(x, window=window, strides=steps, pads=pads), dtype))


def average_pool(x: Value, *, ksize: list[int], strides: list[int], padding: str, data_format: str) -> Value:
    form = Format.named(data_format)
    x = form.enter(x)
    window, steps, ones, pads = _geometry(form, ksize, strides, padding)

    def pooled(image: Value) -> tuple[Value, bool]:
        wider, rest = settle_pads(image, window, steps, ones, pads)
        return spatial.average_pool(wider, window=window, strides=steps, pads=rest), wider is not image

    result, counts_zeros = pooled(x)
    if counts_zeros:
        result /= pooled(p.full([1, 1, p.dims(x, 2)], 1, x.dtype))[0]
    return form.leave(result)
