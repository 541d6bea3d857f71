"""Read a vocabulary file as InitializeTableFromTextFile does."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import FLOAT32, FLOAT64, INT32, INT64, STRING, DType
from graphferry.support.errors import ConversionError, InvalidGraphError

_WHOLE_LINE, _LINE_NUMBER = -2, -1
_INTEGER = re.compile(rb"\s*[-+]?[0-9]{1,64}\s*")
_FLOAT = re.compile(rb"\s*[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf(inity)?|nan)\s*", re.IGNORECASE)


def _parse(name: str, fields: Sequence[bytes], dtype: DType) -> Array:
    if dtype == STRING:
        return np.array(fields, object)
    if dtype not in (INT32, INT64, FLOAT32, FLOAT64):
        raise InvalidGraphError(f"a vocabulary file cannot hold {dtypes.name(dtype)} values.")
    is_float = dtype in dtypes.FLOATS
    low, high = dtypes.limits(INT64 if is_float else dtype)
    for line, field in enumerate(fields, 1):
        if not (_FLOAT.fullmatch(field) if is_float else _INTEGER.fullmatch(field) and low <= int(field) <= high):
            cause = f"line {line} of {name} has {field[:40]!r}, which is no decimal {dtypes.name(dtype)}."
            raise ConversionError(cause, advice="correct the file")
    with np.errstate(over="ignore"):
        return np.array(list(map(float if is_float else int, fields)), dtype)


def _lines(name: str, text: bytes, count: int) -> list[bytes]:
    lines = text.replace(b"\r\n", b"\n").removesuffix(b"\r").removesuffix(b"\n").split(b"\n") if text else []
    if count > len(lines):
        raise InvalidGraphError(f"vocab_size is {count}, but {name} has {len(lines)} lines.", advice="correct either")
    lines = lines if count < 0 else lines[:count]
    if not lines:
        raise InvalidGraphError(f"{name} has no lines to fill the table with.", advice="correct the file")
    if b"" in lines:
        raise InvalidGraphError(f"line {lines.index(b'') + 1} of {name} is empty.", advice="correct the file")
    return lines


def read_vocabulary(
    name: str, text: bytes, columns: Sequence[tuple[int, DType]], count: int, delimiter: bytes, offset: int
) -> list[Array]:
    """An array for each column, which is given by its index and type. A `count` of -1 reads every line."""
    if len(delimiter) != 1:
        raise InvalidGraphError("the delimiter of a vocabulary file must be one byte.")
    lines, arrays = _lines(name, text, count), []
    for index, dtype in columns:
        if index < _WHOLE_LINE or (index == _LINE_NUMBER and dtype != INT64):
            raise InvalidGraphError(f"a column with the index {index} cannot have the type {dtypes.name(dtype)}.")
        if index == _LINE_NUMBER:
            arrays.append(np.arange(len(lines), dtype=INT64) + offset)
        elif index == _WHOLE_LINE:
            arrays.append(_parse(name, lines, dtype))
        else:
            fields = [field for line in lines for field in line.split(delimiter)[index : index + 1]]
            if len(fields) < len(lines):
                short = next(number for number, line in enumerate(lines, 1) if line.count(delimiter) < index)
                raise InvalidGraphError(f"line {short} of {name} has no column {index}.", advice="correct the file")
            arrays.append(_parse(name, fields, dtype))
        if dtype == INT32:  # of the columns that it parses, TensorFlow shifts only these, keys too
            arrays[-1] = (arrays[-1].astype(INT64) + offset).astype(INT32)
    return arrays
