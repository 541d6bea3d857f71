"""Trace a failing test to one node of its graph."""

from __future__ import annotations

from pathlib import Path

from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.support.errors import GraphferryError
from graphferry.support.isolation import Worker
from graphferry.targets import target_of
from graphferry.verification.compare.arrays import Tolerance, compare
from graphferry.verification.compare.criteria import Arithmetic
from graphferry.verification.compare.tolerances import Tolerances
from graphferry.verification.dataflow import Dataflow
from graphferry.verification.execution import opened_in
from graphferry.verification.localize.search import Locator
from graphferry.verification.recording.cases import Trial


def blamed_node(
    worker: Worker,
    source: Source,
    interface: Interface,
    file: Path,
    device: str,
    trial: Trial,
    output: str,
    tolerance: Tolerance,
) -> SourceNode | None:
    """The first node that misses the test's own tolerance. None if the search fails, or finds a fusion."""
    want = (trial.expected or {})[output]
    try:
        execution = opened_in(worker, file, device)
        arithmetic = Arithmetic.of(target_of(file), execution.metadata if execution else None)
        # An exact output says nothing of the floats before it, such as the scores of a ranking.
        rtol, atol = tolerance if any(tolerance) else (None, None)
        tolerances = Tolerances(Dataflow(source, interface), [trial], arithmetic, rtol, atol)
        locator = Locator(source, interface, output, trial, tolerances)
        culprit = locator.first_wrong(worker, file, device, lambda got: compare(got, want, tolerance).ok)
    except GraphferryError:
        return None
    return None if culprit.is_fused else culprit.node
