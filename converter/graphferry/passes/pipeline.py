"""The passes that run for both targets, in order."""

from __future__ import annotations

from graphferry.ir import Graph
from graphferry.passes.complex_numbers import split_complex
from graphferry.passes.deduplication import skip_deduplication
from graphferry.passes.fusions import fuse_patterns
from graphferry.passes.layout import sink_transposes


def simplify(graph: Graph) -> Graph:
    return sink_transposes(fuse_patterns(split_complex(skip_deduplication(graph))))
