"""Read TensorFlow's checkpoints (tensor bundles). Numeric tensors are memory-mapped."""

from __future__ import annotations

import math
import mmap
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError

from graphferry.formats.string_arrays import cut_strings
from graphferry.frontends.tensorflow.reading import messages, schema, tensors
from graphferry.frontends.tensorflow.reading.checkpoint_index import checksum, damaged, read_index
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.ir import Array, dtypes
from graphferry.support.errors import InputError
from graphferry.support.progress import tracked

_CHUNK_BYTES = 1 << 18  # small enough to stay in the cache between being copied and being summed
_LARGE_BYTES = 1 << 24

# The start and length along each axis; a length of -1 is the whole axis.
Extents = Sequence[tuple[int, int]]


def _ordered_number(number: int) -> bytes:
    length = number.bit_length() // 7 + 1 if number >= 0 else 1
    marker = ((1 << length) - 1) << 7 * length
    return ((number ^ marker) & ((1 << 8 * length) - 1)).to_bytes(length, "big")


def _slice_key(name: bytes, extents: Extents) -> bytes:
    escaped = b"".join({0: b"\x00\xff", 255: b"\xff\x00"}.get(byte, bytes([byte])) for byte in name)
    numbers = b"".join(_ordered_number(number) for extent in extents for number in extent)
    return b"\x00" + escaped + b"\x00\x01" + bytes([1, len(extents)]) + numbers


def _within(inner: Sequence[range], outer: Sequence[range]) -> tuple[slice, ...]:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def _overlap(parts: Sequence[Sequence[range]]) -> bool:
    starts, stops = (np.array([[getattr(span, end) for span in part] for part in parts]) for end in ("start", "stop"))
    return any(((starts[:i] < stops[i]) & (starts[i] < stops[:i])).all(axis=1).any() for i in range(1, len(parts)))


def _chunks(stored: Array) -> Iterator[bytes]:
    starts = range(0, len(stored), _CHUNK_BYTES)
    for start in tracked(starts, "reading weights") if len(stored) > _LARGE_BYTES else starts:
        yield stored[start : start + _CHUNK_BYTES].tobytes()


@lru_cache  # making a Path for each tensor is slow
def _shard_path(prefix: str, shard: int, count: int) -> Path:
    return Path(f"{prefix}.data-{shard:05}-of-{count:05}")


