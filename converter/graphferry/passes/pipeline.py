"""The passes that run for both targets, and how any list of passes is run."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple, TypeAlias

from graphferry.ir import Graph
from graphferry.ir.dtypes import STRING
from graphferry.passes.lowering.complex_numbers import split_complex
from graphferry.passes.lowering.expansions import (
    expand_blocks,
    expand_counts,
    expand_dequantization,
    expand_pieces,
    expand_segment_ids,
)
from graphferry.passes.lowering.joins import check_unread_joins
from graphferry.passes.optimizing.copies import compute_copies_once
from graphferry.passes.optimizing.dense_weights import reorder_dense_weights
from graphferry.passes.optimizing.fusions.deduplication import skip_deduplication
from graphferry.passes.optimizing.fusions.dilated_convolution import fuse_dilated_convolutions
from graphferry.passes.optimizing.fusions.gelu import fuse_gelu
from graphferry.passes.optimizing.fusions.layer_norm import fuse_layer_norm
from graphferry.passes.optimizing.fusions.prelu import fuse_prelu
from graphferry.passes.optimizing.fusions.quantized import fuse_quantized_products
from graphferry.passes.optimizing.fusions.repeats import shorten_repeats
from graphferry.passes.optimizing.fusions.swish import fuse_swishes
from graphferry.passes.optimizing.fusions.tensordot import unflatten_products
from graphferry.passes.optimizing.invariants import hoist_invariants
from graphferry.passes.optimizing.layout import sink_every_transpose, sink_transposes
from graphferry.passes.optimizing.lookups.bags import join_bags
from graphferry.passes.optimizing.lookups.joining import join_lookups
from graphferry.passes.optimizing.lookups.projections import project_tables
from graphferry.passes.optimizing.one_hot import look_up_one_hot_products
from graphferry.passes.optimizing.picked_strings import look_up_picked_strings
from graphferry.passes.optimizing.rows.narrowing import compute_only_read_rows
from graphferry.passes.optimizing.sizes import share_sizes
from graphferry.passes.optimizing.string_batches import batch_features
from graphferry.passes.optimizing.tied_weights import share_tied_weights
from graphferry.passes.optimizing.unit_axes import keep_unit_axes

Pass: TypeAlias = Callable[[Graph], Graph]
# What the verifier finds after a pass: checks as translators state them, in a target's own terms, or turned into data.
CheckForm: TypeAlias = Literal["stated", "respelled", "data"]


class Optimization(NamedTuple):
    """A pass that can be left out, with the same results."""

    name: str  # as --skip-pass takes it
    run: Pass


# Importing is most of a small conversion's time, so the two largest passes wait for a graph that needs them.
def spell_out_strings(graph: Graph) -> Graph:
    if not any(value.dtype == STRING for node in graph.walk() for value in (*node.inputs, *node.outputs)):
        return graph
    from graphferry.passes.lowering.strings import spelling

    return spelling.spell_out_strings(graph)


def fuse_recurrences(graph: Graph) -> Graph:
    if not any(node.subgraphs for node in graph.nodes):
        return graph
    from graphferry.passes.optimizing.fusions import rnn

    return rnn.fuse_recurrences(graph)


PASSES: list[Pass | Optimization] = [
    Optimization("dilated_convolutions", fuse_dilated_convolutions),
    expand_blocks,
    Optimization("quantized_products", fuse_quantized_products),
    expand_dequantization,  # weights that are still floats become constants
    Optimization("deduplication", skip_deduplication),  # while each gather is still one node
    Optimization("picked_strings", look_up_picked_strings),
    Optimization("string_batches", batch_features),  # while each hash is still one node
    spell_out_strings,
    split_complex,  # so that the rest see real numbers only
    Optimization("recurrences", fuse_recurrences),  # before anything changes the arithmetic of a cell
    Optimization("gelu", fuse_gelu),
    Optimization("layer_norm", fuse_layer_norm),  # before the channels move from the last axis
    Optimization("tensordot", unflatten_products),
    Optimization("transposes", sink_transposes),
    Optimization("one_hot", look_up_one_hot_products),
    expand_counts,
    Optimization("unit_axes", keep_unit_axes),
    Optimization("prelu", fuse_prelu),  # once the channels are first
    Optimization("swish", fuse_swishes),  # once the channels are first, where it can tell a wide layer
    check_unread_joins,  # before their shapes are read from elsewhere
    Optimization("sizes", share_sizes),  # after the passes that ask for shapes
    Optimization("repeats", shorten_repeats),  # once equal sizes have one source
    Optimization("invariants", hoist_invariants),
    Optimization("tied_weights", share_tied_weights),  # late, since its transposes hide constants
    Optimization("projections", project_tables),  # once it is known which tables have other readers
    Optimization("lookups", join_lookups),  # likewise
    Optimization("bags", join_bags),  # likewise
    expand_segment_ids,
    expand_pieces,
    Optimization("copies", compute_copies_once),
    Optimization("rows", compute_only_read_rows),  # once no tensor is kept whole only for its shape
]
# After those, for a model with --channels-first.
PORT_PASSES = [
    Optimization("transposes", sink_every_transpose),
    Optimization("dense_weights", reorder_dense_weights),
    Optimization("sizes", share_sizes),
]
OPTIMIZATIONS = list(dict.fromkeys(step.name for step in (*PASSES, *PORT_PASSES) if isinstance(step, Optimization)))


def _inspect(graph: Graph, stage: str, checks: CheckForm = "stated") -> None:
    """For work on graphferry itself. Its own tests set GRAPHFERRY_VERIFY_IR."""
    if os.environ.get("GRAPHFERRY_PRINT_IR"):
        from graphferry.ir.printer import format_graph

        print(format_graph(graph, stage), file=sys.stderr)
    if os.environ.get("GRAPHFERRY_VERIFY_IR"):
        from graphferry.ir import verifier

        try:
            verifier.verify(graph)
            if stage == "translate":
                verifier.verify_bounds(graph)  # later passes may keep a bound whose reason they have folded away
                verifier.verify_indices(graph)
            elif checks == "stated":
                verifier.verify_indices(graph, verifier.Stage.REWRITTEN)
            elif (
                checks == "respelled" and graph.scope.index_checks
            ):  # without them, a target drops what stands for the checks
                verifier.verify_indices(graph, verifier.Stage.RESPELLED)
        except verifier.InvalidIr as error:
            raise verifier.InvalidIr(f"after {stage}, {error}") from None


def run_passes(
    graph: Graph, passes: Sequence[Pass | Optimization], skipped: Collection[str] = (), *, checks: CheckForm = "stated"
) -> Graph:
    for step in passes:
        if isinstance(step, Optimization) and step.name in skipped:
            continue
        run = step.run if isinstance(step, Optimization) else step
        before, graph = graph, run(graph)
        if graph is not before:
            _inspect(graph, getattr(run, "func", run).__name__, checks)
    return graph


def simplify(graph: Graph, skipped: Collection[str] = ()) -> Graph:
    _inspect(graph, "translate")
    graph = run_passes(graph, PASSES, skipped)
    if os.environ.get("GRAPHFERRY_AUDIT_INDICES"):
        from graphferry.passes.audit import audit_indices

        graph = audit_indices(graph)
    return graph
