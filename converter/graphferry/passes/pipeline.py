"""The passes that run for both targets, in order."""

from __future__ import annotations

from graphferry.ir import Graph
from graphferry.passes.complex_numbers import split_complex
from graphferry.passes.fusions.activations_and_norms import fuse_patterns
from graphferry.passes.fusions.deduplication import skip_deduplication
from graphferry.passes.fusions.rnn import fuse_recurrences
from graphferry.passes.fusions.tensordot import unflatten_products
from graphferry.passes.layout import sink_transposes
from graphferry.passes.sizes import share_sizes
from graphferry.passes.tied_weights import share_tied_weights


def simplify(graph: Graph) -> Graph:
    graph = fuse_patterns(fuse_recurrences(split_complex(skip_deduplication(graph))))
    return share_tied_weights(share_sizes(sink_transposes(unflatten_products(graph))))
