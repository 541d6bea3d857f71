"""The last step before a graph is written: checks reach an output, and inputs that pass through keep their name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from graphferry.formats.metadata import Metadata
from graphferry.ir import Graph
from graphferry.passes.pipeline import run_passes
from graphferry.targets.common.column_checks import name_columns_on_failure
from graphferry.targets.common.effects import tie_checks
from graphferry.targets.common.workarounds import Workaround


def settle_outputs(
    graph: Graph, metadata: Metadata, workarounds: Sequence[Workaround], *, plain_branches: bool
) -> tuple[Graph, Metadata]:
    """A name belongs to one tensor, so an output that is named like an input has to be that very parameter."""
    fed = {port.port: value for port, value in zip(metadata.inputs, graph.parameters, strict=True)}
    results = [fed.get(port.port, value) for port, value in zip(metadata.outputs, graph.results, strict=True)]
    graph = replace(graph, results=results)
    if metadata.check_output:
        from graphferry.targets.common.check_output import report_checks  # which few conversions need

        graph, metadata = report_checks(graph, metadata, workarounds, plain_branches=plain_branches)
    else:
        naming = partial(name_columns_on_failure, workarounds=workarounds)
        graph = run_passes(graph, [naming, tie_checks], checks="respelled")
    return graph, metadata.with_distinct_ports(graph.parameters, graph.results[: len(results)])
