"""Lookup tables that are filled at conversion."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT64
from graphferry.ir.folding import evaluated
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.support.errors import ConversionError, InvalidGraphError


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


def known_contents(value: Value) -> Array:
    """What a table is filled with."""
    if (array := evaluated(value)) is None:
        raise ConversionError(
            "this table is filled with data that is not known at conversion.",
            advice="fill it from constants, a checkpoint or a vocabulary file",
        )
    return array


def as_table(handle: object) -> Table:
    if not isinstance(handle, Table):
        raise ConversionError("this op needs a table that is known at conversion, but is given something else.")
    return handle


def fill_table(handle: object, keys: Value, values: Value) -> Table:
    return as_table(handle).filled(known_contents(keys), known_contents(values))


def look_up(handle: object, keys: Value, default_value: Value) -> Value:
    table = as_table(handle)
    if (keys.dtype, default_value.dtype) != (table.keys.array.dtype, table.values.dtype):
        raise InvalidGraphError("the keys or the default value are not of the table's types.")
    if table.reserved is not None:
        p.check(p.equal(find(keys, keys=Keys.among(table.reserved)), 2), "a key is the table's empty or deleted key")
    positions, row = find(keys, keys=table.keys), table.values.shape[1:]
    if default_value.const is not None and default_value.shape == row:
        return p.gather(_with_last_row(table, default_value.const), positions)
    found = p.gather(_with_last_row(table, known_contents(p.zeros(row, default_value.dtype))), positions)
    # A mutable table also takes a default for each key.
    one_default = p.equal(p.rank(default_value), len(row))
    shape = p.vector(row) if not table.mutable or (one_default.const is not None and one_default.const) else None
    p.check_shape(p.shape_of(default_value), p.shape_of(found) if shape is None else shape, "the default does not fit")
    is_key = positions < len(table.keys)
    return p.where(p.unsqueeze(is_key, axes=range(-len(row), 0)), found, default_value)


def _with_last_row(table: Table, row: Array) -> Value:
    return p.constant(np.concatenate([table.values, row[None]]))


def table_size(handle: object) -> Value:
    return p.constant(len(as_table(handle).keys), INT64)