class Checkpoint:
    def __init__(self, prefix: str) -> None:
        """`prefix` is what its files' names start with. It may end in a slash, which a Path would drop."""
        self._prefix, self._index_path = prefix, Path(f"{prefix}.index")
        self._shards: dict[Path, mmap.mmap] = {}

    def _damaged(self, cause: str) -> InputError:
        return damaged(self._index_path, cause)

    @cached_property
    def _index(self) -> dict[bytes, bytes]:
        return read_index(self._index_path)

    @cached_property
    def _shard_count(self) -> int:
        header = self._record(b"", "BundleHeaderProto")
        if header.endianness:
            raise InputError(f"{self._index_path} was saved on a big-endian machine, which is not supported.")
        return int(header.num_shards)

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
        path = _shard_path(self._prefix, entry.shard_id, self._shard_count)
        if entry.size == 0:
            return path, np.zeros(0, np.uint8)
        if path not in self._shards:
            with messages.opened(path) as file:
                # Copy-on-write, since OpenVINO shares only memory that is writable.
                self._shards[path] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        if not 0 <= entry.offset <= entry.offset + entry.size <= len(self._shards[path]):
            raise damaged(path, "a tensor lies past its end, so it may be cut short")
        return path, np.frombuffer(self._shards[path], np.uint8, entry.size, entry.offset)

    def _array(self, entry: Message) -> Array:
        dtype, shape = tensors.dtype_of(entry.dtype), tensors.full_shape(entry.shape)
        path, stored = self._stored_bytes(entry)
        if dtype == dtypes.STRING:
            data = stored.tobytes()
            lengths, start = tensors.read_lengths(data, math.prod(shape))
            # The lengths are summed as 32-bit numbers. A checksum of their own follows them.
            if sum(lengths) > len(data) or checksum([np.array(lengths, "<u4").tobytes(), data[start:]]) != entry.crc32c:
                raise damaged(path, "a tensor's checksum is wrong")
            return cut_strings(data[start + 4 :], lengths).reshape(shape)
        if len(stored) != math.prod(shape) * dtype.itemsize:
            raise self._damaged("a tensor's size does not fit its shape")
        if checksum(_chunks(stored)) != entry.crc32c:
            raise damaged(path, "a tensor's checksum is wrong")
        return stored.view(dtype).reshape(shape)

    def _release(self) -> None:
        """Give the mapped pages back. Nothing writes to them, so they can be read again."""
        for shard in self._shards.values() if hasattr(mmap, "MADV_DONTNEED") else ():
            shard.madvise(mmap.MADV_DONTNEED)

    def _copy(self, target: Array, part: Array) -> None:
        """A piece at a time, so that a large tensor is not in memory twice."""
        if part.nbytes <= _LARGE_BYTES:
            target[...] = part
            return
        rows = max(_LARGE_BYTES * len(part) // part.nbytes, 1)
        for start in range(0, len(part), rows):
            self._release()
            target[start : start + rows] = part[start : start + rows]

    def _aligned(self, array: Array) -> Array:
        """TensorFlow packs tensors without padding, and OpenVINO would copy one that is not aligned."""
        if array.flags.aligned:
            return array
        aligned = np.empty(array.shape, array.dtype)
        self._copy(aligned, array)
        return aligned

    def _spans(self, extents: Extents, shape: Sequence[int]) -> list[range]:
        spans = [range(size) if n < 0 else range(at, at + n) for (at, n), size in zip(extents, shape, strict=False)]
        if len(extents) != len(shape) or any(s.start < 0 or s.stop > n for s, n in zip(spans, shape, strict=True)):
            raise self._damaged("a part of a tensor lies outside its shape")
        return spans

    def _pieces(self, name: bytes, entry: Message, wanted: list[range]) -> Iterator[tuple[list[range], Array]]:
        """What each stored part holds of the `wanted` spans, and where."""
        shape = tensors.full_shape(entry.shape)
        parts = [[(e.start, e.length if e.HasField("length") else -1) for e in part.extent] for part in entry.slices]
        for extents in parts or [[(0, -1)] * len(shape)]:
            spans = self._spans(extents, shape)
            shared = [range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(spans, wanted, strict=True)]
            if spans == wanted or all(shared):
                array = self._array(self._record(_slice_key(name, extents)) if parts else entry)
                if array.shape != tuple(map(len, spans)) or array.dtype != tensors.dtype_of(entry.dtype):
                    raise self._damaged("a part of a tensor has the wrong shape or type")
                if spans != wanted and array.nbytes > _LARGE_BYTES:
                    self._release()
                yield shared, array if spans == shared else array[_within(shared, spans)]

    def read(self, name: bytes, extents: Extents | None = None) -> Array:
        """A tensor, or one part of it."""
        entry = self._record(name)
        if extents is None and not entry.slices:  # as most are
            return self._aligned(self._array(entry))
        shape = tensors.full_shape(entry.shape)
        wanted = self._spans(extents or [(0, -1)] * len(shape), shape)
        pieces = list(self._pieces(name, entry, wanted))
        covered = sum(array.size for _, array in pieces)
        if covered != math.prod(map(len, wanted)) or _overlap([spans for spans, _ in pieces]):
            raise self._damaged("the parts of a tensor do not cover it")
        if len(pieces) == 1:
            return self._aligned(pieces[0][1])
        whole = np.empty([len(span) for span in wanted], tensors.dtype_of(entry.dtype))
        for spans, array in pieces:
            self._copy(whole[_within(spans, wanted)] if spans else whole, array)
        return whole
