"""Strings for a model that computes on them: of every class of length, and made of the words that it knows."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.ir import Array, dtypes
from graphferry.verification.inputs.generators import Choices, Sizes, Values

_READS_BYTES = re.compile(
    "String.*|Substr|ReduceJoin|.*Regex.*|Unicode.*|(Sparse|Ragged)Cross.*|.*(Tokenize|Normalize|UTF8).*"
)
_LENGTHS = (1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 130)  # on both sides of where a hash changes its ways
_CHARACTERS = list("abcxyzABZ0189_-") * 2 + list(" .,éß日\U0001f600")
_SEPARATORS = [" ", " ", " ", ", ", ",", "|", "\t", "! "]


@dataclass
class Numerals(Values):
    """Whole numbers, which every type can be parsed from, or decimal fractions."""

    fractions: bool = False

    def plain(self, shape: Sizes, extent: int) -> Array:
        return np.full(shape, b"1", object)

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        size = math.prod(shape)
        numbers = rng.standard_normal(size) * 10 if self.fractions else rng.integers(0, 100, size)
        return np.array([b"%.5g" % number for number in numbers.tolist()], object).reshape(shape)


@dataclass
class Texts(Choices):
    """Keys as they are, sentences of them, and random characters."""

    def _text(self, key: bytes, rng: np.random.Generator) -> bytes:
        if (kind := rng.integers(4)) == 0:
            return "".join(rng.choice(_CHARACTERS, rng.choice(_LENGTHS))).encode()
        if kind == 1:
            more = self.keys[rng.integers(len(self.keys), size=rng.integers(1, 12))]
            words = (word.title() if rng.random() < 0.2 else word for word in more)
            return key + b"".join(str(rng.choice(_SEPARATORS)).encode() + word for word in words)
        return key

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        keys = super().random(shape, extent, rng)
        return np.array([self._text(key, rng) for key in keys.flat], object).reshape(shape)


def kinds_of_text(steps: Sequence[SourceNode], keys: Array) -> list[Values]:
    """For a string input that goes through these nodes. There are none if they only move it or look it up."""
    if not any(_READS_BYTES.fullmatch(node.op) for node in steps):
        return []
    parsed_as = {tensors.dtype_of(node.attr("out_type").type) for node in steps if node.op == "StringToNumber"}
    numerals: list[Values] = [Numerals(dtypes.STRING, fractions=parsed_as <= dtypes.FLOATS)] if parsed_as else []
    return [*numerals, Texts(dtypes.STRING, keys=keys) if keys.size else Texts(dtypes.STRING)]
