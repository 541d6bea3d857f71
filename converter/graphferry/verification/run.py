"""`verify`."""

from __future__ import annotations

import math
import os
import shlex
import tempfile
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.api.model import Conversion
from graphferry.formats.metadata import Metadata
from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.oracle.custom_kernels import stand_in
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.interface import Interface, choose_interface, split_names
from graphferry.frontends.tensorflow.reading.custom_ops import CustomOpsRequest
from graphferry.frontends.tensorflow.reading.opening import open_source
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.runtime.loading import find_device
from graphferry.support.errors import GraphferryError, GraphferryWarning, InputError
from graphferry.support.isolation import Worker
from graphferry.support.pages import write_page
from graphferry.support.progress import tracked
from graphferry.support.staging import staged
from graphferry.support.version import __version__
from graphferry.targets import OPENVINO, TARGETS, target_of
from graphferry.targets.base import DEFAULT_OPSET, SaveOptions
from graphferry.targets.overwriting import File, refuse_overwriting, source_files
from graphferry.verification.compare.criteria import Arithmetic
from graphferry.verification.compare.evaluate import judge
from graphferry.verification.compare.file_choices import accept_own_choices
from graphferry.verification.compare.tolerances import Tolerances
from graphferry.verification.dataflow import Dataflow
from graphferry.verification.execution import median_milliseconds, opened_in
from graphferry.verification.history import History
from graphferry.verification.inputs.choosing import as_given, steered
from graphferry.verification.inputs.examples import example_trials
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.inputs.user_data import Sample, as_samples, given_trials
from graphferry.verification.localize.repro import FAILURES, save_excerpt
from graphferry.verification.localize.search import Locator
from graphferry.verification.recording import record as recording
from graphferry.verification.recording.cases import Case, Trial, for_arithmetic
from graphferry.verification.report.default_settings import default_settings_note
from graphferry.verification.report.findings import Divergence, Findings, ModelFinding, Report

PathLike = str | os.PathLike[str]
_RERUN = "pytest --pyargs graphferry.testing.rerun -p graphferry.testing --case"


@dataclass(frozen=True)
class Request:
    data: Sequence[Sample] | None = None
    device: str = "cpu"
    rtol: float | None = None
    atol: float | None = None
    seed: int = 0
    page: Path | None = None
    record: Path | None = None

    def __post_init__(self) -> None:
        for flag, number in (("rtol", self.rtol), ("atol", self.atol), ("seed", self.seed)):
            if number is not None and not 0 <= number < math.inf:
                raise InputError(f"--{flag} is {number}.", advice="give a number that is 0 or more")
        if self.record:
            recording.refuse_foreign_folder(self.record)


def _protect_inputs(source: Source, converted: Sequence[Path], request: Request) -> None:
    written = [File(request.page, "the report")] if request.page else []
    written += recording.recorded_files(request.record, converted) if request.record else []
    if written:
        models = [File(file, "a file to verify") for path in converted for file in recording.converted_files(path)]
        data = [File(Path(each), "a file of data") for each in request.data or () if not isinstance(each, Mapping)]
        refuse_overwriting(written, [*source_files(source.files), *models, *data])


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


def _weak_evidence(trials: Sequence[Trial]) -> Iterator[str]:
    answers = [trial.expected for trial in trials if trial.expected is not None]
    for name in answers[0]:
        arrays = [answer[name] for answer in answers if answer[name].size]
        if not arrays:
            yield f"'{name}' was empty in every trial, which shows little; give real inputs with --data"
            continue
        first = arrays[0].flat[0]
        uniform = (
            all(np.all((array == first) | (array != array)) for array in arrays) and sum(a.size for a in arrays) > 1
        )
        if uniform or (len(arrays) > 1 and all(np.array_equal(array, arrays[0]) for array in arrays)):
            yield f"'{name}' was constant in every trial, which shows little; give real inputs with --data"


def _drowned(models: Sequence[ModelFinding]) -> Iterator[str]:
    for model in models:
        for output in filter(lambda output: output.drowned, model.outputs):
            yield (
                f"in {model.file}, the rounding errors of '{output.name}' are about as large as its values, which "
                "shows little; compare an earlier tensor with --outputs, or set --atol"
            )


def _cost_of_int8(models: Iterable[ModelFinding]) -> Iterator[str]:
    for model in filter(lambda model: model.ok, models):
        errors = {output.name: output.comparison.largest_error for output in model.outputs}
        if moved := ", ".join(f"'{name}' by up to {error:.3g}" for name, error in errors.items() if error):
            yield f"with the int8 tables of {model.file}, outputs are off: {moved}"


