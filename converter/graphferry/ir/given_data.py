"""Turn the lists, numbers and arrays that a user gives into an array of one type, losing nothing but float digits."""

from __future__ import annotations

from numbers import Number
from typing import Any

import numpy as np

from graphferry.ir.dtypes import STRING, DType
from graphferry.ir.graph import Array


class DoesNotFit(ValueError):
    """Its text completes 'cannot hold ...'."""


def as_bytes(array: Array) -> Array:
    items = [text if isinstance(text, bytes) else str(text).encode() for text in array.ravel().tolist()]
    return np.array(items, object).reshape(array.shape)


def _as_array(data: Any, dtype: DType) -> Array:
    try:
        array = np.asarray(data, object if dtype == STRING and not isinstance(data, np.ndarray) else None)
    except ValueError:
        raise DoesNotFit("lists of unequal lengths") from None
    # NumPy makes floats of a list that mixes large integers with floats or with negative ones.
    is_rounded = isinstance(data, list | tuple) and array.dtype.kind == "f" and dtype.kind in "iu"
    return np.asarray(data, object) if is_rounded else array


def _from_objects(array: Array, dtype: DType) -> Array:
    items = [each.tolist() if isinstance(each, np.generic | np.ndarray) else each for each in array.flat]
    if not all(isinstance(item, Number) for item in items):
        raise ValueError
    if dtype.kind not in "iub":
        return np.array(items, complex if dtype.kind == "c" else float).reshape(array.shape)
    converted = np.array([int(item) for item in items], dtype)
    if converted.tolist() != items:
        raise ValueError
    return converted.reshape(array.shape)


def _converted(array: Array, dtype: DType) -> Array:
    if dtype == STRING:
        if not all(issubclass(kind, str | bytes) for kind in set(map(type, array.ravel().tolist()))):
            raise ValueError
        return as_bytes(array)
    if array.dtype == object:
        array = _from_objects(array, dtype)
    if array.dtype == dtype:
        return array
    if array.dtype.kind in "SUTMm" or (array.dtype.kind == "c" and dtype.kind != "c"):
        raise ValueError
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    if dtype.kind in "iub":
        survives = np.array_equal(converted.astype(object), array.astype(object))
    else:
        survives = np.array_equal(np.isfinite(converted), np.isfinite(array))
    if not survives:
        raise ValueError
    return converted


def in_type(data: Any, dtype: DType) -> Array:
    """Integers and booleans are converted if every value survives; floats may round, but not overflow."""
    array = _as_array(data, dtype)
    try:
        return _converted(array, dtype)
    except UnicodeEncodeError:
        raise DoesNotFit("text with a lone surrogate, which has no UTF-8 form") from None
    except (ValueError, TypeError, OverflowError):
        if array.dtype == object and any(isinstance(item, list | tuple) for item in array.flat):
            raise DoesNotFit("lists of unequal lengths") from None
        if array.dtype == object and any(item is None for item in array.flat):
            raise DoesNotFit("a missing value") from None
        raise DoesNotFit("text" if array.dtype.kind in "SU" else f"the {array.dtype.name} values given") from None
