"""What the decoders of all formats share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphferry.host.extras import from_extra
from graphferry.ir import Array

MOST_PIXELS = 2**27  # of one image, all its frames together
MOST_PIXELS_OF_AN_INPUT = 500_000_000  # with four channels, int32 can still count them


class Rejected(Exception):
    """TensorFlow rejects the image too. The text completes 'the image ...'."""


class Unmatched(Exception):
    """TensorFlow may have pixels for it, which we cannot give."""

    def __init__(self, problem: str, advice: str = "save it again as an ordinary JPEG or PNG") -> None:
        super().__init__(problem)
        self.advice = advice


@dataclass
class Budget:
    """A small file can stand for a huge image, so each decoder asks before it expands one."""

    left: int = MOST_PIXELS_OF_AN_INPUT

    def take(self, pixels: int) -> None:
        if pixels > MOST_PIXELS:
            raise Unmatched(f"has {pixels:,} pixels; the limit is {MOST_PIXELS:,}", "send a smaller image")
        if pixels > self.left:
            raise Unmatched(f"takes the batch past {MOST_PIXELS_OF_AN_INPUT:,} pixels", "send a smaller batch")
        self.left -= pixels


def pillow_decode(mode: str, width: int, height: int, data: bytes, codec: str, *arguments: Any) -> Array:
    """The samples as the file has them. Pillow's readers of whole files convert them by rules of their own."""
    try:
        image = from_extra("PIL.Image", "images").frombytes(mode, (width, height), data, codec, *arguments)
    except ValueError as error:
        raise Rejected(f"is damaged: {error}") from None
    return np.asarray(image).reshape(height, width, -1)
