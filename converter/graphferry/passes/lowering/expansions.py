"""Spell out the primitives that exist only so that an optimisation can find them."""

from __future__ import annotations

from graphferry.ir import Graph, Value
from graphferry.ir import primitives as p
from graphferry.ir.composites import blocks as composites
from graphferry.ir.primitives import blocks
from graphferry.ir.primitives.counts import count_ids
from graphferry.ir.primitives.joined import piece
from graphferry.ir.primitives.quantized import dequantized
from graphferry.ir.primitives.ragged import checked_splits, lengths_between, segment_ids
from graphferry.oplib.bins import counted_ids
from graphferry.passes.patterns import replace_primitives


def _dequantized(levels: Value, step: Value, *, lowest: int | None) -> Value:
    return levels * step


def _segment_ids(splits: Value) -> Value:
    return p.row_ids(checked_splits(lengths_between(splits)))


def expand_blocks(graph: Graph) -> Graph:
    return replace_primitives(
        graph, {blocks.space_to_batch: composites.space_to_batch, blocks.batch_to_space: composites.batch_to_space}
    )


def expand_dequantization(graph: Graph) -> Graph:
    return replace_primitives(graph, {dequantized: _dequantized})


def expand_counts(graph: Graph) -> Graph:
    return replace_primitives(graph, {count_ids: counted_ids})


def expand_segment_ids(graph: Graph) -> Graph:
    return replace_primitives(graph, {segment_ids: _segment_ids})


def expand_pieces(graph: Graph) -> Graph:
    if not any(node.primitive is piece for node in graph.walk()):
        return graph
    from graphferry.passes.lowering.pieces import spell_out_pieces

    return spell_out_pieces(graph)
