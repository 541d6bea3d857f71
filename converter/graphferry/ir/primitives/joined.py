"""Primitives that stand for the lookups and checks of many features, whose ids stand side by side in one tensor."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir.builder import FIRST, Spec, current_scope, emit, primitive
from graphferry.ir.composites.arrays import dims, row_splits, zeros
from graphferry.ir.dtypes import INT32
from graphferry.ir.graph import Value
from graphferry.ir.primitives.checks import enforce, passed
from graphferry.ir.primitives.elementwise import cast, equal
from graphferry.ir.primitives.indexing import gather
from graphferry.ir.primitives.layout import END, arange, shape_of, slice_, vector
from graphferry.ir.primitives.reductions import reduce
from graphferry.ir.tables import Table


class JoinedOrigin(str):
    """The origin of a node that does the work of several: one for each place along `axis`, which is 0 or -1."""

    __slots__ = ("axis", "columns")
    axis: int
    columns: tuple[str, ...]


def joined_origin(name: str, columns: Sequence[str], axis: int) -> JoinedOrigin:
    origin = JoinedOrigin(name)
    origin.columns, origin.axis = tuple(columns), axis
    return origin


def all_by_column(ok: Value, axis: int) -> Value:
    return reduce(ok, kind="all", axes=[other for other in range(ok.rank) if other != axis % ok.rank])


def lengths_of(parts: Sequence[Value]) -> Value:
    return vector([dims(part, 0, 1) for part in parts])


def splits_of(parts: Sequence[Value]) -> Value:
    """Where these tensors begin and end, once they are laid end to end."""
    return row_splits(cast(lengths_of(parts), INT32))


def all_by_part(ok: Value, parts: Sequence[Value]) -> Value:
    """For each of the vectors that were laid end to end, whether its stretch of `ok` is true throughout."""
    failures = gather(row_splits(cast(~ok, INT32)), splits_of(parts))
    return equal(slice_(failures, [1], [END]), slice_(failures, [0], [-1]))


@primitive(moves=FIRST, indexes=slice(1, None))
def piece(whole: Value, starts: Value, lengths: Value, length: Value, *, number: int) -> Value:
    """`lengths[number]` rows from `starts[number]` on. `length` is that count, as it follows from shapes.

    It lasts only until the features have been joined.
    """
    shape = [*arange(length).dims, *whole.dims[1:]]
    return emit(piece, [whole, starts, lengths, length], Spec(whole.dtype, shape), number=number)


@primitive()
def enforce_columns(ok: Value, *, checks: tuple[tuple[str, str], ...], axis: int) -> Value:
    """`enforce` for each place along `axis`, with its own source node and cause."""
    if ok.is_empty or (ok.const is not None and ok.const.all()):
        return passed()
    token = emit(enforce_columns, [ok], Spec(INT32, ()), checks=checks, axis=axis)
    if token.scope is current_scope():
        current_scope().checks[token] = None
    return token


def enforce_elements(ok: Value, cause: str) -> Value:
    """A check on an element-wise step. If the step is joined, the feature that fails is named."""
    origin = current_scope().origin
    if (
        isinstance(origin, JoinedOrigin)
        and ok.const is None
        and ok.shape
        and ok.shape[origin.axis] == len(origin.columns)
    ):
        return enforce_columns(ok, checks=tuple((name, cause) for name in origin.columns), axis=origin.axis)
    return enforce(ok, cause=cause)


@primitive(indexes=FIRST)
def embed(positions: Value, *, table: Table) -> Value:
    """A gather of rows from a stored table. The runtime decodes only the rows that it reads."""
    width = table.rows.shape[1]
    if positions.is_empty:
        return zeros([shape_of(positions), width], table.dtype)
    shape = None if positions.shape is None else [*positions.shape, width]
    return emit(embed, [positions], Spec(table.dtype, shape), table=table)
