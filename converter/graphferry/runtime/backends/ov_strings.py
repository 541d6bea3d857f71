"""OpenVINO's binding passes strings through NumPy, which pads each to the longest. So they go in parts."""

from __future__ import annotations

from typing import Any

import numpy as np
import openvino as ov

from graphferry.ir import Array

_PART = 64  # strings that are read at once, as their lengths are not known beforehand
_PADDING_ALLOWED = 2**20  # characters


def string_tensor(array: Array) -> Any:
    flat = array.ravel()
    if (longest := max(map(len, flat.tolist()), default=0)) * flat.size <= _PADDING_ALLOWED:
        try:
            return ov.Tensor(array.astype(f"S{longest or 1}"))  # quicker, but for ASCII only
        except UnicodeEncodeError:
            return ov.Tensor(array.astype(f"U{longest or 1}"))
    lengths = np.fromiter(map(len, flat), np.int64, flat.size)
    if longest * flat.size <= 4 * lengths.sum() + _PADDING_ALLOWED:
        return ov.Tensor(array.astype(str))
    is_long = lengths > 4 * lengths.mean() + 1
    tensor = ov.Tensor(np.where(is_long, "", flat).astype(str).reshape(array.shape))
    for index in np.argwhere(is_long.reshape(array.shape)):
        ov.Tensor(tensor, index.tolist(), (index + 1).tolist()).str_data = np.array([array[tuple(index)]])
    return tensor


def strings_of(tensor: Any) -> Array:
    count, flat = tensor.size, ov.Tensor(ov.Type.string, tensor.shape)
    if count:
        tensor.copy_to(flat)
    flat.shape = ov.Shape([count])
    parts = (ov.Tensor(flat, [start], [min(start + _PART, count)]) for start in range(0, count, _PART))
    return np.array([text for part in parts for text in part.str_data.tolist()], object).reshape(tuple(tensor.shape))
