"""Stateless random ops are functions of their seeds, and give TensorFlow's own numbers.

Where a seed is not known, as when it comes from a stateful op, the runtime's generator stands in.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphferry.frontends.registry import Effect, Role
from graphferry.frontends.tensorflow.ops.random import random_numbers
from graphferry.frontends.tensorflow.registry import translates
from graphferry.frontends.tensorflow.translating.dropout import fraction_bits
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, FLOAT64, INT32, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.words import join_words
from graphferry.oplib.arguments import scalar, sizes
from graphferry.oplib.bitcast import bitcast
from graphferry.oplib.hashes import philox
from graphferry.oplib.hashes.words import bucket, word
from graphferry.oplib.ranks import shaped

_SCRAMBLING_KEY = 0x3EC8F720, 0x02461E29
_PHILOX, _AUTOMATIC = 1, 3  # the algorithms that a CPU has, which are one
_SMALLEST_UNIFORM = 1e-7  # whose logarithm is taken
_TAKES = {"shape": Role.SIZE}


class _Generator(NamedTuple):
    counter: list[Value]
    key: list[Value]

    def words(self, shape: Value, per_number: int) -> list[Value]:
        """The four words of each block, for enough blocks."""
        return philox.blocks(self.counter, self.key, (p.product(shape) * per_number + 3) // 4)


def _as_word(x: Value) -> Value:
    """An int32 keeps its sign."""
    if x.dtype.itemsize == 4:
        low = p.cast(x, INT32)
        return join_words(low, -p.cast(x < 0, INT32))
    parts = bitcast(x, type=INT32)
    return join_words(p.gather(parts, 0, axis=-1), p.gather(parts, 1, axis=-1))


def _words_of(vector: Value, count: int) -> list[Value]:
    return [half for position in range(count) for half in philox.halves(p.gather(vector, position))]


def _seeded(seed: Value) -> _Generator:
    mixed = philox.philox(_words_of(_as_word(shaped(seed, [2], "the seed")), 2), list(map(word, _SCRAMBLING_KEY)))
    return _Generator([word(0), word(0), *mixed[2:]], mixed[:2])


def _generator(seeds: Sequence[Any]) -> _Generator | None:
    """From a seed, or from a key, a counter and an algorithm."""
    if not all(isinstance(each, Value) for each in seeds):
        return None
    if len(seeds) == 1:
        return _seeded(seeds[0])
    key, counter, algorithm = seeds
    p.check(p.equal(algorithm, _PHILOX) | p.equal(algorithm, _AUTOMATIC), "the algorithm is not Philox")
    counter = shaped(p.slice_(counter, [0], [2]), [2], "the counter")
    return _Generator(_words_of(counter, 2), _words_of(shaped(key, [1], "the key"), 1))


def _interleaved(columns: Sequence[Value], shape: Value) -> Value:
    return p.reshape(p.slice_(p.flatten(p.stack(columns, 1)), [0], [p.product(shape)]), shape)


def _low_bits(words: Value, count: int, dtype: DType) -> Value:
    return p.cast(p.cast(words & 2**count - 1, INT32), dtype)


def _fractions(generator: _Generator, shape: Value, dtype: DType) -> list[Value]:
    """The low bits of each word, or of each two, are those of a float in [0, 1)."""
    if dtype != FLOAT64:
        bits = fraction_bits(dtype)
        return [_low_bits(words, bits, FLOAT32) * 2.0**-bits for words in generator.words(shape, 1)]
    words, fractions = generator.words(shape, 2), []
    for high, low in (words[:2], words[2:]):
        rest = _low_bits(shift_right(low, 16), 16, dtype) * 2.0**-36 + _low_bits(low, 16, dtype) * 2.0**-52
        fractions.append(_low_bits(high, 20, dtype) * 2.0**-20 + rest)
    return fractions


def _integers(generator: _Generator, shape: Value, dtype: DType) -> Value:
    """As uint64, with as many random bits as the type has."""
    words = generator.words(shape, dtype.itemsize // 4)
    return _interleaved(words if dtype.itemsize == 4 else [philox.joined(*words[:2]), philox.joined(*words[2:])], shape)


@translates("StatelessRandomGetKeyCounter")
def key_and_counter(seed: Value) -> list[Value]:
    counter, key = _seeded(seed)
    return [p.stack([philox.joined(*key)]), p.stack([philox.joined(*counter[:2]), philox.joined(*counter[2:])])]


@translates("StatelessRandomGetAlg")
def algorithm() -> Value:
    return p.constant(_PHILOX, INT32)


@translates("StatelessRandomGetKeyCounterAlg")
def key_counter_and_algorithm(seed: Value) -> list[Value]:
    return [*key_and_counter(seed), algorithm()]


@translates("StatelessRandomUniform", "StatelessRandomUniformV2", effect=Effect.DRAWS, takes=_TAKES)
def uniform(shape: Value, *seeds: Any, dtype: DType, stream: Iterator[int]) -> Value:
    if (generator := _generator(seeds)) is None:
        return random_numbers.uniform(shape, dtype=dtype, stream=stream)
    shape = sizes(shape, "shape")
    return p.cast(_interleaved(_fractions(generator, shape, dtype), shape), dtype)


@translates("StatelessRandomNormal", "StatelessRandomNormalV2", effect=Effect.DRAWS, takes=_TAKES)
def normal(shape: Value, *seeds: Any, dtype: DType, stream: Iterator[int]) -> Value:
    """By Box and Muller, each two uniform numbers give two normal ones."""
    if (generator := _generator(seeds)) is None:
        return random_numbers.normal(shape, dtype=dtype, stream=stream)
    shape = sizes(shape, "shape")
    fractions, columns = _fractions(generator, shape, FLOAT64 if dtype == FLOAT64 else FLOAT32), []
    for first, second in zip(fractions[::2], fractions[1::2], strict=True):
        radius, angle = f.sqrt(-2 * f.log(p.maximum(first, _SMALLEST_UNIFORM))), 2 * math.pi * second
        columns += [f.sin(angle) * radius, f.cos(angle) * radius]
    return p.cast(_interleaved(columns, shape), dtype)


@translates(
    "StatelessRandomUniformInt", "StatelessRandomUniformIntV2", ignores=["dtype"], effect=Effect.DRAWS, takes=_TAKES
)
def uniform_integers(shape: Value, *others: Any, stream: Iterator[int]) -> Value:
    if (generator := _generator(others[:-2])) is None:
        return random_numbers.uniform_integers(shape, *others, stream=stream)
    low, high, shape = scalar(others[-2], "minval"), scalar(others[-1], "maxval"), sizes(shape, "shape")
    p.check((low < high) | p.equal(p.product(shape), 0), "minval is not below maxval")
    bits, span = _integers(generator, shape, low.dtype), p.where(low < high, _as_word(high) - _as_word(low), 1)
    if span.const is not None and span.const < 2**63:
        return p.cast(bucket(bits, int(span.const)), low.dtype) + low
    return p.cast(bits % span, low.dtype) + low


@translates("StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2", takes=_TAKES)
def full_integers(shape: Value, *seeds: Value, dtype: DType) -> Value:
    generator = _generator(seeds)
    assert generator is not None
    return p.cast(_integers(generator, sizes(shape, "shape"), dtype), dtype)
