"""Parsers that the graph cannot simply be cut behind: those inside a loop, and those of SequenceExamples."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from graphferry.frontends.tensorflow.registry import translates
from graphferry.host.examples.records import Records
from graphferry.host.examples.rules import Feature, stored_default
from graphferry.ir import Array, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, DType
from graphferry.ir.folding import evaluated
from graphferry.ir.primitives.host import Part, host_rows, host_values
from graphferry.ir.primitives.strings import MOST_BYTES
from graphferry.ir.shapes import PartialShape
from graphferry.oplib.arguments import as_vector, scalar
from graphferry.oplib.padded_rows import padded_rows
from graphferry.oplib.strings import vectors as v
from graphferry.support.errors import ConversionError, InvalidGraphError

_COUNTS = ["Ncontext_sparse", "Ncontext_dense", "Nfeature_list_sparse", "Nfeature_list_dense", "num_sparse"]


def _known(value: Value) -> Array:
    if (array := evaluated(value)) is None:
        cause = "the keys or defaults of this parser are known only at run time."
        raise ConversionError(cause, advice="export the model with constants there")
    return array


def _keys(*values: Value) -> list[str]:
    return [key.decode(errors="surrogateescape") for value in values for key in _known(value).flat]


def _variable(kind: Literal["sparse", "ragged"], keys: Sequence[str], types: Sequence[DType]) -> list[Feature]:
    return [Feature(key, kind, dtypes.name(dtype), [], [], {}) for key, dtype in zip(keys, types, strict=True)]


def _sizes(shape: PartialShape, *, may_be_padded: bool) -> list[int | None]:
    sizes = [dim if isinstance(dim, int) else None for dim in shape or ()]
    if shape is None or None in sizes[may_be_padded:]:
        raise InvalidGraphError("the shape of a dense feature is not known.")
    return sizes


def _dense(
    keys: Sequence[str], shapes: Sequence[PartialShape], defaults: Sequence[Value], *, may_be_padded: bool
) -> Iterator[Feature]:
    for key, shape, default in zip(keys, shapes, map(_known, defaults), strict=True):
        sizes = _sizes(shape, may_be_padded=may_be_padded)
        feature = Feature(key, "dense", dtypes.name(default.dtype), sizes, stored_default(default), {})
        if default.size not in ((1,) if feature.is_padded else (0, math.prod(feature.fixed_shape))):
            raise InvalidGraphError(f"the default of the feature '{key}' does not fit its shape.")
        yield feature


def _dense_lists(
    keys: Sequence[str], shapes: Sequence[PartialShape], types: Sequence[DType], optional: Sequence[bool]
) -> Iterator[Feature]:
    for key, shape, dtype, may_be_missing in zip(keys, shapes, types, optional, strict=True):
        default = stored_default(_known(p.zero(dtype))) if may_be_missing else []
        yield Feature(key, "dense", dtypes.name(dtype), _sizes(shape, may_be_padded=False), default, {})


def _as_counts(lengths: Value) -> Value:
    """A check would keep the inputs of a feature that the model does not read."""
    return p.minimum(p.maximum(lengths, 0), MOST_BYTES)


@dataclass(frozen=True)
class _Parsed:
    """One feature of a vector of records, or of a scalar one, whose results have no batch dimension."""

    serialized: Value
    reader: Records
    owner: str

    @property
    def rule(self) -> Feature:
        return self.reader.rules[self.owner]

    def _part(self, key: str) -> Part:
        name = self.rule.key.encode(errors="replace").decode()
        label = name if key == "fixed" else f"{name}/{key}"
        if key in ("fixed", "values"):
            dtype, shape = dtypes.named(self.rule.dtype), tuple(self.rule.fixed_shape)
            return Part(self.reader, f"{self.owner}/{key}", label, dtype, shape)
        return Part(self.reader, f"{self.owner}/{key}", label, INT32)

    def _rows(self, key: str, sizes: str) -> Value:
        return host_rows(self.serialized, part=self._part(key), sizes=self._part(sizes))

    @property
    def _has_steps(self) -> bool:
        return self.owner.startswith("lists") and self.rule.kind != "dense"

    def values(self) -> Value:
        return self._rows("values", "counts" if self._has_steps else "lengths")

    def lengths(self) -> Value:
        return _as_counts(host_values(self.serialized, part=self._part("lengths")))

    def levels(self) -> list[Value]:
        """The lengths of the rows of each ragged dimension."""
        steps = [_as_counts(self._rows("step_lengths", "lengths"))] if self._has_steps else []
        return [p.flatten(self.lengths()), *steps]

    def dense(self) -> Value:
        if self.owner.startswith("features") and not self.rule.is_padded:
            return host_values(self.serialized, part=self._part("fixed"))
        if not self.serialized.rank:
            return self.values()
        values, lengths = self.values(), self.lengths()
        fill = p.constant(self.rule.default_values().reshape(())) if self.rule.is_padded else p.zero(values.dtype)
        return padded_rows(values, lengths, p.largest(lengths, 0), fill)

    def indices(self) -> Value:
        columns: list[Value] = []
        for lengths in self.levels():
            rows, places = v.places(p.row_splits(lengths))
            columns = [*([p.gather(column, rows) for column in columns] or [rows]), places]
        return p.as_size(p.stack(columns[1 - self.serialized.rank :], 1))

    def dense_shape(self) -> Value:
        return p.vector([p.shape_of(self.serialized), *(p.largest(lengths, 0) for lengths in self.levels())])

    def splits(self, level: int, dtype: DType) -> Value:
        return p.cast(p.row_splits(self.levels()[level]), dtype)


def _parse(serialized: Value, features: Sequence[Feature], lists: Sequence[Feature] | None = None) -> list[_Parsed]:
    if serialized.rank > 1:
        raise InvalidGraphError(f"the Examples must be a scalar or a vector, but they are {serialized}.")
    stored_lists = None if lists is None else list(map(asdict, lists))
    reader = Records(list(map(asdict, features)), bool(serialized.rank), stored_lists)
    return [_Parsed(serialized, reader, owner) for owner in reader.rules]


def _among(parsed: Sequence[_Parsed], group: str, kind: str) -> list[_Parsed]:
    return [each for each in parsed if each.owner.startswith(group) and each.rule.kind == kind]


def _sparse_and_dense(parsed: Sequence[_Parsed], group: str) -> list[Value]:
    sparse = _among(parsed, group, "sparse")
    parts = [make(each) for make in (_Parsed.indices, _Parsed.values, _Parsed.dense_shape) for each in sparse]
    return [*parts, *(each.dense() for each in _among(parsed, group, "dense"))]


def _ragged(parsed: Sequence[_Parsed], group: str, types: Sequence[DType]) -> list[Value]:
    ragged = list(zip(_among(parsed, group, "ragged"), types, strict=True))
    levels = range(2 if group == "lists" else 1)
    splits = [each.splits(level, dtype) for level in levels for each, dtype in ragged]
    return [*(each.values() for each, _ in ragged), *splits]


def _step_counts(parsed: Sequence[_Parsed]) -> list[Value]:
    return [p.as_size(each.lengths()) for each in _among(parsed, "lists", "dense")]


@translates("ParseExampleV2", ignores=_COUNTS)
def parse_example(
    serialized: Value, names: Value, sparse_keys: Value, dense_keys: Value, ragged_keys: Value, defaults: list[Value],
    *, sparse_types: list[DType], ragged_value_types: list[DType], ragged_split_types: list[DType],
    dense_shapes: list[PartialShape],
) -> list[Value]:  # fmt: skip
    features = [
        *_variable("sparse", _keys(sparse_keys), sparse_types),
        *_dense(_keys(dense_keys), dense_shapes, defaults, may_be_padded=True),
        *_variable("ragged", _keys(ragged_keys), ragged_value_types),
    ]
    parsed = _parse(serialized, features)
    return [*_sparse_and_dense(parsed, "features"), *_ragged(parsed, "features", ragged_split_types)]


@translates("ParseExample")
def parse_example_v1(
    serialized: Value, names: Value, sparse_keys: list[Value], dense_keys: list[Value], defaults: list[Value],
    *, sparse_types: list[DType], dense_shapes: list[PartialShape],
) -> list[Value]:  # fmt: skip
    dense = _dense(_keys(*dense_keys), dense_shapes, defaults, may_be_padded=True)
    features = [*_variable("sparse", _keys(*sparse_keys), sparse_types), *dense]
    return _sparse_and_dense(_parse(as_vector(serialized, "the Examples"), features), "features")


@translates("ParseSingleExample", ignores=_COUNTS)
def parse_single_example(
    serialized: Value, defaults: list[Value], *, sparse_keys: list[str], dense_keys: list[str],
    sparse_types: list[DType], dense_shapes: list[PartialShape],
) -> list[Value]:  # fmt: skip
    dense = _dense(dense_keys, dense_shapes, defaults, may_be_padded=True)
    features = [*_variable("sparse", sparse_keys, sparse_types), *dense]
    return _sparse_and_dense(_parse(scalar(serialized, "the Example", or_vector=False), features), "features")


@translates("ParseSequenceExampleV2", ignores=_COUNTS)
def parse_sequence_example(
    serialized: Value, debug_name: Value, sparse_keys: Value, dense_keys: Value, ragged_keys: Value,
    sparse_list_keys: Value, dense_list_keys: Value, ragged_list_keys: Value, optional: Value, defaults: list[Value],
    *, context_sparse_types: list[DType], context_ragged_value_types: list[DType],
    context_ragged_split_types: list[DType], context_dense_shapes: list[PartialShape],
    feature_list_dense_types: list[DType], feature_list_sparse_types: list[DType],
    feature_list_ragged_value_types: list[DType], feature_list_ragged_split_types: list[DType],
    feature_list_dense_shapes: list[PartialShape],
) -> list[Value]:  # fmt: skip
    context = [
        *_variable("sparse", _keys(sparse_keys), context_sparse_types),
        *_dense(_keys(dense_keys), context_dense_shapes, defaults, may_be_padded=False),
        *_variable("ragged", _keys(ragged_keys), context_ragged_value_types),
    ]
    may_be_missing: list[Any] = np.ravel(_known(optional)).tolist()
    lists = [
        *_variable("sparse", _keys(sparse_list_keys), feature_list_sparse_types),
        *_dense_lists(_keys(dense_list_keys), feature_list_dense_shapes, feature_list_dense_types, may_be_missing),
        *_variable("ragged", _keys(ragged_list_keys), feature_list_ragged_value_types),
    ]
    parsed = _parse(serialized, context, lists)
    return [
        *_sparse_and_dense(parsed, "features"),
        *_ragged(parsed, "features", context_ragged_split_types),
        *_sparse_and_dense(parsed, "lists"),
        *_step_counts(parsed),
        *_ragged(parsed, "lists", feature_list_ragged_split_types),
    ]


@translates("ParseSequenceExample", ignores=_COUNTS)
def parse_sequence_example_v1(
    serialized: Value, debug_name: Value, defaults: list[Value],
    *, feature_list_dense_missing_assumed_empty: list[str], context_sparse_keys: list[str],
    context_dense_keys: list[str], feature_list_sparse_keys: list[str], feature_list_dense_keys: list[str],
    context_sparse_types: list[DType], context_dense_shapes: list[PartialShape], feature_list_dense_types: list[DType],
    feature_list_sparse_types: list[DType], feature_list_dense_shapes: list[PartialShape],
) -> list[Value]:  # fmt: skip
    context = [
        *_variable("sparse", context_sparse_keys, context_sparse_types),
        *_dense(context_dense_keys, context_dense_shapes, defaults, may_be_padded=False),
    ]
    may_be_missing = [key in feature_list_dense_missing_assumed_empty for key in feature_list_dense_keys]
    lists = [
        *_variable("sparse", feature_list_sparse_keys, feature_list_sparse_types),
        *_dense_lists(feature_list_dense_keys, feature_list_dense_shapes, feature_list_dense_types, may_be_missing),
    ]
    parsed = _parse(as_vector(serialized, "the SequenceExamples"), context, lists)
    return [*_sparse_and_dense(parsed, "features"), *_sparse_and_dense(parsed, "lists"), *_step_counts(parsed)]
