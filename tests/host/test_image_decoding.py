"""The host's decoders give TensorFlow's pixels, and reject what it rejects."""

import itertools
import struct
import sys
import zlib
from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common.image_files import animation, chunk, encoded, picture, png_file, random_png, saved
from PIL import Image

from graphferry import CheckError, InputError, RunError
from graphferry.host.images.reader import Images

EVERY_FORMAT = ["JPEG", "PNG", "GIF", "BMP"]


def ours(data, channels=3, **rules):
    reader = Images(EVERY_FORMAT, channels, single=True, **{"frames": "first", **rules})
    return reader.read([data], "x").each["pixels"][0]


def assert_same(decode, reference, data):
    try:
        expected = reference(data).numpy()
    except tf.errors.InvalidArgumentError:
        with pytest.raises(CheckError, match="image 0 of 'x'"):
            decode(data)
    else:
        np.testing.assert_array_equal(decode(data), expected, strict=True)


def assert_like_decode_image(data, channels=(0, 1, 3, 4), dtypes=("uint8", "uint16", "float32")):
    for count, dtype in itertools.product(channels, dtypes):
        reference = partial(tf.io.decode_image, channels=count, dtype=tf.as_dtype(dtype), expand_animations=False)
        assert_same(partial(ours, channels=count, dtype=dtype), reference, data)


@pytest.mark.parametrize(("mode", "subsampling"), [("RGB", 0), ("RGB", 1), ("RGB", 2), ("L", 0), ("CMYK", 0)])
def test_jpeg(rng, mode, subsampling):
    for size, progressive in itertools.product([(1, 1), (9, 2), (37, 50)], [False, True]):
        data = encoded(rng, "JPEG", *size, mode, subsampling=subsampling, progressive=progressive, quality=92)
        assert_like_decode_image(data)
        for ratio, fast, fancy in itertools.product([1, 2, 4, 8][: 1 if size == (1, 1) else 4], *[[False, True]] * 2):
            method = "INTEGER_FAST" if fast else "INTEGER_ACCURATE"
            reference = partial(tf.io.decode_jpeg, channels=3, ratio=ratio, fancy_upscaling=fancy, dct_method=method)
            assert_same(partial(ours, ratio=ratio, fast_dct=fast, fancy_upscaling=fancy), reference, data)


def test_jpeg_as_cameras_and_editors_save_it(rng):
    (exif := Image.Exif())[0x0112] = 6  # to be shown rotated
    plain, inks = encoded(rng, "JPEG", 20, 30), encoded(rng, "JPEG", 8, 8, "CMYK")
    scan = plain.index(b"\xff\xda")
    with_thumbnail = plain[:2] + b"\xff\xe1" + (len(plain) + 2).to_bytes(2) + plain + plain[2:]
    for data in [
        encoded(rng, "JPEG", 20, 30, exif=exif, icc_profile=b"profile"),
        encoded(rng, "JPEG", 20, 30, keep_rgb=True, restart_marker_blocks=1),
        plain + b"a video may follow",
        plain[:scan] + b"stray" + plain[scan:],
        plain[:-2] + bytes(40) + plain[-2:],
        plain.replace(b"JFIF\0\1", b"JFIF\0\0"),
        plain[: scan + 11] + bytes(3) + plain[scan + 14 :],
        plain[:-60] + b"\xff\x92" + plain[-58:],
        inks.replace(b"Adobe", b"Other"),
        with_thumbnail,
        with_thumbnail[:-100],
    ]:
        assert_like_decode_image(data, dtypes=["uint8"])


@pytest.mark.parametrize(
    ("colours", "depths"), [(0, [1, 2, 4, 8, 16]), (2, [8, 16]), (3, [1, 2, 4, 8]), (4, [8, 16]), (6, [8, 16])]
)
def test_png(rng, colours, depths):
    for depth, interlaced, transparent in itertools.product(depths, [False, True], [False, True]):
        assert_like_decode_image(random_png(rng, depth, colours, interlaced=interlaced, transparent=transparent))
    assert_like_decode_image(random_png(rng, 8, colours, interlaced=True, height=1, width=2))


@pytest.mark.parametrize("gamma", [45455, 45454, 55556, 100000, 97000, None])
def test_colour_png_with_a_gamma_to_grey(rng, gamma):
    chunks = [(b"gAMA", gamma.to_bytes(4))] if gamma else [(b"sRGB", b"\0")]
    for colours in (2, 3, 6):
        assert_like_decode_image(random_png(rng, 8, colours, chunks=chunks, height=60, width=70))


