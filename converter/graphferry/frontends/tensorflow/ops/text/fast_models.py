"""The models of the fast normalizer and tokenizer: FlatBuffers, each with a trie in darts-clone's double array."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphferry.ir import Array, Value
from graphferry.oplib.strings.tries import DoubleArray
from graphferry.support.errors import ConversionError, InputError

_IS_CHANGED, _LENGTH_BITS = 1 << 30, 6  # a normalizer's value also has an offset into its pool of strings
_ID_SHIFT, _ID_MASK, _LENGTH_MASK = 8, 2**22 - 1, 0xFF  # a tokenizer's has the length less 1


class _Model:
    """Fields go by their place in the schema."""

    def __init__(self, data: bytes) -> None:
        from flatbuffers.table import Table  # which only these ops need

        self._data, self._table = data, Table(data, struct.unpack_from("<I", data)[0])

    def _offset(self, field: int) -> Any:
        return self._table.Offset(4 + 2 * field)

    def number(self, field: int, layout: str = "<i") -> int:
        offset = self._offset(field)
        return int(struct.unpack_from(layout, self._data, self._table.Pos + offset)[0]) if offset else 0

    def vector(self, field: int, dtype: str = "u1") -> Array:
        offset = self._offset(field)
        count, start = (self._table.VectorLen(offset), self._table.Vector(offset)) if offset else (0, 0)
        return np.frombuffer(self._data, dtype, count, start)


@contextmanager
def _opened(model: Value) -> Iterator[_Model]:
    if model.const is None:
        raise ConversionError("this op's model is known only at run time.", advice="export it with a constant there")
    try:
        yield _Model(model.const.tobytes())
    except (struct.error, ValueError, IndexError, TypeError) as error:
        raise InputError("this op's model is damaged.", advice="export the model again") from error


def read_normalizer(model: Value) -> dict[int, bytes]:
    """What each code point becomes, if it changes."""
    with _opened(model) as fields:
        entries = DoubleArray.of(fields.vector(1, "<u4")).entries() | {b"\0": fields.number(2)}
        pool, mapping = fields.vector(3).tobytes(), {}
        for key, value in entries.items():
            if value & _IS_CHANGED:
                start, length = divmod(value - _IS_CHANGED, 1 << _LENGTH_BITS)
                mapping[ord(key.decode())] = pool[start : start + length]
        return mapping


@dataclass(frozen=True)
class FastWordpiece:
    first: dict[bytes, int]  # the id of each piece that may begin a word
    later: dict[bytes, int]  # and of those that go on with one, without their prefix
    prefix: bytes
    prefix_alone: tuple[int, int]  # the id and the length of the first piece of a word that is only the prefix
    unknown: bytes
    unknown_id: int
    most_bytes: int
    splits_words: bool


def read_wordpiece(model: Value) -> FastWordpiece:
    with _opened(model) as fields:
        trie = DoubleArray.of(fields.vector(0, "<u4"))
        first, later = (
            {key: value >> _ID_SHIFT & _ID_MASK for key, value in trie.entries(root).items()}
            for root in (0, fields.number(3))
        )
        alone = [*fields.vector(8, "<i4").tolist(), 0][0]
        return FastWordpiece(
            first,
            later,
            prefix=fields.vector(5).tobytes(),
            prefix_alone=(alone >> _ID_SHIFT & _ID_MASK, (alone & _LENGTH_MASK) + 1),
            unknown=fields.vector(6).tobytes(),
            unknown_id=fields.number(7),
            most_bytes=fields.number(4),
            splits_words=bool(fields.number(10, "<B")),
        )
