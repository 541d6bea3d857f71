"""Philox 4x32-10, the counter-based generator of Salmon et al. Each 32-bit word is held in a uint64."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, UINT64
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.oplib.hashes.words import widened
from graphferry.oplib.strings.vectors import repeat

_ROUNDS = 10
_FACTORS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_LOW_WORD = 2**32 - 1


def halves(x: Value) -> list[Value]:
    """The low and the high word of a uint64."""
    return [x & _LOW_WORD, shift_right(x, 32)]


def joined(low: Value, high: Value) -> Value:
    return low | high * 2**32


def philox(counter: Sequence[Value], key: Sequence[Value]) -> list[Value]:
    """Four random words, from a counter of four and a key of two."""
    factors, key_steps = p.constant(_FACTORS, UINT64), p.constant(_KEY_STEPS, UINT64)

    # The even words are one tensor and the odd ones another, in a loop: without 64 bits, each step is many operators.
    def one_round(done: Value, even: Value, odd: Value, keys: Value) -> list[Value]:
        low, high = halves(p.gather(even * factors, p.constant([1, 0], INT32), axis=even.rank - 1))
        return [done + 1 < _ROUNDS, done + 1, high ^ odd ^ keys, low, (keys + key_steps) & _LOW_WORD]

    first = [p.constant(0, INT32), p.stack(counter[::2], -1), p.stack(counter[1::2], -1), p.stack(key)]
    _, *last, _ = repeat(p.constant(True), first, one_round)
    even, odd = (p.reshape_like(words, first[1]) for words in last)
    return [p.gather(words, position, axis=words.rank - 1) for position in range(2) for words in (even, odd)]


def blocks(counter: Sequence[Value], key: Sequence[Value], count: Value) -> list[Value]:
    """The four words for each of `count` counters from this one on, each as a vector."""
    carry, counters = widened(p.arange(p.cast(count, INT32))), []
    for word in counter:
        low, carry = halves(word + carry)
        counters.append(low)
    return philox(counters, key)
