"""Finding values among keys or boundaries that are known at conversion."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from graphferry.ir.builder import EVERY, Spec, emit, primitive
from graphferry.ir.composites.arrays import zeros
from graphferry.ir.dtypes import INT64
from graphferry.ir.graph import Array, Value
from graphferry.ir.primitives.layout import shape_of


@dataclass(frozen=True, eq=False)
class Keys:
    """A vector of distinct keys. It is an attribute, as each target stores it in a form of its own."""

    array: Array

    def __len__(self) -> int:
        return len(self.array)

    @classmethod
    def among(cls, *arrays: Array) -> Keys:
        distinct = dict.fromkeys(key for array in arrays for key in array.ravel().tolist())
        return cls(np.array(list(distinct), arrays[0].dtype))


def _fold_find(queries: Array, *, keys: Keys) -> Array:
    positions = dict(zip(keys.array.tolist(), range(len(keys)), strict=True))
    return np.array([positions.get(query, len(keys)) for query in queries.ravel().tolist()]).reshape(queries.shape)


@primitive(fold=_fold_find, finds=EVERY)
def find(queries: Value, *, keys: Keys) -> Value:
    """The position of each query among the keys, or the number of keys where it is not one."""
    if not keys:
        return zeros(shape_of(queries), INT64)
    return emit(find, [queries], Spec(INT64, queries.shape, (0, len(keys))), keys=keys)


@primitive(fold=lambda x, *, boundaries: np.searchsorted(boundaries, x, "right"), finds=EVERY)
def bucketize(x: Value, *, boundaries: tuple[float, ...]) -> Value:
    """How many of the sorted float32 boundaries are not above each float; all of them for NaN.

    They are an attribute, so that they are never rounded as weights are.
    """
    if not boundaries:
        return zeros(shape_of(x), INT64)
    return emit(bucketize, [x], Spec(INT64, x.shape, (0, len(boundaries))), boundaries=boundaries)
