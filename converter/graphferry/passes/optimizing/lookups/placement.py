"""Lay tables of one type and width end to end."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from graphferry.ir import Array, Value
from graphferry.ir.tables import Rows, Table

# In a joined table, so that the positions of its rows and of its elements fit in 32 bits with room to spare.
MOST_ELEMENTS = 2**29


class Place(NamedTuple):
    """Where one of the source's tables lies in a joined one."""

    table: Table
    start: int


def _array(table: Value) -> Array:
    assert table.const is not None
    return table.const


def width_of(table: Value) -> int:
    return int(_array(table)[0].size)


def place(tables: Iterable[Value]) -> dict[Value, Place]:
    shelves: dict[object, list[Value]] = defaultdict(list)
    filled: dict[object, tuple[int, int]] = {}  # for each kind, its last shelf and the elements on it
    for table in dict.fromkeys(tables):
        kind, size = (table.dtype, width_of(table)), _array(table).size
        shelf, used = filled.get(kind, (0, 0))
        filled[kind] = (shelf, used + size) if used + size <= MOST_ELEMENTS else (shelf + 1, size)
        shelves[kind, filled[kind][0]].append(table)
    places = {}
    for members in shelves.values():
        names = tuple(member.origin for member in members)
        joined, start = Table(Rows(tuple(map(_array, members))), members[0].dtype, names), 0
        for member in members:
            places[member] = Place(joined, start)
            start += len(_array(member))
    return places
