"""Encoded images of every kind, also those that no usual encoder writes."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

SAMPLES = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
PASSES = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def picture(rng, height, width, mode="RGB"):
    return Image.fromarray(rng.integers(0, 256, (height, width, 4), np.uint8)).convert("RGB").convert(mode)


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def encoded(rng, kind, height, width, mode="RGB", **options):
    return saved(picture(rng, height, width, mode), kind, **options)


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png_file(width, height, depth, colours, rows, *, interlaced=False, chunks=()):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colours, 0, 0, interlaced))
    others = b"".join(chunk(*each) for each in chunks)
    return b"\x89PNG\r\n\x1a\n" + header + others + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def random_png(rng, depth, colours, *, interlaced=False, transparent=False, chunks=(), height=9, width=11):
    """Its rows have random filters, but for the first, which holds the colour that may be transparent."""
    rows, chunks = [], list(chunks)
    for left, top, across, down in PASSES if interlaced else [(0, 0, 1, 1)]:
        length = (len(range(left, width, across)) * depth * SAMPLES[colours] + 7) // 8
        rows += [bytes([rng.integers(5)]) + rng.bytes(length) for _ in range(top, height, down) if length]
    rows[0] = b"\0" + b"\xff" * (len(rows[0]) - 1)
    if colours == 3:
        chunks.append((b"PLTE", rng.bytes(3 * min(1 << depth, 200))))
    if transparent:
        chunks.append((b"tRNS", rng.bytes(2) if colours == 3 else ((1 << depth) - 1).to_bytes(2) * SAMPLES[colours]))
    return png_file(width, height, depth, colours, b"".join(rows), interlaced=interlaced, chunks=chunks)


def animation(rng, **options):
    """Later frames change a part of the first, so they are stored cropped and with transparent pixels."""
    frames = [picture(rng, 20, 17).quantize(30)]
    for step in range(3):
        frames.append(frames[-1].copy())
        frames[-1].paste(step, (step, 2, 6 + step, 9))
        frames[-1].putpixel((12, 14), step + 5)
    return saved(frames[0], "GIF", save_all=True, append_images=frames[1:], **options)
