"""A hash without collisions, built at conversion and evaluated in wrapping int32 arithmetic.

One hash puts a key in a bucket of a few keys. Each bucket has a displacement, found by trial, that
sends its keys' second hashes to slots that no other key has.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from graphferry.ir import Array, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.support.errors import ConversionError

T = TypeVar("T")

_ATTEMPTS = 64
_SCRAMBLE = -1640531535  # 2**32 over the golden ratio
_TRIALS = 500  # for one size of bucket, after which other hashes are more promising


def first_success(attempt: Callable[[np.random.Generator], T | None]) -> T:
    rng = np.random.default_rng(0)  # so that a model always converts to the same file
    for _ in range(_ATTEMPTS):
        if (result := attempt(rng)) is not None:
            return result
    raise ConversionError("no hash tells this table's keys apart.", advice="please report this, with the keys")


def random_words(rng: np.random.Generator, *shape: int) -> Array:
    return rng.integers(*dtypes.limits(INT32), shape, np.int32, endpoint=True)


def _top_bits(hashes: Array, bits: int) -> Array:
    return (hashes >> 32 - bits) & (1 << bits) - 1


@dataclass(frozen=True)
class PerfectHash:
    factors: Array  # for each of the two hashes: an odd number for each word of a key
    displacements: Array  # for each bucket
    owners: Array  # for each slot, the position of a key

    def candidates(self, words: Sequence[Value]) -> Value:
        """For each query, the position of the only key that it can be."""

        def pick(table: Array, hashes: Value) -> Value:
            bits = len(table).bit_length() - 1
            return p.gather(p.constant(table), shift_right(hashes, 32 - bits) & len(table) - 1)

        first, second = (
            sum((word * int(factor) for word, factor in zip(words, row, strict=True)), p.constant(0, INT32))
            for row in self.factors
        )
        return pick(self.owners, (second ^ pick(self.displacements, first)) * _SCRAMBLE)


def try_to_build(words: Sequence[Array], rng: np.random.Generator) -> PerfectHash | None:
    """`words` has an int32 vector for each word of the keys. None means bad luck, or two equal keys."""
    count = len(words[0])
    bucket_bits, slot_bits = max((count // 2).bit_length(), 1), (count * 3 // 2).bit_length()
    factors = random_words(rng, 2, len(words)) | 1
    first, second = ((np.stack(words) * row[:, None]).sum(0, dtype=np.int32) for row in factors)
    buckets = _top_bits(first, bucket_bits)
    sizes = np.bincount(buckets)[buckets]
    displacements, owners = np.zeros(1 << bucket_bits, np.int32), np.full(1 << slot_bits, -1, np.int32)
    claims = owners.copy()
    by_bucket = np.argsort(buckets, kind="stable").astype(np.int32)
    # The largest buckets go first, while most slots are free. `waiting` has a row of keys for each bucket.
    for size in np.flatnonzero(np.bincount(sizes))[::-1]:
        waiting = by_bucket[sizes[by_bucket] == size].reshape(-1, size)
        for _ in range(_TRIALS):
            tried = displacements[buckets[waiting[:, 0]]] = random_words(rng, len(waiting))
            slots = _top_bits((second[waiting] ^ tried[:, None]) * np.int32(_SCRAMBLE), slot_bits)
            claims[slots] = waiting
            placed = ((claims[slots] == waiting) & (owners[slots] < 0)).all(1)
            owners[slots[placed]] = waiting[placed]
            if not len(waiting := waiting[~placed]):
                break
        else:
            return None
    return PerfectHash(factors, displacements, np.maximum(owners, 0))
