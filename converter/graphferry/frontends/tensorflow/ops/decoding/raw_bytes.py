"""Strings that hold the bytes of numbers, and base64."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.host.numbers import Numbers
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import UINT8, DType
from graphferry.ir.primitives.host import from_base64, host_rows, host_values, moved_from
from graphferry.ir.primitives.strings import from_spans
from graphferry.oplib.arguments import checked_count
from graphferry.oplib.bitcast import bitcast
from graphferry.oplib.padded_rows import padded_rows
from graphferry.oplib.strings.spans import Spans


@translates("DecodeBase64")
def decode_base64(strings: Value) -> Value:
    return from_base64(strings)


def _is_made_in_the_file(strings: Value) -> bool:
    origin = moved_from(strings)
    return origin.const is not None or (origin.node is not None and origin.node.primitive is from_spans)


def _rows(strings: Value, dtype: DType, little_endian: bool, *, pads: bool) -> tuple[Value, Value, int]:
    """The elements of all strings, how many each has, and how many of them make one number."""
    if _is_made_in_the_file(strings):
        text = Spans.of(strings)
        return p.cast(text.packed()[1], UINT8), text.lengths, dtype.itemsize
    is_wide = dtype.itemsize > 1
    values, lengths = Numbers(dtypes.name(dtype), little_endian or not is_wide, pads and is_wide).parts()
    return host_rows(strings, part=values, sizes=lengths), p.flatten(host_values(strings, part=lengths)), 1


def _as_numbers(elements: Value, shape: Value, dtype: DType, little_endian: bool) -> Value:
    if elements.dtype == dtype or dtype.itemsize == 1:
        return p.cast(p.reshape(elements, shape), dtype)
    groups = p.reshape(elements, [shape, dtype.itemsize])
    if not little_endian:
        groups = p.gather(groups, p.constant(range(dtype.itemsize)[::-1]), axis=-1)
    return bitcast(groups, type=dtype)


@translates("DecodeRaw")
def decode_raw(strings: Value, *, out_type: DType, little_endian: bool) -> Value:
    elements, lengths, size = _rows(strings, out_type, little_endian, pads=False)
    longest = p.largest(lengths, 0)
    token = p.check(p.equal(lengths, longest), "the strings differ in length")
    if size > 1:
        token += p.check(p.equal(longest % size, 0), f"the length of the strings is no multiple of {size}")
    shape = p.vector([p.shape_of(strings), p.after(longest // size, token)])
    return _as_numbers(elements, shape, out_type, little_endian)


@translates("DecodePaddedRaw")
def decode_padded_raw(strings: Value, fixed_length: Value, *, out_type: DType, little_endian: bool) -> Value:
    length, itemsize = checked_count(fixed_length, "fixed_length"), out_type.itemsize
    fits = (length > 0) & p.equal(length % itemsize, 0)
    count = p.after(length // itemsize, p.check(fits, f"fixed_length is no positive multiple of {itemsize}"))
    elements, lengths, size = _rows(strings, out_type, little_endian, pads=True)
    padded = padded_rows(elements, lengths, count * size, p.zero(elements.dtype))
    return _as_numbers(padded, p.vector([p.shape_of(strings), count]), out_type, little_endian)
