"""Lookup tables. They are filled at conversion, and a handle to one is translated as a `Table`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from graphferry.frontends.registry import Effect, Role
from graphferry.frontends.tensorflow.ops.resources.vocabulary_files import read_vocabulary
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import initializes, translates
from graphferry.ir import Array, Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64, STRING, DType
from graphferry.ir.folding import evaluated
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.support.errors import ConversionError, InvalidGraphError

_PLACEMENT = ["container", "shared_name", "use_node_name_sharing"]


@dataclass(frozen=True, eq=False)
class Table:
    keys: Keys
    values: Array  # a row for each key
    mutable: bool
    reserved: Array | None = None  # the keys with which a dense table marks its free buckets

    def filled(self, keys: Array, values: Array) -> Table:
        """The last of equal keys wins in a mutable table; in another their values must agree."""
        if (keys.dtype, values.dtype) != (self.keys.array.dtype, self.values.dtype):
            raise InvalidGraphError("the table is filled with keys or values of another type than its own.")
        keys, row = keys.ravel(), self.values.shape[1:]
        if values.size != len(keys) * np.prod(row):
            raise InvalidGraphError(f"the table is filled with {len(keys)} keys and {values.size} values.")
        values = values.reshape(len(keys), *row)
        last = dict(zip(keys.tolist(), range(len(keys)), strict=True))
        if len(last) < len(keys) and not self.mutable:
            differs = values != values[[last[key] for key in keys.tolist()]]
            if differs.any():
                raise InvalidGraphError(f"the table has different values for the key {keys.item(differs.argmax())!r}.")
        for key in () if self.reserved is None else self.reserved.tolist():
            last.pop(key, None)
        kept = slice(None) if len(last) == len(keys) else list(last.values())
        return replace(self, keys=Keys(keys[kept]), values=values[kept])


def _contents(value: Value) -> Array:
    """What a table is filled with."""
    if (array := evaluated(value)) is None:
        raise ConversionError(
            "this table is filled with data that is not known at conversion.",
            advice="fill it from constants, a checkpoint or a vocabulary file",
        )
    return array


def _table(handle: object) -> Table:
    if not isinstance(handle, Table):
        raise ConversionError("this op needs a table that is known at conversion, but is given something else.")
    return handle


@translates("HashTable", "HashTableV2", "AnonymousHashTable", ignores=_PLACEMENT)
@translates("MutableHashTable", "MutableHashTableV2", ignores=_PLACEMENT)
def hash_table(*, key_dtype: DType, value_dtype: DType, node: SourceNode) -> Table:
    """An empty table, for its initializer to fill."""
    if node.initializer is None:
        raise ConversionError(
            "nothing in this model fills the table.",
            advice="convert the SavedModel or checkpoint, which has the table's contents",
        )
    if key_dtype not in (INT32, INT64, STRING):
        raise ConversionError(f"keys of type {dtypes.name(key_dtype)} are not supported.", advice="cast them to int64")
    return Table(Keys(np.zeros(0, key_dtype)), np.zeros(0, value_dtype), "Mutable" in node.op)


@translates("MutableHashTableOfTensorsV2", ignores=_PLACEMENT)
def table_of_tensors(*, key_dtype: DType, value_dtype: DType, value_shape: shapes.Shape, node: SourceNode) -> Table:
    if (row := shapes.static(value_shape)) is None:
        raise InvalidGraphError("the shape of the table's values is not known.")
    table = hash_table(key_dtype=key_dtype, value_dtype=value_dtype, node=node)
    return replace(table, values=np.zeros((0, *row), value_dtype))


@translates("MutableDenseHashTableV2", ignores=[*_PLACEMENT, "initial_num_buckets", "max_load_factor"])
def dense_table(
    empty_key: Value, deleted_key: Value, *, value_dtype: DType, value_shape: shapes.Shape, node: SourceNode
) -> Table:
    if empty_key.shape != () or deleted_key.shape != ():
        raise ConversionError("keys that are vectors are not supported.", advice="use scalar keys")
    table = table_of_tensors(key_dtype=empty_key.dtype, value_dtype=value_dtype, value_shape=value_shape, node=node)
    return replace(table, reserved=_contents(p.stack([empty_key, deleted_key])))


@initializes("InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2")
def fill(handle: object, keys: Value, values: Value) -> Table:
    return _table(handle).filled(_contents(keys), _contents(values))


@initializes("InitializeTableFromTextFile", "InitializeTableFromTextFileV2")
def fill_from_file(
    handle: object, filename: Value, *, key_index: int, value_index: int, vocab_size: int, delimiter: str,
    offset: int, source: Source,
) -> Table:  # fmt: skip
    table, name = _table(handle), _contents(filename).item().decode(errors="surrogateescape")
    columns = (key_index, table.keys.array.dtype), (value_index, table.values.dtype)
    separator = delimiter.encode(errors="surrogateescape")
    return table.filled(*read_vocabulary(name, source.read_asset(name), columns, vocab_size, separator, offset))


@translates("LookupTableFind", "LookupTableFindV2", effect=Effect.READS, takes={"keys": Role.KEY})
def look_up(handle: object, keys: Value, default_value: Value) -> Value:
    table = _table(handle)
    if (keys.dtype, default_value.dtype) != (table.keys.array.dtype, table.values.dtype):
        raise InvalidGraphError("the keys or the default value are not of the table's types.")
    if table.reserved is not None:
        p.check(p.equal(find(keys, keys=Keys.among(table.reserved)), 2), "a key is the table's empty or deleted key")
    positions, row = find(keys, keys=table.keys), table.values.shape[1:]
    if default_value.const is not None and default_value.shape == row:
        return p.gather(_with_last_row(table, default_value.const), positions)
    found = p.gather(_with_last_row(table, _contents(p.zeros(row, default_value.dtype))), positions)
    # A mutable table also takes a default for each key.
    one_default = p.equal(p.rank(default_value), len(row))
    shape = p.vector(row) if not table.mutable or (one_default.const is not None and one_default.const) else None
    p.check_shape(p.shape_of(default_value), p.shape_of(found) if shape is None else shape, "the default does not fit")
    is_key = positions < len(table.keys)
    return p.where(p.unsqueeze(is_key, axes=range(-len(row), 0)), found, default_value)


def _with_last_row(table: Table, row: Array) -> Value:
    return p.constant(np.concatenate([table.values, row[None]]))


@translates("LookupTableSize", "LookupTableSizeV2", effect=Effect.READS)
def size(handle: object) -> Value:
    return p.constant(len(_table(handle).keys), INT64)
