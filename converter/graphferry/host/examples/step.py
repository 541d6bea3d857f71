"""The host step that turns serialized tf.Examples into a file's inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from graphferry.formats.feeds import conform
from graphferry.formats.metadata import Port
from graphferry.host.base import source_key
from graphferry.host.examples.parsing import Batch, without_batch
from graphferry.host.examples.rules import Feature
from graphferry.ir import Array
from graphferry.support.errors import InputError


@dataclass(frozen=True)
class Examples:
    KEY: ClassVar[str] = "examples"

    name: str
    shape: list[int | str | None] | None
    batched: bool  # otherwise there is one Example, and its features have no batch dimension
    features: list[Feature]
    shape_inputs: list[str]  # those that take the shape of the serialized Examples, where the model reads it

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Examples:
        return cls(**{**stored, "features": [Feature(**each) for each in stored["features"]]})

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def inputs(self) -> list[str]:
        return [*(name for feature in self.features for name in feature.inputs.values()), *self.shape_inputs]

    @property
    def title(self) -> str:
        return f"the serialized Examples '{self.name}'"

    @property
    def products(self) -> str:
        return "features"

    def describe(self) -> Iterator[tuple[str, str]]:
        yield from ((name, feature.rule()) for feature in self.features for name in feature.inputs.values())
        yield from ((name, "the shape of the Examples") for name in self.shape_inputs)

    def apply(self, data: Mapping[str, Any], ports: Sequence[Port]) -> dict[str, Any]:
        inputs, key = dict(data), source_key(self, data, ports)
        if key is None:
            return _completed(self, inputs, ports)
        parsed = _parse(self, inputs.pop(key))
        return inputs | parsed


def _parse(rules: Examples, data: Any) -> dict[str, Array]:
    """A feature that the model does not read is parsed too, as it may be required."""
    serialized = conform([Port(rules.name, "string", rules.shape, "")], {rules.name: data})[rules.name]
    if (rules.shape is None and serialized.ndim != rules.batched) or not (rules.batched or serialized.size == 1):
        wanted = "a vector of Examples" if rules.batched else "one Example"
        raise InputError(f"the input '{rules.name}' takes {wanted}, but the shape {list(serialized.shape)} is given.")
    batch = Batch(rules.name, serialized, batched=rules.batched)
    inputs = dict.fromkeys(rules.shape_inputs, np.array(serialized.shape, int))
    for feature in rules.features:
        parts = batch.parts(feature) if rules.batched else without_batch(feature, batch.parts(feature))
        inputs.update({name: parts[part] for part, name in feature.inputs.items()})
    return inputs


def _batch_size(rules: Examples, given: Mapping[str, Any]) -> int | None:
    for feature in rules.features:
        for part, name in feature.inputs.items():
            if name in given and (feature.kind == "dense" or part in ("dense_shape", "row_splits")):
                array = np.asarray(given[name], object)
                if array.ndim and (array.size or feature.kind == "dense"):
                    return int(array[0]) if part == "dense_shape" else len(array) - (part == "row_splits")
    return None


def _completed(rules: Examples, given: dict[str, Any], ports: Sequence[Port]) -> dict[str, Any]:
    """Features that are left out get their defaults, and those that the model does not read are dropped."""
    names = {port.name for port in ports}
    unread = {feature.key for feature in rules.features if not feature.inputs} - names
    inputs = {name: data for name, data in given.items() if name not in unread}
    size = _batch_size(rules, given) if rules.batched else 1
    for feature in rules.features:
        name = feature.inputs.get("values", "")
        if name in names and name not in given and feature.default and not feature.is_padded and size is not None:
            shape = [size] * rules.batched + feature.fixed_shape
            inputs[name] = np.broadcast_to(feature.default_values().reshape(feature.fixed_shape), shape).copy()
    return inputs
