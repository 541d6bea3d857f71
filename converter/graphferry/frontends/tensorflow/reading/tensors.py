"""TensorFlow's types, shapes and constants as NumPy's."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from graphferry.formats.string_arrays import cut_strings
from graphferry.frontends.tensorflow.reading import limits
from graphferry.frontends.tensorflow.reading.schema import Message, type_name
from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import DType
from graphferry.support.errors import ConversionError, InputError
from graphferry.support.wire_format import read_varint

_FIELDS: dict[str, tuple[str, str]] = {
    "float32": ("float_val", "f4"), "float64": ("double_val", "f8"),
    "float16": ("half_val", "u2"), "bfloat16": ("half_val", "u2"),
    "complex64": ("scomplex_val", "f4"), "complex128": ("dcomplex_val", "f8"),
    "int64": ("int64_val", "i8"), "uint64": ("uint64_val", "u8"), "uint32": ("uint32_val", "u4"),
    "bool": ("bool_val", "?"), "string": ("string_val", "O"),
}  # fmt: skip


@cache
def tensor_type(code: int) -> DType | None:
    """None for resources and variants. A quantized type is the plain integer of its width."""
    return {dtypes.name(dtype): dtype for dtype in dtypes.ALL}.get(type_name(code).removeprefix("q"))


def dtype_of(code: int) -> DType:
    dtype = tensor_type(code)
    if dtype is None:
        raise ConversionError(
            f"tensors of type {type_name(code)} are not supported here.",
            advice="cut the graph at plain tensors, with --inputs and --outputs",
        )
    return dtype


def code_of(dtype: DType) -> int:
    return next(code for code in range(1, 100) if type_name(code) == dtypes.name(dtype))


def shape_of(proto: Message) -> tuple[int | None, ...] | None:
    if len(proto.dim) > limits.RANK:
        raise InputError(f"a tensor has rank {len(proto.dim)}; the limit is {limits.RANK}.")
    return None if proto.unknown_rank else tuple(dim.size if dim.size >= 0 else None for dim in proto.dim)


def full_shape(proto: Message) -> tuple[int, ...]:
    shape = shape_of(proto)
    sizes = tuple(size for size in shape or () if size is not None)
    if sizes != shape or math.prod(size or 1 for size in sizes) > 2**56:
        raise InputError("a stored tensor has an unknown or impossible shape.")
    return sizes


def _listed_values(proto: Message, dtype: DType) -> Array:
    if dtypes.name(dtype) not in _FIELDS:
        return np.array(proto.int_val, np.int32).astype(dtype)
    field, stored = _FIELDS[dtypes.name(dtype)]
    values = np.array(getattr(proto, field), np.int32 if stored == "u2" else stored).astype(stored, copy=False)
    if values.nbytes % dtype.itemsize:
        raise InputError("a complex constant has an odd number of parts.")
    return values if dtype == dtypes.STRING else values.view(dtype)


def array_of(proto: Message) -> Array:
    """A constant. One that is stored as a single value comes back as a view that takes no memory."""
    dtype, shape = dtype_of(proto.dtype), full_shape(proto.tensor_shape)
    count = math.prod(shape)
    if content := proto.tensor_content:
        if dtype == dtypes.STRING:
            return _packed_strings(content, count).reshape(shape)
        if len(content) != count * dtype.itemsize:
            raise InputError(f"a constant of {count} {dtype} elements holds {len(content)} bytes.")
        return np.frombuffer(content, dtype).reshape(shape)
    values = _listed_values(proto, dtype)
    if len(values) >= count:
        return values[:count].reshape(shape)
    limit = limits.UNIFORM_CONSTANT_BYTES if len(values) <= 1 else limits.PADDED_CONSTANT_BYTES
    if count * dtype.itemsize > limit:
        raise InputError(
            f"a constant declares {count:,} elements and stores {len(values)}; the limit for that is {limit:,} bytes.",
            advice="build it with tf.fill, or keep it in a variable",
        )
    if len(values) > 1:
        return np.pad(values, (0, count - len(values)), "edge").reshape(shape)
    filler = values.reshape(()) if len(values) else np.array(b"" if dtype == dtypes.STRING else 0, dtype)
    return np.broadcast_to(filler, shape)


def is_padded(proto: Message, array: Array) -> bool:
    """Whether the constant lists fewer values than it has."""
    field = _FIELDS.get(dtypes.name(array.dtype), ("int_val",))[0]
    return not any(array.strides) or 0 < len(getattr(proto, field)) < array.size


def read_lengths(data: bytes, count: int) -> tuple[list[int], int]:
    if len(head := data[:count]) == count and head.isascii():
        return list(head), count
    lengths, position = [], 0
    for _ in range(count):
        length, position = read_varint(data, position)
        lengths.append(length)
    return lengths, position


def _packed_strings(content: bytes, count: int) -> Array:
    lengths, start = read_lengths(content, count)
    return cut_strings(content[start:], lengths)
