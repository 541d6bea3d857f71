"""Encoded images. The host decodes them, and the file takes their pixels."""

from __future__ import annotations

from dataclasses import replace

from graphferry.frontends.tensorflow.registry import translates
from graphferry.host.images.reader import Images
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, DType
from graphferry.ir.primitives.checks import SourceRejects
from graphferry.ir.primitives.host import Part, host_rows, host_values, moved_from
from graphferry.oplib.arguments import scalar
from graphferry.support.errors import InvalidGraphError

_ALL_BUT_BMP = ["JPEG", "PNG", "GIF"]  # the op for each of these takes the others too
_NO_PIXELS = SourceRejects("an image is damaged, or of a kind that this op does not take")


def _is_alone(contents: Value) -> bool:
    """Whether it is the only string of one of the model's inputs."""
    origin = moved_from(contents)
    is_input = origin.node is None and origin.scope is not None and origin.scope.parent is None
    return is_input and origin.shape is not None and all(dim == 1 for dim in origin.shape)


def _pixels(contents: Value, reader: Images) -> Value:
    if reader.channels not in (0, 1, 3, 4):
        raise InvalidGraphError(f"channels must be 0, 1, 3 or 4, and not {reader.channels}.")
    contents, dtype = scalar(contents, "the encoded image", or_vector=False), dtypes.named(reader.dtype)
    if _is_alone(contents):
        shape = (*[None] * (reader.rank - 1), reader.channels or None)
        pixels = host_values(contents, part=Part(replace(reader, single=True), "pixels", "pixels", dtype, shape))
        p.enforce(p.shape_of(pixels) > 0, cause=_NO_PIXELS)
        return pixels
    shapes = Part(reader, "shapes", "shapes", INT32, (reader.rank,))
    flat = host_rows(contents, part=Part(reader, "pixels", "pixels", dtype), sizes=shapes)
    sizes = host_values(contents, part=shapes)
    sizes = p.as_size(p.after(sizes, p.enforce(sizes > 0, cause=_NO_PIXELS)))
    if not reader.channels:
        return p.reshape(flat, sizes)
    token = p.enforce(
        p.equal(p.last(sizes), reader.channels), cause=f"an image does not have {reader.channels} channels"
    )
    return p.reshape(flat, [p.after(p.slice_(sizes, [0], [-1]), token), reader.channels])


@translates("DecodeJpeg", ignores=["acceptable_fraction"])
def decode_jpeg(contents: Value, *, channels: int, ratio: int, fancy_upscaling: bool, dct_method: str) -> Value:
    """`acceptable_fraction` counts only with `try_recover_truncated`, which is refused."""
    if ratio not in (1, 2, 4, 8):
        raise InvalidGraphError(f"the ratio must be 1, 2, 4 or 8, and not {ratio}.")
    if dct_method not in ("", "INTEGER_FAST", "INTEGER_ACCURATE"):
        raise InvalidGraphError(f"'{dct_method}' is no DCT method.", advice="use INTEGER_FAST or INTEGER_ACCURATE")
    is_fast = dct_method != "INTEGER_ACCURATE"
    reader = Images(_ALL_BUT_BMP, channels, ratio=ratio, fast_dct=is_fast, fancy_upscaling=fancy_upscaling)
    return _pixels(contents, reader)


@translates("DecodePng")
def decode_png(contents: Value, *, channels: int, dtype: DType) -> Value:
    return _pixels(contents, Images(_ALL_BUT_BMP, channels, dtypes.name(dtype)))


@translates("DecodeGif")
def decode_gif(contents: Value) -> Value:
    return _pixels(contents, Images(_ALL_BUT_BMP, 3, frames="all"))


@translates("DecodeBmp")
def decode_bmp(contents: Value, *, channels: int) -> Value:
    return _pixels(contents, Images(["BMP"], channels))


@translates("DecodeImage")
def decode_image(contents: Value, *, channels: int, dtype: DType, expand_animations: bool) -> Value:
    """With `expand_animations` the file's format decides the rank. A converted graph has one, so it takes no GIF."""
    reader = Images([*_ALL_BUT_BMP, "BMP"], channels, dtypes.name(dtype), "none" if expand_animations else "first")
    return _pixels(contents, reader)
