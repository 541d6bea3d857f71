"""MurmurHash64A with TensorFlow's seed, and the step of it that joins the fingerprints of a cross."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.oplib.hashes.words import Words, over_blocks, shift_mix, widened
from graphferry.oplib.strings.spans import Spans

_FACTOR, _SEED = 0xC6A4A7935BD1E995, 0xDECAFCAFFE


def _absorb(state: Value, message: Value) -> Value:
    return (state ^ shift_mix(message * _FACTOR) * _FACTOR) * _FACTOR


def _finish(state: Value) -> Value:
    return shift_mix(shift_mix(state) * _FACTOR)


def murmur(text: Spans) -> Value:
    words, first = Words(text.data), widened(text.lengths) * _FACTOR ^ _SEED
    blocks = shift_right(text.lengths, 3)
    (state,) = over_blocks(text.begins, blocks, 8, [first], lambda at, state: [_absorb(state, words.eight(at))])
    with_tail = (state ^ words.tail(text.begins, text.lengths)) * _FACTOR
    return _finish(p.where(p.equal(text.lengths & 7, 0), state, with_tail))


def fingerprint_cat(first: Value, second: Value) -> Value:
    return _finish(_absorb(first ^ _FACTOR, second))
