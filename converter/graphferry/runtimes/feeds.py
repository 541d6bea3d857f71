"""Turn what a user passes into exactly the arrays that a model's inputs take."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphferry.errors import InputError, nearest
from graphferry.ir import Array, dtypes, shapes
from graphferry.metadata import Port
from graphferry.targets.base import MOST_ELEMENTS_IN_32_BITS


def as_bytes(array: Array) -> Array:
    items = [text if isinstance(text, bytes) else str(text).encode() for text in array.ravel().tolist()]
    return np.array(items, object).reshape(array.shape)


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


def _in_type(port: Port, data: Any, in_32_bits: bool) -> Array:
    """Integers and booleans are converted if every value survives; floats may round."""
    dtype = dtypes.named(port.dtype)
    array = np.asarray(data, object if dtype == dtypes.STRING and not isinstance(data, np.ndarray) else None)
    if in_32_bits:
        _refuse_past_32_bits(port, array.shape)  # before anything is copied
    is_text = array.dtype.kind in "OSUT"
    if dtype == dtypes.STRING and all(isinstance(item, str | bytes) for item in array.flat):
        return as_bytes(array)
    if array.dtype == dtype != dtypes.STRING:
        return array
    if not is_text and dtype != dtypes.STRING and (array.dtype.kind != "c" or dtype.kind == "c"):
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
        if dtype.kind in "iub":
            survives = np.array_equal(converted.astype(object), array.astype(object))
        else:
            survives = np.array_equal(np.isfinite(converted), np.isfinite(array))
        if survives:
            return converted
    raise InputError(f"the input '{port.name}' is {port.dtype}, which cannot hold the {array.dtype.name} values given.")


def by_source_names(ports: Sequence[Port], data: Mapping[str, Any]) -> Mapping[str, Any]:
    """A name from --rename stands for its input, unless the source has an input of that name or both are given."""
    if not (renamed := [port for port in ports if port.port != port.name and port.port in data]):
        return data
    known = {port.name.removesuffix(":0") for port in ports}
    sources = {p.port: p.name for p in renamed if p.port.removesuffix(":0") not in known and p.name not in data}
    return {sources.get(key, key): array for key, array in data.items()}


def conform(ports: Sequence[Port], data: Mapping[str, Any], *, in_32_bits: bool = False) -> dict[str, Array]:
    """Keys are matched with or without ':0'."""
    feeds, unused = {}, dict(data)
    for port in ports:
        key = next((k for k in (port.name, port.name.removesuffix(":0"), f"{port.name}:0") if k in unused), None)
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
