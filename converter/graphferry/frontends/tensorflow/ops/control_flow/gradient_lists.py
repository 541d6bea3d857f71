"""The lists of a loop's gradient. An iteration touches one element of each, so none of them is carried whole.

The body pops what the forward loop pushed, reads and clears an element of the results' gradient, and adds to an
element of the inputs' gradient. Any other use raises `ContentsNeeded`.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphferry.frontends.tensorflow.ops.control_flow.list_passing import (
    ContentsNeeded,
    StandIn,
    Write,
    WriteOnly,
    contents,
)
from graphferry.frontends.tensorflow.ops.control_flow.list_storage import (
    OTHER_LENGTH,
    OTHER_TERM,
    TensorList,
    is_given,
    merge_sizes,
    surely,
)
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOATS
from graphferry.passes.matching import operands

_RESHAPED = "the gradient of this loop changes the shape of a list's elements"


def is_dense(items: TensorList) -> bool:
    """Whether it is no more than a tensor of floats, as the gradient of a list is."""
    is_whole = items.rows is not None and items.uniform and items.complete
    return is_whole and items.dtype in FLOATS and surely(~is_given(items.capacity))


def _may_hold(items: TensorList, item: Value) -> bool:
    assert items.rows is not None
    return item.dtype == items.dtype and item.shape is not None and shapes.compatible(items.rows.dims[1:], item.shape)


def _is_zeros(x: Value) -> bool:
    fill = (operands(x, p.broadcast_to) or [x])[0].const
    return fill is not None and not any(fill.tobytes())


@dataclass(frozen=True, eq=False)
class Popped(StandIn):
    """The first `length` elements of `whole`."""

    whole: TensorList
    length: Value
    pops: int = 0  # so far in this iteration


@dataclass(frozen=True, eq=False)
class Cleared(StandIn):
    """A dense list, with zeros for the elements that `is_cleared` marks."""

    whole: TensorList
    is_cleared: Value

    def item(self, index: Value) -> Value:
        return p.where(p.gather(self.is_cleared, index), p.zero(self.whole.dtype), self.whole.item(index, None))

    def written(self, index: Value, item: Value) -> Cleared:
        if not _may_hold(self.whole, item) or not _is_zeros(item):
            raise ContentsNeeded(self)
        assert self.whole.rows is not None
        p.enforce(p.equal(p.shape_of(item), p.dims(self.whole.rows, 1)), cause=_RESHAPED)
        return replace(self, is_cleared=self.is_cleared | p.equal(p.arange(self.whole.length), index))

    def contents(self) -> TensorList:
        rows = self.whole.rows
        assert rows is not None
        is_cleared = p.unsqueeze(self.is_cleared, axes=range(1, rows.rank))
        return replace(self.whole, rows=p.where(is_cleared, p.zero(rows.dtype), rows))


def add_lists(terms: Sequence[object]) -> TensorList | WriteOnly:
    """To add a list that has one element written to a loop's list is to write that element."""
    total, term = terms if len(terms) == 2 else (None, None)
    if isinstance(term, WriteOnly):
        total, term = term, total
    if isinstance(total, WriteOnly) and isinstance(term, TensorList) and term.only_item is not None:
        return total.after(Write(*term.only_item, term=term))
    return functools.reduce(TensorList.plus, [contents(each, contents(terms[0]).dtype) for each in terms])


def checked_addend(total: TensorList, handle: WriteOnly, write: Write) -> Value:
    """The item in the shape of the total's elements, after the checks of `TensorList.plus`."""
    term = write.term
    assert term is not None
    if not is_dense(total) or not _may_hold(total, write.item) or (total.declared is None) != (term.declared is None):
        raise ContentsNeeded(handle)
    assert total.rows is not None
    p.check(p.equal(total.length, term.length), OTHER_LENGTH)
    merge_sizes(total.declared, term.declared)
    for own, other in zip(total.declared or (), term.declared or (), strict=True):
        tells_more = is_given(other) & ~is_given(own)  # the sum would declare that size too
        if surely(tells_more):
            raise ContentsNeeded(handle)
        p.enforce(~tells_more, cause=_RESHAPED)
    sizes = p.dims(total.rows, 1)
    return p.reshape(write.item, p.after(sizes, p.check_shape(p.shape_of(write.item), sizes, OTHER_TERM)))


def add_rows(total: TensorList, indices: Value, rows: Value) -> TensorList:
    assert total.rows is not None
    indices = p.checked_indices(indices, total.length, "an index into a list")
    return replace(total, rows=p.scatter(total.rows, indices, rows, reduce="sum"))
