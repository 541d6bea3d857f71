"""The array that a constant tensor holds: plain, packed, sparse or of strings."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from graphferry.frontends.tensorflow.reading import limits
from graphferry.frontends.tflite.reading.flatbuffer import Damaged, Fields
from graphferry.frontends.tflite.reading.model import PACKED_BITS, Tensor
from graphferry.ir import Array, dtypes

_DENSE = 0  # the format of a dimension; the other is compressed rows


def _strings(data: Array) -> Array:
    """A count, the offset of each string and of the end, and then the bytes."""
    words = data[: data.size // 4 * 4].view("<i4")
    offsets = words[1 : 2 + int(words[0])].tolist() if words.size and words[0] >= 0 else []
    if not offsets or offsets != sorted(offsets) or offsets[0] < 0 or offsets[-1] > data.size:
        raise Damaged("the offsets of a tensor of strings are not valid")
    return np.array([data[start:stop].tobytes() for start, stop in pairwise(offsets)], dtypes.STRING)


def _unpacked(data: Array, bits: int, tensor: Tensor) -> Array:
    """Each number is moved to the top of a byte and back, which extends its sign."""
    raised = data[:, None] << np.arange(8 - bits, -1, -bits, dtype=np.uint8)
    return np.asarray(raised.view(tensor.dtype) >> 8 - bits).ravel()


def _index_vector(union: tuple[str, Fields] | None) -> Array:
    return np.array(union[1].get("values", []) if union else [], np.int64)


def _coordinates(dimensions: list[Fields], count: int) -> list[Array]:
    """For each dimension in the order of storage, where each of `count` stored values lies along it."""
    columns: list[Array] = []
    parents = 1
    for dimension in dimensions:
        if dimension["format"] == _DENSE:
            size = dimension["dense_size"]
            if not 0 < size * parents <= max(count, limits.PADDED_CONSTANT_BYTES):
                raise ValueError
            children, places = np.full(parents, size), np.tile(np.arange(size), parents)
        else:
            children = np.diff(_index_vector(dimension["array_segments"]))
            places = _index_vector(dimension["array_indices"])
            if len(children) != parents or children.sum() != len(places):
                raise ValueError
        columns, parents = [*(np.repeat(column, children) for column in columns), places], len(places)
    return columns


def _densified(values: Array, shape: tuple[int, ...], sparsity: Fields) -> Array:
    """The dimensions past the tensor's own lie within a block. `block_map` says which axis each one divides."""
    order, dimensions = sparsity["traversal_order"], sparsity["dim_metadata"]
    if math.prod(shape) * values.itemsize > limits.PADDED_BYTES:
        raise Damaged(f"a sparse tensor is larger than the limit of {limits.PADDED_BYTES:,} bytes")
    try:
        columns = dict(zip(order, _coordinates(dimensions, values.size), strict=True))
        for inner, axis in enumerate(sparsity["block_map"], len(shape)):
            columns[axis] = columns[axis] * dimensions[order.index(inner)]["dense_size"] + columns[inner]
        positions = np.ravel_multi_index([columns[axis] for axis in range(len(shape))], shape)
        dense = np.zeros(math.prod(shape), values.dtype)
        dense[positions] = values[: len(positions)]
    except (ValueError, LookupError):
        raise Damaged("the indices of a sparse tensor do not fit it") from None
    return dense


def array_of(tensor: Tensor) -> Array:
    """It shares the file's memory where it can. A variable starts as zeros, and an empty tensor has no data."""
    shape, dtype, data = tuple(size or 0 for size in tensor.shape or ()), tensor.dtype, tensor.data
    count = math.prod(shape)
    if data is None and (count == 0 or tensor.is_variable):
        if math.prod(max(size, 1) for size in shape) * dtype.itemsize > limits.PADDED_BYTES:
            raise Damaged(f"a tensor without data is larger than the limit of {limits.PADDED_BYTES:,} bytes")
        return np.broadcast_to(tensor.zero.astype(dtype), shape)
    if data is None:
        raise Damaged(f"nothing computes the tensor '{tensor.name}'")
    if dtype == dtypes.STRING:
        values = _strings(data)
    elif tensor.type in PACKED_BITS:
        values = _unpacked(data, PACKED_BITS[tensor.type], tensor)
    else:
        values = data[: data.size - data.size % dtype.itemsize].view(dtype)
    if tensor.sparsity:
        values = _densified(values, shape, tensor.sparsity)
    if values.size < count:
        raise Damaged(f"the tensor '{tensor.name}' holds {values.size} of its {count} elements")
    return values[:count].reshape(shape)
