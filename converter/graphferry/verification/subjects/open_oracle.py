"""A source of any other dialect: inputs follow from its IR, and its oracle tells margins and inner values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from graphferry.formats.metadata import Port
from graphferry.frontends.base import OpenOracle, Program
from graphferry.ir import dtypes
from graphferry.support.diagnostics import collecting
from graphferry.support.errors import GraphferryError
from graphferry.support.isolation import Worker
from graphferry.support.options import VerifyOptions
from graphferry.support.progress import tracked
from graphferry.verification.budget import Budget
from graphferry.verification.compare.criteria import Arithmetic, Criteria, Leeway, nominal_tolerance
from graphferry.verification.cost import CostModel
from graphferry.verification.data.requests import Request
from graphferry.verification.data.trials import Entrance, given_trials
from graphferry.verification.history import History
from graphferry.verification.inputs.chosen import Chosen
from graphferry.verification.inputs.files import Files
from graphferry.verification.inputs.ir_uses import uses_in_ir
from graphferry.verification.inputs.ranges import id_ranges
from graphferry.verification.inputs.traits import Traits, with_fixed_sizes
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.inputs.unwatched import more_trials
from graphferry.verification.inputs.uses import Uses
from graphferry.verification.inputs.wide_ids import with_wide_ids
from graphferry.verification.localize.listed_values import first_wrong_value
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import Coverage, ModelFinding


class _Judge:
    def __init__(
        self, subject: OpenOracleSubject, trials: Sequence[Trial], arithmetic: Arithmetic, options: VerifyOptions
    ) -> None:
        self._subject, self._trials, self._arithmetic, self._options = subject, trials, arithmetic, options
        self._margins = cache(lambda index: subject.oracle.margins(trials[index].inputs))

    def _leeway(self, index: int, name: str) -> Iterator[Leeway]:
        margin = self._margins(index).get(name) if self._options.atol is None else None
        want = (self._trials[index].expected or {})[name]
        yield Leeway(None if margin is None else np.array(np.broadcast_to(margin, want.shape), float))

    def criteria(self) -> Criteria:
        rtol, atol, wanted = self._options.rtol, self._options.atol, self._trials[0].expected or {}
        tolerances = {
            name: nominal_tolerance(want.dtype, self._arithmetic, rtol, atol) for name, want in wanted.items()
        }
        random, framework = self._subject.history.random_outputs, self._subject.oracle.framework
        return Criteria(tolerances, atol is None, leeway=self._leeway, random=random, framework=framework)

    def accept_near_ties(self, worker: Worker, finding: ModelFinding) -> bool:
        return False

    def locate(self, worker: Worker, finding: ModelFinding, *, real_trials: int) -> None:
        if number := next((output.trial for output in finding.outputs if output.trial), None):
            path, feeds, oracle = Path(finding.file), self._trials[number - 1].inputs, self._subject.oracle
            try:
                wanted, framework = oracle.values_inside(feeds), oracle.framework
                found = first_wrong_value(worker, path, self._options, feeds, wanted, framework, self._arithmetic)
            except GraphferryError as error:
                finding.advice.append(f"narrow it down with --outputs; the search for the node failed: {error.cause}")
                return
            if found:
                found.detail = f"in trial {number}, {found.detail}"
            finding.divergence = found


class OpenOracleSubject:
    def __init__(self, program: Program, options: VerifyOptions) -> None:
        oracle, self._options = program.oracle(), options
        assert isinstance(oracle, OpenOracle)
        self.oracle: OpenOracle = oracle
        self.notes: list[str] = []
        self._inputs, outputs = program.declared_ports()
        try:
            with collecting():
                graph = program.translate(index_checks=True).graph
        except GraphferryError:  # another converter may have made the file
            graph = None
        self.has_float64 = graph is None or any(dtypes.real_part(x.dtype) == dtypes.FLOAT64 for x in graph.values())
        self.budget = Budget(CostModel(graph, [port.name for port in self._inputs]), options.effort)
        self.history = History.of(graph, [port.name for port in outputs], writes=graph is None, may_be_random=True)

    def given_trials(self, requests: Sequence[Request]) -> Chosen:
        ports = [Port(port.name, port.dtype, port.shape, "") for port in self._inputs]
        entrance = Entrance(ports, lambda feeds: Trial(feeds, self.oracle.run(feeds)))
        step = f"running {self.oracle.framework} on the data"
        return Chosen(list(given_trials(tracked(requests, step), [entrance])), None, [])

    def with_coverage(self, given: Chosen) -> Chosen:
        return given

    def made_trials(self, files: Files) -> Chosen:
        uses = uses_in_ir(graph) if (graph := self.budget.costs.graph) else [Uses() for _ in self._inputs]
        pairs = zip(self._inputs, uses, strict=False)
        inputs = [Traits(port.name, dtypes.named(port.dtype), port.shape, own) for port, own in pairs]
        maker = InputMaker(with_fixed_sizes(inputs, files.metadata), self.oracle, self.budget, self._options.seed)
        trials = maker.trials()
        trials += more_trials(maker, trials)
        trials = with_wide_ids(maker, trials, self._options.seed, files.keep_narrow)
        ids = {name: [each.used, each.count] for name, each in id_ranges(maker, trials).items()}
        return Chosen(trials, Coverage(0, [], ids), maker.notes)

    def judge(self, trials: Sequence[Trial], arithmetic: Arithmetic) -> _Judge:
        return _Judge(self, trials, arithmetic, self._options)
