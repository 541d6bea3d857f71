"""JPEG, by libjpeg-turbo as in TensorFlow. Unlike Pillow, simplejpeg can choose its fast DCT, which is the default."""

from __future__ import annotations

from functools import partial

import numpy as np

from graphferry.host.extras import from_extra
from graphferry.host.images.base import Budget, Rejected, Unmatched
from graphferry.ir import Array

_START_OF_SCAN, _END_OF_IMAGE, _ADOBE = 0xDA, b"\xff\xd9", 0xEE
_NOTES = range(0xE1, _ADOBE)  # EXIF, colour profiles and the like
_BLOCK = 8
_SEQUENTIAL, _FRAME_HEADERS = (0xC0, 0xC1), (0xC0, 0xC1, 0xC2)
_USUAL_SAMPLINGS = (b"\x11", b"\x11\x11\x11", b"\x21\x11\x11", b"\x22\x11\x11")
_STRAY_BYTES_AT_THE_END = "extraneous bytes before marker 0xd9"


def _segments(data: bytes) -> list[bytes]:
    """Those of the header, without stray bytes between them, and then the rest from the first scan on."""
    segments, at = [data[:2]], 2
    while 0 <= (at := data.find(b"\xff", at)) < len(data) - 3:
        marker = data[at + 1]
        if marker in (0, 1, 0xFF) or 0xD0 <= marker <= 0xD7:  # padding, or a marker without contents
            at += 1
        elif marker != _START_OF_SCAN:
            segments.append(data[at : (at := at + 2 + max(int.from_bytes(data[at + 2 : at + 4]), 2))])
        elif data.find(_END_OF_IMAGE, at) >= 0:
            return [*segments, data[at:]]
        else:
            break
    raise Rejected("is a JPEG that is cut short")


def _from_inks(inks: Array, segments: list[bytes]) -> Array:
    """Adobe's programs store CMYK inverted."""
    is_inverted = any(each[1] == _ADOBE and each.startswith(b"Adobe", 4) for each in segments)
    light = (inks if is_inverted else 255 - inks).astype(np.uint16)
    return (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)


def _without_harmless_flaws(segments: list[bytes]) -> bytes:
    """libjpeg warns of these and goes on. simplejpeg either stops at a warning, or overlooks the errors after it."""
    header = [each for each in segments[:-1] if each[1] not in _NOTES]
    header = [each[:9] + b"\1" + each[10:] if each.startswith(b"JFIF\0", 4) else each for each in header]  # the version
    scan = segments[-1]
    if any(each[1] in _SEQUENTIAL for each in header):  # some phones write zeros for the range of coefficients
        end = 2 + int.from_bytes(scan[2:4])
        scan = scan[: end - 3] + b"\0\x3f\0" + scan[end:]
    return b"".join([*header, scan])


def decode_jpeg(data: bytes, channels: int, budget: Budget, *, ratio: int, fast_dct: bool, fancy: bool) -> Array:
    simplejpeg = from_extra("simplejpeg", "images")
    if channels == 4:
        raise Rejected("is a JPEG, which cannot be decoded to 4 channels")
    data = _without_harmless_flaws(segments := _segments(data))
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    except (ValueError, KeyError) as error:
        raise _failure(error, segments) from None
    budget.take(height * width)
    has_inks = colours in ("CMYK", "YCCK")
    if has_inks and channels == 1:
        raise Rejected("is a CMYK JPEG, which cannot be decoded to 1 channel")
    # The library is told a size, and several of its scales give a tiny image the same one.
    if ratio > 1 and max(height, width) < _BLOCK:
        raise Unmatched(f"is too small to be decoded at the ratio {ratio}", "send a larger image")
    size = {"min_height": -(-height // ratio), "min_width": -(-width // ratio)} if ratio > 1 else {}
    is_grey = channels == 1 or (channels == 0 and colours == "Gray")
    wanted = "CMYK" if has_inks else "GRAY" if is_grey else "RGB"
    decode = partial(simplejpeg.decode_jpeg, data, wanted, fast_dct, not fancy, **size)
    try:
        pixels: Array = decode()
    except ValueError as error:
        if not str(error).endswith(_STRAY_BYTES_AT_THE_END):
            raise _failure(error, segments) from None
        pixels = decode(strict=False)
    return _from_inks(pixels, segments) if has_inks else pixels


def _failure(error: Exception, segments: list[bytes]) -> Exception:
    if not isinstance(error, KeyError) and "subsampling" not in str(error):
        return Rejected(f"is a damaged JPEG: {str(error).rpartition('): ')[2]}")
    # The library blames the subsampling for any header that it cannot read.
    if any(each[1] in _FRAME_HEADERS and each[11::3] not in _USUAL_SAMPLINGS for each in segments):
        return Unmatched("is a JPEG with an unusual subsampling of its colours")
    return Rejected("is a JPEG with a damaged header")
