"""What each primitive says of an element of its result, or of one of its sizes."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from graphferry.ir import dtypes
from graphferry.ir import primitives as p
from graphferry.ir.conditions import same_numbers_as
from graphferry.ir.graph import Node, Value
from graphferry.ir.primitives import ordering, rearranging, reductions
from graphferry.ir.ranges.facts import AtMost, implied_by
from graphferry.ir.ranges.polynomials import Polynomial
from graphferry.ir.ranges.terms import Column, Element, Size, Terms, is_single

_ARITHMETIC: dict[object, Callable[..., Polynomial]] = {
    p.add: operator.add,
    p.sub: operator.sub,
    p.mul: operator.mul,
    p.neg: operator.neg,
}


@dataclass
class Case:
    """The number is `value`, and then these polynomials are not negative."""

    value: Polynomial
    facts: Sequence[Polynomial] = ()


@dataclass
class Definition:
    cases: list[Case] = field(default_factory=list)  # one of them holds
    lower: list[Polynomial] = field(default_factory=list)  # all of these hold
    upper: list[Polynomial] = field(default_factory=list)
    greatest_of: list[Value] = field(default_factory=list)  # no element of these is greater than it


def _exactly(*values: Polynomial) -> Definition:
    return Definition([Case(value) for value in values])


def margin(terms: Terms, fact: AtMost, place: object) -> Polynomial:
    """What is not negative by this fact."""
    lesser = Polynomial() if fact.lesser is None else terms.element(Element(fact.lesser, place))
    return terms.element(Element(fact.greater, place)) - lesser - fact.gap


def _number(terms: Terms, x: Value, position: int) -> int | None:
    known = terms.element(Element(x, position))
    return None if known.unknowns() else known.least()


def _source_of_entry(terms: Terms, element: Element, node: Node) -> Element | Size | None:
    """Where an element at a known position of a vector was moved from."""
    op, first, place = node.primitive, node.inputs[0], element.place
    if not isinstance(place, int):
        return None
    if op is p.shape_of:
        return Size(first, place)
    if op is p.gather and len(first.shape or ()) == node.attrs["axis"] + 1 and is_single(node.inputs[1]):
        index = _number(terms, node.inputs[1], 0)
        return None if index is None or first.rank > 1 else Element(first, index)
    if op is p.slice_ and len(first.shape or ()) == 1 and node.attrs["steps"] == (1,):
        start = _number(terms, node.inputs[1], 0)
        return Element(first, start + place) if start is not None and start >= 0 else None
    for part in node.inputs if op is p.concat and len(element.value.shape or ()) == 1 else ():
        if part.shape is None or not isinstance(length := part.shape[0], int):
            return None
        if place < length:
            return Element(part, place)
        place -= length
    return None


def _keeps_columns(node: Node) -> bool:
    """Whether it moves whole rows, so that each element stays at its position along the last axis."""
    op, before, after = node.primitive, node.inputs[0].shape, node.outputs[0].shape
    if not before or not after:
        return False
    if op in (p.gather, p.concat, p.slice_):
        return len(before) - 1 not in (node.attrs["axes"] if op is p.slice_ else [node.attrs["axis"]])
    return op in (p.reshape, p.squeeze, p.unsqueeze) and before[-1] == after[-1]


def _moved(terms: Terms, element: Element, node: Node) -> Definition:
    op, first = node.primitive, node.inputs[0]
    if isinstance(source := _source_of_entry(terms, element, node), Size):
        return _exactly(terms.size(source.value, source.axis))
    if source is not None:
        return _exactly(terms.element(source))
    if op is p.gather and len(first.shape or ()) > 1 and node.attrs["axis"] == first.rank - 1:
        column = _number(terms, node.inputs[1], 0) if node.inputs[1].shape == () else None
        if column is not None:
            return _exactly(terms.element(Element(first, Column(element.place, column))))
    sources = node.inputs[op.moves or slice(0)]
    place: Hashable = element.moved_from(first).place
    if isinstance(element.place, Column) and _keeps_columns(node):
        place = Column(place, element.place.position)
    return _exactly(*(terms.element(Element(x, place)) for x in sources if not x.is_empty))


def _elementwise(terms: Terms, element: Element, node: Node) -> Definition:
    op = node.primitive
    if op is p.where:
        cases = []
        for x, is_true in zip(node.inputs[1:], (True, False), strict=True):
            facts = [margin(terms, fact, element.place) for fact in implied_by(node.inputs[0], is_true=is_true)]
            cases.append(Case(terms.element(element.of(x)), facts))
        return Definition(cases)
    if any(x.dtype not in dtypes.INTEGERS for x in node.inputs):
        return Definition()
    parts = [terms.element(element.of(x)) for x in node.inputs]
    if op in _ARITHMETIC:
        return _exactly(_ARITHMETIC[op](*parts))
    if op.name in ("convert", "opaque", "unfused"):
        return _exactly(parts[0])
    if op in (p.maximum, p.minimum):
        a, b = parts if op is p.maximum else parts[::-1]
        return Definition([Case(parts[0], [a - b]), Case(parts[1], [b - a])])
    if op is p.floor_mod and node.inputs[1].bounds[0] >= 0:
        return Definition(upper=[parts[1] - 1])
    if op is p.floor_div and node.inputs[1].bounds[0] >= 0 and node.inputs[0].bounds[0] >= 0:
        return Definition(lower=[Polynomial()], upper=parts[:1])
    return Definition()


def _parts_of(x: Value) -> list[Value]:
    whole = same_numbers_as(x)
    parts = whole.node.inputs if whole.node is not None and whole.node.primitive is p.concat else ()
    return [whole, *map(same_numbers_as, parts)]


def _reduced(terms: Terms, element: Element, node: Node) -> Definition:
    (x,), kind = node.inputs, node.attrs["kind"]
    if kind in ("max", "min"):
        axes = node.attrs["axes"]
        is_filled = axes is not None and all(reductions.is_never_empty(x, axis) for axis in axes)
        found = _exactly(terms.element(element.moved_from(x))) if is_filled else Definition()
        if kind == "max" and is_single(element.value):
            found.greatest_of = _parts_of(x)
        return found
    if len(x.shape or ()) == 1 and isinstance(length := x.dims[0], int) and length <= 8 and kind in ("sum", "prod"):
        entries = [terms.element(Element(x, position)) for position in range(length)]
        combine, start = (operator.add, 0) if kind == "sum" else (operator.mul, 1)
        return _exactly(functools.reduce(combine, entries, Polynomial.of(start)))
    return Definition()


def _found_below(terms: Terms, x: Value, node: Node) -> Iterator[Polynomial]:
    """The sizes that a position which a primitive has found is less than."""
    op, first = node.primitive, node.inputs[0]
    if op is p.arange:
        yield terms.element(Element(first))
    elif op is p.nonzero or (op is ordering.unique and x is node.outputs[0]):
        yield terms.size(first, 0)
    elif op is ordering.unique and x is node.outputs[1]:
        yield terms.size(node.outputs[0], 0)
    elif op is ordering.top_k and x is node.outputs[1]:
        yield terms.size(first, -1)
    elif op is reductions.arg_extreme:
        yield terms.size(first, node.attrs["axis"])


def of_element(terms: Terms, element: Element) -> Definition:
    x, node = element.value, element.value.node
    if node is None:
        return Definition()
    op = node.primitive
    if op is p.after:
        return _exactly(terms.element(element.of(node.inputs[0])))
    if (size := terms.known_entry(element)) is not None:
        return _exactly(size)
    if op.elementwise:
        return _elementwise(terms, element, node)
    if op.moves is not None or op is p.shape_of:
        return _moved(terms, element, node)
    if op is p.reduce:
        return _reduced(terms, element, node)
    if op is p.scatter and node.attrs["reduce"] in ("max", "min"):
        return _exactly(*(terms.element(element.moved_from(each)) for each in node.inputs[::2]))
    if op is p.branch:
        results = [graph.results[node.outputs.index(x)] for graph in node.subgraphs]
        return _exactly(*(terms.element(element.moved_from(each)) for each in results if not each.is_empty))
    return Definition(upper=[size - 1 for size in _found_below(terms, x, node)])


def _length_of_slice(terms: Terms, node: Node, axis: int) -> Definition:
    which, whole = node.attrs["axes"].index(axis), terms.size(node.inputs[0], axis)
    start, stop = (_number(terms, bound, which) for bound in node.inputs[1:])
    if node.attrs["steps"][which] != 1 or start is None or stop is None or start < 0:
        return Definition(upper=[whole])
    dropped = start if stop == p.END else start - stop if stop < 0 else None
    if dropped is None:
        return Definition(upper=[whole])
    return Definition([Case(whole - dropped, [whole - dropped]), Case(Polynomial(), [-whole + dropped])])


def of_size(terms: Terms, size: Size) -> Definition:
    x, axis, node = size.value, size.axis, size.value.node
    if node is None:
        return Definition()
    op, first = node.primitive, node.inputs[0]
    if op in (p.reshape, p.broadcast_to) and axis >= 0:
        asked = Element(node.inputs[1], axis)
        if _number(terms, node.inputs[1], axis) != -1:
            return _exactly(terms.element(asked))
        count = terms.count(first)
        return _exactly(count) if count is not None and len(x.shape or ()) == 1 else Definition()
    if op is p.concat and axis == node.attrs["axis"]:
        return _exactly(functools.reduce(operator.add, (terms.size(part, axis) for part in node.inputs)))
    if op is p.slice_ and axis in node.attrs["axes"]:
        return _length_of_slice(terms, node, axis)
    if op is p.arange:
        count = terms.element(Element(first))
        return Definition([Case(count, [count]), Case(Polynomial(), [-count])])
    if op is rearranging.pad:
        widths = [terms.element(Element(node.inputs[1], place)) for place in (axis, axis + x.rank)]
        return _exactly(terms.size(first, axis) + widths[0] + widths[1])
    if op is p.after or op is p.cumsum or (op.elementwise and all(each.shape == () for each in node.inputs[1:])):
        return _exactly(terms.size(first, axis))
    return Definition()
