"""OpenVINO has no lookup table and cannot compare strings.

A perfect hash names the one key that a query can be, and a comparison with that key settles it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from graphferry.ir import Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64, STRING
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.joined import splits_of
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.oplib.strings.spans import Spans, same_strings
from graphferry.passes.batching import batch_nodes, pieces
from graphferry.passes.lowering.expansions import expand_pieces
from graphferry.passes.lowering.strings.index import StringIndex
from graphferry.passes.lowering.strings.perfect_hash import PerfectHash, first_success, try_to_build
from graphferry.passes.rewriter import Rewriter
from graphferry.targets.openvino.legalize.int64_emulation import GREATEST, LEAST, high_word
from graphferry.targets.openvino.legalize.strings import Strings, lengths_and_bytes, on_strings, outside_control_flow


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
        return cls(stored, is_wide, first_success(lambda rng: try_to_build(words, rng)))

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


def _is_lookup_of_strings(node: Node) -> bool | None:
    is_chosen = node.primitive is find and node.inputs[0].dtype == STRING and node.inputs[0].const is None
    return (is_chosen and bool(node.attrs["keys"]) and node.outputs[0].scope is node.inputs[0].scope) or None


def _find_together(nodes: Sequence[Node], parts: Sequence[Value]) -> list[Value]:
    """Each string is looked up among all the keys, and then its number and its feature's as one integer."""
    vocabularies = [node.attrs["keys"].array for node in nodes]
    every = Keys.among(*vocabularies)
    numbers, slots = {key: number for number, key in enumerate(every.array)}, len(every) + 1
    pairs = Keys(np.array([i * slots + numbers[key] for i, keys in enumerate(vocabularies) for key in keys], INT64))
    vectors = list(map(p.flatten, parts))
    splits = splits_of(vectors)
    found = StringIndex.of(every).find(*Spans.of(p.concat(*vectors, axis=0)).packed())
    owners = p.row_ids(splits)
    places = find(p.gather(p.constant(np.arange(len(nodes)) * slots, INT64), owners) + found, keys=pairs)
    counts = np.array(list(map(len, vocabularies)), INT64)
    own = p.maximum(places - p.gather(p.constant(np.cumsum(counts) - counts), owners), 0)
    # A string that is not found is past the last feature's keys, and so past its own.
    return pieces(p.minimum(own, p.gather(p.constant(counts), owners)), splits, parts)


def batch_string_lookups(graph: Graph) -> Graph:
    """A lookup of strings is two hundred operators."""
    return expand_pieces(batch_nodes(graph, _is_lookup_of_strings, _find_together))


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
                index = scope.made[keys] = StringIndex.of(keys)
            lengths, text = lengths_and_bytes(vector)
            return StringIndex.find(index, p.row_splits(lengths), text)

        found = p.concat(*map(look_up, queries.vectors), axis=0)
    return p.gather(found, queries.positions)


@on_strings(p.equal)
def _equal_strings(a: Strings, b: Strings) -> Value:
    for side in (a, b):
        constants = [vector.const for vector in side.vectors if vector.const is not None]
        if len(constants) == len(side.vectors):
            keys = Keys.among(*constants)
            return p.equal(_find_strings(a, keys=keys), _find_strings(b, keys=keys))
    shape = p.shape_of(a.positions + b.positions)
    left, right = (Spans(*replace(x, positions=p.flatten(p.broadcast_to(x.positions, shape))).spans()) for x in (a, b))
    return p.reshape(same_strings(left, right), shape)
