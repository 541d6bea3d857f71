"""The last step before a graph is written: checks reach an output, and inputs that pass through keep their name."""

from __future__ import annotations

from dataclasses import replace

from graphferry.ir import Graph
from graphferry.metadata import Metadata
from graphferry.passes.pipeline import run_passes
from graphferry.targets.common.effects import tie_checks


def settle_outputs(graph: Graph, metadata: Metadata) -> tuple[Graph, Metadata]:
    """A name belongs to one tensor, so an output that is named like an input has to be that very parameter."""
    fed = {port.port: value for port, value in zip(metadata.inputs, graph.parameters, strict=True)}
    results = [fed.get(port.port, value) for port, value in zip(metadata.outputs, graph.results, strict=True)]
    graph = run_passes(replace(graph, results=results), [tie_checks])
    return graph, metadata.with_distinct_ports(graph.parameters, graph.results)
