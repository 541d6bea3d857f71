"""A TensorFlow graph: any tensor in it can be read, fed or disturbed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from graphferry.frontends.base import Oracle
from graphferry.frontends.tensorflow.frontend import TensorFlowProgram
from graphferry.frontends.tensorflow.listing import ops_inside
from graphferry.frontends.tensorflow.oracle.custom_kernels import substitute_missing_kernels
from graphferry.frontends.tensorflow.preparing.interface import needed_nodes
from graphferry.frontends.tensorflow.registry import is_writer
from graphferry.frontends.tensorflow.translating.unsupported import reachable
from graphferry.support.isolation import Worker
from graphferry.support.options import VerifyOptions
from graphferry.support.progress import tracked
from graphferry.verification.budget import Budget
from graphferry.verification.compare.criteria import Arithmetic, Criteria
from graphferry.verification.compare.file_choices import accept_near_ties_in_file
from graphferry.verification.compare.tolerances import Tolerances
from graphferry.verification.cost import CostModel
from graphferry.verification.data.entrances import entrances_of
from graphferry.verification.data.requests import Request
from graphferry.verification.data.trials import given_trials
from graphferry.verification.dataflow import Dataflow
from graphferry.verification.history import History
from graphferry.verification.inputs.chosen import Chosen, made_trials, with_coverage
from graphferry.verification.inputs.examples import as_features, example_trials, parser_of
from graphferry.verification.inputs.files import Files
from graphferry.verification.inputs.traits import traits_in_tensorflow, translated_for_verifying, with_fixed_sizes
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.localize.divergence import locate_divergence
from graphferry.verification.recording.cases import Trial
from graphferry.verification.report.findings import ModelFinding


def _seconds_of_compiling(flow: Dataflow) -> float:
    """XLA compiles a StableHLO module for each shape."""
    counts = [len(ops) for node in flow.nodes if (ops := ops_inside(node))]
    return sum(0.3 + 0.002 * count for count in counts)


@dataclass
class _Judge:
    flow: Dataflow
    trials: Sequence[Trial]
    tolerances: Tolerances
    options: VerifyOptions

    def criteria(self) -> Criteria:
        return self.tolerances.criteria()

    def accept_near_ties(self, worker: Worker, finding: ModelFinding) -> bool:
        device, interface = self.options.device, self.flow.interface
        return accept_near_ties_in_file(worker, finding, device, interface, self.trials, self.tolerances)

    def locate(self, worker: Worker, finding: ModelFinding, *, real_trials: int) -> None:
        locate_divergence(worker, self.flow, finding, self.trials, self.options, self.tolerances, real_trials)


class TensorFlowSubject:
    def __init__(self, program: TensorFlowProgram, options: VerifyOptions, *, has_own_files: bool) -> None:
        self._source, self._interface, self._options = program.source, program.interface, options
        source, interface = program.source, program.interface
        self.notes = substitute_missing_kernels(source, interface)
        self.oracle, self._flow = program.oracle(), Dataflow(source, interface)
        self.has_float64 = self._flow.has_float64
        graph = translated_for_verifying(source, interface).graph
        costs = CostModel(graph, [port.name for port in interface.inputs])
        self.budget = Budget(costs, options.effort, _seconds_of_compiling(self._flow))
        writes = any(is_writer(node.op) for node in reachable(needed_nodes(source, interface), source.library))
        may_be_random = interface.allows_random or has_own_files
        self.history = History.of(graph, list(interface.outputs), writes=writes, may_be_random=may_be_random)
        self._entrances = entrances_of(source, interface, self.oracle)

    @cached_property
    def _parser(self) -> Oracle:
        return parser_of(self._source, self._interface)

    def given_trials(self, requests: Sequence[Request]) -> Chosen:
        served = list(given_trials(tracked(requests, "running TensorFlow on the data"), self._entrances))
        if not self._interface.serialized:
            return Chosen(served, None, [])
        return Chosen(as_features(self._parser, self._interface, served), None, [], served)

    def with_coverage(self, given: Chosen) -> Chosen:
        return with_coverage(given, self._flow, self.budget)

    def made_trials(self, files: Files) -> Chosen:
        source, interface, seed = self._source, self._interface, self._options.seed
        if interface.examples:
            return example_trials(source, interface, files, self.budget, seed)
        inputs = with_fixed_sizes(traits_in_tensorflow(source, interface, self.budget.costs.graph), files.metadata)
        return made_trials(InputMaker(inputs, self.oracle, self.budget, seed), self._flow, seed, files)

    def judge(self, trials: Sequence[Trial], arithmetic: Arithmetic) -> _Judge:
        options, random = self._options, self.history.random_outputs
        tolerances = Tolerances(self._flow, trials, arithmetic, options.rtol, options.atol, random)
        return _Judge(self._flow, trials, tolerances, options)
