"""Write the elements and sizes of a graph's tensors as polynomials."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from graphferry.ir.graph import Bounds, Graph, Value
from graphferry.ir.ranges.polynomials import Polynomial, Unknown
from graphferry.ir.shapes import Dim, Symbol


class Column(NamedTuple):
    """A place at a known position along the last axis."""

    row: Hashable
    position: int


@dataclass(frozen=True)
class Element:
    """Any element of a tensor. Those with the same `place` are paired as an element-wise step pairs them.

    A number is a position in a vector. Each step that moves elements leads to a place of its own.
    """

    value: Value
    place: Hashable = "any"

    def of(self, operand: Value) -> Element:
        """Its partner in an operand of an element-wise step."""
        return Element(operand, self.place)

    def moved_from(self, source: Value) -> Element:
        return Element(source, (self.value, self.place))


@dataclass(frozen=True)
class Size:
    """Of a tensor of unknown rank."""

    value: Value
    axis: int


def _serial(value: Value) -> int:
    return -1 if value.node is None else value.node.serial


def is_single(value: Value) -> bool:
    return value.shape is not None and set(value.shape) <= {1}


class Terms:
    def __init__(self, graph: Graph) -> None:
        self._most = graph.scope.most_elements
        self._unknowns: dict[Hashable, Unknown] = {}
        # The element or the dimension in which each symbol first appears.
        self.sources: dict[Symbol, Element | Size] = {}
        for value in (*graph.parameters, *(x for node in graph.walk() for x in node.outputs)):
            for axis, dim in enumerate(value.shape or ()):
                if isinstance(dim, Symbol):
                    self.sources.setdefault(dim, Size(value, axis))
            if value.elements is not None and value.elements.ndim <= 1:
                for position, dim in enumerate(value.elements.flat):
                    if isinstance(dim, Symbol):
                        self.sources.setdefault(dim, Element(value, position))

    def _unknown(self, key: Hashable, bounds: Bounds, serial: int, *, is_size: bool) -> Polynomial:
        if key not in self._unknowns:
            self._unknowns[key] = Unknown(key, bounds, (serial, not is_size, len(self._unknowns)))
        return Polynomial.of(self._unknowns[key])

    def dim(self, dim: Dim) -> Polynomial:
        if isinstance(dim, int):
            return Polynomial.of(dim)
        if dim.factors:
            return functools.reduce(operator.mul, map(self.dim, dim.factors))
        source = self.sources.get(dim)
        return self._unknown(dim, (0, dim.largest or self._most), _serial(source.value) if source else -1, is_size=True)

    def size(self, x: Value, axis: int) -> Polynomial:
        if x.shape is not None:
            return self.dim(x.shape[axis])
        return self._unknown(Size(x, axis), (0, self._most), _serial(x), is_size=True)

    def count(self, x: Value) -> Polynomial | None:
        """Of its elements."""
        return None if x.shape is None else functools.reduce(operator.mul, map(self.dim, x.shape), Polynomial.of(1))

    def element(self, element: Element) -> Polynomial:
        x, place = element.value, element.place
        if is_single(x):
            place = 0
        elif isinstance(place, Column) and len(x.shape or ()) == 1:
            place = place.position
        if x.const is not None and isinstance(place, int) and x.rank == 1 and place < x.const.size:
            return Polynomial.of(int(x.const[place]))
        if x.bounds[0] == x.bounds[1]:
            return Polynomial.of(x.bounds[0])
        return self._unknown(Element(x, place), x.bounds, _serial(x), is_size=False)

    def known_entry(self, element: Element) -> Polynomial | None:
        """The size that the builder has found this element to be, unless it has only named it here."""
        x, place = element.value, element.place
        if x.elements is None or not isinstance(place, int) or (x.elements.ndim > 1 and not is_single(x)):
            return None
        dim = x.elements.flat[place] if place < x.elements.size else None
        return None if dim is None or self.sources.get(dim) == element else self.dim(dim)
