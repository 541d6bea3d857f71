"""Strings that are stored end to end, beside their lengths."""

from __future__ import annotations

import numpy as np

from graphferry.ir import Array
from graphferry.support.errors import InputError


def cut_strings(data: bytes, lengths: list[int]) -> Array:
    if sum(lengths) != len(data):
        raise InputError("the lengths of stored strings do not add up: the file is damaged.")
    ends = np.cumsum(lengths, dtype=np.int64).tolist()
    return np.array([data[end - length : end] for length, end in zip(lengths, ends, strict=True)], object)
