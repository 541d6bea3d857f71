"""SipHash-2-4, TensorFlow's keyed hash."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.words import join_words, rotate_right
from graphferry.oplib.hashes.words import Words, over_blocks, word
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans

_START = b"somepseudorandomlygeneratedbytes"


def _add_rotate_xor(a: Value, b: Value, bits: int) -> tuple[Value, Value]:
    return a + b, rotate_right(b, bits=64 - bits) ^ (a + b)


def _rounds(state: Sequence[Value], count: int) -> list[Value]:
    a, b, c, d = state
    for _ in range(count):
        (a, b), (c, d) = _add_rotate_xor(a, b, 13), _add_rotate_xor(c, d, 16)
        (a, d), (c, b) = _add_rotate_xor(rotate_right(a, bits=32), d, 21), _add_rotate_xor(c, b, 17)
        c = rotate_right(c, bits=32)
    return [a, b, c, d]


def _absorb(message: Value, state: Sequence[Value]) -> list[Value]:
    a, *rest = _rounds([*state[:3], state[3] ^ message], 2)
    return [a ^ message, *rest]


def siphash(text: Spans, key: Sequence[int]) -> Value:
    words = Words(text.data)
    state = [word(int.from_bytes(_START[8 * i : 8 * i + 8]) ^ key[i % 2]) for i in range(4)]
    state = over_blocks(text.begins, shift_right(text.lengths, 3), 8, state, lambda at, *s: _absorb(words.eight(at), s))
    a, b, c, d = _absorb(words.tail(text.begins, text.lengths) | join_words(v.int32(0), text.lengths * 2**24), state)
    a, b, c, d = _rounds([a, b, c ^ 0xFF, d], 4)
    return a ^ b ^ c ^ d
