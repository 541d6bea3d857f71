"""Shapes as far as they are known at conversion."""

from __future__ import annotations

import itertools
import math
import operator
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from graphferry.support.errors import InvalidGraphError


@dataclass(eq=False, slots=True)
class Symbol:
    """A size that is known only at run time. One object is one size; equal labels prove nothing."""

    label: str | None = None
    factors: tuple[Dim, ...] = ()  # for a product: a number, then symbols that are no products
    covers: frozenset[Symbol] = frozenset()  # for the result of a broadcast: the sizes that went into it
    counts: tuple[Symbol, int, int] | None = None  # for `(root + offset) // stride`, of a root that is no such count
    largest: int | None = None  # if that is less than any tensor's size may be
    _tensors: set[tuple[int, tuple[Symbol, ...]]] = field(default_factory=set)  # see `note_tensor`
    _derived: dict[Hashable, Symbol] = field(default_factory=dict)
    serial: int = field(default_factory=itertools.count().__next__)  # an order that is the same in every run

    def __repr__(self) -> str:
        return self.label or "?"


_by_age = operator.attrgetter("serial")

Dim: TypeAlias = int | Symbol
Shape: TypeAlias = tuple[Dim, ...] | None
PartialShape: TypeAlias = Sequence[Dim | None] | None


def complete(shape: PartialShape) -> Shape:
    """Give each unknown dimension a symbol of its own."""
    return None if shape is None else tuple(Symbol() if dim is None else dim for dim in shape)


def describe(shape: PartialShape) -> str:
    return "[...]" if shape is None else f"[{','.join('?' if d is None else str(d) for d in shape)}]"


def static(shape: PartialShape) -> tuple[int, ...] | None:
    """The shape, if every dimension is a number."""
    if shape is None:
        return None
    known = []
    for dim in shape:
        if not isinstance(dim, int):
            return None
        known.append(dim)
    return tuple(known)


def factorize(dims: Iterable[Dim]) -> tuple[int, list[Symbol]]:
    """The product of sizes as one number, and symbols that are no products."""
    factors = [f for dim in dims for f in (dim.factors if isinstance(dim, Symbol) and dim.factors else [dim])]
    return math.prod(f for f in factors if isinstance(f, int)), [f for f in factors if isinstance(f, Symbol)]


def product(dims: Iterable[Dim | None]) -> Dim | None:
    """The same sizes always give the same symbol, so a merged dimension can be told apart again."""
    given = list(dims)
    number, symbols = factorize(dim for dim in given if dim is not None)
    if number == 0:
        return 0
    if None in given or (symbols and number < 0):
        return None
    if not symbols:
        return number
    if (number, len(symbols)) == (1, 1):
        return symbols[0]
    symbols.sort(key=_by_age)
    factors: tuple[Dim, ...] = (number, *symbols)
    return symbols[0]._derived.setdefault(factors, Symbol(factors=factors))


def as_count(size: Symbol) -> tuple[Symbol, int, int]:
    """The root, offset and stride that give this size."""
    return size.counts or (size, 0, 1)


def counted(size: Dim, offset: int, stride: int = 1) -> Dim:
    """`(size + offset) // stride`, as padding and windows make it. Equal counts get one symbol."""
    if isinstance(size, int):
        return (size + offset) // stride
    root, earlier_offset, earlier_stride = as_count(size)
    offset, stride = earlier_offset + offset * earlier_stride, earlier_stride * stride
    if (offset, stride) == (0, 1):
        return root
    return root._derived.setdefault(("count", offset, stride), Symbol(counts=(root, offset, stride)))


def note_tensor(shape: Sequence[Dim]) -> None:
    """Remember that a tensor has this shape, for `fits_a_tensor`."""
    number, symbols = factorize(dim for dim in shape if dim != 0)
    for symbol in symbols:
        symbol._tensors.add((number, tuple(symbols)))


def fits_a_tensor(size: Symbol) -> bool:
    """Whether a size, or a product of sizes, is at most the number of elements of some tensor, its zeros aside."""
    number, symbols = factorize([size])
    return any(number <= held and Counter(symbols) <= Counter(others) for held, others in symbols[0]._tensors)


def conflict(first: Dim | None, second: Dim | None) -> bool:
    return isinstance(first, int) and isinstance(second, int) and first != second


def compatible(first: PartialShape, second: PartialShape) -> bool:
    if first is None or second is None:
        return True
    return len(first) == len(second) and not any(map(conflict, first, second))


def common(first: PartialShape, second: PartialShape) -> PartialShape:
    """What holds for a value that may have either shape."""
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))


def broadcast(*shapes: PartialShape) -> PartialShape:
    ranked = [shape for shape in shapes if shape is not None]
    if len(ranked) < len(shapes):
        return None
    result: list[Dim | None] = []
    for axis in range(-max(map(len, ranked)), 0):
        dims = {shape[axis] for shape in ranked if len(shape) >= -axis} - {1}
        numbers = {dim for dim in dims if isinstance(dim, int)}
        if len(numbers) > 1:
            raise InvalidGraphError(f"shapes {' and '.join(map(describe, ranked))} do not broadcast.")
        result.append(numbers.pop() if numbers else _covering(dims) if len(dims) > 1 else dims.pop() if dims else 1)
    return result


def surely_broadcast(*shapes: PartialShape) -> bool:
    """Whether no request can make them clash, so that an operand may be dropped without losing an error."""
    tensors = [shape for shape in shapes if shape is None or len(shape)]
    ranked = [shape for shape in tensors if shape is not None]
    if len(ranked) < len(tensors):
        return len(tensors) == 1
    columns = itertools.zip_longest(*map(reversed, ranked), fillvalue=1)
    return all(len(set(column) - {1}) <= 1 for column in columns)


def _covering(dims: set[Dim | None]) -> Symbol | None:
    """The same sizes always give the same symbol, so adding one mask in every layer makes no new ones."""
    if None in dims:
        return None
    covers = frozenset(part for dim in dims if isinstance(dim, Symbol) for part in dim.covers or [dim])
    return min(covers, key=_by_age)._derived.setdefault(covers, Symbol(covers=covers))


def normalize_axis(axis: int, rank: int, what: str = "axis") -> int:
    if not -rank <= axis < rank:
        raise InvalidGraphError(f"{what} {axis} is out of range for a tensor of rank {rank}.")
    return axis % rank
