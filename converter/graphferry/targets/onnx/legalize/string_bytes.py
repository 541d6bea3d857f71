"""Standard ONNX cannot read the bytes of a string. Two operators that are built into onnxruntime can.

Tokenizer cuts strings into characters. MurmurHash3 of up to four bytes can be undone, so no table of all
characters is needed, and none is unknown.
"""

from __future__ import annotations

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import INT32, STRING, UINT32
from graphferry.ir.primitives.elementwise import shift_left, shift_right
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.strings import string_spans
from graphferry.oplib.strings import vectors as v
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers

RUNTIME_DOMAIN = "com.microsoft"
NEEDS_ONNXRUNTIME = (
    "the ONNX file needs onnxruntime: it reads the bytes of strings with Tokenizer and MurmurHash3, "
    "which are built into onnxruntime but are not standard ONNX"
)
# Tokenizer pads to the longest string, so strings are read in classes of length, each four times the last.
_CLASSES = [32 * 4**power for power in range(10)]
_USUAL_CLASSES = 3  # the others are looked for only if a string is longer than these
_NEVER = r"^\x01\x02\b\B"  # a separator that is ruled out by a string's first bytes
_C1, _C2, _F1, _F2, _ADDED = 0xCC9E2D51, 0x1B873593, 0x85EBCA6B, 0xC2B2AE35, 0xE6546B64
_OTHER_SEED = 1 << 19  # the first is 0; this bit becomes the lowest of the hash only if there are four bytes
_SLOTS, _PADDING = 2**13, 128  # in 13 bits, the hashes of ASCII and of the padding all differ


@primitive()
def characters(strings: Value) -> Value:
    """A row of characters for each of a vector of strings, filled up with empty ones. It must not be empty."""
    return emit(characters, [strings], Spec(STRING, [strings.dims[0], None]))


@primitive()
def keep_longer(strings: Value, *, than: int) -> Value:
    """Likewise a column of the strings that have more characters, and empty ones; no column if there are none."""
    return emit(keep_longer, [strings], Spec(STRING, [strings.dims[0], None]), than=than)


@primitive()
def murmur3(strings: Value, *, seed: int) -> Value:
    return emit(murmur3, [strings], Spec(INT32, strings.shape), seed=seed)


@lowers(characters, keep_longer)
def tokenizer(b: Builder, strings: str, *, than: int = 0) -> str:
    separators = [_NEVER if than else ""]
    return b.op(
        "Tokenizer", strings, domain=RUNTIME_DOMAIN, separators=separators, mark=0, mincharnum=than + 1, pad_value=""
    )


@lowers(murmur3)
def murmur_hash(b: Builder, strings: str, *, seed: int) -> str:
    return b.op("MurmurHash3", strings, domain=RUNTIME_DOMAIN, seed=seed, positive=0)


def _rotated(x: Value, bits: int) -> Value:
    return shift_left(x, bits) | shift_right(x, 32 - bits)


def _ascii_table() -> Value:
    """By a hash's low bits, what turns it into its ASCII code by xor. Any other hash gives more than a byte."""
    codes = p.constant(np.arange(_PADDING + 1), UINT32)
    x = p.where(codes < _PADDING, _rotated(codes * _C1, 15) * _C2 ^ 1, 0)
    x = (x ^ shift_right(x, 16)) * _F1
    x = (x ^ shift_right(x, 13)) * _F2
    hashes = v.int32(x ^ shift_right(x, 16)).const
    assert hashes is not None
    table = np.arange(_SLOTS, dtype=INT32) ^ 256
    table[hashes & _SLOTS - 1] = hashes ^ np.arange(_PADDING + 1)
    return p.constant(table)


def _before_finishing(hashes: Value) -> Value:
    x = p.cast(hashes, UINT32)
    x = (x ^ shift_right(x, 16)) * pow(_F2, -1, 2**32)
    x = (x ^ shift_right(x, 13) ^ shift_right(x, 26)) * pow(_F1, -1, 2**32)
    return x ^ shift_right(x, 16)


def _unscrambled(x: Value) -> Value:
    return _rotated(x * pow(_C2, -1, 2**32), 17) * pow(_C1, -1, 2**32)


