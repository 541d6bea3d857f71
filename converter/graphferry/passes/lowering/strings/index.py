"""Look strings up by their bytes: a perfect hash names the one key that a query can be, and the bytes settle it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64, UINT8
from graphferry.ir.primitives.lookups import Keys
from graphferry.oplib.strings import vectors as v
from graphferry.passes.lowering.strings.perfect_hash import PerfectHash, first_success, random_words, try_to_build


@dataclass(frozen=True)
class StringIndex:
    """A string's two words are sums of its bytes, each times a random factor for its place."""

    begins: Value
    lengths: Value
    text: Value
    factors: Array
    hash: PerfectHash

    @classmethod
    def of(cls, keys: Keys) -> StringIndex:
        lengths = np.fromiter(map(len, keys.array), np.int32, len(keys))
        ends = np.cumsum(lengths, dtype=np.int32)
        begins, text = ends - lengths, np.frombuffer(b"".join(keys.array), UINT8)
        places = np.arange(len(text), dtype=np.int32) - np.repeat(begins, lengths)
        # The bytes that follow let a query be compared with the last key, and never leave the vector empty.
        padded = np.concatenate([text, np.zeros(lengths.max() + 2, UINT8)])

        def attempt(rng: np.random.Generator) -> StringIndex | None:
            factors = random_words(rng, 2, int(lengths.max()) + 1)
            terms = (np.append(np.int32(0), row[places] * (text + np.int32(1))) for row in factors)
            sums = [np.cumsum(each, dtype=np.int32) for each in terms]
            found = try_to_build([each[ends] - each[begins] for each in sums], rng)
            if found is None:
                return None
            return cls(p.constant(begins), p.constant(lengths), p.constant(padded), factors, found)

        return first_success(attempt)

    def find(self, splits: Value, text: Value) -> Value:
        """`find`, for strings that lie one after the other."""
        owners, places = v.places(splits)
        places = p.minimum(places, self.factors.shape[1] - 1)
        terms = (p.gather(p.constant(row), places) * (p.cast(text, INT32) + 1) for row in self.factors)
        candidates = self.hash.candidates([v.row_sums(each, splits) for each in terms])
        expected = p.gather(self.text, p.gather(p.gather(self.begins, candidates), owners) + places)
        differences = v.row_sums(v.int32(p.not_equal(text, p.cast(expected, text.dtype))), splits)
        matches = p.equal(differences, 0) & p.equal(v.differences(splits), p.gather(self.lengths, candidates))
        return p.cast(p.where(matches, candidates, v.count(self.lengths)), INT64)
