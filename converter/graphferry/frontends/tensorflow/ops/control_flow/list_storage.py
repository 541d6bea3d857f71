"""A TensorList as plain tensors, since OpenVINO has no sequences: its elements are the rows of one tensor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import elements_of
from graphferry.ir.dtypes import INT32, INT64, DType
from graphferry.support.errors import ConversionError, InvalidGraphError

# An element shape: an int64 scalar for each dimension, -1 where it is unknown. None where the rank is.
Sizes: TypeAlias = tuple[Value, ...] | None

UNKNOWN_SHAPE = "the list has no element that tells its shape, and its element_shape is not fully defined"
OTHER_SHAPE = "the shapes of a list's elements differ from each other or from its element_shape"
OTHER_LENGTH = "the lists that are added differ in length"
OTHER_TERM = "the elements that are added differ in shape"


def same_size(first: Value, second: Value) -> bool:
    """Whether two scalars are known at conversion to be equal."""
    return surely(p.equal(first, second)) or first is second


def surely(condition: Value) -> bool:
    return condition.const is not None and bool(condition.const.all())


def is_given(size: Value) -> Value:
    return p.not_equal(size, -1)


def sizes_of(x: Value, start: int = 0) -> tuple[Value, ...]:
    return tuple(p.dim(x, axis) for axis in range(start, x.rank))


def parse_sizes(element_shape: Value) -> Sizes:
    if element_shape.rank == 0:
        return None
    if (known := elements_of(element_shape)) is None or known.ndim > 1:
        raise ConversionError("the rank of this list's elements is unknown.", advice="give it an element_shape")
    sizes = p.as_size(element_shape)
    return tuple(p.gather(sizes, axis) for axis in range(len(known)))


def merge_sizes(first: Sizes, second: Sizes) -> Sizes:
    if first is None or second is None:
        return second if first is None else first
    if len(first) != len(second):
        raise InvalidGraphError(f"{OTHER_SHAPE}.")
    for a, b in zip(first, second, strict=True):
        if a is not b:
            p.check(~is_given(a) | ~is_given(b) | p.equal(a, b), OTHER_SHAPE)
    return tuple(p.where(is_given(a), a, b) for a, b in zip(first, second, strict=True))


def resized(x: Value, sizes: Sequence[Value], start: int = 0) -> Value:
    """`x` cut or padded with zeros, so that its dimensions from `start` on begin with `sizes`."""
    for axis, size in enumerate(sizes, start):
        if not same_size(p.dim(x, axis), size):
            before, after = p.dims(x, 0, axis), p.dims(x, axis + 1)
            padding = p.zeros([before, p.maximum(size - p.dim(x, axis), 0), after], x.dtype)
            joined = p.concat(p.slice_(x, [0], [size], axes=[axis]), padding, axis=axis)
            x = p.reshape(joined, [before, size, after])
    return x


@dataclass(frozen=True, eq=False)
class TensorList:
    """Elements that were never written are zeros, and those smaller than others are padded with zeros."""

    dtype: DType
    declared: Sizes
    length: Value
    capacity: Value  # -1 for no limit
    rows: Value | None = None  # None until an element tells the rank
    shapes: Value | None = None  # each element's shape, -1 if it is not written; None for scalars too
    uniform: bool = True  # no written element is padded
    complete: bool = False  # every element is written
    # The index and the item, if no other element is written. `replace` drops it.
    only_item: tuple[Value, Value] | None = field(default=None, init=False)

    @classmethod
    def blank(cls, dtype: DType, declared: Sizes, length: Value) -> TensorList:
        return cls(dtype, declared, length, p.as_size(-1), complete=surely(p.equal(length, 0)))

    def with_rank(self, rank: int) -> TensorList:
        """The same list, with rows."""
        if self.declared is not None and len(self.declared) != rank:
            raise InvalidGraphError(f"{OTHER_SHAPE}.")
        if self.rows is None:
            return self._allocated([p.maximum(size, 0) for size in self.declared or [p.as_size(0)] * rank])
        if self.rows.rank != rank + 1:
            raise ConversionError("the elements of this list differ in rank.", advice="reshape them to one rank")
        return self

    def _allocated(self, sizes: Sequence[Value]) -> TensorList:
        shapes = p.full([self.length, len(sizes)], -1, INT64) if sizes else None
        return replace(self, rows=p.zeros([self.length, *sizes], self.dtype), shapes=shapes)

    def holding(self, items: Value) -> TensorList:
        """A list like this one, of the rows of `items`."""
        count, sizes = p.dim(items, 0), sizes_of(items, 1)
        if self.declared is not None:
            if len(self.declared) != len(sizes):
                raise InvalidGraphError(f"{OTHER_SHAPE}.")
            token = p.passed()
            for want, have in zip(self.declared, sizes, strict=True):
                token += p.check(~is_given(want) | p.equal(want, have) | p.equal(count, 0), OTHER_SHAPE)
            sizes = tuple(p.where(is_given(want), want, have) for want, have in zip(self.declared, sizes, strict=True))
            if not all(map(same_size, sizes, sizes_of(items, 1))):
                items = p.reshape(items, [p.after(count, token), *sizes])
        shapes = p.broadcast_to(p.vector(sizes), [count, len(sizes)]) if sizes else None
        return replace(self, length=count, rows=items, shapes=shapes, uniform=True, complete=True)

    def holding_uneven(self, joined: Value, lengths: Value) -> TensorList:
        """A list like this one, of items of these lengths that lie end to end."""
        inner = p.dims(joined, 1)
        others = p.broadcast_to(inner, [p.size(lengths), joined.rank - 1])
        shapes = p.concat(p.unsqueeze(lengths, axes=[1]), others, axis=1)
        if self.declared is not None:
            if len(self.declared) != joined.rank:
                raise InvalidGraphError(f"{OTHER_SHAPE}.")
            wanted = p.vector(self.declared)
            p.check(p.equal(shapes, wanted) | ~is_given(wanted), OTHER_SHAPE)
        lengths = p.cast(lengths, INT32)
        starts, place = p.slice_(p.row_splits(lengths), [0], [-1]), p.arange(p.largest(lengths, 0))
        is_inside = place < p.unsqueeze(lengths, axes=[1])
        padded = p.concat(p.zeros([1, inner], joined.dtype), joined, axis=0)
        rows = p.gather(padded, p.where(is_inside, p.unsqueeze(starts, axes=[1]) + place + 1, 0))
        return replace(self, rows=rows, shapes=shapes, uniform=False, complete=True)

    def joined(self, other: TensorList) -> TensorList:
        """This list's elements, then those of a list with the same element_shape."""
        length = self.length + other.length
        ranked = self.rows if other.rows is None else other.rows
        if ranked is None:
            return replace(self, length=length, complete=self.complete and other.complete)
        if self.rows is None and self.complete:
            return replace(other, capacity=self.capacity)
        parts = [
            (each._allocated(sizes_of(ranked, 1)) if each.rows is None else each).with_rank(ranked.rank - 1)
            for each in (self, other)
        ]
        rows, uniform = [part.rows for part in parts if part.rows is not None], self.uniform and other.uniform
        for axis in range(1, ranked.rank):
            first, second = (p.dim(x, axis) for x in rows)
            if not (same_size(first, second) or (self.declared and surely(is_given(self.declared[axis - 1])))):
                rows, uniform = [resized(x, [p.maximum(first, second)], axis) for x in rows], False
        shapes = [part.shapes for part in parts if part.shapes is not None]
        return replace(
            self,
            length=length,
            rows=p.concat(*rows, axis=0),
            shapes=p.concat(*shapes, axis=0) if shapes else None,
            uniform=uniform,
            complete=self.complete and other.complete,
        )

    def zeroed(self) -> TensorList:
        rows = None if self.rows is None else p.zeros(p.shape_of(self.rows), self.dtype)
        return replace(self, rows=rows, capacity=p.as_size(-1))

    def plus(self, other: TensorList) -> TensorList:
        """Element by element. One that is not written leaves the other as it is."""
        token = p.check(p.equal(self.length, other.length), OTHER_LENGTH)
        declared = merge_sizes(self.declared, other.declared)
        both = replace(self, declared=None).joined(replace(other, declared=None))
        places = p.checked_indices(p.arange(p.after(self.length, token)) + self.length, both.length, "a list's element")
        first, second = both.picked(places - self.length), both.picked(places)
        if first.rows is None or second.rows is None:
            return TensorList.blank(self.dtype, declared, self.length)
        shapes = None
        if first.shapes is not None and second.shapes is not None:
            agree = p.equal(first.shapes, second.shapes) | ~is_given(first.shapes) | ~is_given(second.shapes)
            p.check(agree, OTHER_TERM)
            shapes = p.maximum(first.shapes, second.shapes)
        rows, complete = first.rows + second.rows, self.complete or other.complete
        if declared and shapes is not None:
            # A size that only one of the lists declares now holds for the rows of both.
            wanted = p.vector(declared)
            if len(declared) != rows.rank - 1:
                raise InvalidGraphError(f"{OTHER_SHAPE}.")
            p.check(p.equal(shapes, wanted) | ~is_given(shapes) | ~is_given(wanted), OTHER_SHAPE)
            pairs = zip(declared, sizes_of(rows, 1), strict=True)
            rows = resized(rows, [p.where(is_given(want), want, have) for want, have in pairs], 1)
        return TensorList(self.dtype, declared, self.length, p.as_size(-1), rows, shapes, both.uniform, complete)

    def picked(self, indices: Value) -> TensorList:
        """The elements at these valid positions."""
        rows, shapes = (None if x is None else p.gather(x, indices) for x in (self.rows, self.shapes))
        return replace(self, length=p.dim(indices, 0), rows=rows, shapes=shapes)

    def with_length(self, length: Value) -> TensorList:
        if same_size(length, self.length):
            return self
        longer = self.joined(self.blank(self.dtype, self.declared, p.maximum(length - self.length, 0)))
        return longer.first(length)

    def written(self, indices: Value, items: Value) -> TensorList:
        """With each row of `items` at its valid position. The last write wins."""
        if indices.shape == (1,):
            positions = p.arange(self.length)
            sources = p.where(p.equal(positions, indices), self.length, positions)
        else:
            writer = p.as_size(p.last_writer(indices, self.length))
            sources = p.where(writer > 0, writer + (self.length - 1), p.arange(self.length))
        complete = self.complete or (indices.shape == (1,) and same_size(self.length, p.as_size(1)))
        return replace(self.joined(self.holding(items)).picked(sources), length=self.length, complete=complete)

    def with_item(self, index: Value, item: Value) -> TensorList:
        """With the item at a valid position."""
        result = self.written(p.reshape(index, [1]), p.unsqueeze(item, axes=[0]))
        if self.rows is None:
            object.__setattr__(result, "only_item", (index, item))
        return result

    def first(self, count: Value) -> TensorList:
        return replace(self.picked(p.arange(count)), length=count)

    def _any_written(self) -> Value:
        if self.shapes is None:
            return p.constant(True)
        return self.length > 0 if self.complete else p.any_(is_given(self.shapes))

    def common_sizes(self, wanted: Sizes, *, start: int = 0, unless: Value | None = None) -> tuple[Value, ...]:
        """The dimensions from `start` on, which all elements have to share, `unless` something else holds."""
        known = merge_sizes(self.declared, wanted)
        if self.rows is None:
            if known is None:
                raise InvalidGraphError(f"{UNKNOWN_SHAPE}.")
            return self.with_rank(len(known)).common_sizes(known, start=start, unless=unless)
        if known is not None and len(known) != self.rows.rank - 1:
            raise InvalidGraphError(f"{OTHER_SHAPE}.")
        excused, told = p.constant(False) if unless is None else unless, self._any_written()
        sizes = []
        for axis in range(start, self.rows.rank - 1):
            want = p.as_size(-1) if known is None else known[axis]
            if self.uniform:
                have = p.dim(self.rows, axis + 1)
                size = p.where(is_given(want), want, have)
                agree = p.equal(size, have) | ~told
            else:
                column = self.column(axis)
                size = p.where(is_given(want), want, p.largest(column, 0))
                agree = p.all_(p.equal(column, size) | ~is_given(column))
            p.check(agree | excused, OTHER_SHAPE)
            p.check(is_given(want) | told | excused, UNKNOWN_SHAPE)
            sizes.append(size)
        return tuple(sizes)

    def column(self, axis: int) -> Value:
        """This dimension of each element, or -1."""
        assert self.shapes is not None
        return p.gather(self.shapes, axis, axis=1)

    def stacked(self, wanted: Sizes) -> Value:
        sizes = self.common_sizes(wanted)
        return p.zeros([self.length, *sizes], self.dtype) if self.rows is None else resized(self.rows, sizes, 1)

    def item(self, index: Value, wanted: Sizes) -> Value:
        """The element at a valid position. One that is not written has the shape of the others."""
        if self.rows is None:
            return p.zeros(self.common_sizes(wanted), self.dtype)
        row = p.gather(self.rows, index)
        if self.shapes is None or (self.uniform and self.complete):
            return row
        if self.uniform:
            return resized(row, self.common_sizes(wanted))
        own = [p.gather(self.column(axis), index) for axis in range(row.rank)]
        is_written = p.constant(True) if self.complete else is_given(own[0])
        pairs = zip(own, self.common_sizes(wanted, unless=is_written), self.declared or own, strict=True)
        return resized(row, [fixed if surely(fixed >= 0) else p.where(is_written, a, b) for a, b, fixed in pairs])
