"""GIF. Pillow expands each frame; they are put together as in TensorFlow, which knows no disposal and no background."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graphferry.host.images.base import Budget, Rejected, pillow_decode
from graphferry.ir import Array

_FRAME, _EXTENSION, _TRAILER, _GRAPHIC_CONTROL = b",", b"!", b";", b"\xf9"


@dataclass(frozen=True)
class _Frame:
    left: int
    top: int
    width: int
    height: int
    interlaced: bool
    palette: bytes
    transparent: int | None
    code_bits: int
    blocks: bytes


class _File(io.BytesIO):
    def exactly(self, count: int) -> bytes:
        if len(data := self.read(count)) < count:
            raise Rejected("is a GIF that is cut short")
        return data

    def palette(self, flags: int) -> bytes:
        return self.exactly(6 << (flags & 7)) if flags & 0x80 else b""

    def blocks(self) -> bytes:
        """Each with its length before it."""
        parts = [self.exactly(1)]
        while length := parts[-1][-1]:
            parts.append(self.exactly(length + 1))
        return b"".join(parts)


def _frames(file: _File) -> Iterator[_Frame]:
    shared, control = file.palette(file.exactly(13)[10]), b""
    while (kind := file.read(1)) not in (_TRAILER, b""):
        if kind == _EXTENSION:
            label, blocks = file.exactly(1), file.blocks()
            control = control or (blocks if label == _GRAPHIC_CONTROL else b"")
            continue
        if kind != _FRAME:
            raise Rejected("is a GIF with a damaged block")
        left, top, width, height, flags = struct.unpack("<4HB", file.exactly(9))
        palette, code_bits = file.palette(flags) or shared, file.exactly(1)[0]
        if not (width and height) or code_bits > 8:
            raise Rejected("is a GIF with a damaged frame")
        transparent = control[4] if control[:1] == b"\x04" and control[1] & 1 else None
        yield _Frame(left, top, width, height, bool(flags & 0x40), palette, transparent, code_bits, file.blocks())
        control = b""


def _draw(canvas: Array, frame: _Frame) -> None:
    area = canvas[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width]
    indices = pillow_decode("P", frame.width, frame.height, frame.blocks, "gif", frame.code_bits, frame.interlaced, -1)
    indices = indices[: area.shape[0], : area.shape[1]]
    palette = np.frombuffer(frame.palette, np.uint8).reshape(-1, 3)
    if indices.size and indices.max() >= len(palette):
        raise Rejected("is a GIF with a colour that its palette lacks")
    np.copyto(area, np.take(palette, indices[..., 0], axis=0), where=indices != frame.transparent)


def decode_gif(data: bytes, channels: int, budget: Budget, *, only_first: bool) -> Array:
    """With a leading dimension of frames."""
    if channels not in (0, 3):
        raise Rejected(f"is a GIF, which cannot be decoded to {channels} channels")
    if not (frames := list(_frames(_File(data)))):
        raise Rejected("is a GIF without a frame")
    height, width = max(frame.height for frame in frames), max(frame.width for frame in frames)
    frames = frames[:1] if only_first else frames
    budget.take(len(frames) * height * width)
    pixels = np.zeros((len(frames), height, width, 3), np.uint8)
    for number, frame in enumerate(frames):
        if number:
            pixels[number] = pixels[number - 1]
        _draw(pixels[number], frame)
    return pixels
