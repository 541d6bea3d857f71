"""The ways in which a variable of a While goes round: each is as cheap as its use in the body allows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from graphferry.frontends.tensorflow.ops.control_flow import gradient_lists, tensor_lists
from graphferry.frontends.tensorflow.ops.control_flow.gradient_lists import Cleared, Popped
from graphferry.frontends.tensorflow.ops.control_flow.list_passing import (
    ContentsNeeded,
    Form,
    StandIn,
    Write,
    WriteOnly,
    contents,
)
from graphferry.frontends.tensorflow.ops.control_flow.list_storage import TensorList, same_size, surely
from graphferry.frontends.tensorflow.ops.control_flow.ragged_lists import Ragged, RaggedList
from graphferry.ir import Dim, Graph, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope
from graphferry.ir.dtypes import BOOL
from graphferry.support.errors import ConversionError


class Variable:
    """One that the body hands on unchanged, and the base of the others."""

    def __init__(self, first: Any) -> None:
        self.first = first

    def initial(self) -> list[Value]:
        """Its part of the loop's first state."""
        return []

    def enter(self, iteration: Value, state: Iterator[Value]) -> Any:
        """The body's argument."""
        return self.first

    def adapt(self, result: Any) -> bool:
        """Make room for what the body returned; true if the body has to be traced again."""
        return False

    def leave(self, result: Any) -> list[Value]:
        """Its part of the next state."""
        return []

    def last(self, iterations: Value, state: Iterator[Value]) -> Any:
        """The loop's result."""
        return self.first


class _TraceAgain(Exception):
    """A variable has changed the way that it is carried."""


def until_settled(trace: Callable[[], list[Any]]) -> list[Any]:
    """The results of tracing a loop, once `next_state` finds room for each of them."""
    while True:
        with suppress(_TraceAgain):
            return trace()


def next_state(carried: Sequence[Variable], results: Sequence[Any]) -> list[Value]:
    pairs = list(zip(carried, results, strict=True))
    if sum(variable.adapt(result) for variable, result in pairs):
        raise _TraceAgain
    return [value for variable, result in pairs for value in variable.leave(result)]


class Counter(Variable):
    """In a counted loop, an integer that goes up by one."""

    def enter(self, iteration: Value, state: Iterator[Value]) -> Any:
        return self.first + p.cast(iteration, self.first.dtype)

    def last(self, iterations: Value, state: Iterator[Value]) -> Any:
        return self.enter(iterations, state)


class Tensor(Variable):
    def initial(self) -> list[Value]:
        return [self.first]

    def enter(self, iteration: Value, state: Iterator[Value]) -> Any:
        return next(state)

    def leave(self, result: Any) -> list[Value]:
        if not isinstance(result, Value) or result.dtype != self.first.dtype:
            raise ConversionError("a variable of this loop changes its type.", advice="export the model again")
        return [result]

    def last(self, iterations: Value, state: Iterator[Value]) -> Any:
        return next(state)


class Resource(Variable):
    """A table, which cannot be chosen at run time."""

    def adapt(self, result: Any) -> bool:
        if result is not self.first:
            raise ConversionError("this loop swaps one table for another.", advice="use each table by itself")
        return False


class CarriedList(Variable):
    """Those of its tensors that the body changes are part of the state."""

    def __init__(self, first: TensorList) -> None:
        super().__init__(first)
        self.form, self.changing = Form.of(first), set[int]()

    def initial(self) -> list[Value]:
        self.tensors = self.form.flatten(self.first)
        return [self.tensors[i] for i in sorted(self.changing)]

    def enter(self, iteration: Value, state: Iterator[Value]) -> Any:
        return self.form.restore([next(state) if i in self.changing else x for i, x in enumerate(self.tensors)])

    def adapt(self, result: Any) -> bool:
        form = self.form | Form.of(contents(result))
        if form != self.form:
            self.form, self.changing = form, self.changing if form.width == self.form.width else set()
            return True
        changed = {i for i, x in enumerate(form.flatten(result)) if x is not self.tensors[i]} - self.changing
        self.changing |= changed
        return bool(changed)

    def leave(self, result: Any) -> list[Value]:
        return [x for i, x in enumerate(self.form.flatten(result)) if i in self.changing]

    def last(self, iterations: Value, state: Iterator[Value]) -> Any:
        return self.enter(iterations, state)