def _wide_characters(chars: Value) -> tuple[Value, Value]:
    """For characters of two to four bytes: those bytes as a little-endian int32, and their number."""
    state, other = (_before_finishing(murmur3(chars, seed=seed)) for seed in (0, _OTHER_SEED))
    two, three = v.int32(_unscrambled(state ^ 2)), v.int32(_unscrambled(state ^ 3))
    four = v.int32(_unscrambled(_rotated(((state ^ 4) - _ADDED) * pow(5, -1, 2**32), 19)))
    is_two, is_four = p.equal(two & ~0x3F1F, 0x80C0), p.equal((state ^ other) & 1, 1)
    return p.where(is_four, four, p.where(is_two, two, three)), p.where(is_four, 4, 3 - v.int32(is_two))


def _read(strings: Value) -> list[Value]:
    """`string_spans`, for strings of like lengths."""
    grid = characters(strings)
    chars, hashes = p.flatten(grid), p.flatten(murmur3(grid, seed=0))
    codes = p.gather(_ascii_table(), hashes & _SLOTS - 1) ^ hashes
    firsts = p.arange(v.count(strings) + 1) * v.int32(p.dim(grid, 1))

    def ascii_only() -> list[Value]:
        widths = p.reshape_like(v.int32(codes < _PADDING), grid)
        return [v.but_last(firsts), p.reduce(widths, kind="sum", axes=[1]), codes & 0x7F]

    def any_text() -> list[Value]:
        wide = p.nonzero(p.not_equal(codes & -256, 0))
        found = _wide_characters(p.gather(chars, wide))
        words, widths = put(codes, wide, found[0]), put(v.int32(codes < _PADDING), wide, found[1])
        splits = p.row_splits(widths)
        owners, places = v.places(splits)
        data = v.int32(shift_right(p.cast(p.gather(words, owners), UINT32), p.cast(places * 8, UINT32))) & 0xFF
        offsets = p.gather(splits, firsts)
        return [v.but_last(offsets), v.differences(offsets), data]

    return p.cond(p.in_range(codes, _PADDING + 1), ascii_only, any_text)


def _classes(strings: Value, past_first: Value) -> Value:
    """The class of each string. `past_first` is `keep_longer` for the first class."""

    def promote(classes: Value, members: Value, numbers: range) -> list[Value]:
        for number in numbers:
            left = p.concat(p.gather(strings, members), p.constant([b""], STRING), axis=0)
            members = p.gather(members, _kept(keep_longer(left, than=_CLASSES[number])))
            classes = put(classes, members, p.full(p.shape_of(members), number + 1, INT32))
        return [classes, members]

    members = _kept(past_first)
    classes = put(p.zeros(p.shape_of(strings), INT32), members, p.full(p.shape_of(members), 1, INT32))
    classes, members = promote(classes, members, range(1, _USUAL_CLASSES))
    rare = range(_USUAL_CLASSES, len(_CLASSES))
    found = p.cond(p.size(members) > 0, lambda: promote(classes, members, rare)[:1], lambda: [classes])
    return p.reshape_like(found[0], strings)


def _kept(column: Value) -> Value:
    return p.nonzero(p.flatten(p.not_equal(column, b"")))


def _read_by_class(strings: Value, classes: Value) -> list[Value]:
    zeros = p.zeros(p.shape_of(strings), INT32)

    def read_class(number: Value, begins: Value, lengths: Value, data: Value) -> list[Value]:
        members = p.nonzero(p.equal(classes, number))
        own = _read(p.gather(strings, members))
        following = p.reduce(p.where(classes > number, classes, len(_CLASSES) + 1), kind="min")
        spans = put(begins, members, own[0] + v.count(data)), put(lengths, members, own[1])
        return [following <= len(_CLASSES), following, *spans, p.concat(data, own[2], axis=0)]

    return p.loop(p.constant(True), [p.reduce(classes, kind="min"), zeros, zeros, v.int32([0])], read_class)[1:]


@works_around(string_spans)
def read_strings(strings: Value) -> list[Value]:
    def some() -> list[Value]:
        longer = keep_longer(strings, than=_CLASSES[0])
        are_short = p.equal(p.size(longer), 0)
        return p.cond(are_short, lambda: _read(strings), lambda: _read_by_class(strings, _classes(strings, longer)))

    # For no strings, Tokenizer's result has the wrong rank.
    return p.cond(p.size(strings) > 0, some, lambda: [v.int32([]), v.int32([]), v.int32([0])])
