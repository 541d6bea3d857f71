"""The weights that a manifest lists. Each group of shards is one run of bytes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.frontends.tensorflow.reading import messages
from graphferry.frontends.tensorflow.reading.source import inside_folder
from graphferry.ir import Array, dtypes
from graphferry.support.errors import InputError

_TYPES = ("float32", "int32", "bool", "complex64", "uint8", "uint16", "float16")


def shards_of(group: dict[str, Any], folder: Path) -> list[Path]:
    advice = "put the shards beside model.json as plain files, and list them by name"
    if addresses := [name for name in group["paths"] if "://" in name]:
        raise InputError(f"the shard '{addresses[0]}' lies outside the model's folder.", advice=advice)
    return [inside_folder(folder, name, "shard", advice) for name in group["paths"]]


class _Bytes:
    def __init__(self, shards: list[Path]) -> None:
        if len(set(shards)) < len(shards):
            raise ValueError("a shard is listed twice")
        self._shards, self._position = shards, 0
        self._data = b"".join(messages.read_bytes(shard) for shard in shards)

    def _misfit(self, how: str) -> InputError:
        names = ", ".join(shard.name for shard in self._shards[:5])
        return InputError(
            f"the shards hold {how} than the manifest lists: {names}.", advice="copy the whole model again"
        )

    def take(self, count: int, dtype: str) -> Array:
        if dtype not in _TYPES or count < 0:
            raise ValueError(f"a weight cannot be {count} of {dtype}")
        start, self._position = self._position, self._position + count * np.dtype(dtype).itemsize
        if self._position > len(self._data):
            raise self._misfit("fewer bytes")
        return np.frombuffer(self._data, dtype, count, start)

    def finish(self) -> None:
        """A shard of another model may be long enough."""
        if self._position < len(self._data):
            raise self._misfit("more bytes")


def _values(entry: dict[str, Any], data: _Bytes) -> Array:
    count, dtype = math.prod(map(int, entry["shape"])), entry["dtype"]
    if dtype == "string":
        texts = [data.take(int(data.take(1, "int32")[0]), "uint8").tobytes() for _ in range(count)]
        return np.array(texts, dtypes.STRING)
    if not (quantization := entry.get("quantization")):
        return data.take(count, dtype)
    values = data.take(count, quantization["dtype"])
    if values.dtype.kind == "u":  # in float64, as JavaScript computes
        values = values * float(quantization["scale"]) + float(quantization["min"])
    return np.floor(values + 0.5).astype(np.int32) if dtype == "int32" else values.astype(np.float32)


def read_weights(manifest: list[dict[str, Any]], folder: Path) -> Iterator[tuple[str, Array]]:
    for group in manifest:
        data = _Bytes(shards_of(group, folder))
        for entry in group["weights"]:
            yield entry["name"], _values(entry, data).reshape(entry["shape"])
        data.finish()