class CarriedRaggedList(Variable):
    """Its length stays. What it stores is known once the body has written to it."""

    def initial(self) -> list[Value]:
        return self.leave(self.first)

    def enter(self, iteration: Value, state: Iterator[Value]) -> Any:
        if (store := self.first.store) is None:
            return self.first
        rows = Ragged([next(state) for _ in store.splits], next(state))
        return replace(self.first, store=rows, places=next(state))

    def adapt(self, result: Any) -> bool:
        if not isinstance(result, RaggedList) or not same_size(result.length, self.first.length):
            raise ConversionError("this loop swaps one list of ragged tensors for another.", advice="use tf.map_fn")
        if self.first.store is not None or result.store is None:
            return False
        self.first = replace(self.first, store=result.store.without_rows())
        return True

    def leave(self, result: Any) -> list[Value]:
        return [] if result.store is None else [*result.store.splits, result.store.values, result.positions()]

    def last(self, iterations: Value, state: Iterator[Value]) -> Any:
        return self.enter(iterations, state)


class StackedList(Variable):
    """A list that the body only writes. The runtime stacks the items, and the list gets them afterwards."""

    def __init__(self, first: TensorList, handle: WriteOnly) -> None:
        super().__init__(first)
        self.handle = handle
        self.write: Write | None = None

    def enter(self, iteration: Value, state: Iterator[Value]) -> Any:
        self.iteration = iteration
        return self.handle

    def adapt(self, result: Any) -> bool:
        self.write = write = _handed_on(self.handle, result).write
        if write is not None and write.term is not None:
            self.write = replace(write, item=gradient_lists.checked_addend(self.first, self.handle, write))
        return False

    def rows(self, first_state: Sequence[Value], next_state: Sequence[Value]) -> list[Value]:
        """What the runtime has to stack."""
        if self.write is None:
            return []
        index, item, body = self.write.index, self.write.item, current_scope()
        outer = [*Graph(body, [], [item]).captures, *first_state]
        self.sources = [dim if isinstance(dim, int) else _find(dim, outer) for dim in item.dims]
        if None in self.sources or item.dtype != self.first.dtype:
            has_open_length = self.sources[:1] == [None] and shapes.static(item.dims[1:]) is not None
            raise ContentsNeeded(self.handle, item if has_open_length and index is self.iteration else None)
        self.in_order = index is None or index is self.iteration
        self.is_fixed = index is not None and index.scope is not body
        # Only the last write to one place counts, and it is often a variable of the loop already.
        is_state = self.is_fixed and not self.write.term and item in next_state and self._always_fits(self.write)
        is_state = is_state and first_state[next_state.index(item)].shape == item.shape
        self.in_state = next_state.index(item) if is_state else None
        return [] if is_state else [item] if index is None or self.in_order or self.is_fixed else [item, index]

    def _always_fits(self, write: Write) -> bool:
        """Whether the write is known to be valid, so that it may be worked out for a loop without an iteration too."""
        declared = self.first.declared or [p.as_size(-1)] * write.item.rank
        sizes = zip(declared, write.item.dims, strict=False)
        fits = all(want.const is not None and int(want.const) in (-1, have) for want, have in sizes)
        return fits and write.index is not None and p.proven_in_range(write.index, self.first.length)

    def filled(self, iterations: Value, state: Sequence[Value], stacked: Iterator[Value]) -> TensorList:
        items: TensorList = self.first
        if (write := self.write) is None:
            return items
        if self.in_state is not None and write.index is not None:
            return _with_last_write(items, write.index, state[self.in_state], iterations > 0)
        rows, count = next(stacked), iterations
        sizes = [
            source if isinstance(source, int) else _size_at(*source) for source in self.sources if source is not None
        ]
        rows = p.reshape(rows, [count, *sizes])
        if write.index is None:
            return tensor_lists.append_rows(items, rows)
        indices = p.arange(count) if self.in_order else p.full([count], write.index) if self.is_fixed else next(stacked)
        if write.term is not None:
            return gradient_lists.add_rows(items, indices, rows)
        if self.in_order and (same_size(count, items.length) or (write.grows and surely(p.equal(items.length, 0)))):
            return items.holding(rows)
        return tensor_lists.write_rows(items, indices, rows, grows=write.grows)


