"""Outputs that depend on more than the request: on earlier requests, or on chance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from graphferry.formats.metadata import Metadata
from graphferry.frontends.base import Rejected
from graphferry.frontends.registry import Effect
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.interface import Interface, needed_nodes
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import (
    has_effect,
    is_writer,
)
from graphferry.frontends.tensorflow.translating.translation import survey
from graphferry.frontends.tensorflow.translating.unsupported import reachable
from graphferry.ir import Graph, Value
from graphferry.ir.primitives.random import random_uniform
from graphferry.passes.analyses.liveness import unused_values
from graphferry.support.diagnostics import collecting
from graphferry.support.errors import GraphferryError
from graphferry.verification.inputs.choosing import Chosen
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import ModelFinding

_FEWEST_REQUESTS = 3


def _random_results(graph: Graph, carried: int) -> list[bool]:
    """The last `carried` results are the next request's last parameters."""

    def behind(result: Value) -> set[Value]:
        part = Graph(graph.scope, [], [result])
        return set(part.values()) - unused_values(part)

    sources = list(map(behind, graph.results))
    drawn = {node.outputs[0] for node in graph.walk() if node.primitive is random_uniform}
    for _ in range(carried):
        pairs = zip(graph.parameters[-carried:], sources[-carried:], strict=True)
        drawn |= {port for port, values in pairs if not drawn.isdisjoint(values)}
    return [not drawn.isdisjoint(values) for values in sources]


@dataclass
class History:
    writes: bool = False
    has_state: bool = False
    random_outputs: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, source: Source, interface: Interface, *, may_be_random: bool) -> History:
        ops = {node.op for node in reachable(needed_nodes(source, interface), source.library)}
        draws = may_be_random and any(has_effect(op, Effect.DRAWS) for op in ops)
        found = cls(any(map(is_writer, ops)))
        try:
            with collecting():
                opened_up = replace(interface, carries_state=True, allows_random=True)
                outcome = survey(source, opened_up) if found.writes or draws else None
        except GraphferryError:  # another converter may have made the file
            outcome = None
        if outcome and outcome.graph:
            found.has_state = bool(outcome.state)
            is_random = _random_results(outcome.graph, len(outcome.state)) if draws else ()
            found.random_outputs = [name for name, flag in zip(interface.outputs, is_random, strict=False) if flag]
        return found

    def in_sequence(self, source: Source, interface: Interface, chosen: Chosen) -> Chosen:
        """The trials as requests to one model, from its saved state on. One that fails in its turn is left out."""
        if not self.writes:
            return chosen
        requests = list(zip(chosen.trials, chosen.served or chosen.trials, strict=True))
        requests *= -(-_FEWEST_REQUESTS // len(requests)) if self.has_state else 1
        inputs = {port.name: port.tensor for port in interface.inputs}
        while True:
            # A request that fails may have made some of its writes, so TensorFlow starts again.
            reference, trials, served = Reference(source, inputs, interface.outputs, interface.effects), [], []
            try:
                for trial, given in requests:
                    expected = reference.run(trial.inputs)
                    trials.append(replace(trial, expected=expected))
                    served.append(replace(given, expected=expected))
                return replace(chosen, trials=trials, served=served)
            except Rejected:
                if len(requests) == 1:
                    raise
                del requests[len(trials)]

    def advice(self, finding: ModelFinding, metadata: Metadata | None) -> str | None:
        """For a file that is right in the first request only. The search for a node would look at that one."""
        wrong = [output.trial for output in finding.outputs if output.trial]
        if not wrong or min(wrong) == 1:
            return None
        if metadata and metadata.state:
            return "the first request matches, so the difference lies in what it leaves to the next"
        return "the source carries state from one request to the next, and this file does not: convert with --state"

    def notes(self, trials: Sequence[Trial]) -> list[str]:
        notes = [
            f"'{name}' depends on random numbers, so its values cannot be compared; only its type and rank were"
            for name in self.random_outputs
        ]
        if self.has_state and len(trials) < 2:
            notes.append("TensorFlow takes no second request, so the state was not compared; give several with --data")
        return notes
