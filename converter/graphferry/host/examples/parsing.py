"""Parse the features of serialized tf.Examples, as TensorFlow does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from graphferry.host.examples.messages import read_features, read_values, type_of
from graphferry.host.examples.rules import Feature
from graphferry.ir import Array, dtypes
from graphferry.support.errors import RunError

_DAMAGED = "serialize it again; pass Examples as a list or an object array, since NumPy's bytes drop trailing zeros"


class Batch:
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


def without_batch(feature: Feature, parts: dict[str, Array]) -> dict[str, Array]:
    if feature.kind == "sparse":
        return {**parts, "indices": parts["indices"][:, 1:], "dense_shape": parts["dense_shape"][1:]}
    return {"values": parts["values"][0, ...]} if feature.kind == "dense" else parts
