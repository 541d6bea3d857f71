"""Spell out the pieces of a tensor that holds many features. Those that a concat joins again are never cut apart."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphferry.ir import Graph, Node, Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.primitives.checks import SourceRejects
from graphferry.ir.primitives.joined import piece
from graphferry.passes.lowering.joins import UNEQUAL_PARTS
from graphferry.passes.matching import looked_through, operands
from graphferry.passes.rewriter import Rewriter

_FEWEST_PIECES = 3  # two cost as much joined as apart


@dataclass
class _Part:
    """An operand of a concat that is a piece, or the integers that a piece picks from a table."""

    piece: Node
    table: Value | None
    rows_axis: int  # where the piece's rows lie; all other sizes are fixed
    kind: Hashable  # what parts must share to be read as one


def _unshaped(x: Value) -> Value:
    return looked_through(x, p.reshape, p.squeeze, p.unsqueeze)


def _is_table(x: Value) -> bool:
    return x.const is not None and x.rank == 1 and not x.is_empty and x.dtype in dtypes.INTEGERS


def _part(x: Value, axis: int) -> _Part | None:
    rows, table = _unshaped(x), None
    if (picked := operands(rows, p.gather)) and _is_table(picked[0]):
        table, rows = picked[0], _unshaped(picked[1])
    if rows.node is None or rows.node.primitive is not piece or x.shape is None:
        return None
    rows_axis = next((i for i, size in enumerate(x.dims) if size != 1), axis)
    others = shapes.static(x.dims[rows_axis + 1 :])
    if rows_axis == axis or others is None or x.dims[rows_axis] != rows.dims[0]:
        return None
    # Either the pieces are stacked, or each row of the result has a row of each.
    if any(size != 1 for size in x.dims[rows_axis + 1 : axis]):
        return None
    return _Part(rows.node, table, rows_axis, (*rows.node.inputs[:3], table is None, rows_axis, others))


def _picked(tables: Sequence[Value], positions: Value, axis: int) -> Value:
    """`positions` has those for each table along `axis`."""
    distinct = list(dict.fromkeys(tables))
    if len(distinct) == 1:
        return p.gather(tables[0], positions)
    arrays = [table.const for table in distinct if table.const is not None]
    starts = dict(zip(distinct, itertools.accumulate(map(len, arrays), initial=0), strict=False))
    offsets = p.constant([starts[table] for table in tables], positions.dtype)
    offsets = p.unsqueeze(offsets, axes=range(1, positions.rank - axis))
    return p.gather(p.constant(np.concatenate(arrays)), positions + offsets)


class _Pieces(Rewriter):
    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if node.primitive is piece:
            # A slice's shape would depend on `starts`, which OpenVINO works out again for each one as it loads.
            whole, starts, _, length = inputs
            return p.gather(whole, p.cast(p.arange(length), starts.dtype) + p.gather(starts, node.attrs["number"]))
        return self._concat(node, inputs) if node.primitive is p.concat else super().visit(node, inputs)

    def _concat(self, node: Node, inputs: list[Value]) -> Value:
        axis, joined = node.attrs["axis"], list[Value]()
        found = zip((_part(x, axis) for x in node.inputs), inputs, strict=True)
        for _, run in itertools.groupby(found, lambda pair: pair[0] and pair[0].kind):
            parts, values = zip(*run, strict=True)
            is_worth_it = parts[0] is not None and len(parts) >= _FEWEST_PIECES
            joined += [self._as_one(parts, values[0].dims, axis)] if is_worth_it else values
        return p.concat(*joined, axis=axis)

    def _as_one(self, parts: Sequence[Any], dims: Sequence[Any], axis: int) -> Value:
        whole, starts, lengths, length = map(self.plain, parts[0].piece.inputs)
        numbers, rows_axis = p.constant([part.piece.attrs["number"] for part in parts]), parts[0].rows_axis
        are_equal = p.equal(p.gather(lengths, numbers), p.cast(length, lengths.dtype))
        starts = p.after(p.gather(starts, numbers), p.enforce(are_equal, cause=SourceRejects(UNEQUAL_PARTS)))
        places, is_stacked = p.cast(p.arange(length), starts.dtype), axis < rows_axis
        outer, inner = (starts, places) if is_stacked else (places, starts)
        rows = p.gather(whole, p.unsqueeze(outer, axes=[1]) + inner)
        if parts[0].table is not None:
            rows = _picked([part.table for part in parts], rows, 0 if is_stacked else 1)
        shape = [*dims[:rows_axis], p.shape_of(places), *dims[rows_axis + 1 :]]
        shape[axis] *= len(parts)
        return p.reshape(rows, shape)


def spell_out_pieces(graph: Graph) -> Graph:
    return _Pieces().run(graph)
