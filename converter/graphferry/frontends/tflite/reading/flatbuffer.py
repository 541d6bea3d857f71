"""Decode a flatbuffer into dicts, by the layout that `ci/generate_tflite_schema.py` writes."""

from __future__ import annotations

import json
import mmap
import struct
from functools import cache
from importlib import resources
from typing import Any, TypeAlias

from flatbuffers import number_types
from flatbuffers.table import Table

Fields: TypeAlias = dict[str, Any]

_OFFSET_BYTES = 4
_NUMBERS = {flags.name: flags for name, flags in vars(number_types).items() if name.endswith("Flags")}
# The library checks no offset. These are what reading past the end raises.
_OUTSIDE = (struct.error, TypeError, ValueError, IndexError)


class Damaged(Exception):
    """The file is no valid model. The message says what is wrong."""


@cache
def _schema() -> dict[str, Any]:
    return dict(json.loads(resources.files(__package__).joinpath("schema.json").read_bytes()))


def enum_name(enum: str, number: int) -> str:
    """A number from a newer schema gets a name too, so that it can be refused by that."""
    names = _schema()["enums"][enum]
    return str(names[number]) if 0 <= number < len(names) else f"{enum}_{number}"


def defaults_of(table: str) -> Fields:
    return {name: default for name, (_, _, default) in _schema()["tables"].get(table, {}).items()}


class _Decoder:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        # Offsets may all point to one large table, so a small file could stand for a huge model.
        self._bytes_left = 2 * len(data)

    def _spend(self, count: int) -> None:
        self._bytes_left -= count
        if self._bytes_left < 0:
            raise Damaged("it declares more than it holds")

    def table(self, kind: str, position: int) -> Fields:
        self._spend(_OFFSET_BYTES)
        table = Table(self._data, position)
        fields: Fields = {}
        for name, (slot, field_type, default) in _schema()["tables"][kind].items():
            if not (offset := table.Offset(slot)):
                fields[name] = [] if field_type.startswith("[") else default
            elif field_type.startswith("["):
                fields[name] = self._vector(table, field_type[1:-1], offset)
            elif field_type in _schema()["unions"]:
                fields[name] = self._union(table, field_type, fields[f"{name}_type"], position + offset)
            else:
                fields[name] = self._single(table, field_type, position + offset)
        return fields

    def _single(self, table: Table, kind: str, position: int) -> Any:
        if kind in _NUMBERS:
            return table.Get(_NUMBERS[kind], position)
        if kind != "string":
            return self.table(kind, table.Indirect(position))
        self._spend(len(text := table.String(position)))
        return text.decode(errors="replace")

    def _union(self, table: Table, union: str, number: int, position: int) -> tuple[str, Fields] | None:
        """The name of the table that it holds, and its fields."""
        members = _schema()["unions"][union]
        if number >= len(members):
            return f"{union}_{number}", {}
        return (members[number], self._single(table, members[number], position)) if number else None

    def _vector(self, table: Table, kind: str, offset: int) -> Any:
        """Bytes stay in the file, as an array."""
        if kind in _NUMBERS:
            array = table.GetVectorAsNumpy(_NUMBERS[kind], offset)
            self._spend(0 if kind == "uint8" else array.size)
            return array if kind == "uint8" else array.tolist()
        start, count = table.Vector(offset), table.VectorLen(offset)
        if start + count * _OFFSET_BYTES > len(self._data):
            raise IndexError
        return [self._single(table, kind, start + i * _OFFSET_BYTES) for i in range(count)]


def decode_model(data: mmap.mmap) -> Fields:
    try:
        return _Decoder(data).table("Model", Table(data, 0).Indirect(0))
    except _OUTSIDE:
        raise Damaged("an offset leads outside the file") from None
