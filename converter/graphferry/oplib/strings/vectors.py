"""Idioms on vectors of bytes and offsets. All are int32, which no target has to guard."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32
from graphferry.ir.primitives.elementwise import shift_right

_BLOCK_BITS = 7


def int32(x: Value | int | Iterable[int]) -> Value:
    return p.cast(x, INT32) if isinstance(x, Value) else p.constant(x, INT32)


def count(x: Value) -> Value:
    return int32(p.dim(x, 0))


def indices_of(x: Value) -> Value:
    return int32(p.arange(p.dim(x, 0)))


def true_at(mask: Value) -> Value:
    return int32(p.nonzero(mask))


def but_first(x: Value, skipped: int = 1) -> Value:
    return p.slice_(x, [skipped], [p.END])


def but_last(x: Value, skipped: int = 1) -> Value:
    return p.slice_(x, [0], [-skipped])


def differences(splits: Value) -> Value:
    return but_first(splits) - but_last(splits)


def prepend(first: int, x: Value) -> Value:
    return p.concat(p.constant([first], x.dtype), x, axis=0)


def append(x: Value, fill: int, times: int = 1) -> Value:
    return p.concat(x, p.constant([fill] * times, x.dtype), axis=0)


def ahead(x: Value, steps: int, fill: int) -> Value:
    """Element `i + steps` at each position `i`."""
    return but_first(append(x, fill, steps), steps) if steps else x


def behind(x: Value, first: int) -> Value:
    """Element `i - 1` at each position `i`."""
    return p.reshape_like(but_last(prepend(first, x)), x)


def interleave(parts: Sequence[Value]) -> Value:
    return p.flatten(p.stack(parts, 1))


def look_up(table: Iterable[int], positions: Value) -> Value:
    return p.gather(p.constant(np.fromiter(table, INT32)), positions)


def look_up_sparse(table: Array, positions: Value) -> Value:
    """For a long table that repeats itself, as one by code point does. Past its end, it holds 0."""
    size = 1 << _BLOCK_BITS
    blocks = np.pad(table.astype(INT32), (0, -len(table) % size + size)).reshape(-1, size)
    distinct: dict[bytes, int] = {}
    numbers = np.array([distinct.setdefault(block.tobytes(), len(distinct)) for block in blocks])
    positions = p.minimum(positions, blocks.size - 1)
    shifts = look_up((numbers - np.arange(len(blocks))) * size, shift_right(positions, _BLOCK_BITS))
    return p.gather(p.constant(np.frombuffer(b"".join(distinct), INT32)), positions + shifts)


def is_among(data: Value, members: Iterable[int]) -> Value:
    """For bytes, and the 256 that ends a string."""
    return look_up(np.isin(np.arange(257), list(members)), data) > 0


def counts_before(mask: Value) -> Value:
    """For each position, and one past the last: how many before it are true."""
    return p.row_splits(int32(mask))


def row_sums(terms: Value, splits: Value) -> Value:
    return differences(p.gather(p.row_splits(terms), splits))


def places(splits: Value) -> tuple[Value, Value]:
    """For each element of the rows: its row, and its place in that."""
    rows = p.row_ids(splits)
    return rows, indices_of(rows) - p.gather(splits, rows)


def next_true(mask: Value, starts: Value) -> Value:
    """For each start, the first position from there on that is true; the mask's length if there is none."""
    found = p.concat(true_at(mask), p.reshape(count(mask), [1]), axis=0)
    return p.gather(found, p.gather(counts_before(mask), starts))


def last_true(mask: Value, stops: Value) -> Value:
    """For each stop, the last position before it that is true; -1 if there is none."""
    return p.gather(prepend(-1, true_at(mask)), p.gather(counts_before(mask), stops))


def repeat(more: Value, state: Sequence[Value], step: Callable[..., Sequence[Value]]) -> list[Value]:
    """`p.loop`, which runs at conversion for as long as all is constant."""
    while more.const is not None and more.const and all(x.const is not None for x in state):
        more, *state = step(*state)
    return p.loop(more, state, step)


def chain(successors: Value) -> Value:
    """0, its successor, and so on. Each is greater than the last, and the vector's length ends the chain."""
    end = count(successors)

    def double(path: Value, jumps: Value) -> list[Value]:
        longer = p.concat(path, p.gather(jumps, path), axis=0)
        return [p.last(longer) < end, longer, p.gather(jumps, jumps)]

    path, _ = repeat(end > 0, [int32([0]), p.concat(successors, p.reshape(end, [1]), axis=0)], double)
    return p.gather(path, p.nonzero(path < end))
