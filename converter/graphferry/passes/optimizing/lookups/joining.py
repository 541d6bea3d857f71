"""Run like features as one: their ids side by side, each step and the check once, and one gather for each width.

A ranking model has dozens of features and small batches, so its time goes into starting operators.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphferry.ir import Graph, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT16, FLOAT32, DType
from graphferry.ir.primitives.checks import assume
from graphferry.ir.primitives.joined import embed, enforce_columns, joined_origin
from graphferry.passes.analyses.readers import Readers, readers_of
from graphferry.passes.matching import looked_through
from graphferry.passes.optimizing.lookups.columns import axis_for, ones_of, side_by_side, take_columns
from graphferry.passes.optimizing.lookups.features import (
    PAST_ANY_TABLE,
    Group,
    depths_of,
    is_lookup,
    like_features,
    only_looked_up,
    without_ones,
)
from graphferry.passes.optimizing.lookups.fill_rows import add_fill_rows
from graphferry.passes.optimizing.lookups.placement import MOST_ELEMENTS, place, width_of
from graphferry.passes.rewriter import Rewriter

_NARROWEST_BLOCK = 4  # the runtimes move single elements too slowly for a reordering to pay


def _numbers(numbers: Sequence[Any], dtype: DType, axis: int) -> Value:
    """One for each feature along the axis, or one for all."""
    if len(set(numbers)) == 1:
        return p.constant(numbers[0], dtype)
    return p.constant(numbers if axis else [[number] for number in numbers], dtype)


def _as_rows(rows: Value, tail: Sequence[int]) -> Value:
    """Reshape the last two dimensions."""
    return p.reshape(rows, [p.dims(rows, 0, -2), *tail])


def _checked(ids: Value, group: Group, axis: int) -> Value:
    checks = [feature.check for feature in group.features if feature.check]
    if not checks:
        return ids
    limits = _numbers([feature.limit for feature in group.features], ids.dtype, axis)
    if checks[0].primitive is assume:
        # A bad id does what it would do to a table of its own, and so reads no other feature's rows.
        ids = p.where(ids < 0, ids + limits, ids)
        ids = p.where((ids >= 0) & (ids < limits), ids, PAST_ANY_TABLE)
        return p.after(ids, assume((ids >= 0) & (ids <= PAST_ANY_TABLE)))
    named = tuple((check.origin, check.attrs["cause"]) for check in checks)
    return p.after(ids, enforce_columns((ids >= 0) & (ids < limits), checks=named, axis=axis), replaceable=True)


def _joinable_tables(graph: Graph, groups: Sequence[Group], readers: Readers) -> set[Value]:
    """Those that only lookups read, so that none is stored twice, and whose ids cannot stray into a neighbour."""
    confined = {feature.ids for group in groups for feature in group.features if feature.check}
    doubted: set[Value] = set()  # what rests on a check that --no-index-checks has left out
    for node in graph.walk() if not graph.scope.index_checks else ():
        if node.primitive is assume or node.subgraphs or not doubted.isdisjoint(node.inputs):
            doubted.update(node.outputs)

    def is_safe(ids: Value) -> bool:
        return graph.scope.index_checks or ids in confined or (ids.scope is graph.scope and ids not in doubted)

    return {
        table
        for table, nodes in readers.items()
        if table.const is not None and table.dtype in (FLOAT32, FLOAT16) and table.const.size <= MOST_ELEMENTS
        if only_looked_up(nodes) and all(is_safe(node.inputs[1]) for node in nodes if node)
    }


class _Joining(Rewriter):
    def __init__(self, graph: Graph, groups: list[Group], tables: set[Value]) -> None:
        super().__init__()
        self.tables = tables
        self.columns = {each.ids: (group, i) for group in groups for i, each in enumerate(group.features)}
        self.absorbed = {node for g in groups for f in g.features if f.check for node in (f.check, f.ids.node)}
        self.axes = {group: axis_for([each.source for each in group.features]) for group in groups}
        self.joined: dict[Group, Value] = {}
        # For each concat, the lookup behind each part that can be joined with a neighbour.
        self.parts = {node: self._lookups_in(node) for node in graph.nodes if node.primitive is p.concat}
        self.places = place(lookup.inputs[0] for parts in self.parts.values() for lookup in parts if lookup)

    def _lookups_in(self, concat: Node) -> list[Node | None]:
        found = [None, *(self._lookup_behind(part, concat.attrs["axis"]) for part in concat.inputs), None]
        return [found[i] if found[i - 1] or found[i + 1] else None for i in range(1, len(found) - 1)]

    def _lookup_behind(self, part: Value, axis: int) -> Node | None:
        """The lookup whose rows fill the dimensions of `part` from `axis` on, one row for each id."""
        rows = looked_through(part, p.reshape, p.squeeze, p.unsqueeze)
        if part.shape is None or rows.node is None or not is_lookup(rows.node):
            return None
        (table, ids), tail = rows.node.inputs, shapes.static(part.shape[axis:])
        if table not in self.tables or ids not in self.columns or tail is None:
            return None
        fits = without_ones(part.shape[:axis]) == without_ones(ids.dims) and math.prod(tail) == width_of(table)
        return rows.node if fits else None

    def _replay_nodes(self, graph: Graph) -> None:
        if graph is self.graph:
            # Every source of a group comes before the first of its lookups.
            depths, graph = depths_of(graph), replace(graph)
            graph.nodes = sorted((node for node in depths if node not in self.absorbed), key=depths.__getitem__)
        super()._replay_nodes(graph)

    def _ids(self, group: Group) -> Value:
        if group not in self.joined:
            first, features, axis = group.features[0], group.features, self.axes[group]
            with p.originating(joined_origin(group.origin, [feature.origin for feature in features], axis)):
                ids = side_by_side([self.plain(feature.source) for feature in features], axis)
                made = {first.source: ids}
                for steps in zip(*(feature.steps for feature in features), strict=True):
                    inputs = [
                        made[olds[0]] if olds[0] in made else _numbers([x.bounds[0] for x in olds], olds[0].dtype, axis)
                        for olds in zip(*(step.inputs for step in steps), strict=True)
                    ]
                    ids = made[steps[0].outputs[0]] = steps[0].primitive(*inputs, **steps[0].attrs)
                self.joined[group] = _checked(ids, group, axis)
        return self.joined[group]

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if any(self.parts.get(node, ())):
            return self._concat(node, inputs)
        if not is_lookup(node):
            return super().visit(node, inputs)
        table, ids = node.inputs[0], inputs[1]
        if node.inputs[1].node in self.absorbed:
            group, column = self.columns[node.inputs[1]]
            ids = p.unsqueeze(p.gather(self._ids(group), column, axis=self.axes[group]), axes=ones_of(node.inputs[1]))
        if table not in self.places:
            return p.gather(table, ids)
        rows = embed(ids + self.places[table].start, table=self.places[table].table)
        return p.reshape(rows, [p.shape_of(ids), *(shapes.static(table.dims[1:]) or ())])

    def _concat(self, node: Node, inputs: list[Value]) -> Value:
        axis, parts = node.attrs["axis"], []
        tail = shapes.static(next(x for x, y in zip(node.inputs, self.parts[node], strict=True) if y).dims[axis + 1 :])
        assert tail is not None
        for is_joined, run in itertools.groupby(enumerate(self.parts[node]), lambda pair: pair[1] is not None):
            positions, lookups = zip(*run, strict=True)
            if not is_joined:
                parts += [inputs[position] for position in positions]
                continue
            ones = [a for a in ones_of(node.inputs[positions[0]]) if a < axis]
            for rows in self._rows([lookup for lookup in lookups if lookup]):
                length = math.prod(shapes.static(rows.dims[-2:]) or ()) // math.prod(tail)
                parts.append(p.unsqueeze(_as_rows(rows, [length, *tail]), axes=ones))
        return p.concat(*parts, axis=axis)

    def _rows(self, lookups: list[Node]) -> list[Value]:
        """The rows of these lookups in their order, as tensors whose last two dimensions are to be flattened."""

        def source(lookup: Node) -> tuple[Group, object]:
            return self.columns[lookup.inputs[1]][0], self.places[lookup.inputs[0]].table

        runs = [list(run) for _, run in itertools.groupby(lookups, source)]
        alike: dict[object, list[int]] = defaultdict(list)
        for position, lookup in enumerate(lookups):
            alike[source(lookup)].append(position)
        widths = [width_of(lookup.inputs[0]) for lookup in lookups]
        if (block := math.gcd(*widths)) < _NARROWEST_BLOCK or len(runs) < 2 * len(alike):
            return [self._gather(run) for run in runs]
        # Widths take turns: gather each width once, then put the blocks in their order.
        order = [position for positions in alike.values() for position in positions]
        starts = dict(zip(order, itertools.accumulate((widths[i] // block for i in order), initial=0), strict=False))
        blocks = [
            _as_rows(self._gather([lookups[i] for i in each]), [sum(widths[i] for i in each) // block, block])
            for each in alike.values()
        ]
        picks = [starts[i] + offset for i, width in enumerate(widths) for offset in range(width // block)]
        return [p.gather(p.concat(*blocks, axis=-2), p.vector(p.constant(picks)), axis=-2)]

    def _gather(self, lookups: list[Node]) -> Value:
        places = [self.places[lookup.inputs[0]] for lookup in lookups]
        columns = [self.columns[lookup.inputs[1]] for lookup in lookups]
        axis = self.axes[group := columns[0][0]]
        ids = take_columns(self._ids(group), [column for _, column in columns], axis)
        positions = ids + _numbers([each.start for each in places], ids.dtype, axis)
        return embed(positions if axis else p.transpose(positions, perm=[1, 0]), table=places[0].table)


def join_lookups(graph: Graph) -> Graph:
    if sum(map(is_lookup, graph.nodes)) < 2:
        return graph
    graph = add_fill_rows(graph)
    readers = readers_of(graph)
    groups = like_features(graph, readers)
    return _Joining(graph, groups, _joinable_tables(graph, groups, readers)).run(graph) if groups else graph
