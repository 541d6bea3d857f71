"""Lookup tables. They are filled at conversion, and a handle to one is translated as a `Table`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from graphferry.frontends.registry import Effect, Role
from graphferry.frontends.tensorflow.ops.resources.vocabulary_files import read_vocabulary
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import initializes, translates
from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, INT64, STRING, DType
from graphferry.ir.primitives.lookups import Keys
from graphferry.oplib.tables import Table, as_table, fill_table, known_contents, look_up, table_size
from graphferry.support.errors import ConversionError, InvalidGraphError

_PLACEMENT = ["container", "shared_name", "use_node_name_sharing"]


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
    return replace(table, reserved=known_contents(p.stack([empty_key, deleted_key])))


initializes("InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2")(fill_table)


@initializes("InitializeTableFromTextFile", "InitializeTableFromTextFileV2")
def fill_from_file(
    handle: object, filename: Value, *, key_index: int, value_index: int, vocab_size: int, delimiter: str,
    offset: int, source: Source,
) -> Table:  # fmt: skip
    table, name = as_table(handle), known_contents(filename).item().decode(errors="surrogateescape")
    columns = (key_index, table.keys.array.dtype), (value_index, table.values.dtype)
    separator = delimiter.encode(errors="surrogateescape")
    return table.filled(*read_vocabulary(name, source.read_asset(name), columns, vocab_size, separator, offset))


translates("LookupTableFind", "LookupTableFindV2", effect=Effect.READS, takes={"keys": Role.KEY})(look_up)
translates("LookupTableSize", "LookupTableSizeV2", effect=Effect.READS)(table_size)


@translates("LookupTableExportV2", effect=Effect.READS, ignores=["Tkeys", "Tvalues"])
def export(handle: object) -> list[Value]:
    """In the order in which it was filled. TensorFlow's order is that of a hash map, and changes between runs."""
    if (table := as_table(handle)).reserved is not None:
        cause = "a dense table exports its empty buckets too, whose places are not known."
        raise ConversionError(cause, advice="use a StaticHashTable or a MutableHashTable")
    return [p.constant(table.keys.array), p.constant(table.values)]
