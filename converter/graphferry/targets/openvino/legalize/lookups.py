"""OpenVINO has no lookup table and cannot compare strings.

A perfect hash names the one key that a query can be, and a comparison with that key settles it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np

from graphferry.errors import ConversionError
from graphferry.ir import Array, Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64, UINT8
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.passes.rewriter import Rewriter
from graphferry.targets.openvino.legalize.int64_emulation import GREATEST, LEAST, high_word
from graphferry.targets.openvino.legalize.perfect_hash import PerfectHash, random_words, try_to_build
from graphferry.targets.openvino.legalize.strings import Strings, lengths_and_bytes, on_strings, outside_control_flow

T = TypeVar("T")

_ATTEMPTS = 64


def _first_success(attempt: Callable[[np.random.Generator], T | None]) -> T:
    rng = np.random.default_rng(0)  # so that a model always converts to the same file
    for _ in range(_ATTEMPTS):
        if (result := attempt(rng)) is not None:
            return result
    raise ConversionError("no hash tells this table's keys apart.", advice="convert to ONNX")


@dataclass(frozen=True)
class _IntegerIndex:
    keys: Value
    is_wide: bool
    hash: PerfectHash

    @classmethod
    def of(cls, keys: Keys) -> _IntegerIndex:
        stored = p.constant(keys.array)
        words = [keys.array.astype(np.int32)]
        if is_wide := not stored.within(LEAST, GREATEST):
            # Products spread bits only upwards, so the top bits of two words could cancel without a third.
            words += [(keys.array >> bits).astype(np.int32) for bits in (32, 48)]
        return cls(stored, is_wide, _first_success(lambda rng: try_to_build(words, rng)))

    def find(self, queries: Value) -> Value:
        words = [p.cast(queries, INT32)]
        if self.is_wide:
            words += [high_word(queries), shift_right(high_word(queries), 16)]
        candidates = self.hash.candidates(words)
        matches = p.equal(queries, p.gather(self.keys, candidates))
        return p.cast(p.where(matches, candidates, p.cast(p.size(self.keys), INT32)), INT64)


class _IntegerLookups(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.index = cache(_IntegerIndex.of)

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive is find:
            return self.index(node.attrs["keys"]).find(*inputs)
        return super().visit(node, inputs)


def hash_integer_lookups(graph: Graph) -> Graph:
    """This comes after strings have become positions, and before 64-bit values become words."""
    return _IntegerLookups().run(graph) if any(node.primitive is find for node in graph.walk()) else graph


def _row_sums(terms: Value, splits: Value) -> Value:
    sums = p.gather(p.row_splits(terms), splits)
    return p.slice_(sums, [1], [p.END]) - p.slice_(sums, [0], [-1])


def _places(lengths: Value) -> tuple[Value, Value, Value]:
    """For strings of these lengths: their splits, and for each byte its string and its place in that."""
    splits = p.row_splits(lengths)
    owners = p.row_ids(splits)
    return splits, owners, p.arange(p.last(splits)) - p.gather(splits, owners)


@dataclass(frozen=True)
class _StringIndex:
    """A string's two words are sums of its bytes, each times a random factor for its place."""

    begins: Value
    lengths: Value
    text: Value
    factors: Array
    hash: PerfectHash

    @classmethod
    def of(cls, keys: Keys) -> _StringIndex:
        lengths = np.fromiter(map(len, keys.array), np.int32, len(keys))
        ends = np.cumsum(lengths, dtype=np.int32)
        begins, text = ends - lengths, np.frombuffer(b"".join(keys.array), UINT8)
        places = np.arange(len(text), dtype=np.int32) - np.repeat(begins, lengths)
        # The bytes that follow let a query be compared with the last key, and never leave the vector empty.
        padded = np.concatenate([text, np.zeros(lengths.max() + 2, UINT8)])

        def attempt(rng: np.random.Generator) -> _StringIndex | None:
            factors = random_words(rng, 2, int(lengths.max()) + 1)
            terms = (np.append(np.int32(0), row[places] * (text + np.int32(1))) for row in factors)
            sums = [np.cumsum(each, dtype=np.int32) for each in terms]
            found = try_to_build([each[ends] - each[begins] for each in sums], rng)
            if found is None:
                return None
            return cls(p.constant(begins), p.constant(lengths), p.constant(padded), factors, found)

        return _first_success(attempt)

    def find(self, strings: Value) -> Value:
        lengths, text = lengths_and_bytes(strings)
        splits, owners, places = _places(lengths)
        places = p.minimum(places, self.factors.shape[1] - 1)
        terms = (p.gather(p.constant(row), places) * (p.cast(text, INT32) + 1) for row in self.factors)
        candidates = self.hash.candidates([_row_sums(each, splits) for each in terms])
        expected = p.gather(self.text, p.gather(p.gather(self.begins, candidates), owners) + places)
        differences = _row_sums(p.cast(p.not_equal(text, expected), INT32), splits)
        matches = p.equal(differences, 0) & p.equal(lengths, p.gather(self.lengths, candidates))
        return p.cast(p.where(matches, candidates, p.cast(p.size(self.lengths), INT32)), INT64)


@on_strings(find)
def _find_strings(queries: Strings, *, keys: Keys) -> Value:
    """Each string of the pool is looked up once, and its constants at conversion."""
    if not keys:
        return p.zeros(p.shape_of(queries.positions), INT64)
    with outside_control_flow() as scope:

        def look_up(vector: Value) -> Value:
            if vector.const is not None:
                return find(vector, keys=keys)
            if (index := scope.find(keys)) is None:
                index = scope.made[keys] = _StringIndex.of(keys)
            return _StringIndex.find(index, vector)

        found = p.concat(*map(look_up, queries.vectors), axis=0)
    return p.gather(found, queries.positions)


@on_strings(p.equal)
def _equal_strings(a: Strings, b: Strings) -> Value:
    for side in (a, b):
        constants = [vector.const for vector in side.vectors if vector.const is not None]
        if len(constants) == len(side.vectors):
            keys = Keys.among(*constants)
            return p.equal(_find_strings(a, keys=keys), _find_strings(b, keys=keys))
    with outside_control_flow():
        pools = a.pool_bytes(), b.pool_bytes()
    shape = p.shape_of(a.positions + b.positions)
    picks = [p.flatten(p.broadcast_to(side.positions, shape)) for side in (a, b)]
    first, second = (p.gather(lengths, each) for (_, lengths, _), each in zip(pools, picks, strict=True))
    splits, owners, places = _places(p.where(p.equal(first, second), first, 0))
    left, right = (
        p.gather(text, p.gather(p.gather(begins, each), owners) + places)
        for (begins, _, text), each in zip(pools, picks, strict=True)
    )
    differences = _row_sums(p.cast(p.not_equal(left, right), INT32), splits)
    return p.reshape(p.equal(first, second) & p.equal(differences, 0), shape)
