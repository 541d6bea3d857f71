"""Sum like ragged bags as one: their splits and values end to end, each check once, and one segment sum.

The seam between two bags' splits becomes an empty row, so their batch sizes need not be equal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphferry.ir import Dim, Graph, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32, INT64
from graphferry.ir.primitives.checks import assume
from graphferry.ir.primitives.indexing import put
from graphferry.ir.primitives.joined import (
    all_by_part,
    embed,
    enforce_columns,
    joined_origin,
    lengths_of,
    piece,
    splits_of,
)
from graphferry.ir.primitives.ragged import checked_splits, lengths_between, segment_ids
from graphferry.passes.analyses.readers import Readers, readers_of
from graphferry.passes.matching import entry, number_of, one_less_than, operands, same_numbers
from graphferry.passes.optimizing.lookups.features import (
    FEWEST_FEATURES,
    depths_of,
    is_lookup,
    own_check,
)
from graphferry.passes.optimizing.lookups.placement import MOST_ELEMENTS, place
from graphferry.passes.patterns import Pattern
from graphferry.passes.rewriter import Rewriter

_WRAPPED = Pattern(lambda ids, rows: p.where(ids < 0, ids + rows, ids))


@dataclass
class _Lookup:
    """The values of a bag, as rows of a table that nothing else reads."""

    table: Value
    ids: Value
    least: int  # 0, or minus the number of rows where negative ids wrap, as in Keras
    check: Node

    @property
    def rows(self) -> int:
        return operands(self.check.inputs[0], p.in_range)[1].bounds[0]


@dataclass
class _Bag:
    sum: Node
    splits: Value
    rows: Value  # the segment ids
    lookup: _Lookup | None

    @property
    def values(self) -> Value:
        return self.sum.inputs[2]

    @property
    def source(self) -> Value:
        """What has one element or row for each value."""
        return self.lookup.ids if self.lookup else self.values


def _unwrapped(ids: Value, rows: int) -> Value | None:
    found = _WRAPPED.match(ids)
    return found["ids"] if found and number_of(found["rows"]) == rows else None


def _lookup(values: Value, readers: Readers) -> _Lookup | None:
    if values.node is None or not is_lookup(values.node):
        return None
    table, ids = values.node.inputs
    if any(len(readers[x]) > 1 for x in (values, table, ids)) or (table.rank, ids.rank) != (2, 1):
        return None
    if (check := own_check(ids, readers)) is None:
        return None
    found = _Lookup(table, operands(ids, p.after)[0], 0, check)
    if found.rows != table.dims[0]:
        return None
    raw = _unwrapped(found.ids, found.rows)
    return found if raw is None else replace(found, ids=raw, least=-found.rows)


def _bag(node: Node, readers: Readers) -> _Bag | None:
    if node.primitive is not p.scatter or node.attrs["reduce"] != "sum" or node.outputs[0].dtype != FLOAT32:
        return None
    start, shape = operands(node.inputs[0], p.broadcast_to) or (None, None)
    rows, values = same_numbers(node.inputs[1]), node.inputs[2]
    if start is None or shape is None or start.const is None or start.const.tobytes() != bytes(FLOAT32.itemsize):
        return None
    if not (splits := operands(rows, segment_ids)) or not values.shape or shapes.static(values.shape[1:]) is None:
        return None
    count = shape if shape.shape == (1,) else entry(shape, 0)
    is_whole = count is not None and one_less_than(count) is splits[0].dims[0]
    fits = is_whole and node.inputs[0].dims[1:] == values.dims[1:]
    return _Bag(node, splits[0], rows, _lookup(values, readers)) if fits else None


def _demand(check: Node) -> Dim | frozenset[Dim] | None:
    """The size that the check demands not to be 0, or the two that it demands to be equal."""
    if (pair := operands(check.inputs[0], p.less_equal)) and number_of(pair[0]) == 0:
        return one_less_than(pair[1])
    sizes = next((operands(ok, p.equal) for ok in operands(check.inputs[0], p.reduce) if ok.shape == (1,)), ())
    known = [x.elements.item() for x in sizes if x.elements is not None and x.shape == (1,)]
    return frozenset(known) if len(known) == 2 else None


def _like_bags(graph: Graph) -> list[list[_Bag]]:
    readers = readers_of(graph)
    bags = {node: bag for node in graph.nodes if (bag := _bag(node, readers))}
    depths = depths_of(graph, bags.__contains__)
    alike: dict[Hashable, list[_Bag]] = defaultdict(list)
    for node, bag in bags.items():
        alike[depths[node], bag.splits.dtype, bag.values.dims[1:], bag.lookup and bag.lookup.ids.dtype].append(bag)
    groups = [group for group in alike.values() if len(group) >= FEWEST_FEATURES]
    for group in groups:
        tables = [bag.lookup.table.const for bag in group if bag.lookup]
        if sum(table.size for table in tables if table is not None) > MOST_ELEMENTS:
            for bag in group:
                bag.lookup = None
    return groups


def _end_to_end(parts: Sequence[Value], names: Sequence[str]) -> Value:
    with p.originating(joined_origin(names[0], names, 0)):
        return p.concat(*parts, axis=0)


def _looked_up(lookups: Sequence[_Lookup], parts: Sequence[Value], splits: Value) -> Value:
    """The rows for these vectors of ids, each from its own table."""
    places, owners = place(each.table for each in lookups), p.row_ids(splits)
    ids = _end_to_end(parts, [each.check.origin for each in lookups])

    def for_each_id(numbers: list[int]) -> Value:
        if len(set(numbers)) == 1:
            return p.constant(numbers[0], ids.dtype)
        return p.gather(p.constant(numbers, ids.dtype), owners)

    least, rows = for_each_id([each.least for each in lookups]), for_each_id([each.rows for each in lookups])
    checks = tuple((each.check.origin, each.check.attrs["cause"]) for each in lookups)
    is_valid = (ids >= least) & (ids < rows)
    # The parts together are all the ids.
    ids = p.after(ids, enforce_columns(all_by_part(is_valid, parts), checks=checks, axis=0) + assume(is_valid))
    ids = p.where(ids < 0, ids + rows, ids) if least.bounds[0] else ids
    starts = for_each_id([places[each.table].start for each in lookups])
    return embed(ids + starts, table=places[lookups[0].table].table)


class _Bags(Rewriter):
    def __init__(self, groups: list[list[_Bag]]) -> None:
        super().__init__()
        self.groups = {bag.sum: group for group in groups for bag in group}
        self.bags = {bag.sum: bag for group in groups for bag in group}
        self.sums: dict[Node, Value] = {}

    def _needed(self, graph: Graph) -> set[Node]:
        """All but the nodes and checks whose work the joined bags do."""
        bags = self.bags.values()
        demands = {bag.splits.dims[0] for bag in bags} | {frozenset((b.values.dims[0], *b.rows.dims)) for b in bags}
        absorbed = {node for node in graph.nodes if node.primitive is p.enforce and _demand(node) in demands}
        absorbed.update(bag.lookup.check for bag in bags if bag.lookup)
        needed: set[Node] = set()
        pending = [*graph.results, *(token for token in graph.checks if token.node not in absorbed)]
        while pending:
            if (node := pending.pop().node) is not None and node not in needed:
                needed.add(node)
                pending.extend((bag.splits, bag.source) if (bag := self.bags.get(node)) else node.inputs)
        return needed

    def _replay_nodes(self, graph: Graph) -> None:
        if graph is self.graph and self.bags:
            # All that a group reads comes before the first of its sums.
            depths, needed, graph = depths_of(graph, self.bags.__contains__), self._needed(graph), replace(graph)
            graph.nodes = sorted((node for node in depths if node in needed), key=depths.__getitem__)
        super()._replay_nodes(graph)

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node not in self.groups:
            return super().visit(node, inputs)
        if node not in self.sums:
            group = self.groups[node]
            self.sums.update(zip((bag.sum for bag in group), self._sums(group), strict=True))
        return self.sums[node]

    def _sums(self, bags: list[_Bag]) -> list[Value]:
        names = [bag.sum.origin for bag in bags]

        def enforce_each(ok: Value, cause: str) -> Value:
            return enforce_columns(ok, checks=tuple((name, cause) for name in names), axis=0)

        parts, sources = [self.plain(bag.splits) for bag in bags], [self.plain(bag.source) for bag in bags]
        edges = splits_of(parts)
        first, last = p.slice_(edges, [0], [-1]), p.slice_(edges, [1], [p.END]) - 1
        token = enforce_each(first <= last, "num_segments is negative")
        first, last, seams = p.as_size(p.after(first, token)), p.as_size(p.after(last, token)), len(bags) - 1
        lengths = lengths_between(_end_to_end(parts, names))
        splits = checked_splits(put(lengths, p.slice_(last, [0], [seams]), p.zeros([seams], INT32)))
        totals = p.cast(p.gather(splits, last) - p.gather(splits, first), INT64)
        cause = "the shape of data does not start with the shape of segment_ids"
        splits = p.after(splits, enforce_each(p.equal(totals, lengths_of(sources)), cause))
        if lookups := [bag.lookup for bag in bags if bag.lookup]:
            values = _looked_up(lookups, sources, splits_of(sources))
        else:
            values = p.concat(*sources, axis=0)
        start = p.zeros([p.dim(lengths, 0), p.dims(values, 1)], FLOAT32)
        sums = p.scatter(start, p.row_ids(splits), values, reduce="sum")
        starts, counts = p.cast(first, INT32), p.cast(last, INT32) - p.cast(first, INT32)
        return [piece(sums, starts, counts, p.dim(part, 0) - 1, number=i) for i, part in enumerate(parts)]


def join_bags(graph: Graph) -> Graph:
    # Without checks, bad splits could give a bag its neighbour's values.
    if not graph.scope.index_checks or not any(node.primitive is segment_ids for node in graph.walk()):
        return graph
    return _Bags(groups).run(graph) if (groups := _like_bags(graph)) else graph
