"""Read TensorFlow's checkpoints (tensor bundles). Numeric tensors are memory-mapped."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import google_crc32c
import numpy as np
from google.protobuf.message import DecodeError

from graphferry.errors import InputError
from graphferry.ir import Array, dtypes
from graphferry.readers import messages, schema, tensors
from graphferry.readers.schema import Message
from graphferry.readers.tensors import read_varint

_MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_FOOTER_BYTES = 48
_CHUNK_BYTES = 1 << 20

# The start and length along each axis; a length of -1 is the whole axis.
Extents = Sequence[tuple[int, int]]


def _checksum(*parts: bytes | Array) -> int:
    """CRC32C, masked as TensorFlow stores it."""
    crc = 0
    for part in parts:
        for start in range(0, len(part), _CHUNK_BYTES):
            crc = google_crc32c.extend(crc, bytes(part[start : start + _CHUNK_BYTES]))
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF


def _ordered_number(number: int) -> bytes:
    length = number.bit_length() // 7 + 1 if number >= 0 else 1
    marker = ((1 << length) - 1) << 7 * length
    return ((number ^ marker) & ((1 << 8 * length) - 1)).to_bytes(length, "big")


def _slice_key(name: bytes, extents: Extents) -> bytes:
    escaped = b"".join({0: b"\x00\xff", 255: b"\xff\x00"}.get(byte, bytes([byte])) for byte in name)
    numbers = b"".join(_ordered_number(number) for extent in extents for number in extent)
    return b"\x00" + escaped + b"\x00\x01" + bytes([1, len(extents)]) + numbers


def _spans(extents: Extents, shape: Sequence[int]) -> list[range]:
    return [range(size) if n < 0 else range(start, start + n) for (start, n), size in zip(extents, shape, strict=False)]


class Checkpoint:
    def __init__(self, prefix: Path) -> None:
        self._prefix, self._index_path = prefix, prefix.with_name(f"{prefix.name}.index")
        self._shards: dict[int, Array] = {}

    def _damaged(self, cause: str, path: Path | None = None) -> InputError:
        return InputError(f"{path or self._index_path} is damaged: {cause}.", advice="copy or save the model again")

    def _block(self, data: bytes, handle: bytes, position: int = 0) -> Iterator[tuple[bytes, bytes]]:
        offset, position = read_varint(handle, position)
        end = offset + read_varint(handle, position)[0]
        if end + 5 > len(data) or end - offset < 4:
            raise self._damaged("a block lies past its end")
        if struct.unpack_from("<I", data, end + 1)[0] != _checksum(data[offset : end + 1]):
            raise self._damaged("a checksum is wrong")
        if data[end]:
            raise self._damaged("it is compressed, which TensorFlow does not do")
        end -= 4 + 4 * struct.unpack_from("<I", data, end - 4)[0]
        key = b""
        while offset < end:
            shared, offset = read_varint(data, offset)
            own, offset = read_varint(data, offset)
            size, offset = read_varint(data, offset)
            key = key[:shared] + data[offset : offset + own]
            offset += own + size
            yield key, data[offset - size : offset]

    @cached_property
    def _index(self) -> dict[bytes, bytes]:
        data = messages.read_bytes(self._index_path)
        if len(data) < _FOOTER_BYTES or not data.endswith(_MAGIC):
            raise self._damaged("it is cut short, or is no checkpoint index")
        footer = data[-_FOOTER_BYTES:]
        after_meta_index = read_varint(footer, read_varint(footer, 0)[1])[1]
        handles = dict.fromkeys(handle for _, handle in self._block(data, footer, after_meta_index))
        return {key: value for handle in handles for key, value in self._block(data, handle)}

    def _record(self, key: bytes, kind: str = "BundleEntryProto") -> Message:
        if key not in self._index:
            raise InputError(
                f"{self._index_path} has no tensor '{key.decode(errors='replace')}'.",
                advice="use the checkpoint that was saved with this graph",
            )
        try:
            return schema.message_type(kind).FromString(self._index[key])
        except DecodeError:
            raise self._damaged("an entry cannot be read") from None

    def _stored_bytes(self, entry: Message) -> tuple[Path, Array]:
        header = self._record(b"", "BundleHeaderProto")
        if header.endianness:
            raise InputError(f"{self._index_path} was saved on a big-endian machine, which is not supported.")
        path = self._prefix.with_name(f"{self._prefix.name}.data-{entry.shard_id:05}-of-{header.num_shards:05}")
        if entry.size == 0:
            return path, np.zeros(0, np.uint8)
        if entry.shard_id not in self._shards:
            with messages.reading(path), path.open("rb") as file:
                messages.refuse_placeholder_file(path, file.read(64))
                # Copy-on-write, since OpenVINO shares only memory that is writable.
                self._shards[entry.shard_id] = np.asarray(np.memmap(file, np.uint8, mode="c"))
        shard = self._shards[entry.shard_id]
        if not 0 <= entry.offset <= entry.offset + entry.size <= len(shard):
            raise self._damaged("a tensor lies past its end, so it may be cut short", path)
        return path, shard[entry.offset : entry.offset + entry.size]

    def _array(self, entry: Message) -> Array:
        dtype, shape = tensors.dtype_of(entry.dtype), tensors.full_shape(entry.shape)
        path, stored = self._stored_bytes(entry)
        if dtype == dtypes.STRING:
            data = stored.tobytes()
            lengths, start = tensors.read_lengths(data, math.prod(shape))
            summed = np.array(lengths, object).clip(0, 2**32 - 1).astype("<u4").tobytes()
            if _checksum(summed, data[start:]) != entry.crc32c:
                raise self._damaged("a tensor's checksum is wrong", path)
            return tensors.cut_strings(data[start + 4 :], lengths).reshape(shape)
        if len(stored) != math.prod(shape) * dtype.itemsize:
            raise self._damaged("a tensor's size does not fit its shape")
        if _checksum(stored) != entry.crc32c:
            raise self._damaged("a tensor's checksum is wrong", path)
        return stored.view(dtype).reshape(shape)

    def read(self, name: bytes, extents: Extents | None = None) -> Array:
        """A tensor, or one part of it."""
        entry = self._record(name)
        shape = tensors.full_shape(entry.shape)
        wanted = _spans(extents or [(0, -1)] * len(shape), shape)
        if len(wanted) != len(shape) or any(s.start < 0 or s.stop > n for s, n in zip(wanted, shape, strict=True)):
            raise self._damaged("a tensor's shape does not fit the graph's")
        if not entry.slices:
            return self._array(entry)[_within(wanted, list(map(range, shape)))] if extents else self._array(entry)
        pieces = []
        for part in entry.slices:
            stored = [(e.start, e.length if e.HasField("length") else -1) for e in part.extent]
            spans = _spans(stored, shape)
            shared = [range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(spans, wanted, strict=False)]
            if spans == wanted or all(shared):
                array = self._array(self._record(_slice_key(name, stored)))
                if array.shape != tuple(map(len, spans)) or len(spans) != len(shape):
                    raise self._damaged("a part of a tensor has the wrong shape")
                if spans == wanted:
                    return array
                pieces.append((shared, array[_within(shared, spans)]))
        if sum(array.size for _, array in pieces) != math.prod(map(len, wanted)):
            raise self._damaged("the parts of a tensor do not cover it")
        whole = np.zeros([len(span) for span in wanted], tensors.dtype_of(entry.dtype))
        for shared, array in pieces:
            whole[_within(shared, wanted)] = array
        return whole


def _within(inner: Sequence[range], outer: Sequence[range]) -> tuple[slice, ...]:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))
