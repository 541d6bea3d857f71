"""What a converted file says about itself. docs/formats.md describes the stored form."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import DType
from graphferry.ir.primitives.checks import SourceRejects
from graphferry.support.errors import InputError
from graphferry.support.version import __version__

KEY = "graphferry"
FORMAT = 3
_GUARD = "(guard) "
CHECK_OUTPUT = "graphferry_check"
# The version that brought each optional field. A file has the lowest that will do, so that earlier releases read it.
_SINCE = {
    "channels_first": 2,
    "check_output": 2,
    "examples": 2,
    "int8_tables": 2,
    "state": 2,
    "decoded": 3,
    "flags": 3,
}
_HOST_STEPS = ("examples", "decoded")  # the fields that list steps for `load` to run before the file, in that order

StoredSteps: TypeAlias = dict[str, list[dict[str, Any]]]


def damaged_metadata() -> InputError:
    return InputError("the model's graphferry metadata is damaged.", advice="convert it again")


def _without_unused(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value or key not in _SINCE}


class TensorSpec(NamedTuple):
    """What `inputs` and `outputs` list. A dimension is a size, a name or None, and so may the whole shape be None."""

    name: str
    dtype: DType | None  # object for strings; None where another converter's file has a type that NumPy lacks
    shape: list[int | str | None] | None


@dataclass(frozen=True)
class Port:
    """An input or output, in TensorFlow's terms."""

    name: str
    dtype: str
    shape: list[int | str | None] | None
    port: str  # its name in the file, which differs after --rename, or where an output is named like an input
    split64: bool = False
    channels_first: bool = False  # in the file; `shape` has them last

    def spec(self) -> TensorSpec:
        dtype = next((each for each in dtypes.ALL if dtypes.name(each) == self.dtype), None)
        return TensorSpec(self.name, dtype, None if self.shape is None else list(self.shape))


@dataclass(frozen=True)
class Check:
    """A run-time check. `id` is part of the name of the node that fails."""

    id: str
    node: str
    cause: str

    @classmethod
    def numbered(cls, number: int, node: str, cause: str) -> Check:
        mark = "" if isinstance(cause, SourceRejects) else _GUARD
        return cls(f"{mark}(check {number})", node, str(cause))

    @property
    def is_guard(self) -> bool:
        """Whether the source has an answer for the requests that fail it."""
        return self.id.startswith(_GUARD)


@dataclass(frozen=True)
class State:
    """An input, and the output that is its value in the next request. Each is a port's `name`."""

    input: str
    output: str
    shape: list[int]  # of its first value
    data: str | None  # the bytes of its first value in base64, or None for zeros

    @classmethod
    def starting_at(cls, first: Array, input: str, output: str) -> State:
        data = first.tobytes()
        return cls(input, output, list(first.shape), base64.b64encode(data).decode() if data.strip(b"\0") else None)

    def first_value(self, dtype: str) -> Array:
        try:
            if self.data is None:
                return np.zeros(self.shape, dtypes.named(dtype))
            return np.frombuffer(bytearray(base64.b64decode(self.data)), dtypes.named(dtype)).reshape(self.shape)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError("the model's saved state is damaged.", advice="convert it again") from error


@dataclass
class Metadata:
    inputs: list[Port]
    outputs: list[Port]
    checks: list[Check] = field(default_factory=list)
    index_checks: bool = True
    fp16: bool = False
    version: str = __version__
    state: list[State] = field(default_factory=list)
    check_output: bool = False
    host_steps: StoredSteps = field(default_factory=dict)
    int8_tables: bool = False
    flags: dict[str, Any] = field(default_factory=dict)  # those that chose the part of the source that was converted

    @property
    def has_rounded_weights(self) -> bool:
        return self.fp16 or self.int8_tables

    @property
    def file_outputs(self) -> list[Port]:
        """The model's outputs, and the one that --check-output adds."""
        return [*self.outputs, Port(CHECK_OUTPUT, "int32", [], CHECK_OUTPUT)] if self.check_output else self.outputs

    def with_distinct_ports(self, parameters: Sequence[object], results: Sequence[object]) -> Metadata:
        """Both formats have one namespace, so an output is renamed if another tensor is the input of its name."""
        fed = {port.port: value for port, value in zip(self.inputs, parameters, strict=True)}
        taken, outputs = {port.port for port in (*self.inputs, *self.outputs)}, []
        for port, value in zip(self.outputs, results, strict=True):
            stored = port.port
            while stored in taken and fed.get(port.port, value) is not value:
                stored += "_output"
            taken.add(stored)
            outputs.append(replace(port, port=stored))
        return replace(self, outputs=outputs)

    def to_json(self) -> str:
        stored: dict[str, Any] = {}
        for key, value in asdict(self).items():
            stored |= value if key == "host_steps" else {key: value}
        stored = _without_unused(stored)
        stored.update({side: list(map(_without_unused, stored[side])) for side in ("inputs", "outputs")})
        keys = set(stored).union(*stored["inputs"], *stored["outputs"])
        return json.dumps({"format": max(_SINCE.get(key, 1) for key in keys), **stored})

    @classmethod
    def from_json(cls, text: str) -> Metadata:
        try:
            stored = json.loads(text)
            if stored.pop("format") > FORMAT:
                raise InputError(f"graphferry {stored['version']} wrote this model.", advice="upgrade graphferry")
            for key, kind in (("inputs", Port), ("outputs", Port), ("checks", Check)):
                stored[key] = [kind(**entry) for entry in stored[key]]
            stored["host_steps"] = {key: stored.pop(key) for key in _HOST_STEPS if key in stored}
            stored["state"] = [State(**entry) for entry in stored.get("state", ())]
            if not {each.output for each in stored["state"]} <= {port.name for port in stored["outputs"]}:
                raise ValueError("a state has no output")
            return cls(**stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged_metadata() from error
