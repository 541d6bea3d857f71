"""One verification, in stages: open the files, choose trials, judge each file, and report."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

from graphferry.formats.metadata import Metadata
from graphferry.frontends.base import Program, Rejected, RemoteOracle
from graphferry.frontends.tensorflow.frontend import TensorFlowProgram
from graphferry.support import progress
from graphferry.support.isolation import Worker
from graphferry.support.options import VerifyOptions
from graphferry.support.pages import write_page
from graphferry.support.version import __version__
from graphferry.targets import OPENVINO, target_of
from graphferry.verification import choosing
from graphferry.verification.budget import shapes_of
from graphferry.verification.compare.criteria import Arithmetic, Criteria
from graphferry.verification.compare.evaluate import judge
from graphferry.verification.execution import Execution, best_milliseconds, opened_in
from graphferry.verification.inputs.files import Files
from graphferry.verification.inputs.wide_ids import inputs_to_keep_narrow, untried_wide_values
from graphferry.verification.recording import record as recording
from graphferry.verification.recording.cases import Case, for_arithmetic
from graphferry.verification.report import speed, weak_evidence
from graphferry.verification.report.default_settings import default_settings_note
from graphferry.verification.report.findings import Findings, ModelFinding, Report
from graphferry.verification.report.junit import write_junit
from graphferry.verification.subjects.base import Judge, Subject
from graphferry.verification.subjects.open_oracle import OpenOracleSubject
from graphferry.verification.subjects.tensorflow import TensorFlowSubject

# Opens the source, given the metadata of those files that graphferry has made.
ProgramOpener = Callable[[Mapping[Path, Metadata]], Program]


def _subject_for(program: Program, options: VerifyOptions, *, has_own_files: bool) -> Subject:
    progress.report("loading the source")
    if isinstance(program, TensorFlowProgram):
        return TensorFlowSubject(program, options, has_own_files=has_own_files)
    return OpenOracleSubject(program, options)


class _Run:
    def __init__(
        self, open_program: ProgramOpener, opened: Mapping[Path, Execution | None], options: VerifyOptions,
        worker: Worker,
    ) -> None:  # fmt: skip
        self._paths, self._options, self._worker = list(opened), options, worker
        stored = {path: execution.metadata for path, execution in opened.items() if execution}
        self._own = {path: execution.metadata for path, execution in opened.items() if execution and execution.is_ours}
        self._arithmetics = {path: Arithmetic.of(target_of(path), stored.get(path)) for path in opened}
        program = self.program = open_program(self._own)
        subject = self._subject = _subject_for(program, options, has_own_files=bool(self._own))
        if options.samples is None:
            files = Files(list(stored.values()), inputs_to_keep_narrow(self._paths, self._own))
            chosen = choosing.without_data(subject, program, files)
        else:
            chosen = choosing.from_data(subject, program, options.samples)
        self._chosen = subject.history.in_sequence(program.oracle, chosen)
        self._trials, self._served = self._chosen.trials, self._chosen.served or self._chosen.trials
        self._timed = speed.trial_to_time(self._trials, subject.budget)
        self._settings_notes: list[str] = []
        self._judges: dict[Arithmetic, Judge] = {}

    def _as_far_as_it_matters(self, arithmetic: Arithmetic) -> Arithmetic:
        """Without float64, both targets share their tolerances."""
        return arithmetic if self._subject.has_float64 else replace(arithmetic, has_64_bits=True)

    def _judge_for(self, arithmetic: Arithmetic) -> Judge:
        if (kind := self._as_far_as_it_matters(arithmetic)) not in self._judges:
            self._judges[kind] = self._subject.judge(self._trials, kind)
        return self._judges[kind]

    def _compared(self, path: Path, criteria: Criteria) -> ModelFinding:
        budget = self._subject.budget
        costly = {index for index, trial in enumerate(self._trials) if not budget.is_light(shapes_of(trial.inputs))}
        device, timed = self._options.device, self._trials[self._timed].inputs
        return judge(self._worker, path, device, self._served, criteria, timed=timed, costly=costly)

    def judge_file(self, path: Path, title: str) -> ModelFinding:
        worker, history, started = self._worker, self._subject.history, time.monotonic()
        rules = self._judge_for(self._arithmetics[path])
        criteria = rules.criteria()
        progress.report(f"running {title}")
        finding = self._compared(path, criteria)
        if history.has_state and (advice := history.advice(finding, self._own.get(path))):
            finding.advice.append(advice)
        elif path in self._own and not finding.ok:
            progress.report(f"looking for the first wrong node in {title}")
            if rules.accept_near_ties(worker, finding):
                finding = self._compared(path, criteria)
            rules.locate(worker, finding, real_trials=self._chosen.real)
        finding.file = title
        if finding.ok:
            finding.error = weak_evidence.nothing_compared(self._trials, history.random_outputs)
        if target_of(path) is OPENVINO and finding.ok:
            note = default_settings_note(worker, path, title, self._options.device, self._served, criteria, started)
            self._settings_notes += [note] if note else []
        return finding

    def findings(self, title: str, models: list[ModelFinding]) -> Findings:
        oracle, pairs = self._subject.oracle, zip(models, self._paths, strict=True)
        notes = [
            *self._subject.history.notes(self._trials, oracle.framework),
            *self._subject.notes,
            *self._chosen.notes,
            *weak_evidence.constant_outputs(self._trials),
            *weak_evidence.outputs_lost_in_rounding(models),
            *weak_evidence.cost_of_int8(model for model, path in pairs if self._arithmetics[path].int8_tables),
            *self._settings_notes,
        ]
        if self._options.data is None:
            titles = {path: model.file for path, model in zip(self._paths, models, strict=True)}
            notes += untried_wide_values(self._subject.budget.costs, self._own, titles)
        shapes = [{name: list(array.shape) for name, array in trial.inputs.items()} for trial in self._served]
        versions = {"graphferry": __version__, oracle.framework.lower(): oracle.version}
        seed = self._options.seed if self._options.data is None else None
        found = Findings(title, seed, shapes, models, notes, versions, coverage=self._chosen.coverage)
        found.framework, found.timed_trial = oracle.framework, self._timed + 1
        found.warm_up_trials = 0 if seed is None else self._chosen.real
        if self._options.report or any(map(speed.may_be_slow, models)):
            with suppress(Rejected):  # a model with state need not take a request again
                feeds = self._trials[self._timed].inputs
                found.tensorflow_milliseconds = (
                    oracle.time(best_milliseconds, feeds)
                    if isinstance(oracle, RemoteOracle)
                    else best_milliseconds(lambda: oracle.run(feeds))
                )
                notes += speed.slow_files(models, found.tensorflow_milliseconds, oracle.framework, found.timed_trial)
        return found

    def record(self, folder: Path, title: str, models: list[ModelFinding]) -> None:
        """A file that is replayed later may be of any kind."""
        kinds = [*(Arithmetic(*flags) for flags in product((False, True), repeat=2)), *self._arithmetics.values()]
        distinct = sorted(set(map(self._as_far_as_it_matters, kinds)))
        criteria = {kind: self._judge_for(kind).criteria() for kind in distinct}
        case = Case(title, {}, self._served, criteria, needs_leeway=any(model.needed_leeway for model in models))
        case.models = {path.name: for_arithmetic(criteria, kind).tolerances for path, kind in self._arithmetics.items()}
        recording.record(folder, case, self._paths)


def verify_files(
    title: str | None, open_program: ProgramOpener, files: Mapping[Path, str], options: VerifyOptions
) -> Report:
    """`files` says what the report calls each."""
    with closing(Worker()) as worker:
        paths = progress.tracked(list(files), "loading the converted files")
        run = _Run(open_program, {path: opened_in(worker, path, options.device) for path in paths}, options, worker)
        models = [run.judge_file(path, name) for path, name in files.items()]
    title = title or f"a {run.program.kind}"
    findings = run.findings(title, models)
    if options.record:
        run.record(Path(options.record), title, models)
    if options.report:
        write_page("verification.html", Path(options.report), found=findings)
    if options.junit:
        write_junit(Path(options.junit), "verify", models)
    return Report(findings)
