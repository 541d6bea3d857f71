"""Ragged tensors packed as variants, and vectors and lists of them, which is how tf.map_fn hands on ragged rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64
from graphferry.oplib.scatter_nd import replace_rows
from graphferry.support.errors import InvalidGraphError

_DIFFERENT = "the ragged tensors of a list differ in their type, rank or dense dimensions"


@dataclass(frozen=True, eq=False)
class Ragged:
    """Its splits are valid, and int64. Without any it is a dense tensor."""

    splits: Sequence[Value]
    values: Value

    @property
    def count(self) -> Value:
        return p.dim(self.splits[0], 0) - 1 if self.splits else p.dim(self.values, 0)

    def row(self, index: Value) -> Ragged:
        start, stop = (p.gather(self.splits[0], at) for at in (index, index + 1))
        levels = []
        for splits in self.splits[1:]:
            own = p.slice_(splits, [start], [stop + 1])
            start, stop = p.gather(splits, start), p.gather(splits, stop)
            levels.append(own - start)
        return Ragged(levels, p.slice_(self.values, [start], [stop]))

    def rows(self, indices: Value) -> Ragged:
        levels = []
        for splits in self.splits:
            starts = p.gather(splits, indices)
            levels.append(p.row_splits(p.gather(splits, indices + 1) - starts))
            indices = p.ranges(starts, levels[-1])
        return Ragged(levels, p.gather(self.values, indices))

    def as_one_row(self) -> Ragged:
        if self.values.rank == 0:
            raise InvalidGraphError("a scalar cannot be a row of a ragged tensor.")
        return Ragged([p.vector([0, self.count]), *self.splits], self.values)

    def without_rows(self) -> Ragged:
        inner = [dim if isinstance(dim, int) else 0 for dim in self.values.dims[1:]]
        return Ragged([p.vector([0])] * len(self.splits), p.constant(np.zeros([0, *inner], self.values.dtype)))

    def joined(self, other: Ragged) -> Ragged:
        first, second = self.values, other.values
        if (len(self.splits), first.dtype, first.rank) != (len(other.splits), second.dtype, second.rank):
            raise InvalidGraphError(f"{_DIFFERENT}.")
        # Until there is a row, the dense dimensions that are open stand as 0.
        token = p.check(p.equal(self.count, 0) | p.equal(p.dims(first, 1), p.dims(second, 1)), _DIFFERENT)
        if first.dims[1:] != second.dims[1:]:
            first = p.reshape(first, [p.after(p.dim(first, 0), token), p.dims(second, 1)])
        pairs = zip(self.splits, other.splits, strict=True)
        splits = [p.concat(a, p.slice_(b, [1], [p.END]) + p.last(a), axis=0) for a, b in pairs]
        return Ragged(splits, p.concat(first, second, axis=0))


@dataclass(frozen=True, eq=False)
class RaggedList:
    """Each write adds a row to `store`, so no element is padded."""

    length: Value
    store: Ragged | None = None  # None until an element tells the type and the ranks
    places: Value | None = None  # each element's row, or -1; None where these are the rows in order

    @classmethod
    def blank(cls, length: Value) -> RaggedList:
        return cls(length, None, p.full([length], -1, INT64))

    def positions(self) -> Value:
        return p.arange(self.length) if self.places is None else self.places

    def _written_store(self, places: Value) -> tuple[Ragged, Value]:
        if self.store is None:
            raise InvalidGraphError("nothing is written to this list of ragged tensors.")
        return self.store, p.checked_indices(places, self.store.count, "the row of an element that was never written")

    def item(self, index: Value) -> Ragged:
        store, place = self._written_store(index if self.places is None else p.gather(self.places, index))
        return store.row(place)

    def written(self, index: Value, item: Ragged) -> RaggedList:
        row = item.as_one_row()
        store = self.store or row.without_rows()
        return replace(self, store=store.joined(row), places=self._places_after(index, store.count))

    def _places_after(self, index: Value, row: Value) -> Value:
        return p.where(p.equal(p.arange(self.length), index), row, self.positions())

    def without_writes(self) -> RaggedWrites:
        return RaggedWrites(self.length, self.store and self.store.without_rows(), p.zeros([0], INT64))

    def with_writes(self, writes: RaggedList) -> RaggedList:
        if writes.store is None:
            return self
        store, indices = self.store or writes.store.without_rows(), writes.positions()
        rows = p.arange(p.dim(indices, 0)) + store.count
        places = replace_rows(self.positions(), p.checked_indices(indices, p.dim(self.positions(), 0)), rows)
        return replace(self, store=store.joined(writes.store), places=places)

    def stacked(self) -> Ragged:
        store, places = self._written_store(self.positions())
        return store if self.places is None else store.rows(places)


class RowsNeeded(Exception):
    """A loop reads a list of ragged tensors that it also writes."""


class RaggedWrites(RaggedList):
    """Some writes to a list, kept apart from its other rows. Here `places` has the index of each write."""

    def _written_store(self, places: Value) -> tuple[Ragged, Value]:
        raise RowsNeeded

    def _places_after(self, index: Value, row: Value) -> Value:
        return p.concat(self.positions(), p.vector([index]), axis=0)
