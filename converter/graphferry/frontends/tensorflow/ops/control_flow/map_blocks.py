"""A long map whose results are ragged, or of a length that only its body knows, as a loop over blocks of iterations.

Each iteration copies the rows that its loop carries. An inner loop carries only those of its own block. It stacks any
dense results, which are then written to their list once for each block.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from graphferry.frontends.tensorflow.ops.control_flow import loop_variables as variables
from graphferry.frontends.tensorflow.ops.control_flow.loop_variables import (
    AppendedList,
    CarriedList,
    CarriedRaggedList,
    ClearedList,
    PoppedList,
    StackedList,
    Variable,
)
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope
from graphferry.ir.graph import Scope
from graphferry.ir.primitives.control import iterate

Run: TypeAlias = Callable[[Sequence[Variable], Value], list[Any]]  # the variables after a number of iterations

_BLOCK = 256


def _is_in_a_loop(scope: Scope | None) -> bool:
    return scope is not None and (scope.repeats or _is_in_a_loop(scope.parent))


def is_long_uneven_map(carried: Sequence[Variable], count: Value) -> bool:
    """A loop inside another is taken to be short. One that reads a list of its own gains nothing."""
    kinds = set(map(type, carried))
    is_uneven = bool(kinds & {CarriedRaggedList, AppendedList}) and not kinds & {CarriedList, PoppedList, ClearedList}
    return is_uneven and count.bounds[1] > _BLOCK and not _is_in_a_loop(current_scope())


class _AppendedInABlock(AppendedList):
    """Its result is the block's items end to end, and their lengths."""

    def is_next(self, index: Value | None) -> bool:
        return True  # a single loop has shown that they are written in order

    def last(self, iterations: Value, state: Iterator[Value]) -> Any:
        return next(state), next(state)


class _AppendedByBlocks(AppendedList):
    def leave(self, result: Any) -> list[Value]:
        joined, lengths = result
        return [p.concat(self.joined, joined, axis=0), p.concat(self.lengths, lengths, axis=0)]


def _between_blocks(variable: Variable) -> Variable:
    if isinstance(variable, AppendedList):
        return _AppendedByBlocks(variable.first, variable.handle, variable.inner)
    return CarriedList(variable.first) if isinstance(variable, StackedList) else variable


def _within_a_block(variable: Variable, entered: Any) -> Variable:
    if isinstance(variable, AppendedList):
        return _AppendedInABlock(variable.first, variable.handle, variable.inner)
    if isinstance(variable, StackedList):
        return StackedList(entered, variable.handle)
    return type(variable)(entered.without_writes() if isinstance(variable, CarriedRaggedList) else entered)


def _run_block(carried: Sequence[Variable], entered: Sequence[Any], count: Value, run: Run) -> list[Any]:
    inner = list(map(_within_a_block, carried, entered))
    triples = zip(carried, entered, variables.until_settled(lambda: run(inner, count)), strict=True)
    return [x.with_writes(result) if isinstance(each, CarriedRaggedList) else result for each, x, result in triples]


def run_in_blocks(carried: Sequence[Variable], count: Value, run: Run) -> list[Any]:
    outer = list(map(_between_blocks, carried))

    def step(block: Value, *state: Value) -> list[Value]:
        start, rest = block * _BLOCK, iter(state)
        entered = [variable.enter(start, rest) for variable in outer]
        results = _run_block(carried, entered, p.maximum(p.minimum(count - start, _BLOCK), 0), run)
        return [p.constant(True), *variables.next_state(outer, results)]

    def over_blocks() -> list[Any]:
        first = [value for variable in outer for value in variable.initial()]
        state = iter(iterate(-(-count // _BLOCK), first, step))
        return [variable.last(count, state) for variable in outer]

    return variables.until_settled(over_blocks)
