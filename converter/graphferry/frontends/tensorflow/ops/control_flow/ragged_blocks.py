"""A long map with ragged results, as a loop over blocks of iterations.

Each iteration copies the rows that its loop carries. An inner loop carries only those of its own block. It stacks any
dense results, which are then written to their list once for each block.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from graphferry.frontends.tensorflow.ops.control_flow import loop_variables as variables
from graphferry.frontends.tensorflow.ops.control_flow.loop_variables import CarriedRaggedList, StackedList, Variable
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope
from graphferry.ir.graph import Scope
from graphferry.ir.primitives.control import iterate

Run: TypeAlias = Callable[[Sequence[Variable], Value], list[Any]]  # the variables after a number of iterations

_BLOCK = 256


def _is_in_a_loop(scope: Scope | None) -> bool:
    return scope is not None and (scope.repeats or _is_in_a_loop(scope.parent))


def is_long_ragged_map(carried: Sequence[Variable], count: Value) -> bool:
    """A loop inside another is taken to be short."""
    is_ragged = any(isinstance(variable, CarriedRaggedList) for variable in carried)
    return is_ragged and count.bounds[1] > _BLOCK and not _is_in_a_loop(current_scope())


def _within_a_block(variable: Variable, entered: Any) -> Variable:
    if isinstance(variable, StackedList):
        return StackedList(entered, variable.handle)
    return type(variable)(entered.without_writes() if isinstance(variable, CarriedRaggedList) else entered)


def _run_block(carried: Sequence[Variable], entered: Sequence[Any], count: Value, run: Run) -> list[Any]:
    inner = list(map(_within_a_block, carried, entered))
    triples = zip(carried, entered, variables.until_settled(lambda: run(inner, count)), strict=True)
    return [x.with_writes(result) if isinstance(each, CarriedRaggedList) else result for each, x, result in triples]


def run_in_blocks(carried: Sequence[Variable], count: Value, run: Run) -> list[Any]:
    outer = [variables.CarriedList(each.first) if isinstance(each, StackedList) else each for each in carried]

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
