"""Shorten `tf.repeat` of a vector, which is how a ragged reduction finds the row of each value.

TensorFlow tiles the vector to its greatest count and masks the surplus. Here running sums give the rows, in memory
that follows the result, and the checks that no input can fail are dropped.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from graphferry.ir import Graph, Node, Symbol, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64
from graphferry.ir.primitives.checks import assume
from graphferry.ir.primitives.ragged import checked_splits, lengths_between, segment_ids
from graphferry.passes.matching import either_order, entry, one_less_than, operands, same_numbers
from graphferry.passes.rewriter import Rewriter


def _column_of(x: Value) -> Value | None:
    """The vector of which `x` is a column."""
    inner = operands(x, p.unsqueeze)
    return inner[0] if inner and x.node and x.node.attrs["axes"] == (1,) and len(x.shape or ()) == 2 else None


def _flattened(x: Value) -> Value | None:
    inner = operands(x, p.reshape)
    return inner[0] if inner and len(x.shape or ()) == 1 and len(inner[0].shape or ()) == 2 else None


def _differences_of(x: Value) -> Value | None:
    """The vector, if `x` is `vector[1:] - vector[:-1]` in 32 or 64 bits."""
    parts = operands((operands(x, p.convert) or [x])[0], p.sub)
    ends = [operands(part, p.slice_) for part in parts]
    if not ends or not all(ends) or ends[0][0] is not ends[1][0] or len(x.shape or ()) != 1:
        return None
    steps = {part.node.attrs["steps"] for part in parts if part.node}
    spans = [None if bound.const is None else bound.const.tolist() for each in ends for bound in each[1:]]
    is_plain = steps == {(1,)} and spans == [[1], [p.END], [0], [-1]]
    return ends[0][0] if is_plain and parts[0].dtype in (INT32, INT64) else None


def _check_behind(x: Value) -> Node | None:
    held = operands(x, p.after)
    return held[1].node if held and operands(held[1], p.enforce, assume) else None


def _covers(width: Value, counts: Value) -> bool:
    """Whether the width is at least each count."""
    pairs = either_order(same_numbers(width), p.maximum)
    tops = (x.node for x, _ in pairs if x.node and x.shape == () and operands(x, p.reduce))
    return any(top.attrs["kind"] == "max" and top.inputs[0] is counts for top in tops)


@dataclass
class _Repeat:
    data: Value
    positions: Value  # in the flattened mask
    counts: Value


def _repeat(node: Node) -> _Repeat | None:
    if node.primitive is not p.gather or (tiled := _flattened(node.inputs[0])) is None:
        return None
    positions = same_numbers(node.inputs[1])
    flat, spread = operands(positions, p.nonzero), operands(tiled, p.broadcast_to)
    if not flat or not spread or (mask := _flattened(flat[0])) is None or not operands(mask, p.less):
        return None
    steps, column = operands(mask, p.less)
    data, counts = _column_of(spread[0]), _column_of(column)
    if data is None or counts is None or not operands(steps, p.arange) or len(node.inputs[1].shape or ()) != 1:
        return None
    (width,) = operands(steps, p.arange)
    fits = data.dims[0] == tiled.dims[0] == counts.dims[0] and entry(spread[1], 1) is same_numbers(width)
    return _Repeat(data, positions, counts) if fits and counts.dtype == INT32 and _covers(width, counts) else None


class _Repeats(Rewriter):
    def __init__(self, repeats: dict[Node, _Repeat]) -> None:
        super().__init__()
        self.repeats, self.counts = repeats, {found.positions: found.counts for found in repeats.values()}
        self.passing: set[Node | None] = set()
        self.whole: dict[Value, Value] = {}  # counts whose broadcast changes nothing, and their splits
        self.splits: dict[Value, Symbol] = {}  # ids of rows, and the length of their splits
        for node, found in repeats.items():
            if (check := _check_behind(node.inputs[1])) and check.origin == node.origin:
                self.passing.add(check)
            if (count := operands(found.data, p.arange)) and (splits := one_less_than(count[0])):
                self.splits[node.outputs[0]] = splits
                lengths, shape = operands(found.counts, p.broadcast_to) or (None, None)
                vector = None if lengths is None else _differences_of(lengths)
                if vector is not None and shape is not None and vector.dims[0] is splits:
                    self.whole[found.counts] = vector
                    if (check := _check_behind(shape)) and check.origin == found.counts.origin:
                        self.passing.add(check)

    def _are_rows_below_their_count(self, node: Node) -> bool:
        is_all = node.primitive is p.reduce and node.attrs["kind"] == "all" and node.outputs[0].shape == ()
        ids, count = (is_all and operands(node.inputs[0], p.less)) or (None, None)
        if ids is None or count is None or (splits := self.splits.get(same_numbers(ids))) is None:
            return False
        return one_less_than(count) is splits

    def _rows(self, counts: Value, origin: str) -> Value:
        """Each position of the vector, as often as its count says."""
        with p.originating(origin):
            if counts in self.whole:
                return segment_ids(self.plain(self.whole[counts]))
            return p.row_ids(checked_splits(self.plain(counts)))

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node in self.passing:
            return p.passed()
        if node.outputs[0] in self.whole:
            return lengths_between(self.plain(self.whole[node.outputs[0]]))
        if self._are_rows_below_their_count(node):
            return p.constant(True)
        if node.primitive is p.shape_of and node.inputs[0] in self.counts:
            return p.shape_of(self._rows(self.counts[node.inputs[0]], node.inputs[0].origin))
        if (found := self.repeats.get(node)) is None:
            return super().visit(node, inputs)
        rows, data = self._rows(found.counts, found.positions.origin), self.plain(found.data)
        return p.cast(rows, data.dtype) if operands(data, p.arange) else p.gather(data, rows)


def shorten_repeats(graph: Graph) -> Graph:
    repeats = {node: found for node in graph.walk() if (found := _repeat(node))}
    return _Repeats(repeats).run(graph) if repeats else graph
