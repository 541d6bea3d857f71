"""BMP as TensorFlow reads it: plain rows of bytes, whatever the header says of palettes and bit masks."""

from __future__ import annotations

import struct

import numpy as np

from graphferry.host.images.base import Budget, Rejected
from graphferry.ir import Array

_HEADER = struct.Struct("<10xi4xii2xh2x")


def decode_bmp(data: bytes, channels: int, budget: Budget) -> Array:
    if channels == 1:
        raise Rejected("is a BMP, which cannot be decoded to 1 channel")
    if len(data) < _HEADER.size:
        raise Rejected("is a BMP that is cut short")
    start, width, height, bits = _HEADER.unpack_from(data)
    if (own := bits // 8) not in (1, 3, 4):
        raise Rejected(f"is a BMP with {bits} bits to a pixel")
    row = (own * width + 3) // 4 * 4
    if width <= 0 or not height or start < 0 or len(data) != start + row * abs(height):
        raise Rejected("is a BMP whose length does not fit its header")
    budget.take(width * abs(height))
    rows = np.frombuffer(data, np.uint8, offset=start).reshape(-1, row)[:: -1 if height > 0 else 1]
    stored = rows[:, : own * width].reshape(-1, width, own)
    pixels = np.full((abs(height), width, channels or own), 255, np.uint8)
    pixels[..., :3] = stored[..., 2::-1]
    if own == pixels.shape[-1] == 4:
        pixels[..., 3] = stored[..., 3]
    return pixels
