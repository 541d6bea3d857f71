"""Add the first wrong node to the finding on a file."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from graphferry.frontends.tensorflow.listing import ops_inside
from graphferry.frontends.tensorflow.reading.graph import Tensor
from graphferry.support.errors import GraphferryError, InputError
from graphferry.support.isolation import Worker
from graphferry.support.options import VerifyOptions
from graphferry.verification.compare.tolerances import Tolerances
from graphferry.verification.dataflow import Dataflow
from graphferry.verification.localize.listed_values import first_wrong_value
from graphferry.verification.localize.modules import values_in_module
from graphferry.verification.localize.repro import FAILURES, save_excerpt
from graphferry.verification.localize.search import Locator
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import Divergence, ModelFinding

_RERUN = "pytest --pyargs graphferry.testing.rerun -p graphferry.testing --case"


def _ranking_in_a_module(flow: Dataflow, output: Tensor) -> str | None:
    """A sort, a top-k, or a reduction with two results, which is how JAX writes an argmax."""
    for node in flow.behind([output]):
        for op in ops_inside(node):
            if re.search("sort|top_?k", op.kind, re.IGNORECASE) or (op.kind == "stablehlo.reduce" and op.results[1:]):
                return op.origin_in(node.name)
    return None


def locate_divergence(
    worker: Worker,
    flow: Dataflow,
    finding: ModelFinding,
    trials: Sequence[Trial],
    options: VerifyOptions,
    tolerances: Tolerances,
    real_trials: int,
) -> None:
    """The first `real_trials` may hold private data, which is not saved unasked."""
    source, interface = flow.source, flow.interface
    wrong = next((output for output in finding.outputs if output.trial), None)
    if wrong is None or wrong.trial is None:
        return
    index = wrong.trial - 1
    want, criteria = (trials[index].expected or {})[wrong.name], tolerances.criteria()
    if inner := tolerances.inner_selection(interface.outputs[wrong.name]):
        finding.advice.append(
            f"rule out a near tie, with --data that has clear winners: {inner.name} ({inner.op}) is inside a branch "
            "or loop, where one counts as a difference"
        )
    if ranking := _ranking_in_a_module(flow, interface.outputs[wrong.name]):
        finding.advice.append(
            f"rule out a near tie, with --data that has clear winners: {ranking} is inside a StableHLO module, "
            "where one counts as a difference"
        )
    try:
        locator = Locator(source, interface, wrong.name, trials[index], tolerances)
        culprit = locator.first_wrong(
            worker, Path(finding.file), options.device, lambda got: criteria.compare(index, wrong.name, got, want).ok
        )
    except GraphferryError as error:
        finding.advice.append(f"narrow it down with --outputs; the search for the node failed: {error.cause}")
        return
    node, detail = culprit.node, f"in trial {wrong.trial}, {culprit.detail}"
    found = finding.divergence = Divergence(node.name, node.op, detail, merged=culprit.merged)
    if culprit.is_fused:
        found.fused, found.advice = True, "report this to graphferry, which has to keep the runtime from that fusion"
        if choices := tolerances.selections_behind(interface.outputs[wrong.name]):
            found.detail += f"; a fusion's rounding may also have turned a near tie, as at {choices[0].name}"
        return
    for name in (*culprit.merged, node.name):
        if (suspect := source.graph.nodes[name]).op == "XlaCallModule":
            with suppress(GraphferryError):  # the node alone is named then
                feeds, file = trials[index].inputs, Path(finding.file)
                wanted = values_in_module(source, interface, suspect, feeds)
                if op := first_wrong_value(worker, file, options, feeds, wanted, "TensorFlow", tolerances.arithmetic):
                    node, found = suspect, replace(op, detail=f"in trial {wrong.trial}, {op.detail}")
                    finding.divergence = found
                    break
    if index < real_trials and options.record is None:
        found.advice = "pass --record FOLDER to keep this node with its inputs, which come from your data"
        return
    with suppress(InputError):  # a folder that cannot be written does not hide the finding
        if folder := save_excerpt(locator, node, Path(options.record, "failures") if options.record else FAILURES):
            found.case = str(folder)
            found.advice = f"{_RERUN} {shlex.quote(found.case)}"
