"""How serialized tf.Examples become a file's inputs. The metadata stores these, as docs/formats.md describes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from graphferry.ir import Array, dtypes


@dataclass(frozen=True)
class Feature:
    key: str
    kind: Literal["dense", "sparse", "ragged"]
    dtype: str
    shape: list[int | None]  # of a dense feature in one Example; a leading None is padded to the longest
    default: list[int | float | str]  # flat; empty if the feature is required, and one value for padding
    # The input for each part: `values`, and `indices` and `dense_shape` or `row_splits`. Empty if the model reads none.
    inputs: dict[str, str]

    @property
    def is_padded(self) -> bool:
        return self.shape[:1] == [None]

    @property
    def fixed_shape(self) -> list[int]:
        return [size for size in self.shape if size is not None]

    def default_values(self) -> Array:
        if self.dtype == "string":
            return np.array([str(each).encode(errors="surrogateescape") for each in self.default], object)
        return np.array([float(each) if isinstance(each, str) else each for each in self.default], self.dtype)


def stored_default(values: Array) -> list[int | float | str]:
    """JSON has no bytes, NaN or infinity."""
    if values.dtype == dtypes.STRING:
        return [each.decode(errors="surrogateescape") for each in values.flat]
    return [each if math.isfinite(each) else str(each) for each in values.ravel().tolist()]


@dataclass(frozen=True)
class Examples:
    """An input of the source that holds serialized Examples."""

    name: str
    shape: list[int | str | None] | None
    batched: bool  # otherwise there is one Example, and its features have no batch dimension
    features: list[Feature]
    shape_inputs: list[str]  # those that take the shape of the serialized Examples, where the model reads it

    @property
    def inputs(self) -> list[str]:
        return [*(name for feature in self.features for name in feature.inputs.values()), *self.shape_inputs]

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Examples:
        return cls(**{**stored, "features": [Feature(**each) for each in stored["features"]]})
