"""Near ties in one of our own files, where the choices can be read and need not be inferred from an output.

That covers what is computed from several choices, such as a second ranking of a first one's items.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.ir import Array
from graphferry.support.errors import GraphferryError, printable
from graphferry.support.isolation import Worker
from graphferry.verification.compare.tolerances import Tolerances
from graphferry.verification.localize.intermediates import Inside, values_inside
from graphferry.verification.localize.search import candidates
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import ModelFinding


def _made_at(inside: Inside, node: SourceNode, chosen: Array) -> list[Array]:
    return candidates(inside.values.get(printable(node.name), []), chosen)


def accept_near_ties_in_file(
    worker: Worker, finding: ModelFinding, device: str, interface: Interface, trials: Sequence[Trial],
    tolerances: Tolerances,
) -> bool:  # fmt: skip
    """Whether the criteria now accept an output that they did not, so that the file should be judged again."""
    wrong = [output.name for output in finding.outputs if output.trial]
    selections = {name: nodes for name in wrong if (nodes := tolerances.selections_behind(interface.outputs[name]))}
    if not selections:
        return False
    origins = {printable(node.name) for nodes in selections.values() for node in nodes}
    try:
        insides = worker.call(values_inside, Path(finding.file), device, [trial.inputs for trial in trials], origins)
    except GraphferryError:
        return False
    criteria, has_grown = tolerances.criteria(), False

    def is_right(index: int, name: str) -> bool:
        got, want = insides[index].outputs.get(name), (trials[index].expected or {})[name]
        return got is not None and criteria.compare(index, name, got, want).ok

    for name in selections:
        for index in (index for index in range(len(trials)) if not is_right(index, name)):
            tolerances.hold_to_choices(index, name, partial(_made_at, insides[index]))
            if not is_right(index, name):
                break  # the output fails anyway
            has_grown = True
    return has_grown
