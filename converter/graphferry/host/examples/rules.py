"""How one feature of a tf.Example is parsed. The metadata stores these, as docs/formats.md describes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from graphferry.ir import Array, dtypes

_SHOWN = 4  # values of a default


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

    @property
    def step(self) -> int:
        """How many values make one row of a feature of variable length."""
        return max(math.prod(self.fixed_shape), 1)

    def default_values(self) -> Array:
        if self.dtype == "string":
            return np.array([str(each).encode(errors="surrogateescape") for each in self.default], object)
        return np.array([float(each) if isinstance(each, str) else each for each in self.default], self.dtype)

    def rule(self) -> str:
        """In a few words."""
        values = ", ".join(map(repr, self.default[:_SHOWN])) + (", ..." if len(self.default) > _SHOWN else "")
        if self.kind != "dense":
            return self.kind
        if self.is_padded:
            return f"padded with {values}"
        return f"default {values}" if values else "required"


def stored_default(values: Array) -> list[int | float | str]:
    """JSON has no bytes, NaN or infinity."""
    if values.dtype == dtypes.STRING:
        return [each.decode(errors="surrogateescape") for each in values.flat]
    return [each if math.isfinite(each) else str(each) for each in values.ravel().tolist()]
