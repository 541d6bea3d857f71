"""One verification, in stages: choose trials, judge each file, and report."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

from graphferry.formats.metadata import Metadata
from graphferry.frontends.base import Program
from graphferry.frontends.tensorflow.frontend import TensorFlowProgram
from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.oracle.custom_kernels import substitute_missing_kernels
from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.support.isolation import Worker
from graphferry.support.options import VerifyOptions
from graphferry.support.pages import write_page
from graphferry.support.progress import tracked
from graphferry.support.version import __version__
from graphferry.targets import OPENVINO, target_of
from graphferry.verification.compare.criteria import Arithmetic
from graphferry.verification.compare.evaluate import judge
from graphferry.verification.compare.file_choices import accept_near_ties_in_file
from graphferry.verification.compare.tolerances import Tolerances
from graphferry.verification.dataflow import Dataflow
from graphferry.verification.execution import median_milliseconds, opened_in
from graphferry.verification.history import History
from graphferry.verification.inputs.choosing import Chosen, as_given, made_trials
from graphferry.verification.inputs.examples import example_trials
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.inputs.user_data import given_trials
from graphferry.verification.localize.divergence import locate_divergence
from graphferry.verification.recording import record as recording
from graphferry.verification.recording.cases import Case, for_arithmetic
from graphferry.verification.report.default_settings import default_settings_note
from graphferry.verification.report.findings import Findings, ModelFinding, Report
from graphferry.verification.report.junit import write_junit
from graphferry.verification.report.weak_evidence import (
    constant_outputs,
    cost_of_int8,
    nothing_compared,
    outputs_lost_in_rounding,
)


def _with_fixed_sizes(interface: Interface, files: Sequence[Metadata]) -> Interface:
    """A file may have been converted for fewer shapes than the source takes."""
    inputs = {port.name.removesuffix(":0"): port for port in interface.inputs}
    for stored in (port for metadata in files for port in metadata.inputs if port.shape is not None):
        port, fixed = inputs.get(name := stored.name.removesuffix(":0")), stored.shape or []
        if port is not None and len(dims := [None] * len(fixed) if port.shape is None else port.shape) == len(fixed):
            pairs = zip(dims, fixed, strict=True)
            shape = [size if isinstance(size, int) and not isinstance(dim, int) else dim for dim, size in pairs]
            inputs[name] = replace(port, shape=shape)
    return replace(interface, inputs=list(inputs.values()))


def _as_far_as_it_matters(arithmetic: Arithmetic, flow: Dataflow) -> Arithmetic:
    """Without float64, both targets share their tolerances."""
    return arithmetic if flow.has_float64 else replace(arithmetic, has_64_bits=True)


class _Run:
    def __init__(self, program: TensorFlowProgram, paths: Sequence[Path], options: VerifyOptions, worker: Worker):
        self._source, self._interface = program.source, program.interface
        self._paths, self._options, self._worker = paths, options, worker
        kernel_notes = substitute_missing_kernels(self._source, self._interface)
        self._opened = {path: opened_in(worker, path, options.device) for path in paths}
        self._stored = {path: execution.metadata for path, execution in self._opened.items() if execution}
        self._arithmetics = {path: Arithmetic.of(target_of(path), self._stored.get(path)) for path in paths}
        self._oracle, self._flow = program.oracle(), Dataflow(self._source, self._interface)
        chosen = self._choose_trials()
        may_be_random = self._interface.allows_random or any(map(self._is_ours, paths))
        self._history = History.of(self._source, self._interface, may_be_random=may_be_random)
        self._chosen = self._history.in_sequence(self._source, self._interface, chosen)
        self._trials, self._served = self._chosen.trials, self._chosen.served or self._chosen.trials
        self._notes = [*self._history.notes(self._trials), *kernel_notes, *self._chosen.notes]
        self._settings_notes: list[str] = []
        self._tolerances: dict[Arithmetic, Tolerances] = {}

    def _is_ours(self, path: Path) -> bool:
        execution = self._opened[path]
        return execution is not None and execution.is_ours

    def _choose_trials(self) -> Chosen:
        source, interface, files = self._source, self._interface, list(self._stored.values())
        samples, seed = self._options.samples, self._options.seed
        if interface.examples:
            return example_trials(source, interface, self._flow, files, samples, seed)
        if samples is not None:
            return as_given(given_trials(samples, interface, self._oracle), self._flow)
        maker = InputMaker(source, _with_fixed_sizes(interface, files), self._oracle, seed)
        half_weights = any(metadata.has_rounded_weights for metadata in files)
        return made_trials(maker, self._flow, self._oracle, seed, half_weights=half_weights)

    def _tolerances_for(self, arithmetic: Arithmetic) -> Tolerances:
        if (kind := _as_far_as_it_matters(arithmetic, self._flow)) not in self._tolerances:
            options, random = self._options, self._history.random_outputs
            self._tolerances[kind] = Tolerances(self._flow, self._trials, kind, options.rtol, options.atol, random)
        return self._tolerances[kind]

    def judge_file(self, path: Path, title: str) -> ModelFinding:
        worker, device, started = self._worker, self._options.device, time.monotonic()
        tolerances = self._tolerances_for(self._arithmetics[path])
        criteria, timed = tolerances.criteria(), bool(self._options.report)
        finding = judge(worker, path, device, self._served, criteria, timed=timed)
        if self._history.has_state and (advice := self._history.advice(finding, self._stored.get(path))):
            finding.advice.append(advice)
        elif self._is_ours(path):
            if accept_near_ties_in_file(worker, finding, device, self._interface, self._trials, tolerances):
                finding = judge(worker, path, device, self._served, criteria, timed=timed)
            locate_divergence(worker, self._source, self._interface, finding, self._trials, self._options, tolerances)
        finding.file = title
        if finding.ok:
            finding.error = nothing_compared(self._trials, self._history.random_outputs)
        if target_of(path) is OPENVINO and finding.ok:
            note = default_settings_note(worker, path, title, device, self._served, tolerances.criteria(), started)
            self._settings_notes += [note] if note else []
        return finding

    def findings(self, title: str, models: list[ModelFinding]) -> Findings:
        pairs = zip(models, self._paths, strict=True)
        notes = [
            *self._notes,
            *constant_outputs(self._trials),
            *outputs_lost_in_rounding(models),
            *cost_of_int8(model for model, path in pairs if self._arithmetics[path].int8_tables),
            *self._settings_notes,
        ]
        shapes = [{name: list(array.shape) for name, array in trial.inputs.items()} for trial in self._served]
        versions = {"graphferry": __version__, "tensorflow": import_tensorflow("verify").__version__}
        seed = self._options.seed if self._options.data is None else None
        return Findings(title, seed, shapes, models, notes, versions, coverage=self._chosen.coverage)

    def record(self, folder: Path, title: str, models: list[ModelFinding]) -> None:
        """A file that is replayed later may be of any kind."""
        kinds = [*(Arithmetic(*flags) for flags in product((False, True), repeat=2)), *self._arithmetics.values()]
        distinct = sorted({_as_far_as_it_matters(kind, self._flow) for kind in kinds})
        criteria = {kind: self._tolerances_for(kind).criteria() for kind in distinct}
        case = Case(title, {}, self._served, criteria, needs_leeway=any(model.needed_leeway for model in models))
        case.models = {path.name: for_arithmetic(criteria, kind).tolerances for path, kind in self._arithmetics.items()}
        recording.record(folder, case, self._paths)

    def write_report(self, page: Path, findings: Findings) -> None:
        findings.tensorflow_milliseconds = median_milliseconds(lambda: self._oracle.run(self._trials[-1].inputs))
        write_page("verification.html", page, found=findings)


def verify_files(title: str, program: Program, files: Mapping[Path, str], options: VerifyOptions) -> Report:
    """`files` says what the report calls each."""
    assert isinstance(program, TensorFlowProgram)  # making inputs and finding a wrong node read its graph
    with closing(Worker()) as worker:
        run = _Run(program, list(files), options, worker)
        models = [run.judge_file(path, files[path]) for path in tracked(list(files), "running the converted files")]
    findings = run.findings(title, models)
    if options.record:
        run.record(Path(options.record), title, models)
    if options.report:
        run.write_report(Path(options.report), findings)
    if options.junit:
        write_junit(Path(options.junit), "verify", models)
    return Report(findings)