def test_gif(rng):
    still = picture(rng, 21, 13).quantize(7)
    files = [saved(still, "GIF", interlace=False), saved(still, "GIF", transparency=2)]
    for data in [*files, animation(rng), animation(rng, disposal=2, transparency=1), encoded(rng, "PNG", 3, 4)]:
        assert_like_decode_image(data)
        assert_same(partial(ours, frames="all"), tf.io.decode_gif, data)
        assert_same(partial(ours, frames="only"), partial(tf.io.decode_png, channels=3), data)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_bmp(rng, mode):
    data = encoded(rng, "BMP", 5, 7, mode)
    assert_like_decode_image(data)
    assert_like_decode_image(data[:22] + struct.pack("<i", -5) + data[26:], dtypes=["uint8"])
    assert_like_decode_image(data + b"\0")


def test_a_gif_that_is_cut_short(rng):
    """TensorFlow answers with whatever its memory held, unless only the last byte is missing."""
    data = encoded(rng, "GIF", 9, 9)
    assert_like_decode_image(data[:-1])
    with pytest.raises(CheckError, match="cut short"):
        ours(data[:-9])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP"])
def test_a_file_that_is_cut_short(rng, kind):
    data = encoded(rng, kind, 9, 9)
    for length in [*range(0, len(data), 23), *range(len(data) - 13, len(data))]:
        assert_like_decode_image(data[:length], [3], ["uint8"])


def test_damaged_png(rng):
    data, rows = encoded(rng, "PNG", 4, 4), bytes(13 * 4)
    for position in range(len(data)):
        assert_like_decode_image(data[:position] + bytes([data[position] ^ 16]) + data[position + 1 :], [3], ["uint8"])
    for data in [
        png_file(4, 4, 8, 2, rows[:-13]),
        png_file(4, 4, 8, 2, rows + rows),
        png_file(4, 4, 8, 2, b"\7" + rows[1:]),
        png_file(4, 4, 8, 3, rows),
        png_file(0, 4, 8, 2, rows),
        png_file(4, 4, 8, 2, rows, chunks=[(b"NEWS", b"")]),
        png_file(4, 4, 8, 2, rows, chunks=[(b"IDAT", b"")]),
        png_file(4, 4, 8, 2, rows, chunks=[(b"teXt", b"a")]).replace(b"teXta", b"teXtb"),
        png_file(4, 4, 8, 2, rows).replace(chunk(b"IDAT", zlib.compress(rows)), b""),
    ]:
        assert_like_decode_image(data, [3], ["uint8"])


def test_a_huge_image_is_refused_before_it_is_expanded(rng):
    jpeg, gif = encoded(rng, "JPEG", 8, 8), encoded(rng, "GIF", 8, 8, "1")
    size, frame = jpeg.index(b"\xff\xc0") + 5, gif.index(b",\0\0\0\0") + 5
    for data in [
        png_file(20000, 20000, 8, 2, b""),
        jpeg[:size] + struct.pack(">HH", 20000, 20000) + jpeg[size + 4 :],
        gif[:frame] + struct.pack("<HH", 20000, 20000) + gif[frame + 4 :],
    ]:
        with pytest.raises(RunError, match="400,000,000 pixels; the limit is 134,217,728"):
            ours(data)


def test_what_cannot_be_matched_is_no_check_error(rng):
    for data, rules, cause in [
        (encoded(rng, "WEBP", 4, 4), {}, "WebP"),
        (encoded(rng, "JPEG", 16, 16, "CMYK", subsampling=2), {}, "unusual subsampling"),
        (encoded(rng, "JPEG", 4, 4), {"ratio": 4}, "too small"),
        (encoded(rng, "GIF", 4, 4), {"frames": "none"}, "expand_animations=False"),
        (random_png(rng, 16, 2, chunks=[(b"sRGB", b"\0")]), {"channels": 1}, "gamma"),
    ]:
        with pytest.raises(RunError, match=cause) as caught:
            ours(data, **rules)
        assert not isinstance(caught.value, CheckError)


def test_without_the_extra(rng, monkeypatch):
    monkeypatch.setitem(sys.modules, "simplejpeg", None)
    with pytest.raises(InputError, match="'images' extra"):
        ours(encoded(rng, "JPEG", 4, 4))
