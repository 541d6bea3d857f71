"""Outputs that depend on more than the request: on earlier requests, or on chance."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from graphferry.formats.metadata import Metadata
from graphferry.frontends.base import Oracle, Rejected
from graphferry.ir import Graph, Value
from graphferry.ir.primitives.random import random_uniform
from graphferry.passes.analyses.liveness import unused_values
from graphferry.verification.inputs.chosen import Chosen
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
    def of(cls, graph: Graph | None, outputs: Sequence[str], *, writes: bool, may_be_random: bool) -> History:
        """The graph's results are `outputs`, and then its state."""
        if graph is None:
            return cls(writes)
        carried = len(graph.results) - len(outputs)
        draws = may_be_random and any(node.primitive is random_uniform for node in graph.walk())
        is_random = _random_results(graph, carried) if draws else ()
        random = [name for name, flag in zip(outputs, is_random, strict=False) if flag]
        return cls(writes or carried > 0, carried > 0, random)

    def in_sequence(self, new_oracle: Callable[[], Oracle], chosen: Chosen) -> Chosen:
        """The trials as requests to one model, from its saved state on. One that fails in its turn is left out."""
        if not self.writes:
            return chosen
        requests = list(zip(chosen.trials, chosen.served or chosen.trials, strict=True))
        requests *= -(-_FEWEST_REQUESTS // len(requests)) if self.has_state else 1
        while True:
            # A request that fails may have made some of its writes, so the oracle starts again.
            oracle, trials, served = new_oracle(), [], []
            try:
                for trial, given in requests:
                    expected = oracle.run(trial.inputs)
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

    def notes(self, trials: Sequence[Trial], framework: str) -> list[str]:
        notes = [
            f"'{name}' depends on random numbers, so its values cannot be compared; only its type and rank were"
            for name in self.random_outputs
        ]
        if self.has_state and len(trials) < 2:
            notes.append(f"{framework} takes no second request, so no state was compared; give several with --data")
        return notes
