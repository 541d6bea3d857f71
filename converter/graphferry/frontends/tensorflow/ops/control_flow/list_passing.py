"""How lists cross the border of a branch or loop, which only tensors can."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphferry.frontends.tensorflow.ops.control_flow.list_storage import TensorList
from graphferry.frontends.tensorflow.ops.control_flow.ragged_lists import RaggedList
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.support.errors import ConversionError, InvalidGraphError


@dataclass(frozen=True)
class Form:
    """What is known of a list at conversion, whichever way the model went."""

    dtype: DType
    is_declared: bool
    rank: int | None
    has_rows: bool
    uniform: bool
    complete: bool

    @classmethod
    def of(cls, items: TensorList) -> Form:
        rank = (
            items.rows.rank - 1 if items.rows is not None else None if items.declared is None else len(items.declared)
        )
        has_rows = items.rows is not None
        return cls(items.dtype, items.declared is not None, rank, has_rows, items.uniform, items.complete)

    def __or__(self, other: Form) -> Form:
        if self.dtype != other.dtype or len({self.rank, other.rank} - {None}) > 1:
            raise ConversionError(
                "the type or rank of this list's elements depends on the way that the model takes.",
                advice="give its elements one type and rank",
            )
        return Form(
            self.dtype,
            self.is_declared or other.is_declared,
            other.rank if self.rank is None else self.rank,
            self.has_rows or other.has_rows,
            self.uniform and other.uniform,
            self.complete and other.complete,
        )

    def flatten(self, items: TensorList) -> list[Value]:
        """The tensors of a list that has this form or a narrower one."""
        if self.has_rows and self.rank is not None:
            items = items.with_rank(self.rank)
        declared = (items.declared or [p.as_size(-1)] * (self.rank or 0)) if self.is_declared else ()
        return [items.length, items.capacity, *declared, *(x for x in (items.rows, items.shapes) if x is not None)]

    @property
    def width(self) -> int:
        rank = self.rank or 0
        return 2 + rank * self.is_declared + self.has_rows * (1 + bool(rank))

    def restore(self, tensors: Sequence[Value]) -> TensorList:
        length, capacity, *rest = tensors
        count = (self.rank or 0) * self.is_declared
        declared = tuple(rest[:count]) if self.is_declared else None
        rows, shapes, *_ = *rest[count:], None, None
        return TensorList(self.dtype, declared, length, capacity, rows, shapes, self.uniform, self.complete)


@dataclass(frozen=True)
class Write:
    index: Value | None  # None appends
    item: Value
    grows: bool = False
    term: TensorList | None = None  # if the item is added to the element: the list that has only this item


@dataclass(frozen=True, eq=False)
class StandIn:
    """For a loop's list, in its body. Carrying the list itself would copy all of it in every iteration."""

    position: int
    loop: object

    def is_in_place_of(self, other: StandIn) -> bool:
        return (self.loop, self.position) == (other.loop, other.position)


@dataclass(frozen=True, eq=False)
class WriteOnly(StandIn):
    """A list that each iteration writes once and never reads, so that the runtime can stack the items."""

    write: Write | None = None

    def after(self, write: Write) -> WriteOnly:
        if self.write is not None:
            raise ContentsNeeded(self)
        return replace(self, write=write)


class ContentsNeeded(Exception):
    """The loop has to be traced again, with this list carried."""

    def __init__(self, handle: StandIn, appended: Value | None = None, *, pops: bool = False) -> None:
        """`appended` is the item that each iteration writes in order, if only its length is in the way."""
        self.handle, self.appended, self.pops = handle, appended, pops


def contents(handle: object, dtype: DType | None = None) -> TensorList:
    if isinstance(handle, StandIn):
        raise ContentsNeeded(handle)
    if isinstance(handle, RaggedList):
        raise ConversionError("a list of ragged tensors can only be mapped over.", advice="pad them with to_tensor()")
    if not isinstance(handle, TensorList):
        raise ConversionError("this op needs a list that the model itself has made.", advice="pass a tensor instead")
    if dtype is not None and handle.dtype != dtype:
        raise InvalidGraphError(f"this list holds {handle.dtype}, and not {dtype}.")
    return handle
