"""Element types are NumPy's. A string tensor is an object array of bytes."""

from __future__ import annotations

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]

BOOL, STRING = np.dtype(bool), np.dtype(object)
INT8, INT16, INT32, INT64 = (np.dtype(f"int{bits}") for bits in (8, 16, 32, 64))
UINT8, UINT16, UINT32, UINT64 = (np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64))
FLOAT16, FLOAT32, FLOAT64 = (np.dtype(f"float{bits}") for bits in (16, 32, 64))
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
COMPLEX64, COMPLEX128 = np.dtype("complex64"), np.dtype("complex128")

INTEGERS: frozenset[DType] = frozenset({INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64})
FLOATS: frozenset[DType] = frozenset({FLOAT16, BFLOAT16, FLOAT32, FLOAT64})
COMPLEXES: frozenset[DType] = frozenset({COMPLEX64, COMPLEX128})
ALL: frozenset[DType] = INTEGERS | FLOATS | COMPLEXES | {BOOL, STRING}

_LIMITS = {dtype: (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) for dtype in INTEGERS} | {BOOL: (0, 1)}

# A target without 64 bits holds every tensor with an open dimension to this, so that sums of sizes cannot overflow.
MOST_ELEMENTS_IN_32_BITS = 2**30 - 1


def name(dtype: DType) -> str:
    """TensorFlow's name for the type."""
    return "string" if dtype == STRING else dtype.name


_BY_NAME = {name(dtype): dtype for dtype in ALL}


def named(text: str) -> DType:
    return _BY_NAME[text]


def limits(dtype: DType) -> tuple[int, int]:
    """The least and greatest value of an integer or boolean type."""
    return _LIMITS[dtype]


def largest_finite(dtype: DType) -> float:
    return float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]


def real_part(dtype: DType) -> DType:
    return np.dtype(f"float{dtype.itemsize * 4}") if dtype in COMPLEXES else dtype
