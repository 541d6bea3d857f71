"""Max and average pooling, and image patches."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import spatial
from graphferry.oplib.patches import count_windows
from graphferry.oplib.pooling import average_pool, max_pool
from graphferry.oplib.windows import Format
from graphferry.support.errors import ConversionError

translates("MaxPool", "MaxPool3D")(max_pool)


@translates("MaxPoolV2")
def max_pool_v2(x: Value, ksize: Value, strides: Value, *, padding: str, data_format: str) -> Value:
    if ksize.const is None or strides.const is None:
        raise ConversionError("a pooling's window and strides have to be constants.", advice="export them as constants")
    window, steps = ksize.const.ravel().tolist(), strides.const.ravel().tolist()
    return max_pool(x, ksize=window, strides=steps, padding=padding, data_format=data_format)


translates("AvgPool", "AvgPool3D")(average_pool)


@translates("ExtractImagePatches")
def extract_image_patches(x: Value, *, ksizes: list[int], strides: list[int], rates: list[int], padding: str) -> Value:
    form = Format.named("NHWC")
    window, steps, dilations = (
        form.spatial(*each) for each in ((ksizes, "ksizes"), (strides, "strides"), (rates, "rates"))
    )
    reach = spatial.extents(window, dilations)
    x = form.leave(spatial.padded(form.enter(x), reach, steps, form.pads(padding)))
    counts = []
    for axis, size, extent, step, rate in zip(
        (2, 1), *(each[::-1] for each in (window, reach, steps, dilations)), strict=True
    ):
        counts.append(count_windows(p.dim(x, axis), extent, step))
        x = p.gather(x, p.unsqueeze(p.arange(counts[-1]) * step, axes=[1]) + p.arange(size) * rate, axis=axis)
    # [batch, rows, window rows, columns, window columns, channels]
    shape = [p.dim(x, 0), *counts[::-1], p.dim(x, 5) * (window[0] * window[1])]
    return p.reshape(p.transpose(x, perm=[0, 1, 3, 2, 4, 5]), shape)
