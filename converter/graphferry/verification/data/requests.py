"""A request as a file holds it, before it is known which of the model's inputs it is for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from google.protobuf.message import DecodeError

from graphferry.formats.metadata import Port
from graphferry.host.examples.messages import read_features, read_values, type_of
from graphferry.ir import Array
from graphferry.support.errors import InputError

_BATCH = 32  # records in one request


@dataclass(frozen=True)
class Unnamed:
    """The value of a model's only input."""

    value: Any


@dataclass(frozen=True)
class Records:
    """Serialized Examples, or other bytes such as an image file's. Each is one row of a batch."""

    rows: Sequence[bytes]


Content: TypeAlias = Mapping[str, Any] | Unnamed | Records


@dataclass(frozen=True)
class Request:
    label: str  # where it is, for a message
    content: Content
    signature: str | None = None  # if it names one


def _fixed_rows(port: Port) -> int | None:
    """How many records a request must have for this input."""
    if port.shape is None:
        return None
    first = port.shape[0] if port.shape else 1
    return first if isinstance(first, int) else None


def _batches(rows: Sequence[Any], size: int | None) -> Iterator[list[Any]]:
    if size is None:
        # The first record goes alone, as a batch of one is a case of its own.
        yield list(rows[:1])
        yield from (list(rows[start : start + _BATCH]) for start in range(1, len(rows), _BATCH))
        return
    for start in range(0, len(rows), max(size, 1)):
        yield [rows[(start + offset) % len(rows)] for offset in range(size)]  # the last is filled up from the start


def _as_strings(port: Port, rows: Sequence[bytes]) -> Iterator[dict[str, Array]]:
    for batch in _batches(rows, _fixed_rows(port)):
        rank = 1 if port.shape is None else len(port.shape)
        yield {port.name: np.array(batch, object).reshape([len(batch), *[1] * rank][:rank])}


def _features(example: bytes) -> dict[str, bytes]:
    """Nothing for bytes that are no Example."""
    try:
        return {key.decode(errors="replace"): feature for key, feature in read_features(example)}
    except DecodeError:
        return {}


def _row(port: Port, features: Mapping[str, bytes]) -> Array:
    key = port.name.removesuffix(":0")
    if key not in features:
        raise InputError(f"an Example lacks the feature '{key}'.")
    try:
        values = list(read_values(features[key], type_of(features[key]))) if features[key] else []
        sizes = [-1] if port.shape is None else [size if isinstance(size, int) else -1 for size in port.shape[1:]]
        return np.array(values, object if port.dtype == "string" else None).reshape(sizes)
    except (DecodeError, ValueError):
        raise InputError(f"the feature '{key}' of an Example is not one row of that input.") from None


def _as_tensors(ports: Sequence[Port], examples: Sequence[bytes]) -> Iterator[dict[str, Array]]:
    """For a model that parses nothing: each input is the feature of its name."""
    size = next((rows for rows in map(_fixed_rows, ports) if rows is not None), None)
    for batch in _batches(examples, size):
        rows = [[_row(port, features) for port in ports] for features in map(_features, batch)]
        are_alike = len({tuple(array.shape for array in row) for row in rows}) == 1
        for group in [rows] if are_alike else [[row] for row in rows]:
            columns = zip(ports, zip(*group, strict=True), strict=True)
            yield {port.name: arrays[0] if port.shape == [] else np.stack(arrays) for port, arrays in columns}


def named_inputs(content: Content, ports: Sequence[Port], *, parses_examples: bool) -> list[Mapping[str, Any]]:
    """The content as one request to these inputs or, for many records, as several."""
    names = [port.name.removesuffix(":0") for port in ports]
    if isinstance(content, Mapping):
        return [content]
    if isinstance(content, Unnamed):
        if len(ports) != 1:
            raise InputError("it names no inputs, and the model has several.", advice=f"name {', '.join(names)}")
        return [{ports[0].name: content.value}]
    features = _features(content.rows[0])
    if ports and not parses_examples and features.keys() >= set(names):
        return list(_as_tensors(ports, content.rows))
    if [port.dtype for port in ports] == ["string"]:
        return list(_as_strings(ports[0], content.rows))
    lacking = [name for name in names if name not in features]
    raise InputError(
        "the model does not have one input of strings that could take these bytes.",
        advice='name each input in a .json file, with bytes as {"b64": ...}',
        details=[f"nor do the Examples have a feature for each input: {', '.join(lacking)}"] if features else (),
    )
