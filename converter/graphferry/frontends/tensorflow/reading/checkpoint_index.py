"""A checkpoint's index: a sorted table of checksummed blocks, in LevelDB's format."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import google_crc32c

from graphferry.frontends.tensorflow.reading import limits, messages
from graphferry.support.errors import InputError
from graphferry.support.wire_format import read_varint

_MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_FOOTER_BYTES = 48
_TRAILER_BYTES = 5  # the kind of compression, and a checksum
_PLAIN, _SNAPPY = 0, 1
_KEY_GROWTH = 64  # keys share prefixes, but TensorFlow writes every 16th in full


def checksum(parts: Iterable[bytes]) -> int:
    """CRC32C, masked as TensorFlow stores it."""
    crc = 0
    for part in parts:
        crc = google_crc32c.extend(crc, part)
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is damaged: {cause}.", advice="copy or save the model again")


def _span(handle: bytes, position: int = 0) -> tuple[int, int]:
    start, position = read_varint(handle, position)
    return start, start + read_varint(handle, position)[0]


def _stored(path: Path, data: bytes, start: int, end: int, room: int) -> bytes:
    """A block's bytes. If it is compressed, it may expand to `room` of them."""
    if end + _TRAILER_BYTES > len(data):
        raise damaged(path, "a block lies past its end")
    if struct.unpack_from("<I", data, end + 1)[0] != checksum([data[start : end + 1]]):
        raise damaged(path, "a checksum is wrong")
    if data[end] == _PLAIN:
        return data[start:end]
    if data[end] != _SNAPPY:
        raise damaged(path, "it is compressed in a way that TensorFlow does not read")
    import cramjam

    try:
        if cramjam.snappy.decompress_raw_len(data[start:end]) > room:
            raise InputError(f"{path} expands to more than {limits.INDEX_BYTES:,} bytes, the limit for an index.")
        return bytes(cramjam.snappy.decompress_raw(data[start:end]))
    except cramjam.DecompressionError:
        raise damaged(path, "a block cannot be decompressed") from None


def _entries(path: Path, data: bytes, allowance: int) -> Iterator[tuple[bytes, bytes]]:
    if len(data) < 4:
        raise damaged(path, "a block lies past its end")
    end = len(data) - 4 - 4 * struct.unpack_from("<I", data, len(data) - 4)[0]
    key, position = b"", 0
    while position < end:
        shared, position = read_varint(data, position)
        own, position = read_varint(data, position)
        size, position = read_varint(data, position)
        allowance -= shared + own
        if shared > len(key) or position + own + size > end or allowance < 0:
            raise damaged(path, "an entry does not fit its block")
        key = key[:shared] + data[position : position + own]
        position += own + size
        yield key, data[position - size : position]


def read_index(path: Path) -> dict[bytes, bytes]:
    data = messages.read_bytes(path)
    if len(data) < _FOOTER_BYTES or not data.endswith(_MAGIC):
        raise damaged(path, "it is cut short, or is no checkpoint index")
    footer = data[-_FOOTER_BYTES:]
    after_meta_index = read_varint(footer, read_varint(footer, 0)[1])[1]
    entries: dict[bytes, bytes] = {}
    reached, room = 0, limits.INDEX_BYTES

    def block(start: int, end: int) -> Iterator[tuple[bytes, bytes]]:
        nonlocal room
        content = _stored(path, data, start, end, room)
        room -= len(content) * (data[end] == _SNAPPY)
        return _entries(path, content, _KEY_GROWTH * max(end - start, len(content) // 4))

    for _, handle in block(*_span(footer, after_meta_index)):
        start, end = _span(handle)
        if start < reached:
            raise damaged(path, "its blocks overlap")
        entries.update(block(start, reached := end))
    return entries
