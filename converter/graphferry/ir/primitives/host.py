"""What the host reads out of a request's strings, such as an image's pixels.

These never reach a target: `host/lifting.py` makes each part an input of the model.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from graphferry.ir.builder import FIRST, Spec, emit, primitive
from graphferry.ir.dtypes import STRING, DType
from graphferry.ir.graph import Value


@dataclass(frozen=True, eq=False)
class Part:
    """One of the arrays that a reader makes of all the strings of an input."""

    reader: Any  # a `host.base.Reader`
    key: str  # among the reader's results
    label: str  # what the name of its input ends in
    dtype: DType
    shape: tuple[int | None, ...] = ()  # for one string, or of one row


@primitive()
def host_values(strings: Value, *, part: Part) -> Value:
    """A part that has one shape for all strings, behind the dimensions of `strings`."""
    return emit(host_values, [strings], Spec(part.dtype, [*strings.dims, *part.shape]), part=part)


@primitive()
def host_rows(strings: Value, *, part: Part, sizes: Part) -> Value:
    """The rows of each string in turn. A string has as many as the product of its `sizes`."""
    return emit(host_rows, [strings], Spec(part.dtype, [None, *part.shape]), part=part, sizes=sizes)


@primitive(moves=FIRST)
def from_base64(strings: Value) -> Value:
    """It counts as a move, as each result stands for the same string of the request."""
    return emit(from_base64, [strings], Spec(STRING, strings.shape))


READS = (host_values, host_rows, from_base64)


def moved_from(strings: Value) -> Value:
    """The tensor whose elements these are, as far as that can be seen from inside a loop."""
    while (node := strings.node) and node.primitive.moves and len(moved := node.inputs[node.primitive.moves]) == 1:
        strings = moved[0]
    return strings
