"""PNG. Pillow undoes the filters and the interlacing; the channels are then chosen as TensorFlow has libpng do."""

from __future__ import annotations

import struct
import zlib
from dataclasses import dataclass

import numpy as np

from graphferry.host.images.base import Budget, Rejected, Unmatched, pillow_decode
from graphferry.ir import Array

_GREY, _RGB, _PALETTE, _GREY_ALPHA, _RGBA = 0, 2, 3, 4, 6
_SAMPLES = {_GREY: 1, _RGB: 3, _PALETTE: 1, _GREY_ALPHA: 2, _RGBA: 4}
_DEPTHS = {_GREY: (1, 2, 4, 8, 16), _PALETTE: (1, 2, 4, 8), _RGB: (8, 16), _GREY_ALPHA: (8, 16), _RGBA: (8, 16)}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # Pillow's, by the bytes of a pixel
_LONGEST_SIDE = 1_000_000  # libpng's limit
# The first column and row of each pass of an interlaced image, and the steps between its columns and rows.
_PASSES = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
_LUMINANCE = np.array([9797, 19234, 3737], np.uint32)  # 0.299, 0.587 and the rest, in 15 bits
_UNIT_GAMMA, _SRGB_GAMMA = 100_000, 45_455


@dataclass(frozen=True)
class _Header:
    width: int
    height: int
    depth: int
    colours: int
    interlaced: int

    @classmethod
    def of(cls, chunk: bytes) -> _Header:
        if len(chunk) == 13:
            width, height, depth, colours, compression, filters, interlaced = struct.unpack(">IIBBBBB", chunk)
            is_known = depth in _DEPTHS.get(colours, ()) and not compression and not filters and interlaced < 2
            if is_known and min(width, height) > 0 and max(width, height) <= _LONGEST_SIDE:
                return cls(width, height, depth, colours, interlaced)
        raise Rejected("is a PNG with a damaged header")

    @property
    def filtered_bytes(self) -> int:
        """Each row begins with the number of its filter."""
        total = 0
        for left, top, across, down in _PASSES if self.interlaced else [(0, 0, 1, 1)]:
            if columns := len(range(left, self.width, across)):
                total += len(range(top, self.height, down)) * (
                    1 + (columns * self.depth * _SAMPLES[self.colours] + 7) // 8
                )
        return total


def _chunks(data: bytes) -> tuple[dict[bytes, bytes], bytes]:
    """The first chunk of each kind before the pixels, and the compressed pixels."""
    chunks, pixels, at, kind, view = dict[bytes, bytes](), list[memoryview](), 8, b"", memoryview(data)
    while kind != b"IEND":
        previous, kind, end = kind, data[at + 4 : at + 8], at + 8 + int.from_bytes(data[at : at + 4])
        if end + 4 > len(data):
            raise Rejected("is a PNG that is cut short")
        is_critical, is_intact = (
            kind[:1].isupper(),
            zlib.crc32(view[at + 4 : end]) == int.from_bytes(data[end : end + 4]),
        )
        is_known = kind in (b"IHDR", b"PLTE", b"IDAT", b"IEND")
        if not kind.isalpha() or (is_critical and not (is_intact and is_known)) or (kind == b"IHDR") != (at == 8):
            raise Rejected("is a PNG with a damaged chunk")
        if kind == b"IDAT" and (not pixels or previous == kind):
            pixels.append(view[at + 8 : end])
        elif is_intact and not pixels:
            chunks.setdefault(kind, data[at + 8 : end])
        at = end + 4
    return chunks, b"".join(pixels)


def _samples(header: _Header, compressed: bytes) -> Array:
    # Pillow would leave the rows blank that a stream lacks, so it gets one that is known to be whole.
    try:
        filtered = zlib.decompressobj().decompress(compressed, header.filtered_bytes)
    except zlib.error:
        raise Rejected("is a PNG whose pixels are damaged") from None
    if len(filtered) < header.filtered_bytes:
        raise Rejected("is a PNG that has too few pixels")
    stored, count = zlib.compress(filtered, 0), _SAMPLES[header.colours]

    def unfiltered(mode: str, layout: str) -> Array:
        return pillow_decode(mode, header.width, header.height, stored, "zip", layout, header.interlaced)

    if header.depth < 8:
        return unfiltered("P", f"P;{header.depth}")
    if header.depth == 8:
        return unfiltered(_MODES[count], _MODES[count])
    if count <= 2:
        return unfiltered(_MODES[2 * count], _MODES[2 * count]).view(">u2").astype(np.uint16)
    # Pillow keeps one byte of each colour, so it is asked for each in turn.
    high, low = (unfiltered(_MODES[count], f"{_MODES[count]};16{order}") for order in "BL")
    return np.asarray(high.astype(np.uint16) << 8 | low)


