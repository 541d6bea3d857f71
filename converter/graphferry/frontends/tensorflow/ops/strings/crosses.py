"""Feature crosses: for each row, every way to take one value from each column, hashed or joined."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import is_sorted
from graphferry.ir.dtypes import FLOAT32, INT64, STRING, UINT64, DType
from graphferry.ir.primitives.elementwise import shift_right
from graphferry.ir.primitives.strings import MOST_BYTES, hash_strings, print_integers
from graphferry.oplib import row_partitions
from graphferry.oplib.arguments import as_vector, checked_count, entries, known_ints, scalar
from graphferry.oplib.hashes.murmur import fingerprint_cat
from graphferry.oplib.hashes.words import bucket, word
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans, checked_splits, join_with
from graphferry.support.errors import ConversionError, InvalidGraphError

_SEPARATOR = b"_X_"


@dataclass
class _Column:
    values: Value
    splits: Value  # int32
    width: int | None = None  # of a dense column, if it is known


def _dense(x: Value) -> _Column:
    p.check(p.equal(p.rank(x), 2), "a dense input of a cross must be a matrix")
    width = p.dim(x, 1)
    splits = p.arange(v.count(x) + 1) * v.int32(width)
    return _Column(p.flatten(x), splits, None if width.const is None else int(width.const))


def _sparse(indices: Value, values: Value, shape: Value) -> _Column:
    values, count = as_vector(values, "the values"), checked_count(entries(shape, "a dense shape", 2)[0], "a dimension")
    token = p.check_shape(p.shape_of(indices), [p.dim(values, 0), 2], "there must be two indices for each value")
    rows = p.after(p.gather(indices, 0, axis=1), token)
    # TensorFlow would drop values, or put them in other rows.
    cause = "a sparse input's rows are unsorted or too large"
    in_order = p.enforce(is_sorted(rows) & p.in_range(rows, count), cause=cause)
    return _Column(values, p.row_splits(row_partitions.occurrences(p.after(rows, in_order), count)))


def _ragged(values: Value, splits: Value) -> _Column:
    values = as_vector(values, "the values")
    return _Column(values, v.int32(row_partitions.checked_splits(splits, p.dim(values, 0))))


def _combinations(columns: Sequence[_Column]) -> tuple[Value, list[Value | None]]:
    """The row splits of the cross, and which value it takes from each column; None for all of them in order."""
    if not columns:
        raise InvalidGraphError("a cross needs an input.")
    token, size = p.passed(), p.dim(columns[0].splits, 0)
    for column in columns[1:]:
        token += p.check(p.equal(p.dim(column.splits, 0), size), "the inputs of a cross differ in batch size")
    if all(column.width == 1 for column in columns):
        for column in columns:
            column.values = p.reshape(column.values, [p.after(p.dim(columns[0].values, 0), token)])
        return columns[0].splits, [None] * len(columns)
    splits = [p.reshape(column.splits, [p.after(size, token)]) for column in columns]
    counts = [v.differences(each) for each in splits]
    coarse = functools.reduce(p.mul, (p.cast(each, FLOAT32) for each in counts))
    fits = p.enforce(coarse < MOST_BYTES, cause="a row has 2**30 crosses or more")
    crossed = checked_splits(p.after(functools.reduce(p.mul, counts), fits), "crosses")
    (rows, rest), picks = v.places(crossed), list[Value | None]()
    for own, count in zip(splits[:0:-1], counts[:0:-1], strict=True):
        count = p.maximum(p.gather(count, rows), 1)
        picks.insert(0, p.gather(own, rows) + rest % count)
        rest = rest // count
    return crossed, [p.gather(splits[0], rows) + rest, *picks]


def _picked(values: Value, picks: Value | None) -> Value:
    return values if picks is None else p.gather(values, picks)


def _fingerprints(values: Value) -> Value:
    return hash_strings(values, algorithm="farmhash", key=(), buckets=None) if values.dtype == STRING else values


def _hashed(columns: Sequence[_Column], hashes: Sequence[Value], first: list[Value], buckets: int) -> list[Value]:
    for column, each in zip(columns, hashes, strict=True):
        column.values = p.cast(each, UINT64)
    splits, picks = _combinations(columns)
    crossed = functools.reduce(fingerprint_cat, [*first, *map(_picked, (c.values for c in columns), picks)])
    return [bucket(crossed, buckets if buckets > 0 else dtypes.limits(INT64)[1]), splits]


def _joined(columns: Sequence[_Column], separator: Spans | bytes) -> list[Value]:
    splits, picks = _combinations(columns)
    texts = (c.values if c.values.dtype == STRING else print_integers(c.values) for c in columns)
    parts = [Spans.of(x).moved(functools.partial(_picked, picks=own)) for x, own in zip(texts, picks, strict=True)]
    return [join_with(parts, separator).strings(), splits]


def _crossed(columns: Sequence[_Column], result: DType, buckets: int, key: int) -> list[Value]:
    if result == STRING:
        return _joined(columns, _SEPARATOR)
    return _hashed(columns, [_fingerprints(column.values) for column in columns], [word(key)], buckets)


def _columns(indices: list[Value], values: list[Value], shapes: list[Value], dense: list[Value]) -> list[_Column]:
    if not len(indices) == len(values) == len(shapes):
        raise InvalidGraphError("each sparse input needs indices, values and a shape.")
    return [*map(_sparse, indices, values, shapes), *map(_dense, dense)]


def as_sparse(values: Value, splits: Value) -> list[Value]:
    """The indices, values and dense shape of rows."""
    lengths = v.differences(splits)
    indices = p.reshape(p.as_size(p.stack(v.places(splits), 1)), [p.dim(values, 0), 2])
    return [indices, values, p.vector([p.dim(lengths, 0), p.largest(lengths, 0)])]


@translates("SparseCross", ignores=["hashed_output"])
def sparse_cross(
    indices: list[Value], values: list[Value], shapes: list[Value], dense: list[Value], *, num_buckets: int,
    hash_key: int, out_type: DType, internal_type: DType,
) -> list[Value]:  # fmt: skip
    if internal_type == STRING and any(x.dtype != STRING for x in (*values, *dense)):
        raise InvalidGraphError("the cross has int64 inputs, but its internal_type is string.")
    return as_sparse(*_crossed(_columns(indices, values, shapes, dense), out_type, num_buckets, hash_key))


@translates("SparseCrossV2")
def sparse_cross_v2(
    indices: list[Value], values: list[Value], shapes: list[Value], dense: list[Value], separator: Value
) -> list[Value]:
    return as_sparse(*_joined(_columns(indices, values, shapes, dense), Spans.of(scalar(separator, "the separator"))))


def _first_four_bytes(numbers: Value) -> Value:
    low = v.int32(numbers)
    data = v.interleave([shift_right(low, bits) & 0xFF for bits in range(0, 32, 8)])
    return Spans(v.indices_of(numbers) * 4, p.full(p.shape_of(numbers), v.int32(4)), data).strings()


@translates("SparseCrossHashed")
def sparse_cross_hashed(
    indices: list[Value], values: list[Value], shapes: list[Value], dense: list[Value], num_buckets: Value,
    strong_hash: Value, salt: Value,
) -> list[Value]:  # fmt: skip
    """TensorFlow hashes only the first four bytes of a sparse integer, and a dense one not at all."""
    (buckets,), (strong,) = known_ints(num_buckets, "num_buckets"), known_ints(strong_hash, "strong_hash")
    if len(key := tuple(known_ints(salt, "the salt"))) != 2:
        raise InvalidGraphError(f"the salt must have 2 elements, but it has {len(key)}.")
    if strong and any(x.dtype != STRING for x in dense):
        cause = "TensorFlow's strong hash reads a dense integer as an address, so it has no defined result."
        raise ConversionError(cause, advice="pass that input as a sparse tensor, or through tf.as_string")
    columns = _columns(indices, values, shapes, dense)
    texts = [column.values for column in columns]
    texts[: len(values)] = [x if x.dtype == STRING else _first_four_bytes(x) for x in texts[: len(values)]]
    keyed = functools.partial(hash_strings, algorithm="siphash", key=key, buckets=None)
    hashes = [keyed(x) if strong else _fingerprints(x) for x in texts]
    return as_sparse(*_hashed(columns, hashes, [], buckets))


@translates("RaggedCross", ignores=["hashed_output"])
def ragged_cross(
    ragged_values: list[Value], ragged_splits: list[Value], indices: list[Value], values: list[Value],
    shapes: list[Value], dense: list[Value], *, input_order: str, num_buckets: int, hash_key: int,
    out_values_type: DType, out_row_splits_type: DType,
) -> list[Value]:  # fmt: skip
    if sorted(input_order) != sorted("R" * len(ragged_values) + "S" * len(values) + "D" * len(dense)):
        raise InvalidGraphError(f"the input_order '{input_order}' does not fit the inputs.")
    kinds = {
        "R": map(_ragged, ragged_values, ragged_splits),
        "S": map(_sparse, indices, values, shapes),
        "D": map(_dense, dense),
    }
    crossed, splits = _crossed([next(kinds[kind]) for kind in input_order], out_values_type, num_buckets, hash_key)
    return [crossed, p.cast(splits, out_row_splits_type)]
