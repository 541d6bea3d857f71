"""Turn what a user passes into exactly the arrays that a model's inputs take."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphferry.formats.metadata import Port
from graphferry.ir import Array, dtypes, shapes
from graphferry.ir.dtypes import MOST_ELEMENTS_IN_32_BITS
from graphferry.ir.given_data import DoesNotFit, in_type
from graphferry.support.errors import InputError, nearest


def _refuse_past_32_bits(port: Port, shape: tuple[int, ...]) -> None:
    """An empty tensor's other sizes count, since the model computes with them too."""
    if math.prod(size or 1 for size in shape) <= MOST_ELEMENTS_IN_32_BITS:
        return
    if port.shape is None or not all(isinstance(dim, int) for dim in port.shape):
        raise InputError(
            f"the input '{port.name}' is too large at {shapes.describe(shape)}: OpenVINO counts in 32 bits, so a "
            f"tensor with an open dimension may have at most {MOST_ELEMENTS_IN_32_BITS:,} elements.",
            advice=f"convert to ONNX, or fix the shape with --inputs '{port.name}[{','.join(map(str, shape))}]'",
        )


def is_past_32_bits(array: Array) -> bool:
    return array.dtype.kind in "iu" and array.itemsize == 8 and bool((array != array.astype("int32")).any())


def _in_type(port: Port, data: Any, in_32_bits: bool) -> Array:
    if in_32_bits and isinstance(data, np.ndarray):
        _refuse_past_32_bits(port, data.shape)  # before anything is copied
    try:
        array = in_type(data, dtypes.named(port.dtype))
    except DoesNotFit as error:
        raise InputError(f"the input '{port.name}' is {port.dtype}, which cannot hold {error}.") from None
    if in_32_bits and array is not data:
        _refuse_past_32_bits(port, array.shape)
    return array


def by_source_names(ports: Sequence[Port], data: Mapping[str, Any]) -> Mapping[str, Any]:
    """A name from --rename stands for its input, unless the source has an input of that name or both are given."""
    if not (renamed := [port for port in ports if port.port != port.name and port.port in data]):
        return data
    known = {port.name.removesuffix(":0") for port in ports}
    sources = {p.port: p.name for p in renamed if p.port.removesuffix(":0") not in known and p.name not in data}
    return {sources.get(key, key): array for key, array in data.items()}


def key_for(name: str, data: Mapping[str, Any]) -> str | None:
    """Keys are matched with or without ':0'."""
    return next((key for key in (name, name.removesuffix(":0"), f"{name}:0") if key in data), None)


def conform(ports: Sequence[Port], data: Mapping[str, Any], *, in_32_bits: bool = False) -> dict[str, Array]:
    feeds, unused = {}, dict(data)
    for port in ports:
        key = key_for(port.name, unused)
        if key is None:
            close = nearest(port.name, unused.keys() - {other.name for other in ports})
            advice = f"rename '{close}'" if close else f"give {', '.join(other.name for other in ports)}"
            raise InputError(f"the input '{port.name}' is missing.", advice=advice)
        array = feeds[port.name] = _in_type(port, unused.pop(key), in_32_bits)
        declared = None if port.shape is None else [dim if isinstance(dim, int) else None for dim in port.shape]
        if not shapes.compatible(declared, array.shape):
            given, wanted = shapes.describe(array.shape), shapes.describe(declared)
            raise InputError(f"the input '{port.name}' has the shape {wanted}, but {given} is given.")
    if unused:
        raise InputError(f"the model has no input '{next(iter(unused))}'.", advice=", ".join(p.name for p in ports))
    return feeds
