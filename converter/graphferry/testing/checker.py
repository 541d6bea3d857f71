"""`check`: convert, save, reload, run, and compare with TensorFlow."""

from __future__ import annotations

import copy
import hashlib
import os
import pickle
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from graphferry.frontends.base import Oracle, Program, Refusal, Rejected
from graphferry.frontends.tensorflow.frontend import TensorFlowFrontend
from graphferry.frontends.tensorflow.listing import ops_inside
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.interface import Interface, needed_nodes
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.translating.unsupported import reachable
from graphferry.frontends.tflite.oracle.reference import LiteReference
from graphferry.frontends.tflite.program import open_program as open_lite_program
from graphferry.frontends.tflite.reading.recognising import is_lite_file
from graphferry.frontends.tflite.translating.foreign import is_selected
from graphferry.ir import Array, dtypes, shapes
from graphferry.support.diagnostics import collecting
from graphferry.support.errors import ConversionError, Crash, GraphferryError, RunError, printable
from graphferry.support.isolation import Worker
from graphferry.support.options import DEFAULT_OPSET, Names, PathLike, SaveOptions, SourceOptions
from graphferry.targets import TARGETS
from graphferry.testing.blame import blamed_node
from graphferry.testing.converting import Converted, convert_for_test, remember
from graphferry.testing.lite import NotLite, to_lite
from graphferry.testing.tracing import Shapes, as_feed, is_keras_layer, trace, trace_with_state
from graphferry.verification.compare.arrays import EXACT, Tolerance, compare, tolerance_for
from graphferry.verification.execution import Execution, execute
from graphferry.verification.recording import cases
from graphferry.verification.recording.cases import Case, Trial


@dataclass
class Setting:
    """One point of the grid, and what the plug-in needs from the test that runs there."""

    target: str
    device: str
    precision: str
    shapes: str
    worker: Worker
    title: str
    repeat: str  # the seed, and the command that runs this test again
    failures: Path
    record: Path | None
    timeout: float
    check_output: bool = False
    ops: set[str] = field(default_factory=set)  # filled with the ops of the graphs that were checked
    ops_that_fail: set[str] = field(default_factory=set)  # likewise, where an error was expected
    calls: int = 0
    opset: int = DEFAULT_OPSET
    skip_pass: str | None = None
    lite: str | None = None  # every function goes through TensorFlow's Lite converter, in this mode
    fallbacks: list[str] = field(default_factory=list)  # the operators that made an output, but not on the GPU
    expected_errors: list[str] = field(default_factory=list)  # the patterns of `raises` and `refuses`
    blamed: str = ""  # the op at which the last check failed, if that is known


@dataclass(frozen=True)
class _Options:
    shapes: Shapes = field(default_factory=dict)
    split64: bool | Sequence[str] = False
    exact: bool = False
    index_checks: bool = True
    tolerance: tuple[float, float] | None = None
    least_tolerance: float = 0  # for both terms, of floats that are computed
    timeout: float | None = None
    bad_data: bool = False
    allow_random: bool = False
    check_output: bool = False
    skip_pass: Names = None
    lite: str | None = None
    oracle: Oracle | None = None  # that answers in place of TensorFlow


@dataclass(frozen=True)
class _Failure:
    """An error that the test expects."""

    match: str
    in_tensorflow_too: bool


_answered: dict[tuple[bytes | None, _Failure | None, bool], list[Trial]] = {}


class _Mismatch(Exception):
    def __init__(self, text: str, node: str | None = None, wrong: tuple[Trial, str, Tolerance] | None = None) -> None:
        super().__init__(text)
        self.node, self.wrong = node, wrong  # the node that an error names, or the output that differs


