"""What the hashes share: little-endian words read from bytes, the walk over blocks, and buckets."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64, UINT64
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.words import join_words
from graphferry.oplib.strings import vectors as v

FEW_BUCKETS = 2**31 - 1  # up to here every target has a remainder
_FIRST_BYTES = [0, 0xFF, 0xFFFF, 0xFFFFFF]


def word(number: int) -> Value:
    return p.constant(number % 2**64, UINT64)


def widened(x: Value) -> Value:
    """The bits of an int32 as a uint64."""
    return join_words(x, p.constant(0, INT32))


def shift_mix(x: Value) -> Value:
    return x ^ shift_right(x, 47)


class Words:
    """Reads a word at any offset of a vector of bytes. Up to eight bytes past the end may be read."""

    def __init__(self, data: Value) -> None:
        self.bytes = v.append(data, 0, 12)
        # Padding is quicker than slicing. It leaves the four bytes from each offset at that offset + 3.
        halves = v.prepend(0, self.bytes) + v.append(self.bytes, 0) * 2**8
        self._quarters = p.concat(v.int32([0, 0]), halves, axis=0) + v.append(halves, 0, 2) * 2**16

    def _quarter(self, at: Value, offset: int = 0) -> Value:
        return p.gather(self._quarters, at + (offset + 3))

    def four(self, at: Value) -> Value:
        return widened(self._quarter(at))

    def eight(self, at: Value) -> Value:
        return join_words(self._quarter(at), self._quarter(at, 4))

    def tail(self, begins: Value, lengths: Value) -> Value:
        """The bytes after a string's last whole word, filled up with zeros."""
        at, left = begins + (lengths & -8), lengths & 7
        low = self._quarter(at) & v.look_up(_FIRST_BYTES + [-1] * 4, left)
        return join_words(low, self._quarter(at, 4) & v.look_up([0] * 4 + _FIRST_BYTES, left))


def over_blocks(
    begins: Value, blocks: Value, size: int, state: Sequence[Value], step: Callable[..., Sequence[Value]]
) -> list[Value]:
    """`state = step(offset, *state)` for each of a string's blocks of `size` bytes.

    The inner loop runs until one of the strings ends. That one then drops out, so a long string costs only itself.
    """
    most = p.largest(blocks, 0)

    def until_one_ends(done: Value, *whole: Value) -> list[Value]:
        active = p.nonzero(blocks > done)
        stop, starts = p.reduce(p.gather(blocks, active), kind="min"), p.gather(begins, active)

        def one_block(block: Value, *part: Value) -> list[Value]:
            return [block + 1 < stop, block + 1, *step(starts + block * size, *part)]

        _, *parts = v.repeat(done < stop, [done, *(p.gather(x, active) for x in whole)], one_block)
        return [stop < most, stop, *(put(x, active, part) for x, part in zip(whole, parts, strict=True))]

    first = [p.broadcast_to(x, p.shape_of(begins)) for x in state]
    return [p.reshape_like(x, begins) for x in v.repeat(most > 0, [v.int32(0), *first], until_one_ends)[1:]]


def bucket(hashes: Value, buckets: int) -> Value:
    """Each uint64 modulo a positive int64, as int64."""
    if buckets <= FEW_BUCKETS or buckets & buckets - 1 == 0:
        return p.cast(hashes % buckets, INT64)
    # Long division, one bit of the quotient at a time.
    for bit in reversed(range(65 - buckets.bit_length())):
        hashes = p.where(hashes < buckets << bit, hashes, hashes - (buckets << bit))
    return p.cast(p.minimum(hashes, buckets - 1), INT64)
