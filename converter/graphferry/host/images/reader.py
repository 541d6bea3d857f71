"""What one of TensorFlow's decoding ops does, for all images of an input."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from graphferry.host.base import Parts
from graphferry.host.images.base import Budget, Rejected, Unmatched
from graphferry.host.images.bmp import decode_bmp
from graphferry.host.images.gif import decode_gif
from graphferry.host.images.jpeg import decode_jpeg
from graphferry.host.images.png import decode_png
from graphferry.ir import Array, dtypes
from graphferry.ir.given_data import DoesNotFit, in_type
from graphferry.support.errors import CheckError, InputError, RunError

_SIGNATURES = {
    b"\xff\xd8\xff": "JPEG",
    b"\x89PNG\r\n\x1a\n": "PNG",
    b"GIF8": "GIF",
    b"BM": "BMP",
    b"\xff\x0a": "JPEG XL",
    b"\0\0\0\x0cJXL ": "JPEG XL",
}


def _format_of(data: bytes) -> str:
    if data.startswith(b"RIFF") and data.startswith(b"WEBP", 8):
        return "WebP"
    for signature, name in _SIGNATURES.items():
        if data.startswith(signature):
            return name
    raise Rejected("is no JPEG, PNG, GIF or BMP" if data else "is empty")


@dataclass(frozen=True)
class Images:
    KIND: ClassVar[str] = "images"
    READS: ClassVar[str] = "encoded images"
    MAKES: ClassVar[str] = "pixels"

    formats: list[str]
    channels: int  # 0 for the image's own
    dtype: str = "uint8"
    # For a GIF: every frame, which gives all images a fourth dimension; the first; the only one; or no answer.
    frames: Literal["all", "first", "only", "none"] = "only"
    ratio: int = 1
    fast_dct: bool = True
    fancy_upscaling: bool = True
    single: bool = False  # the input has one image, whose pixels keep their shape
    conditional: bool = False  # the model may never decode an image, so a bad one gets no pixels and fails in the file

    @property
    def rank(self) -> int:
        return 4 if self.frames == "all" else 3

    def describe(self, key: str) -> str:
        sizes = "frames, " * (self.rank == 4) + "height, width and channels"
        if key == "shapes":
            return f"each image's {sizes}"
        return f"by {sizes}" if self.single else "those of each image in turn, row by row"

    def _gif(self, data: bytes, budget: Budget) -> Array:
        if self.frames == "none":
            advice = "send another format, or export the model with decode_image(..., expand_animations=False)"
            raise Unmatched("is a GIF, to which TensorFlow would give a fourth dimension", advice)
        frames = decode_gif(data, self.channels, budget, only_first=self.frames == "first")
        if self.frames == "only" and len(frames) > 1:
            raise Rejected("is an animated GIF")
        return frames if self.frames == "all" else frames[0]

    def _in_own_type(self, data: bytes, kind: str, budget: Budget) -> Array:
        if kind == "JPEG":
            return decode_jpeg(
                data, self.channels, budget, ratio=self.ratio, fast_dct=self.fast_dct, fancy=self.fancy_upscaling
            )
        if kind == "PNG":
            return decode_png(data, self.channels, budget, wide=self.dtype != "uint8")
        return self._gif(data, budget) if kind == "GIF" else decode_bmp(data, self.channels, budget)

    def _decode(self, data: bytes, budget: Budget) -> Array:
        if (kind := _format_of(data)) in ("WebP", "JPEG XL"):
            raise Unmatched(f"is a {kind} file, which graphferry does not decode", "send a JPEG, PNG, GIF or BMP")
        if kind not in self.formats:
            raise Rejected(f"is a {kind}, and the model takes {' or '.join(self.formats)}")
        pixels = self._in_own_type(data, kind, budget)
        if self.dtype == "float32":
            pixels = pixels.astype(np.float32) * np.float32(1 / np.iinfo(pixels.dtype).max)
        elif self.dtype != pixels.dtype:
            pixels = pixels * np.uint16(256)
        return pixels if pixels.ndim == self.rank else pixels[None]

    def read(self, strings: list[bytes], name: str) -> Parts:
        images, budget = [], Budget()
        for number, data in enumerate(strings):
            try:
                images.append(self._decode(data, budget))
            except Rejected as error:
                if not self.conditional:
                    advice = "send the whole file's bytes, in a list or an object array"
                    raise CheckError(f"image {number} of '{name}' {error}.", advice=advice) from None
                images.append(np.zeros([0] * (self.rank - 1) + [self.channels], self.dtype))
            except Unmatched as error:
                raise RunError(f"image {number} of '{name}' {error}.", advice=error.advice) from None
        return self._parts(images)

    def from_pixels(self, images: list[Array], name: str) -> Parts:
        for number, image in enumerate(images):
            if image.ndim != self.rank or self.channels not in (0, image.shape[-1]) or not image.size:
                wanted = ["frames", "height", "width", str(self.channels or "channels")][-self.rank :]
                cause = f"image {number} of '{name}' has the shape {list(image.shape)}, and not [{', '.join(wanted)}]."
                raise InputError(cause, advice="give its pixels in that shape, or its file as bytes")
        try:
            return self._parts([in_type(image, dtypes.named(self.dtype)) for image in images])
        except DoesNotFit as error:
            raise InputError(f"the pixels of '{name}' are {self.dtype}, which cannot hold {error}.") from None

    def _parts(self, images: list[Array]) -> Parts:
        if self.single:
            return Parts({"pixels": np.stack(images)})
        shapes = np.array([image.shape for image in images], np.int32).reshape(-1, self.rank)
        return Parts({"shapes": shapes}, {"pixels": np.concatenate([np.zeros(0, self.dtype), *images], axis=None)})


class Pixels(NamedTuple):
    shape: tuple[int, ...]  # of the strings that they stand for
    images: list[Array]


def given_pixels(data: Any, rank: int) -> Pixels | None:
    """Images that are given in place of strings of this rank: one array of numbers, or a list of them."""

    def is_numeric(item: Any) -> bool:
        return isinstance(item, np.ndarray) and item.dtype.kind in "iuf" and item.ndim > 0

    if is_numeric(data) and data.ndim > rank:
        return Pixels(data.shape[:rank], list(data.reshape(math.prod(data.shape[:rank]), *data.shape[rank:])))
    if rank and isinstance(data, list | tuple) and data and all(map(is_numeric, data)):
        return Pixels((len(data), *[1] * (rank - 1)), list(data))
    return None