class Check:
    """Call it with a function and its inputs by keyword. The function gets a placeholder for each."""

    def __init__(self, setting: Setting, options: _Options | None = None) -> None:
        self._setting, self._options = setting, options or _Options()
        self.target, self.device, self.precision, self.shapes = (
            setting.target,
            setting.device,
            setting.precision,
            setting.shapes,
        )

    @property
    def expected_errors(self) -> list[str]:
        """The patterns that this test has asked for so far."""
        return self._setting.expected_errors

    def options(self, **options: Any) -> Check:
        """A check with other options, such as `shapes`, `split64` or `tolerance`. docs/layer-tests.md lists them."""
        return Check(self._setting, replace(self._options, **options))

    def __call__(self, function: Callable[..., Any], /, **feeds: Any) -> None:
        __tracebackhide__ = True
        self._check_function(function, feeds, None)

    def raises(self, match: str, function: Callable[..., Any], /, **feeds: Any) -> None:
        """TensorFlow rejects this, and so must we, at conversion or at run time, with a message that matches."""
        __tracebackhide__ = True
        self._check_function(function, feeds, _Failure(match, in_tensorflow_too=True))

    def refuses(self, match: str, function: Callable[..., Any], /, **feeds: Any) -> None:
        """TensorFlow has an answer that this target cannot give, so we must fail with a message that matches."""
        __tracebackhide__ = True
        self._check_function(function, feeds, _Failure(match, in_tensorflow_too=False))

    def model(self, source: Any, /, *trials: Mapping[str, Any], outputs: Sequence[str] | None = None) -> None:
        """Check anything that `convert` takes, or a .tflite file's bytes, on each dict of inputs."""
        __tracebackhide__ = True
        feeds = [{name: as_feed(data) for name, data in each.items()} for each in trials]
        if isinstance(source, bytes) or is_lite_file(source):
            return self._check_lite(source, feeds, outputs, None)
        if self._setting.lite:
            pytest.skip("only functions go through the Lite converter")
        return self._check(source, feeds, outputs, None)

    def _check_function(self, function: Callable[..., Any], data: dict[str, Any], failure: _Failure | None) -> None:
        __tracebackhide__ = True
        feeds = {name: as_feed(value) for name, value in data.items()}
        if mode := self._options.lite or self._setting.lite:
            return self._check_through_lite(function, feeds, mode, failure)
        known = {n: a.shape if self.shapes == "static" else [None] * a.ndim for n, a in feeds.items()}
        known.update(self._options.shapes)
        if not is_keras_layer(function):
            try:
                graph_def, outputs = trace(function, feeds, known, may_be_invalid=failure is not None)
            except RuntimeError as error:
                if "EagerTensor" not in str(error):
                    raise
            else:
                return self._check(graph_def, [feeds], outputs, failure)
        concrete = trace_with_state(function, feeds, self._options.shapes, dynamic=self.shapes == "dynamic")
        named = {tensor.op.name: array for tensor, array in zip(concrete.inputs, feeds.values(), strict=False)}
        return self._check(concrete, [named], None, failure)

    def _check_through_lite(
        self, function: Callable[..., Any], feeds: dict[str, Array], mode: str, failure: _Failure | None
    ) -> None:
        """With --lite, a case that the converter or LiteRT has no answer for is skipped."""
        __tracebackhide__ = True
        is_borrowed = self._options.lite is None
        if is_borrowed and (failure or self._options.allow_random):
            pytest.skip("LiteRT has its own errors and random numbers")
        try:
            concrete = trace_with_state(function, feeds, self._options.shapes, dynamic=self.shapes == "dynamic")
            contents = to_lite(concrete, feeds, mode, self._setting.worker if is_borrowed else None)
        except (NotLite, AssertionError, ValueError, TypeError, RuntimeError) as error:
            if not is_borrowed:
                raise
            pytest.skip(f"the Lite converter refuses it: {error}")
        self._check_lite(contents, [feeds], None, failure, concrete, may_skip=is_borrowed)

    def _check_lite(
        self,
        source: bytes | PathLike,
        feeds: list[dict[str, Array]],
        outputs: Sequence[str] | None,
        failure: _Failure | None,
        original: Any = None,
        *,
        may_skip: bool = False,
    ) -> None:
        """A file with Select TF ops is held to the `original` function, if there is one."""
        __tracebackhide__ = True
        setting, reading = self._setting, self._begin(feeds, outputs, failure)
        with tempfile.TemporaryDirectory(prefix="graphferry-") as temporary:
            folder, case = Path(temporary), Case(setting.title, {}, [])
            (file := folder / "source.tflite").write_bytes(
                source if isinstance(source, bytes) else Path(source).read_bytes()
            )
            program = open_lite_program(file, reading)
            (setting.ops if failure is None else setting.ops_that_fail).update(node.op for node in program.operators)
            try:
                lite = LiteReference(program.model, program.interface, setting.worker)
                is_mixed = original is not None and any(map(is_selected, program.operators))
                oracle = TensorFlowFrontend().open(original, reading).oracle() if is_mixed else lite
                self._ask(lambda: oracle, list(program.interface.inputs), feeds, failure, case)
            except _Mismatch as mismatch:
                (pytest.skip if may_skip else pytest.fail)(str(mismatch))
            margins = [lite.margins(trial.inputs) if trial.expected and not is_mixed else {} for trial in case.trials]
            try:
                self._judge(file, reading, list(program.interface.outputs), folder, failure, case, margins)
            except _Mismatch as mismatch:
                report = self._report(str(mismatch), case, folder)
            else:
                # A recording of the harness has no place for margins.
                if setting.record and case.models and not any(margins):
                    self._keep(case, folder, setting.record)
                return
        pytest.fail(report, pytrace=False)

    def _begin(
        self, feeds: list[dict[str, Array]], outputs: Sequence[str] | None, failure: _Failure | None
    ) -> SourceOptions:
        if not feeds:
            raise TypeError("a check needs at least one dict of inputs")
        setting, options = self._setting, self._options
        setting.calls += 1
        if failure:
            setting.expected_errors.append(failure.match)
        return SourceOptions(
            outputs=outputs,
            index_checks=options.index_checks,
            allow_random=options.allow_random,
            skip_pass=options.skip_pass or setting.skip_pass,
        )

    def _report(self, text: str, case: Case, folder: Path) -> str:
        kept = self._keep(case, folder, self._setting.failures)
        where = f"{self.target} on {self.device}, {self.precision}, {self.shapes} shapes"
        return f"{where}: {text}\n{self._setting.repeat}\nkept:   {kept}"

    def _check(
        self,
        source: Any,
        feeds: list[dict[str, Array]],
        outputs: Sequence[str] | None,
        failure: _Failure | None,
    ) -> None:
        __tracebackhide__ = True
        setting, reading = self._setting, self._begin(feeds, outputs, failure)
        with tempfile.TemporaryDirectory(prefix="graphferry-") as temporary:
            folder, case = Path(temporary), Case(setting.title, {}, [])
            if hasattr(source, "SerializeToString"):
                (folder / cases.GRAPH).write_bytes(source.SerializeToString())
                source = folder / cases.GRAPH
            with collecting():
                program = TensorFlowFrontend().open(source, reading)
            opened, interface = program.source, program.interface
            try:
                self._ask_tensorflow(opened, interface, feeds, failure, case, _question(source, reading, feeds))
                converted = Path(source) if isinstance(source, str | os.PathLike) else program
                self._judge(converted, reading, list(interface.outputs), folder, failure, case)
            except _Mismatch as mismatch:
                node = opened.graph.nodes.get(mismatch.node or "")
                if mismatch.wrong and interface.fed_by(feeds[0]) is interface:
                    file = folder / f"model{TARGETS[self.target].suffix}"
                    node = blamed_node(setting.worker, opened, interface, file, self.device, *mismatch.wrong)
                setting.blamed = node.op if node else ""
                blame = f"\nnode:   {printable(node.name)} ({node.op})" if node and mismatch.wrong else ""
                report = self._report(f"{mismatch}{blame}", case, folder)
            else:
                if setting.record and case.models:
                    self._keep(case, folder, setting.record)
                return
        pytest.fail(report, pytrace=False)

    def _keep(self, case: Case, folder: Path, parent: Path) -> Path:
        title = f"{case.title}-{self._setting.calls}"
        readable = re.sub(r"[^A-Za-z0-9_]+", "-", title.rpartition("::")[2])[:80]
        kept = parent / f"{readable}-{hashlib.sha256(title.encode()).hexdigest()[:8]}"
        cases.write_case(case, folder)
        shutil.copytree(folder, kept, dirs_exist_ok=True)
        return kept

    def _ask_tensorflow(
        self,
        opened: Source,
        interface: Interface,
        feeds: list[dict[str, Array]],
        failure: _Failure | None,
        case: Case,
        question: bytes | None,
    ) -> None:
        interface = interface.fed_by(feeds[0])
        fed = [opened.graph.nodes[port.tensor.node] for port in interface.inputs]
        for node in reachable([*fed, *needed_nodes(opened, interface)], opened.library):
            ops = self._setting.ops if failure is None else self._setting.ops_that_fail
            ops.update([node.op, *([node.initializer.op] if node.initializer else [])])
            ops.update(op.kind for op in ops_inside(node))
        inputs = {port.name: port.tensor for port in interface.inputs}
        other, key = self._options.oracle, (question, failure, self._options.bad_data)
        if question and not other and key in _answered:
            case.trials = _answered[key]
            return
        self._ask(lambda: other or Reference(opened, inputs, interface.outputs), list(inputs), feeds, failure, case)
        if question and not other:
            remember(_answered, key, copy.deepcopy(case.trials))  # the test may go on to change its arrays

    def _ask(
        self,
        load: Callable[[], Oracle],
        inputs: list[str],
        feeds: list[dict[str, Array]],
        failure: _Failure | None,
        case: Case,
    ) -> None:
        case.trials = [Trial(_by_port(each, inputs), None) for each in feeds]
        must_raise = failure is not None and failure.in_tensorflow_too
        try:
            reference = load()
            for trial in case.trials:
                with suppress(Rejected) if self._options.bad_data else nullcontext():
                    trial.expected = reference.run(trial.inputs)
        except Rejected as error:
            if not must_raise:
                raise _Mismatch(f"the test itself is at fault: {error}") from None
        else:
            if must_raise:
                raise _Mismatch("the test expects an error, but the source raises none")
            if all(trial.expected is None for trial in case.trials):
                raise _Mismatch("the test itself is at fault: the source rejects every input")

    def _judge(
        self,
        source: Path | Program,
        reading: SourceOptions,
        names: list[str],
        folder: Path,
        failure: _Failure | None,
        case: Case,
        margins: Sequence[Mapping[str, Array]] = (),
    ) -> None:
        worker, options, half = self._setting.worker, self._options, self.precision == "FP16"
        file = folder / f"model{TARGETS[self.target].suffix}"
        timeout, opset = options.timeout or self._setting.timeout, self._setting.opset
        as_data = options.check_output or self._setting.check_output or self.device == "GPU"
        split = None if isinstance(options.split64, bool) else options.split64
        writing = SaveOptions(opset=opset, fp16=half, split64=split, check_output=as_data)
        convert = partial(convert_for_test, source, file, reading, writing, split_all=options.split64 is True)
        try:
            converted = worker.call(convert, timeout=timeout) if isinstance(source, Path) else convert()
            if failure is None or failure.in_tensorflow_too:
                expected = next((trial.expected for trial in case.trials if trial.expected), {})
                case.models[file.name] = {n: self._tolerance(n, want.dtype, converted) for n, want in expected.items()}
            trials = [trial.inputs for trial in case.trials]
            execution = worker.call(execute, file, self.device, trials, half, timeout=timeout)
        except GraphferryError as error:
            if opset < DEFAULT_OPSET and str(error.advice).startswith("--opset"):
                pytest.skip(f"it needs {error.advice}")
            if failure is None or not isinstance(error, ConversionError):
                self._skip_missing_kernel(error)
                refused = error.nodes[0].node if isinstance(error, Refusal) and error.nodes else None
                raise _Mismatch(str(error), error.node or refused) from None
            _expect(failure, error)
            return
        for trial, result, margin in zip_longest(case.trials, execution.results, margins):
            if failure is not None or trial.expected is None:
                _expect(failure or _Failure("", in_tensorflow_too=True), result)
            elif isinstance(result, GraphferryError):
                self._skip_missing_kernel(result)
                raise _Mismatch(f"it fails where the source does not: {result}", result.node)
            else:
                _compare(result, trial, names, execution, case.models[file.name], margin or {})
        self._setting.fallbacks += execution.off_device

    def _skip_missing_kernel(self, error: GraphferryError) -> None:
        if self.device == "GPU" and not isinstance(error, Crash) and "NOT_IMPLEMENTED" in str(error):
            pytest.skip("no GPU kernel: the runtime has no implementation")

    def _tolerance(self, name: str, dtype: dtypes.DType, converted: Converted) -> Tolerance:
        half = self.precision == "FP16"
        if self._options.tolerance is not None and dtype in dtypes.FLOATS | dtypes.COMPLEXES:
            return Tolerance(*self._options.tolerance)
        if half or not (self._options.exact or name in converted.copied):
            own = tolerance_for(dtype, self.target, half=half)
            return own if own == EXACT else Tolerance(*(max(term, self._options.least_tolerance) for term in own))
        rounded = (
            not TARGETS[self.target].has_64_bits
            and dtypes.real_part(dtype) == dtypes.FLOAT64
            and name not in converted.split
        )
        return Tolerance(float(np.finfo(np.float32).eps), 0) if rounded else EXACT