def _locate(
    worker: Worker, source: Source, interface: Interface, finding: ModelFinding, trials: list[Trial], request: Request,
    tolerances: Tolerances,
) -> None:  # fmt: skip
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
    try:
        locator = Locator(source, interface, wrong.name, trials[index], tolerances)
        culprit = locator.first_wrong(
            worker, Path(finding.file), request.device, lambda got: criteria.compare(index, wrong.name, got, want).ok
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
    if request.data is not None and request.record is None:
        found.advice = "pass --record FOLDER to keep this node with its inputs, which come from your data"
        return
    with suppress(InputError):  # a folder that cannot be written does not hide the finding
        if folder := save_excerpt(locator, node, request.record / "failures" if request.record else FAILURES):
            found.case = str(folder)
            found.advice = f"{_RERUN} {shlex.quote(found.case)}"


def _as_far_as_it_matters(arithmetic: Arithmetic, flow: Dataflow) -> Arithmetic:
    """Without float64, both targets share their tolerances."""
    return arithmetic if flow.has_float64 else replace(arithmetic, has_64_bits=True)


def verify_files(
    title: str,
    source: Source,
    interface: Interface,
    paths: Sequence[Path],
    request: Request,
    *,
    titles: Sequence[str] = (),
) -> Report:
    """`titles` are what the report calls the files, if not by their paths."""
    title_of = dict(zip(paths, titles or map(str, paths), strict=True))
    stand_in_notes = stand_in(source, interface)
    with closing(Worker()) as worker:
        opened = {path: opened_in(worker, path, request.device) for path in paths}
        stored = {path: execution.metadata for path, execution in opened.items() if execution}
        reference = Reference(
            source, {port.name: port.tensor for port in interface.inputs}, interface.outputs, interface.effects
        )
        flow, models = Dataflow(source, interface), []
        if interface.examples:
            chosen = example_trials(source, interface, flow, list(stored.values()), request.data, request.seed)
        elif request.data is None:
            maker = InputMaker(source, _with_fixed_sizes(interface, list(stored.values())), reference, request.seed)
            half_weights = any(metadata.has_rounded_weights for metadata in stored.values())
            chosen = steered(maker, flow, reference, request.seed, half_weights=half_weights)
        else:
            chosen = as_given(given_trials(request.data, interface, reference), flow)
        is_ours = any(execution and execution.is_ours for execution in opened.values())
        history = History.of(source, interface, may_be_random=interface.allows_random or is_ours)
        chosen = history.in_sequence(source, interface, chosen)
        trials, served = chosen.trials, chosen.served or chosen.trials
        tolerances = cache(
            lambda arithmetic: Tolerances(flow, trials, arithmetic, request.rtol, request.atol, history.random_outputs)
        )
        arithmetics = {path: Arithmetic.of(target_of(path), stored.get(path)) for path in paths}
        notes: list[str | None] = []
        for path in tracked(paths, "running the converted files"):
            started = time.monotonic()
            own = tolerances(_as_far_as_it_matters(arithmetics[path], flow))
            judged = partial(judge, worker, path, request.device, served, own.criteria(), timed=bool(request.page))
            models.append(judged())
            if history.has_state and (advice := history.advice(models[-1], stored.get(path))):
                models[-1].advice.append(advice)
            elif (execution := opened[path]) and execution.is_ours:
                if accept_own_choices(worker, models[-1], request.device, interface, trials, own):
                    models[-1] = judged()
                _locate(worker, source, interface, models[-1], trials, request, own)
            models[-1].file = title_of[path]
            if target_of(path) is OPENVINO and models[-1].ok:
                note = default_settings_note(
                    worker, path, models[-1].file, request.device, served, own.criteria(), started
                )
                notes.append(note)
    findings = Findings(
        title,
        request.seed if request.data is None else None,
        [{name: list(array.shape) for name, array in trial.inputs.items()} for trial in served],
        models,
        [
            *history.notes(trials),
            *stand_in_notes,
            *chosen.notes,
            *_weak_evidence(trials),
            *_drowned(models),
            *_cost_of_int8(model for model, path in zip(models, paths, strict=True) if arithmetics[path].int8_tables),
            *filter(None, notes),
        ],
        {"graphferry": __version__, "tensorflow": import_tensorflow("verify").__version__},
        coverage=chosen.coverage,
    )
    if request.record:
        # A file that is replayed later may be of any kind.
        kinds = {_as_far_as_it_matters(Arithmetic(*flags), flow) for flags in product((False, True), repeat=2)}
        kinds |= {_as_far_as_it_matters(kind, flow) for kind in arithmetics.values()}
        criteria = {kind: tolerances(kind).criteria() for kind in sorted(kinds)}
        case = Case(title, {}, served, criteria, needs_leeway=any(model.needed_leeway for model in models))
        case.models = {path.name: for_arithmetic(criteria, arithmetics[path]).tolerances for path in paths}
        recording.record(request.record, case, paths)
    if request.page:
        findings.tensorflow_milliseconds = median_milliseconds(lambda: reference.run(trials[-1].inputs))
        write_page("verification.html", request.page, found=findings)
    return Report(findings)


class _KeepEarlierFiles(Exception):
    """Leaves `staged` without writing."""


def save_verified(
    title: str, conversion: Conversion, paths: Sequence[Path], options: SaveOptions
) -> tuple[Report, bool]:
    """The report, and whether the files are written: if they differ from TensorFlow, they replace none."""
    try:
        with staged() as place:
            conversion.write(paths, options, place)
            new, titles = list(map(place, paths)), list(map(str, paths))
            report = verify_files(title, conversion.source, conversion.interface, new, Request(), titles=titles)
            if not report.ok and any(map(os.path.lexists, paths)):
                raise _KeepEarlierFiles
    except _KeepEarlierFiles:
        return report, False
    return report, True


def verify(
    source: Any,
    converted: PathLike | Sequence[PathLike] | None = None,
    data: Sample | Sequence[Sample] | None = None,
    *,
    device: str = "cpu",
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
    report: PathLike | None = None,
    record: PathLike | None = None,
    inputs: str | Sequence[str] | Mapping[str, Sequence[int | str | None] | None] | None = None,
    outputs: str | Sequence[str] | None = None,
    signature: str | None = None,
    tags: str | Sequence[str] | None = None,
    opset: int = DEFAULT_OPSET,
    fp16: bool = False,
    split64: Sequence[str] = (),
    index_checks: bool = True,
    freeze: str | Sequence[str] | Mapping[str, Any] | None = None,
    state: bool = False,
    allow_random: bool = False,
    custom_ops: CustomOpsRequest = None,
    check_output: bool = False,
    int8_tables: bool = False,
    rename: str | Sequence[str] | Mapping[str, str] = (),
    channels_first: str | Sequence[str] = (),
    allow_float32: bool = False,
) -> Report:
    """Compare converted files, from any converter, with TensorFlow. Given none, convert `source` to both targets.

    `data` is a dict of arrays or a .npz file, or a list of them; without it, valid inputs are made from `seed`.
    A difference makes `ok` false. An error is raised only where nothing can be compared.
    """
    samples = None if data is None else as_samples(data)
    request = Request(
        samples, device, rtol, atol, seed, Path(report) if report else None, Path(record) if record else None
    )
    paths = [Path(converted)] if isinstance(converted, str | os.PathLike) else list(map(Path, converted or ()))
    for path in paths:
        target_of(path)
    opened = open_source(source, split_names(tags) or None, custom_ops)
    _protect_inputs(opened, paths, request)
    interface = choose_interface(
        opened, inputs, outputs, signature, freeze=freeze, state=state, allow_random=allow_random
    )
    title = str(source) if isinstance(source, str | os.PathLike) else f"a {opened.kind}"
    if paths:
        return verify_files(title, opened, interface, paths, request)
    with tempfile.TemporaryDirectory(prefix="graphferry-") as folder:
        paths, notes = [], []
        for target in TARGETS.values():
            try:
                find_device(target, device)
                paths.append(Path(folder, f"{recording.OWN_STEM}{target.suffix}"))
            except InputError as error:
                notes.append(error)
        if not paths:
            raise notes[0]
        for note in notes:
            warnings.warn(f"one target is not verified: {note.cause}", GraphferryWarning, stacklevel=2)
        split64 = () if all(target_of(path).has_64_bits for path in paths) else split64
        options = SaveOptions(opset, fp16, split64, check_output, int8_tables, rename, channels_first, allow_float32)
        Conversion(opened, interface, index_checks=index_checks).save(paths, options)
        return verify_files(title, opened, interface, paths, request, titles=[path.name for path in paths])
