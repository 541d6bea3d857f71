"""Examples that a model parses one by one or after picking some, and SequenceExamples."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from google.protobuf.message import DecodeError

from graphferry.host.base import Parts
from graphferry.host.examples.messages import read_feature_lists, read_steps
from graphferry.host.examples.parsing import Batch
from graphferry.host.examples.rules import Feature
from graphferry.ir import Array, dtypes
from graphferry.support.errors import CheckError


def _joined(rows: Sequence[Sequence[Any]], feature: Feature) -> Array:
    return np.array([value for row in rows for value in row], dtypes.named(feature.dtype))


def _lengths(rows: Sequence[Sequence[Any]]) -> Array:
    return np.fromiter(map(len, rows), np.int32, len(rows))


@dataclass(frozen=True)
class Records:
    """A part's key is `features/N/PART` or `lists/N/PART`."""

    KIND: ClassVar[str] = "records"
    READS: ClassVar[str] = "serialized Examples"
    MAKES: ClassVar[str] = "features"

    features: list[dict[str, Any]]  # each with the fields of a `Feature`
    batched: bool
    lists: list[dict[str, Any]] | None = None  # those of a SequenceExample; a dense one with a default may be missing

    @cached_property
    def rules(self) -> dict[str, Feature]:
        groups = {"features": self.features, "lists": self.lists or []}
        return {f"{group}/{n}": Feature(**each) for group, rules in groups.items() for n, each in enumerate(rules)}

    def describe(self, key: str) -> str:
        owner, _, part = key.rpartition("/")
        return {
            "fixed": self.rules[owner].rule(),
            "values": "those of each Example in turn",
            "lengths": f"how many {'steps' if owner.startswith('lists') else 'values'} each Example has",
            "counts": "how many values each Example has",
            "step_lengths": "how many values each step has",
        }[part]

    def read(self, strings: list[bytes], name: str) -> Parts:
        batch = Batch(name, np.array(strings, object), batched=self.batched, sequences=self.lists is not None)
        lists = [] if self.lists is None else batch.each(read_feature_lists, strings)
        parts = Parts()
        for owner, feature in self.rules.items():
            own = _feature(batch, feature) if owner.startswith("features") else _list(batch, lists, feature)
            parts.each |= {f"{owner}/{key}": array for key, array in own.each.items()}
            parts.joined |= {f"{owner}/{key}": array for key, array in own.joined.items()}
        return parts


def _feature(batch: Batch, feature: Feature) -> Parts:
    if feature.kind == "dense" and not feature.is_padded:
        if batch.sequences and not batch.examples and not feature.default:
            raise CheckError(f"'{batch.name}' is empty, and the feature '{feature.key}' is required.")
        return Parts({"fixed": batch.fixed(feature)})
    values, lengths = batch.joined(feature)
    lengths //= feature.step
    return Parts({"lengths": lengths.astype(np.int32)}, {"values": values.reshape(lengths.sum(), *feature.fixed_shape)})


def _list(batch: Batch, lists: Sequence[dict[bytes, bytes]], feature: Feature) -> Parts:
    key, is_dense, examples = feature.key.encode(errors="surrogateescape"), feature.kind == "dense", []
    for number, stored in enumerate(lists):
        if key not in stored and is_dense and not feature.default:
            raise batch.error(feature, number, "is required, but missing")
        try:
            steps = [batch.values(feature, number, step) or () for step in read_steps(stored.get(key, b""))]
        except DecodeError:
            raise batch.damaged(feature, number) from None
        for step in steps if is_dense else ():
            if len(step) != (count := math.prod(feature.fixed_shape)):
                raise batch.error(feature, number, f"has a step of {len(step)} values, but the model takes {count}")
        examples.append(steps)
    steps = [step for example in examples for step in example]
    values, lengths = _joined(steps, feature), _lengths(examples)
    if is_dense:
        return Parts({"lengths": lengths}, {"values": values.reshape(len(steps), *feature.fixed_shape)})
    counts = np.array([sum(map(len, example)) for example in examples], np.int32)
    return Parts({"lengths": lengths, "counts": counts}, {"values": values, "step_lengths": _lengths(steps)})
