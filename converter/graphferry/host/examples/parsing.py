"""Parse serialized tf.Examples into a file's inputs, by the rules in its metadata."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from graphferry.formats.feeds import conform
from graphferry.formats.metadata import Port
from graphferry.host.examples.messages import read_features, read_values, type_of
from graphferry.host.examples.rules import Examples, Feature
from graphferry.ir import Array, dtypes
from graphferry.support.errors import InputError, RunError

_DAMAGED = "serialize it again; pass Examples as a list or an object array, since NumPy's bytes drop trailing zeros"


class _Batch:
    def __init__(self, name: str, serialized: Array, *, batched: bool) -> None:
        self.name, self.batched = name, batched
        self.examples: list[dict[bytes, bytes]] = []  # the last copy of each key
        self.with_a_type: list[dict[bytes, bytes]] = []  # the last copy that has a type
        try:
            for example in serialized.ravel().tolist():
                self.examples.append(last := dict(entries := read_features(example)))
                has_copies = len(last) < len(entries)
                self.with_a_type.append({key: value for key, value in entries if value} if has_copies else last)
        except DecodeError:
            raise RunError(f"Example {len(self.examples)} of '{name}' is damaged.", advice=_DAMAGED) from None

    def error(self, feature: Feature, row: int, problem: str, advice: str = "correct the Example") -> RunError:
        return RunError(f"the feature '{feature.key}' of Example {row} of '{self.name}' {problem}.", advice=advice)

    def rows(self, feature: Feature) -> list[Sequence[Any] | None]:
        """None where an Example lacks the feature, or has it without a type."""
        key, rows = feature.key.encode(errors="surrogateescape"), list[Sequence[Any] | None]()
        # TensorFlow passes over a copy without a type, except for the sparse and ragged features of a batch.
        examples = self.examples if self.batched and feature.kind != "dense" else self.with_a_type
        try:
            for example in examples:
                if (stored := example.get(key)) and (dtype := type_of(stored)) != feature.dtype:
                    raise self.error(feature, len(rows), f"is {dtype}, but the model parses it as {feature.dtype}")
                rows.append(read_values(stored, feature.dtype) if stored else None)
        except DecodeError:
            raise self.error(feature, len(rows), "is damaged", _DAMAGED) from None
        return rows

    def fixed(self, feature: Feature) -> Array:
        count, default, values = math.prod(feature.fixed_shape), feature.default_values().tolist(), list[Any]()
        for number, row in enumerate(self.rows(feature)):
            if row is None and not default:
                raise self.error(feature, number, "is required, but missing")
            if row is not None and len(row) != count:
                raise self.error(feature, number, f"has {len(row)} values, but the model takes {count}")
            values.extend(default if row is None else row)
        return np.array(values, dtypes.named(feature.dtype)).reshape(len(self.examples), *feature.fixed_shape)

    def parts(self, feature: Feature) -> dict[str, Array]:
        if feature.kind == "dense" and not feature.is_padded:
            return {"values": self.fixed(feature)}
        rows = [row or () for row in self.rows(feature)]
        values = np.array([value for row in rows for value in row], dtypes.named(feature.dtype))
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        splits, longest = np.append(0, np.cumsum(lengths)), int(lengths.max(initial=0))
        if feature.kind == "ragged":
            return {"values": values, "row_splits": splits}
        owners = np.repeat(np.arange(len(rows)), lengths)
        places = np.arange(len(values)) - splits[owners]
        if feature.kind == "sparse":
            shape = np.array([len(rows), longest], np.int64)
            return {"indices": np.stack([owners, places], 1), "values": values, "dense_shape": shape}
        step = max(math.prod(feature.fixed_shape), 1)
        for number in np.flatnonzero(lengths % step).tolist():
            raise self.error(feature, number, f"has {lengths[number]} values, which is no multiple of {step}")
        padded = np.tile(feature.default_values(), (len(rows), longest))
        padded[owners, places] = values
        return {"values": padded.reshape(len(rows), longest // step, *feature.fixed_shape)}


def _without_batch(feature: Feature, parts: dict[str, Array]) -> dict[str, Array]:
    if feature.kind == "sparse":
        return {**parts, "indices": parts["indices"][:, 1:], "dense_shape": parts["dense_shape"][1:]}
    return {"values": parts["values"][0, ...]} if feature.kind == "dense" else parts


def _parse(rules: Examples, data: Any) -> dict[str, Array]:
    """A feature that the model does not read is parsed too, as it may be required."""
    serialized = conform([Port(rules.name, "string", rules.shape, "")], {rules.name: data})[rules.name]
    if (rules.shape is None and serialized.ndim != rules.batched) or not (rules.batched or serialized.size == 1):
        wanted = "a vector of Examples" if rules.batched else "one Example"
        raise InputError(f"the input '{rules.name}' takes {wanted}, but the shape {list(serialized.shape)} is given.")
    batch = _Batch(rules.name, serialized, batched=rules.batched)
    inputs = dict.fromkeys(rules.shape_inputs, np.array(serialized.shape, int))
    for feature in rules.features:
        parts = batch.parts(feature) if rules.batched else _without_batch(feature, batch.parts(feature))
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
    unread = {feature.key for feature in rules.features if not feature.inputs} - {port.name for port in ports}
    inputs = {name: data for name, data in given.items() if name not in unread}
    size = _batch_size(rules, given) if rules.batched else 1
    for feature in rules.features:
        name = feature.inputs.get("values")
        if name and name not in given and feature.default and not feature.is_padded and size is not None:
            shape = [size] * rules.batched + feature.fixed_shape
            inputs[name] = np.broadcast_to(feature.default_values().reshape(feature.fixed_shape), shape).copy()
    return inputs


def as_features(examples: Sequence[Examples], ports: Sequence[Port], data: Mapping[str, Any]) -> dict[str, Any]:
    """The file's own inputs, from data that has either those or the serialized Examples."""
    inputs = dict(data)
    for rules in examples:
        key = next((k for k in (rules.name, rules.name.removesuffix(":0"), f"{rules.name}:0") if k in inputs), None)
        own = [name for name in rules.inputs if name in inputs]
        if key is not None and own:
            raise InputError(f"both '{key}' and its feature '{own[0]}' are given.", advice="leave out one of them")
        if key is None and not own and rules.inputs:
            advice = f"give serialized Examples as '{rules.name}', or their features: {', '.join(rules.inputs)}"
            raise InputError(f"the input '{rules.name}' is missing.", advice=advice)
        if key is None:
            inputs = _completed(rules, inputs, ports)
        else:
            parsed = _parse(rules, inputs.pop(key))
            inputs.update(parsed)
    return inputs
