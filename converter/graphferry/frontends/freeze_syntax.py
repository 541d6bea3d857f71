"""Read --freeze: keep_prob=1."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphferry.ir import Array, dtypes, shapes
from graphferry.ir.dtypes import DType
from graphferry.ir.given_data import in_type
from graphferry.support.errors import InputError
from graphferry.support.options import FreezeRequest


class _Text(str):
    """A value as it was typed. Only the input's type tells what it means."""


def parse_freeze(request: FreezeRequest) -> dict[str, Any]:
    if isinstance(request, Mapping):
        return dict(request)
    parsed = {}
    for entry in [request] if isinstance(request, str) else request or ():
        name, equals, value = entry.partition("=")
        if not equals or not name.strip():
            raise InputError(f"cannot read --freeze '{entry}'.", advice="write it as in keep_prob=1 or training=false")
        if name.strip() in parsed:
            raise InputError(f"--freeze names '{name.strip()}' twice.", advice="give it one value")
        parsed[name.strip()] = _Text(value)
    return parsed


def _decoded(text: str, dtype: DType) -> Any:
    if dtype == dtypes.STRING:
        return json.loads(text) if text.startswith("[") else str(text)
    try:
        return json.loads(text.lower())
    except ValueError:
        return float(text)


def frozen_value(name: str, value: Any, dtype: DType, shape: Sequence[int | None] | None) -> Array:
    """One number stands for all the elements of an input whose shape is known."""
    try:
        array = in_type(_decoded(value, dtype) if isinstance(value, _Text) else value, dtype)
    except (ValueError, RecursionError):
        example = "false" if dtype == dtypes.BOOL else "1"
        cause = f"'{name}' is {dtypes.name(dtype)}, which cannot hold the value that --freeze gives it."
        raise InputError(cause, advice=f"give one value for each --freeze, as in --freeze {name}={example}") from None
    if array.shape == () and shape is not None and None not in shape:
        return np.broadcast_to(array, [size or 0 for size in shape])
    if not shapes.compatible(shape, array.shape):
        cause = (
            f"'{name}' has the shape {shapes.describe(shape)}, but --freeze gives it {shapes.describe(array.shape)}."
        )
        raise InputError(cause, advice="write a tensor as nested lists, as in [[1,2],[3,4]]")
    return array
