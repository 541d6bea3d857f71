"""Parse the features of serialized tf.Examples, as TensorFlow does."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from google.protobuf.message import DecodeError

from graphferry.host.examples.messages import read_features, read_values, type_of
from graphferry.host.examples.rules import Feature
from graphferry.ir import Array, dtypes
from graphferry.support.errors import CheckError, RunError

T = TypeVar("T")

_DAMAGED = "serialize it again; pass Examples as a list or an object array, since NumPy's bytes drop trailing zeros"


class Batch:
    def __init__(self, name: str, serialized: Array, *, batched: bool, sequences: bool = False) -> None:
        """With `sequences`, the features are the context of SequenceExamples."""
        self.name, self.batched, self.sequences = name, batched, sequences
        self.examples: list[dict[bytes, bytes]] = []  # the last copy of each key
        self.with_a_type: list[dict[bytes, bytes]] = []  # the last copy that has a type
        for entries in self.each(read_features, serialized.ravel().tolist()):
            self.examples.append(last := dict(entries))
            has_copies = len(last) < len(entries)
            self.with_a_type.append({key: value for key, value in entries if value} if has_copies else last)

    def each(self, read: Callable[[bytes], T], serialized: Sequence[bytes]) -> list[T]:
        results: list[T] = []
        try:
            results.extend(map(read, serialized))
        except DecodeError:
            raise RunError(f"Example {len(results)} of '{self.name}' is damaged.", advice=_DAMAGED) from None
        return results

    def error(self, feature: Feature, row: int, problem: str) -> CheckError:
        cause = f"the feature '{feature.key}' of Example {row} of '{self.name}' {problem}."
        return CheckError(cause, advice="correct the Example")

    def damaged(self, feature: Feature, row: int) -> RunError:
        """No `CheckError`, as TensorFlow reads some of these."""
        return RunError(self.error(feature, row, "is damaged").cause, advice=_DAMAGED)

    def values(self, feature: Feature, row: int, stored: bytes | None) -> Sequence[Any] | None:
        """None for a Feature that is missing, or has no type."""
        try:
            if stored and (dtype := type_of(stored)) != feature.dtype:
                raise self.error(feature, row, f"is {dtype}, but the model parses it as {feature.dtype}")
            return read_values(stored, feature.dtype) if stored else None
        except DecodeError:
            raise self.damaged(feature, row) from None

    def rows(self, feature: Feature) -> list[Sequence[Any] | None]:
        """None where an Example lacks the feature."""
        key = feature.key.encode(errors="surrogateescape")
        if self.sequences:  # a feature without a type is there, and empty
            found = enumerate(example.get(key) for example in self.examples)
            return [None if stored is None else self.values(feature, row, stored) or () for row, stored in found]
        # TensorFlow passes over a copy without a type, except for the sparse and ragged features of a batch.
        examples = self.examples if self.batched and feature.kind != "dense" else self.with_a_type
        return [self.values(feature, row, example.get(key)) for row, example in enumerate(examples)]

    def fixed(self, feature: Feature) -> Array:
        count, default, values = math.prod(feature.fixed_shape), feature.default_values().tolist(), list[Any]()
        for number, row in enumerate(self.rows(feature)):
            if row is None and not default:
                raise self.error(feature, number, "is required, but missing")
            if row is not None and len(row) != count:
                raise self.error(feature, number, f"has {len(row)} values, but the model takes {count}")
            values.extend(default if row is None else row)
        return np.array(values, dtypes.named(feature.dtype)).reshape(len(self.examples), *feature.fixed_shape)

    def joined(self, feature: Feature) -> tuple[Array, Array]:
        """For a feature of variable length: all values, and how many each Example has."""
        rows = [row or () for row in self.rows(feature)]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        for number in np.flatnonzero(lengths % feature.step).tolist():
            raise self.error(feature, number, f"has {lengths[number]} values, which is no multiple of {feature.step}")
        return np.array([value for row in rows for value in row], dtypes.named(feature.dtype)), lengths

    def parts(self, feature: Feature) -> dict[str, Array]:
        if feature.kind == "dense" and not feature.is_padded:
            return {"values": self.fixed(feature)}
        values, lengths = self.joined(feature)
        splits, longest = np.append(0, np.cumsum(lengths)), int(lengths.max(initial=0))
        if feature.kind == "ragged":
            return {"values": values, "row_splits": splits}
        owners = np.repeat(np.arange(len(lengths)), lengths)
        places = np.arange(len(values)) - splits[owners]
        if feature.kind == "sparse":
            shape = np.array([len(lengths), longest], np.int64)
            return {"indices": np.stack([owners, places], 1), "values": values, "dense_shape": shape}
        padded = np.tile(feature.default_values(), (len(lengths), longest))
        padded[owners, places] = values
        return {"values": padded.reshape(len(lengths), longest // feature.step, *feature.fixed_shape)}


def without_batch(feature: Feature, parts: dict[str, Array]) -> dict[str, Array]:
    if feature.kind == "sparse":
        return {**parts, "indices": parts["indices"][:, 1:], "dense_shape": parts["dense_shape"][1:]}
    return {"values": parts["values"][0, ...]} if feature.kind == "dense" else parts
