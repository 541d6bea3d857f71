"""The parts of protobuf's wire format that let large tensors bypass the protobuf library."""

from __future__ import annotations

from graphferry.support.errors import InputError


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """The number at `position`, and the position after it."""
    number = 0
    for count, byte in enumerate(data[position : position + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, position + count + 1
    raise InputError("stored data ends in the middle of a number: the file is damaged.")


def field_start(number: int, length: int) -> bytes:
    """What comes before the content of a length-delimited field."""
    groups = [length >> shift & 0x7F for shift in range(0, max(length.bit_length(), 1), 7)]
    return bytes([number << 3 | 2, *(group | 0x80 for group in groups[:-1]), groups[-1]])
