"""FarmHash's Fingerprint64. It treats six classes of length apart; those that a batch lacks are skipped."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.elementwise import shift_left, shift_right
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.strings import MOST_BYTES
from graphferry.ir.primitives.words import rotate_right
from graphferry.oplib.hashes.words import Words, over_blocks, shift_mix, widened, word
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans

K0, K1, K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_SEED = 81


def _finish(first: Value, second: Value, factor: Value) -> Value:
    return shift_mix((second ^ shift_mix((first ^ second) * factor)) * factor) * factor


def _factor(lengths: Value) -> Value:
    return widened(lengths * 2) + K2


def _up_to_3(words: Words, begins: Value, lengths: Value) -> Value:
    first, middle, last = (p.gather(words.bytes, begins + at) for at in (0, shift_right(lengths, 1), lengths - 1))
    return shift_mix(widened(first + middle * 256) * K2 ^ widened(lengths + last * 4) * K0) * K2


def _up_to_7(words: Words, begins: Value, lengths: Value) -> Value:
    head = shift_left(words.four(begins), 3) + widened(lengths)
    return _finish(head, words.four(begins + lengths - 4), _factor(lengths))


def _up_to_16(words: Words, begins: Value, lengths: Value) -> Value:
    factor, head, tail = _factor(lengths), words.eight(begins) + K2, words.eight(begins + lengths - 8)
    return _finish(rotate_right(tail, bits=37) * factor + head, (rotate_right(head, bits=25) + tail) * factor, factor)


def _four_to_two(a: Value, b: Value, c: Value, d: Value, salt: Value) -> tuple[Value, Value]:
    return rotate_right(a + b, bits=43) + rotate_right(c, bits=30) + d, a + rotate_right(b + salt, bits=18) + c


def _both_ends(words: Words, begins: Value, lengths: Value, head: Value) -> tuple[Value, Value]:
    ends = begins + lengths
    last, before_last = words.eight(ends - 8) * _factor(lengths), words.eight(ends - 16) * K2
    return _four_to_two(head, words.eight(begins + 8), last, before_last, word(K2))


def _up_to_32(words: Words, begins: Value, lengths: Value) -> Value:
    return _finish(*_both_ends(words, begins, lengths, words.eight(begins) * K1), _factor(lengths))


def _up_to_64(words: Words, begins: Value, lengths: Value) -> Value:
    factor, head, ends = _factor(lengths), words.eight(begins) * K2, begins + lengths
    outer = _both_ends(words, begins, lengths, head)
    early = words.eight(begins + 16) * factor, words.eight(begins + 24)
    late = (outer[0] + words.eight(ends - 32)) * factor, (_finish(*outer, factor) + words.eight(ends - 24)) * factor
    return _finish(*_four_to_two(*early, *late, head), factor)


def _half_block(half: Sequence[Value], a: Value, b: Value) -> tuple[Value, Value]:
    start = a + half[0]
    total = start + half[1] + half[2]
    return total + half[3], rotate_right(b + start + half[3], bits=21) + rotate_right(total, bits=44) + start


def _block(words: Words, at: Value, state: Sequence[Value], factor: Value, weight: int) -> list[Value]:
    """Take 64 bytes into the seven words of state."""
    block, (x, y, z, v0, v1, w0, w1) = [words.eight(at + offset) for offset in range(0, 64, 8)], state
    x = rotate_right(x + y + v0 + block[1], bits=37) * factor ^ w1 * weight
    y = rotate_right(y + v1 + block[6], bits=42) * factor + v0 * weight + block[5]
    z = rotate_right(z + w0, bits=33) * factor
    return [z, y, x, *_half_block(block[:4], v1 * factor, x + w0), *_half_block(block[4:], z + w1, y + block[2])]


def _longer(words: Words, begins: Value, lengths: Value) -> Value:
    y = word(_SEED * K1 + 113)
    first = [words.eight(begins) + word(_SEED * K2), y, shift_mix(y * K2 + 113) * K2, *[word(0)] * 4]
    blocks = shift_right(lengths - 1, 6)
    x, y, z, v0, v1, w0, w1 = over_blocks(begins, blocks, 64, first, lambda at, *s: _block(words, at, s, word(K1), 1))
    # The last block overlaps the one before it.
    factor, w0 = widened((v.int32(z) & 0xFF) * 2) + K1, w0 + widened(lengths - 1 & 63)
    state = [x, y, z, v0 + w0, v1, v0 + w0 + w0, w1]
    x, y, z, v0, v1, w0, w1 = _block(words, begins + lengths - 64, state, factor, 9)
    return _finish(_finish(v0, w0, factor) + shift_mix(y) * K0 + z, _finish(v1, w1, factor) + x, factor)


_CLASSES: list[tuple[int, int, Callable[[Words, Value, Value], Value]]] = [
    (1, 3, _up_to_3), (4, 7, _up_to_7), (8, 16, _up_to_16), (17, 32, _up_to_32), (33, 64, _up_to_64),
    (65, MOST_BYTES, _longer),
]  # fmt: skip


def _with_class(hashes: Value, members: Value, compute: Callable[[Value], Value]) -> Value:
    def some() -> list[Value]:
        positions = p.nonzero(members)
        return [put(hashes, positions, compute(positions))]

    return p.cond(p.any_(members), some, lambda: [hashes])[0]


def fingerprint(text: Spans) -> Value:
    words, hashes = Words(text.data), p.full(p.shape_of(text.lengths), word(K2))
    for shortest, longest, function in _CLASSES:
        if shortest <= text.lengths.bounds[1] and text.lengths.bounds[0] <= longest:

            def compute(positions: Value, function: Callable[[Words, Value, Value], Value] = function) -> Value:
                chosen = text.take(positions)
                return function(words, chosen.begins, chosen.lengths)

            hashes = _with_class(hashes, (text.lengths >= shortest) & (text.lengths <= longest), compute)
    return hashes
