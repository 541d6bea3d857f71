"""The passes that run for both targets, and how any list of passes is run."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import TypeAlias

from graphferry.ir import Graph
from graphferry.passes.lowering.complex_numbers import split_complex
from graphferry.passes.lowering.joins import check_unread_joins
from graphferry.passes.lowering.strings.spelling import spell_out_strings
from graphferry.passes.optimizing.fusions.deduplication import skip_deduplication
from graphferry.passes.optimizing.fusions.dilated_convolution import fuse_dilated_convolutions
from graphferry.passes.optimizing.fusions.gelu import fuse_gelu
from graphferry.passes.optimizing.fusions.layer_norm import fuse_layer_norm
from graphferry.passes.optimizing.fusions.quantized import fuse_quantized_products
from graphferry.passes.optimizing.fusions.repeats import shorten_repeats
from graphferry.passes.optimizing.fusions.rnn import fuse_recurrences
from graphferry.passes.optimizing.fusions.tensordot import unflatten_products
from graphferry.passes.optimizing.layout import sink_transposes
from graphferry.passes.optimizing.lookups.bags import join_bags
from graphferry.passes.optimizing.lookups.joining import join_lookups
from graphferry.passes.optimizing.sizes import share_sizes
from graphferry.passes.optimizing.string_batches import batch_features
from graphferry.passes.optimizing.tied_weights import share_tied_weights

Pass: TypeAlias = Callable[[Graph], Graph]

PASSES: list[Pass] = [
    fuse_dilated_convolutions,  # first, since it also spells out the block primitives that it does not fuse
    fuse_quantized_products,  # likewise; the weights that it leaves as floats become constants
    skip_deduplication,  # while each gather is still one node
    batch_features,  # while each hash is still one node
    spell_out_strings,
    split_complex,  # so that the rest see real numbers only
    fuse_recurrences,  # before anything changes the arithmetic of a cell
    fuse_gelu,
    fuse_layer_norm,  # before the channels move from the last axis
    unflatten_products,
    sink_transposes,
    check_unread_joins,  # before their shapes are read from elsewhere
    share_sizes,  # after the passes that ask for shapes
    shorten_repeats,  # once equal sizes have one source
    share_tied_weights,  # late, since its transposes hide constants
    join_lookups,  # once it is known which tables have other readers
    join_bags,  # likewise; it also spells out the segment ids that it does not join
]


def _inspect(graph: Graph, stage: str, *, indices: bool) -> None:
    """For work on graphferry itself. Its own tests set GRAPHFERRY_VERIFY_IR."""
    if os.environ.get("GRAPHFERRY_PRINT_IR"):
        from graphferry.ir.printer import format_graph

        print(format_graph(graph, stage), file=sys.stderr)
    if os.environ.get("GRAPHFERRY_VERIFY_IR"):
        from graphferry.ir import verifier

        try:
            verifier.verify(graph)
            if indices:
                verifier.verify_indices(graph)
        except verifier.InvalidIr as error:
            raise verifier.InvalidIr(f"after {stage}, {error}") from None


def run_passes(graph: Graph, passes: Sequence[Pass], *, indices: bool = False) -> Graph:
    """`indices` has the verifier look for their checks, which a target spells in its own way or leaves out."""
    for step in passes:
        before, graph = graph, step(graph)
        if graph is not before:
            _inspect(graph, getattr(step, "func", step).__name__, indices=indices)
    return graph


def simplify(graph: Graph) -> Graph:
    _inspect(graph, "translate", indices=True)
    return run_passes(graph, PASSES, indices=True)
