"""The way from strings to their bytes and back, and the steps that are worth doing for all features at once.

`passes/strings/` spells these out. A target then reads only the model's own strings, and makes only its outputs.
"""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np

from graphferry.ir.builder import EVERY, Spec, constant, emit, emit_many, primitive
from graphferry.ir.dtypes import INT32, INT64, STRING, UINT8, UINT64
from graphferry.ir.graph import Array, Value

MOST_BYTES = 2**30 - 1  # of a tensor whose bytes are computed on; their offsets are int32
Algorithm: TypeAlias = Literal["farmhash", "siphash", "murmur"]


def _fold_spans(strings: Array) -> Any:
    lengths = np.fromiter(map(len, strings), INT32, len(strings))
    return np.cumsum(lengths) - lengths, lengths, np.frombuffer(b"".join(strings) + b" ", UINT8)


@primitive(fold=_fold_spans, finds=EVERY)
def string_spans(strings: Value) -> list[Value]:
    """For a vector of strings: where each begins, how long it is, and the int32 bytes that they lie in."""
    if strings.is_empty:
        return [constant([], INT32), constant([], INT32), constant([0], INT32)]
    offsets = [Spec(INT32, strings.shape, (0, MOST_BYTES)) for _ in range(2)]
    return emit_many(string_spans, [strings], [*offsets, Spec(INT32, [None], (0, 255))])


def _as_strings(items: list[bytes]) -> Array:
    return np.array(items, STRING)


def _fold_strings(begins: Array, lengths: Array, data: Array) -> Array:
    text = data.astype(UINT8).tobytes()
    return _as_strings([text[at : at + size] for at, size in zip(begins.tolist(), lengths.tolist(), strict=True)])


@primitive(fold=_fold_strings)
def from_spans(begins: Value, lengths: Value, data: Value) -> Value:
    """The reverse. Spans may overlap, leave gaps and come in any order."""
    return emit(from_spans, [begins, lengths, data], Spec(STRING, lengths.shape))


@primitive(fold=lambda splits, data: _fold_strings(splits[:-1], np.diff(splits), data))
def make_strings(splits: Value, data: Value) -> Value:
    """A vector of the runtime's own strings, for an output. String `i` is `data[splits[i] : splits[i + 1]]`."""
    (count,) = splits.dims
    return emit(make_strings, [splits, data], Spec(STRING, [count - 1 if isinstance(count, int) else None]))


@primitive(fold=lambda numbers: _as_strings([b"%d" % number for number in numbers.tolist()]))
def print_integers(numbers: Value) -> Value:
    """A vector of integers in decimal."""
    return emit(print_integers, [numbers], Spec(STRING, numbers.shape))


@primitive()
def hash_strings(strings: Value, *, algorithm: Algorithm, key: tuple[int, ...], buckets: int | None) -> Value:
    """For a vector of strings: their uint64 hashes, or those modulo fewer than 2**31 `buckets` as int64."""
    spec = Spec(UINT64, strings.shape) if buckets is None else Spec(INT64, strings.shape, (0, buckets - 1))
    return emit(hash_strings, [strings], spec, algorithm=algorithm, key=key, buckets=buckets)