def _gamma(chunks: dict[bytes, bytes]) -> float:
    """1 where it is too near that to count."""
    stated = int.from_bytes(chunks[b"gAMA"]) if len(chunks.get(b"gAMA", b"")) == 4 else 0
    gamma = _SRGB_GAMMA if b"sRGB" in chunks else stated or _UNIT_GAMMA
    inverse = round(_UNIT_GAMMA**2 / gamma)
    return gamma / _UNIT_GAMMA if max(abs(gamma - _UNIT_GAMMA), abs(inverse - _UNIT_GAMMA)) > 5000 else 1


def _to_grey(rgb: Array, gamma: float) -> Array:
    """A file that states its gamma is mixed in linear light."""
    if gamma == 1:
        return ((rgb @ _LUMINANCE + (2**14 if rgb.dtype == np.uint16 else 0)) >> 15).astype(rgb.dtype)[..., None]
    if rgb.dtype == np.uint16 or not 0.1 < gamma < 0.9:
        raise Unmatched("is a colour PNG whose gamma keeps it from being decoded to 1 channel", "send it in grey")
    levels = np.arange(256) / 255
    to_linear, back = (np.floor(255 * levels ** round(power, 5) + 0.5).astype(np.uint8) for power in (1 / gamma, gamma))
    mixed = back[(to_linear[rgb] @ _LUMINANCE + 2**14) >> 15]
    return np.where((rgb == rgb[..., :1]).all(-1), rgb[..., 0], mixed)[..., None]


def _from_palette(indices: Array, chunks: dict[bytes, bytes], channels: int, depth: int) -> Array:
    palette = chunks.get(b"PLTE", b"")
    if not palette or len(palette) % 3 or len(palette) > 3 * 256:
        raise Rejected("is a PNG with a damaged palette")
    count, alphas = min(len(palette) // 3, 1 << depth), chunks.get(b"tRNS", b"")
    alphas = alphas if len(alphas) <= count else b""
    table = np.zeros((256, 4), np.uint8)
    table[:count, :3] = np.frombuffer(palette, np.uint8).reshape(-1, 3)[:count]
    # TensorFlow fills in the greatest number that the file's depth holds, and not 255.
    table[:, 3] = list(alphas.ljust(256, b"\xff")) if alphas else (1 << depth) - 1
    if channels == 1:
        table = _to_grey(table[:, :3], _gamma(chunks))
    return np.take(table[:, : channels or (4 if alphas else 3)], indices[..., 0], axis=0)


def _alpha(samples: Array, header: _Header, transparent: bytes) -> Array:
    if header.colours in (_GREY_ALPHA, _RGBA):
        return samples[..., -1:]
    top = (1 << header.depth) - 1
    if len(transparent) != 2 * samples.shape[-1]:
        return np.full_like(samples[..., :1], top)
    is_opaque = (samples != np.frombuffer(transparent, ">u2") & top).any(-1, keepdims=True)
    return np.asarray(is_opaque * np.iinfo(samples.dtype).max, samples.dtype)


def _with_channels(samples: Array, header: _Header, chunks: dict[bytes, bytes], channels: int) -> Array:
    has_colour = header.colours in (_RGB, _RGBA)
    colours = samples[..., : 3 if has_colour else 1]
    if header.depth < 8:
        colours = colours * np.uint8(255 // ((1 << header.depth) - 1))
    if has_colour and channels < 3:
        colours = _to_grey(colours, _gamma(chunks))
    elif not has_colour and channels >= 3:
        colours = np.repeat(colours, 3, -1)
    return colours if channels % 2 else np.concatenate([colours, _alpha(samples, header, chunks.get(b"tRNS", b""))], -1)


def decode_png(data: bytes, channels: int, budget: Budget, *, wide: bool) -> Array:
    """In uint16 if `wide`, and otherwise in uint8."""
    chunks, compressed = _chunks(data)
    header = _Header.of(chunks[b"IHDR"])
    budget.take(header.width * header.height)
    samples = _samples(header, compressed)
    if header.colours == _PALETTE:
        pixels = _from_palette(samples, chunks, channels, header.depth)
    else:
        pixels = _with_channels(samples, header, chunks, channels or _SAMPLES[header.colours])
    if wide == (header.depth == 16):
        return pixels
    return pixels * np.uint16(257) if wide else (pixels >> 8).astype(np.uint8)
