"""`load`: run a converted file with TensorFlow's names and types."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.formats.feeds import by_source_names, conform
from graphferry.formats.metadata import CHECK_OUTPUT, Check, Port, TensorSpec
from graphferry.host.steps import steps_of
from graphferry.ir import Array, dtypes
from graphferry.ir.given_data import as_bytes
from graphferry.runtime.backends.base import Device, OldRuntime, Session, is_older
from graphferry.runtime.state import CarriedState
from graphferry.support.diagnostics import warn
from graphferry.support.errors import GraphferryError, InputError, RunError
from graphferry.targets import OPENVINO, target_of
from graphferry.targets.base import Target

# Each operator is named after its TensorFlow node, and both runtimes quote the one that failed.
_FAILED_NODE = re.compile(r"(?:Name:|with (?:friendly_)?name )'([^']+)/[^/']+'")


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


def _to_file_form(port: Port, array: Array, target: Target) -> Array:
    if port.channels_first:
        array = np.ascontiguousarray(np.moveaxis(array, -1, 1))
    if array.dtype == dtypes.STRING:
        if target is OPENVINO and any(item.endswith(b"\0") for item in array.flat):
            raise RunError(f"a string of '{port.name}' ends in a zero byte, which OpenVINO drops.")
        try:
            return np.array([item.decode() for item in array.flat], object).reshape(array.shape)
        except UnicodeDecodeError:
            raise RunError(
                f"a string of '{port.name}' is not UTF-8, which the runtimes' Python bindings need."
            ) from None
    if array.dtype in dtypes.COMPLEXES:
        array = np.stack([array.real, array.imag], -1)
    return np.ascontiguousarray(array[..., None]).view(np.int32) if port.split64 else array


def _from_file_form(port: Port, array: Array) -> Array:
    dtype = dtypes.named(port.dtype)
    if port.split64:
        array = np.ascontiguousarray(array).view(dtypes.real_part(dtype))[..., 0]
    if dtype in dtypes.COMPLEXES:
        array = np.ascontiguousarray(array).view(dtype)[..., 0]
    if port.channels_first:
        array = np.ascontiguousarray(np.moveaxis(array, 1, -1))
    return as_bytes(array) if array.dtype == dtypes.STRING else array


def _last_words(error: Exception) -> list[str]:
    return [line[:400] for line in str(error).strip().splitlines() if line.strip()][-2:]


def _failed(check: Check) -> RunError:
    return RunError(f"{check.cause}.", check.node, "check the inputs that reach this node")


class LoadedModel:
    """Call it from any thread with a dict of arrays; it returns one. Strings come back as bytes, as from TensorFlow."""

    def __init__(self, path: Path, device: str, *, profile: bool = False, half: bool = False) -> None:
        self._target = target_of(path)
        if not path.is_file():
            raise InputError(f"{path} does not exist.")
        self._device = find_device(self._target, device)
        try:
            self._session: Session = runtime(self._target).open_session(path, self._device, profile=profile, half=half)
        except GraphferryError:
            raise
        except Exception as error:  # each runtime has many kinds, with no common base
            raise RunError(
                f"{self._target.runtime_name} cannot load {path.name}.", details=_last_words(error)
            ) from error
        self._state, self._host_steps = CarriedState(self._session.metadata), steps_of(self._session.metadata)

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
        ports = self._session.metadata.inputs
        inputs = by_source_names(ports, inputs)
        for step in self._host_steps:
            inputs = step.apply(inputs, ports)
        inputs = self._state.added_to(inputs)
        arrays = conform(ports, inputs, in_32_bits=self._session.is_ours and not self._target.has_64_bits)
        return {port.port: _to_file_form(port, arrays[port.name], self._target) for port in ports}

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        return self._state.through(lambda: self._run(inputs))

    def _raise_if_failed(self, results: Mapping[str, Array]) -> None:
        if number := int(results[CHECK_OUTPUT]):
            raise _failed(self._session.metadata.checks[number - 1])

    def _run(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        metadata, feeds = self._session.metadata, self._to_feeds(inputs)
        try:
            results = self._session.run(feeds)
        except GraphferryError:
            raise
        except Exception as error:
            if metadata.check_output and isinstance(error, UnicodeDecodeError):
                self._raise_if_failed(self._session.run(feeds, [CHECK_OUTPUT]))  # it would explain the bad string
            for check in metadata.checks:
                if check.id in str(error):
                    raise _failed(check) from error
            advice = "check the inputs' shapes; graphferry verify --data shows whether TensorFlow takes them"
            node = found[1] if (found := _FAILED_NODE.search(str(error))) else None
            raise RunError(f"{self._target.runtime_name} failed.", node, advice, _last_words(error)) from error
        if metadata.check_output:
            self._raise_if_failed(results)
        return {port.name: _from_file_form(port, results[port.port]) for port in metadata.outputs}


def load(path: str | os.PathLike[str], device: str = "cpu") -> LoadedModel:
    """Load a converted .onnx or .xml file on the "cpu" or "gpu". A missing device is an error."""
    model = LoadedModel(Path(path), device)
    if model._device.kind == "gpu" and (metadata := model._session.metadata).checks and not metadata.check_output:
        text = f"the checks in {Path(path).name} may not raise on a GPU; convert it with --check-output"
        warn(text)
    return model