def _question(source: Any, reading: SourceOptions, feeds: list[dict[str, Array]]) -> bytes | None:
    """What decides TensorFlow's answers, for a graph of the harness's own. It comes again for the next target."""
    if not isinstance(source, Path) or source.name != cases.GRAPH:
        return None
    return hashlib.sha256(pickle.dumps((source.read_bytes(), repr(reading), feeds))).digest()


def _by_port(feeds: dict[str, Array], ports: list[str]) -> dict[str, Array]:
    """A lone input takes a lone feed of any name, since Keras makes names up."""
    if len(feeds) == len(ports) == 1:
        return dict(zip(ports, feeds.values(), strict=True))
    keys = {port: port if port in feeds else port.removesuffix(":0") for port in ports}
    if not feeds.keys() >= set(keys.values()):
        raise _Mismatch(f"the test itself is at fault: the inputs are {ports}, and it feeds {list(feeds)}")
    return {port: feeds[key] for port, key in keys.items()}


def _expect(failure: _Failure, result: object) -> None:
    if not isinstance(result, ConversionError | RunError):
        raise _Mismatch(f"an error that matches '{failure.match}' is missing: {result}")
    if not re.search(failure.match, str(result)):
        raise _Mismatch(f"the error does not match '{failure.match}': {result}")


def _compare(
    got: dict[str, Array],
    trial: Trial,
    names: list[str],
    execution: Execution,
    tolerances: dict[str, Tolerance],
    margins: Mapping[str, Array],
) -> None:
    if list(got) != names:
        raise _Mismatch(f"the outputs are {list(got)}, and the source's are {names}")
    for port in execution.metadata.outputs:
        want = (trial.expected or {})[port.name]
        comparison = compare(got[port.name], want, tolerances[port.name], margins.get(port.name))
        if not comparison.ok:
            raise _Mismatch(f"{port.name}: {comparison.detail}", wrong=(trial, port.name, tolerances[port.name]))
        inferred = None if port.shape is None else [dim if isinstance(dim, int) else None for dim in port.shape]
        if not shapes.compatible(inferred, want.shape):
            raise _Mismatch(
                f"{port.name}: the inferred shape {shapes.describe(inferred)} is not the source's {list(want.shape)}"
            )
