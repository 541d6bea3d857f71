"""The kinds of values that an input may be given. Each has a plain form, which a graph is likeliest to accept."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import DType

Sizes = tuple[int, ...]
_SMALL_POOL = 256  # a pool up to this size is gone through whole, however many trials that takes
_SHUFFLED_POOL = 2**16  # up to this size, no number comes twice before all have come
_WORDS = [word.encode() for word in ("", "ferry", "two words", "naïve", "渡し船")]


@dataclass
class Pool:
    """Hands out the numbers below `count`: both ends first, then all the others in turn if they are few."""

    count: int
    drawn: int = 0
    order: Array | None = None

    def take(self, wanted: int, rng: np.random.Generator) -> Array:
        turns = self.drawn + np.arange(wanted)
        self.drawn += wanted
        if self.count > _SHUFFLED_POOL:
            return np.where(turns == 0, self.count - 1, np.where(turns == 1, 0, rng.integers(self.count, size=wanted)))
        if self.order is None:
            self.order = np.array([self.count - 1, 0, *rng.permutation(np.arange(1, self.count - 1))])[: self.count]
        return np.where(turns < self.count, self.order[turns % self.count], rng.integers(self.count, size=wanted))

    @property
    def has_unseen(self) -> bool:
        return self.drawn < (self.count if self.count <= _SMALL_POOL else 2)


@dataclass
class Values:
    """Integers with no known meaning. `extent` is the size that they may refer to, such as a number of rows."""

    dtype: DType
    fill: int = 0
    pools: dict[Any, Pool] = field(default_factory=dict)

    def plain(self, shape: Sizes, extent: int) -> Array:
        return np.full(shape, self.fill, self.dtype)

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        return np.asarray(rng.integers(self.fill, max(extent, 2) + 1, shape)).astype(self.dtype)

    def _from_pool(self, key: Any, count: int, shape: Sizes, rng: np.random.Generator) -> Array:
        picks = self.pools.setdefault((key, count), Pool(count)).take(math.prod(shape), rng)
        return rng.permutation(picks).reshape(shape)


@dataclass
class Floats(Values):
    positive: bool = False  # every other draw is, for the sake of logarithms and roots

    def plain(self, shape: Sizes, extent: int) -> Array:
        return np.full(shape, 0.5, self.dtype)

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        self.positive = not self.positive
        parts = rng.uniform(0.05, 1, (2, *shape)) if self.positive else rng.standard_normal((2, *shape))
        return np.asarray(parts[0] + 1j * parts[1] if self.dtype in dtypes.COMPLEXES else parts[0]).astype(self.dtype)


@dataclass
class Flags(Values):
    """A mask, mostly on, since one that is off hides everything else."""

    def plain(self, shape: Sizes, extent: int) -> Array:
        return np.ones(shape, self.dtype)

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        flags = np.minimum(self._from_pool(None, 4, shape, rng), 1)
        return np.asarray(flags).astype(self.dtype)


@dataclass
class Choices(Values):
    """The keys of a table, and some that it lacks."""

    keys: Array = field(default_factory=lambda: np.array(_WORDS, object))

    def _misses(self) -> Array:
        return np.array(_WORDS, object) if self.dtype == dtypes.STRING else np.array([0, 7, 101], self.dtype)

    def plain(self, shape: Sizes, extent: int) -> Array:
        return self.keys[np.zeros(math.prod(shape), int)].reshape(shape)

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        size, misses = math.prod(shape), self._misses()
        is_miss = self._from_pool("miss", 5, (size,), rng) == 0
        drawn = misses[rng.integers(len(misses), size=size)]
        drawn[~is_miss] = self.keys[self._from_pool("key", len(self.keys), (int((~is_miss).sum()),), rng)]
        return drawn.reshape(shape)


@dataclass
class Ranged(Values):
    """Integers from `low` to `high`, both included: one `high` for all, or one for each column."""

    low: int = 0
    high: list[int] = field(default_factory=lambda: [1])
    ascending: bool = False

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        if len(self.high) > 1:
            columns = [self._from_pool(i, high - self.low + 1, shape[:-1], rng) for i, high in enumerate(self.high)]
            drawn = np.stack(columns, -1)
        else:
            drawn = self._from_pool(None, self.high[0] - self.low + 1, shape, rng)
        return np.asarray((np.sort(drawn) if self.ascending and shape else drawn) + self.low).astype(self.dtype)


@dataclass
class Extent(Values):
    """A size, or a shape that the other inputs fit in."""

    def plain(self, shape: Sizes, extent: int) -> Array:
        return np.full(shape, extent, self.dtype)

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        return np.asarray(extent + rng.integers(0, 3, shape)).astype(self.dtype)


@dataclass
class Partition(Values):
    """Row splits, or row lengths, over `extent` values."""

    as_lengths: bool = False

    def _from_cuts(self, cuts: Array, shape: Sizes, extent: int) -> Array:
        splits = np.concatenate([[0], np.sort(cuts), [extent]])
        return np.resize(np.diff(splits) if self.as_lengths else splits, shape).astype(self.dtype)

    def _cut_count(self, shape: Sizes) -> int:
        return max(math.prod(shape) - (1 if self.as_lengths else 2), 0)

    def plain(self, shape: Sizes, extent: int) -> Array:
        return self._from_cuts(np.linspace(0, extent, self._cut_count(shape) + 2).astype(int)[1:-1], shape, extent)

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        return self._from_cuts(rng.integers(0, extent + 1, self._cut_count(shape)), shape, extent)


@dataclass
class Coordinates(Values):
    """Distinct positions in row-major order, each part below `extent`."""

    def _at(self, flat: Array, shape: Sizes, extent: int) -> Array:
        rank = shape[1] if len(shape) == 2 else 1
        return np.resize(np.stack(np.unravel_index(flat, (extent,) * rank), -1), shape).astype(self.dtype)

    def plain(self, shape: Sizes, extent: int) -> Array:
        return self._at(np.arange(shape[0] if shape else 1) % extent ** math.prod(shape[1:2]), shape, extent)

    def random(self, shape: Sizes, extent: int, rng: np.random.Generator) -> Array:
        count, room = shape[0] if shape else 1, extent ** math.prod(shape[1:2])
        return self._at(np.sort(rng.choice(room, count, replace=count > room)), shape, extent)
