"""`load`: run a converted file with TensorFlow's names and types."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphferry.formats.feeds import by_source_names, conform, is_past_32_bits
from graphferry.formats.metadata import CHECK_OUTPUT, Check, TensorSpec
from graphferry.host.steps import steps_of
from graphferry.ir import Array
from graphferry.runtime.backends import forks
from graphferry.runtime.backends.base import Device, OldRuntime, Session, SessionOptions, is_older
from graphferry.runtime.backends.cores import default_threads
from graphferry.runtime.ports import KnownForms, from_file_form, is_plain, to_file_form
from graphferry.runtime.state import CarriedState
from graphferry.support.diagnostics import warn
from graphferry.support.errors import CheckError, Crash, GraphferryError, InputError, RunError
from graphferry.targets import target_of
from graphferry.targets.base import Target

# Each operator is named after its TensorFlow node, and both runtimes quote the one that failed.
_FAILED_NODE = re.compile(r"(?:Name:|with (?:friendly_)?name )'([^']+)/[^/']+'")
# After these, every later call of CUDA fails too.
_LOST_CONTEXT = re.compile(r"CUDA (failure|error).*(illegal|device-side assert|misaligned address|launch failure)")


def runtime(target: Target) -> Any:
    name = target.runtime_name
    try:
        module = importlib.import_module(f"graphferry.runtime.backends.{target.runtime_module}")
    except ImportError as error:
        raise InputError(f"{name} is not installed.", advice=f"pip install {name.lower()}") from error
    if is_older(module.VERSION, module.OLDEST):
        cause = f"{name} {module.VERSION} is too old: converted models need {module.OLDEST} or later."
        raise OldRuntime(cause, advice=f"pip install '{name.lower()}>={module.OLDEST}'")
    return module


def devices_of(target: Target) -> list[Device]:
    try:
        return list(runtime(target).devices())
    except InputError as error:
        return [Device(target.name, kind, None, str(error.advice)) for kind in ("cpu", "gpu")]


def find_device(target: Target, kind: str) -> Device:
    if kind.lower() not in ("cpu", "gpu"):
        raise InputError(f"'{kind}' is no device.", advice="use cpu or gpu")
    if kind.lower() == "cpu":
        return Device(target.name, "cpu", runtime(target).CPU)
    device = devices_of(target)[1]
    if device.name is None:
        raise InputError(f"{target.runtime_name} has no GPU here.", advice=device.advice)
    return device


def _last_words(error: Exception) -> list[str]:
    return [line[:400] for line in str(error).strip().splitlines() if line.strip()][-2:]


class LoadedModel:
    """Call it from any thread with a dict of arrays; it returns one. Strings come back as bytes, as from TensorFlow."""

    def __init__(self, path: Path, device: str, options: SessionOptions | None = None) -> None:
        self._path, self._target, self._options = path.absolute(), target_of(path), options or SessionOptions()
        if not path.is_file():
            raise InputError(f"{path} does not exist.")
        self._device = find_device(self._target, device)
        options = replace(self._options, threads=self._options.threads or default_threads())
        try:
            self._session: Session = runtime(self._target).open_session(path, self._device, options)
        except GraphferryError:
            raise
        except Exception as error:  # each runtime has many kinds, with no common base
            raise RunError(
                f"{self._target.runtime_name} cannot load {path.name}.", details=_last_words(error)
            ) from error
        self._state, self._host_steps = CarriedState(self._session.metadata), steps_of(self._session.metadata)
        forks.keep_in_children(self._session)
        self._known_forms = KnownForms(self._session.metadata.inputs)
        self._plain_outputs = all(map(is_plain, self._session.metadata.outputs))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads the file again, and goes on from this one's state."""
        return LoadedModel, (self._path, self._device.kind, self._options), {"values": self._state.values}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._state.values = state["values"]

    def reset(self) -> None:
        """Put the state, if the model has any, back to its saved values."""
        self._state.reset()

    @property
    def inputs(self) -> list[TensorSpec]:
        """The name, type and shape of each input, in TensorFlow's terms. Its state is not among them."""
        metadata = self._session.metadata
        return [port.spec() for port in metadata.inputs if all(port.name != each.input for each in metadata.state)]

    @property
    def outputs(self) -> list[TensorSpec]:
        """The name, type and shape of each output, in TensorFlow's terms."""
        metadata = self._session.metadata
        return [port.spec() for port in metadata.outputs if all(port.name != each.output for each in metadata.state)]

    def _to_feeds(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        if not isinstance(inputs, (dict, Mapping)):  # dict comes first, as it is far quicker to test for
            names = ", ".join(f"{spec.name!r}: ..." for spec in self.inputs)
            raise InputError(f"the inputs are of type {type(inputs).__name__}.", advice=f"give a dict: {{{names}}}")
        if (feeds := self._known_forms.feeds_for(inputs)) is not None:
            return feeds
        ports = self._session.metadata.inputs
        named = by_source_names(ports, inputs)
        for step in self._host_steps:
            named = step.apply(named, ports)
        in_32_bits = self._session.is_ours and not self._target.has_64_bits
        arrays = conform(ports, self._state.added_to(named), in_32_bits=in_32_bits)
        feeds = {port.port: to_file_form(port, arrays[port.name], self._target) for port in ports}
        if not self._host_steps and not self._session.metadata.state:
            self._known_forms.note(inputs, named, feeds)
        return feeds

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        return self._state.through(lambda: self._run(inputs))

    def _failed(self, check: Check, feeds: Mapping[str, Array]) -> RunError:
        """A file stops at the first input that is too wide, so the others are named here."""
        ports = self._session.metadata.inputs if "--split64" in check.cause else []
        if len(wide := [port.name for port in ports if is_past_32_bits(feeds[port.port])]) > 1:
            cause = f"the inputs {', '.join(map(repr, wide))} hold values past 32 bits."
            return RunError(cause, advice=f"convert with --split64 auto, or --split64 {','.join(wide)}")
        kind = RunError if check.is_guard else CheckError
        return kind(f"{check.cause}.", check.node, "check the inputs that reach this node")

    def _guard_of_a_wide_input(self, feeds: Mapping[str, Array]) -> Check | None:
        """Such an input is clamped, so an operator may fail on the wrong values before its guard has run."""
        metadata = self._session.metadata
        flags = tuple(f"--split64 {port.name}" for port in metadata.inputs if is_past_32_bits(feeds[port.port]))
        return next((check for check in metadata.checks if check.cause.endswith(flags)), None)

    def _raise_if_failed(self, results: Mapping[str, Array], feeds: Mapping[str, Array]) -> None:
        if number := int(results[CHECK_OUTPUT]):
            raise self._failed(self._session.metadata.checks[number - 1], feeds)

    def _run(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        metadata, feeds = self._session.metadata, self._to_feeds(inputs)
        try:
            results = self._session.run(feeds)
        except GraphferryError:
            raise
        except Exception as error:
            if _LOST_CONTEXT.search(str(error)):
                advice = "start a new process; with --check-output, a file keeps bad requests from the GPU"
                raise Crash("CUDA has failed for this whole process.", None, advice, _last_words(error)) from error
            if metadata.check_output and isinstance(error, UnicodeDecodeError):
                self._raise_if_failed(self._session.run(feeds, [CHECK_OUTPUT]), feeds)  # it explains a bad string
            named = (check for check in metadata.checks if check.id in str(error))
            if check := next(named, None) or self._guard_of_a_wide_input(feeds):
                raise self._failed(check, feeds) from error
            advice = "check the inputs' shapes; graphferry verify --data shows whether TensorFlow takes them"
            node = found[1] if (found := _FAILED_NODE.search(str(error))) else None
            raise RunError(f"{self._target.runtime_name} failed.", node, advice, _last_words(error)) from error
        if metadata.check_output:
            self._raise_if_failed(results, feeds)
        if self._plain_outputs:
            return {port.name: results[port.port] for port in metadata.outputs}
        return {port.name: from_file_form(port, results[port.port]) for port in metadata.outputs}


def load(path: str | os.PathLike[str], device: str = "cpu", threads: int | None = None) -> LoadedModel:
    """Load a converted .onnx or .xml file on the "cpu" or "gpu". A missing device is an error.

    One request uses at most `threads` cores; by default, those that the process may use.
    """
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise InputError(f"threads is {threads!r}.", advice="give a whole number that is 1 or more")
    model = LoadedModel(Path(path), device, SessionOptions(threads=threads))
    if model._device.kind == "gpu" and (metadata := model._session.metadata).checks and not metadata.check_output:
        text = f"the checks in {Path(path).name} may not raise on a GPU; convert it with --check-output"
        warn(text)
    return model