class AppendedList(Variable):
    """A list that is written in order, with items whose length only the body knows. The runtimes stack no such items.

    So they are laid end to end, which copies far less than a list of padded rows that is rebuilt in each iteration.
    """

    def __init__(self, first: TensorList, handle: StandIn, inner: Sequence[Dim]) -> None:
        """`inner` are the sizes of an item after its length."""
        super().__init__(first)
        self.handle, self.inner = handle, inner

    def initial(self) -> list[Value]:
        return [p.zeros([0, *(shapes.static(self.inner) or ())], self.first.dtype), p.vector([])]

    def enter(self, iteration: Value, state: Iterator[Value]) -> Any:
        self.iteration, self.joined, self.lengths = iteration, next(state), next(state)
        return self.handle

    def is_next(self, index: Value | None) -> bool:
        return index is self.iteration

    def leave(self, result: Any) -> list[Value]:
        write = _handed_on(self.handle, result).write
        if write is None or write.grows or write.term or not self.is_next(write.index):
            raise ContentsNeeded(self.handle)
        if write.item.dtype != self.first.dtype or write.item.dims[1:] != self.inner or not write.item.rank:
            raise ContentsNeeded(self.handle)
        return [p.concat(self.joined, write.item, axis=0), p.vector([self.lengths, p.dim(write.item, 0)])]

    def last(self, iterations: Value, state: Iterator[Value]) -> Any:
        items: TensorList = self.first
        written = replace(items, length=iterations).holding_uneven(next(state), p.reshape(next(state), [iterations]))
        if same_size(iterations, items.length):
            return written
        p.check(iterations <= items.length, "a list's element is written past its end")
        return written.joined(items.picked(p.slice_(p.arange(items.length), [iterations], [p.END])))


class PoppedList(Variable):
    """A list that the body only pops, so that its length follows from the iteration."""

    def __init__(self, first: TensorList, handle: StandIn) -> None:
        super().__init__(first)
        self.handle, self.pops = handle, 1  # in each iteration

    def _length(self, iteration: Value) -> Value:
        return p.maximum(self.first.length - iteration * self.pops, 0)

    def enter(self, iteration: Value, state: Iterator[Value]) -> Any:
        return Popped(self.handle.position, self.handle.loop, self.first, self._length(iteration))

    def adapt(self, result: Any) -> bool:
        assumed, self.pops = self.pops, _handed_on(self.handle, result).pops
        return bool(self.pops != assumed)

    def last(self, iterations: Value, state: Iterator[Value]) -> Any:
        return self.first.first(self._length(iterations))


class ClearedList(Variable):
    """A dense list that the body only reads and clears. A flag for each element goes round."""

    def __init__(self, first: TensorList, handle: StandIn) -> None:
        super().__init__(first)
        self.handle = handle

    def initial(self) -> list[Value]:
        return [p.zeros([self.first.length], BOOL)]

    def enter(self, iteration: Value, state: Iterator[Value]) -> Any:
        return Cleared(self.handle.position, self.handle.loop, self.first, p.reshape(next(state), [self.first.length]))

    def leave(self, result: Any) -> list[Value]:
        return [_handed_on(self.handle, result).is_cleared]

    def last(self, iterations: Value, state: Iterator[Value]) -> Any:
        return self.enter(iterations, state).contents()


def _handed_on(handle: StandIn, result: Any) -> Any:
    """The body's result, which has to stand for the same list as its argument."""
    if not isinstance(result, StandIn) or not result.is_in_place_of(handle):
        raise ContentsNeeded(handle)
    return result


def _with_last_write(items: TensorList, index: Value, item: Value, has_run: Value) -> TensorList:
    nowhere_or_there = p.reshape(p.where(has_run, index, -1), [1])
    return replace(items.written(nowhere_or_there, p.unsqueeze(item, axes=[0])), complete=items.complete)


def _find(size: Symbol, values: Sequence[Value]) -> tuple[Value, int, bool] | None:
    """A value that has this size as a dimension or an element, where, and which of the two."""
    for value in values:
        if size in (value.shape or ()):
            return value, value.dims.index(size), True
        if value.elements is not None and size in (elements := list(value.elements.flat)):
            return value, elements.index(size), False
    return None


def _size_at(value: Value, position: int, is_dimension: bool) -> Value:
    return p.dim(value, position) if is_dimension else p.gather(p.flatten(value), position)
