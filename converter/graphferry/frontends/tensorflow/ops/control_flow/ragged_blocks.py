"""A long map with ragged results, as a loop over blocks of iterations.

Each iteration copies the rows that its loop carries. An inner loop carries only those of its own block.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from graphferry.frontends.tensorflow.ops.control_flow import loop_variables as variables
from graphferry.frontends.tensorflow.ops.control_flow.loop_variables import CarriedRaggedList, TraceAgain, Variable
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope
from graphferry.ir.primitives.control import iterate

Run: TypeAlias = Callable[[Sequence[Variable], Value], list[Any]]  # the variables after a number of iterations

_BLOCK = 256
_CARRIED_IN_BLOCKS = {Variable, variables.Counter, variables.Tensor, variables.Resource, CarriedRaggedList}


def is_long_ragged_map(carried: Sequence[Variable], count: Value) -> bool:
    """Other lists are stacked by the runtime, which needs one loop. A loop inside another is taken to be short."""
    kinds = set(map(type, carried))
    is_outermost = current_scope().parent is None
    return CarriedRaggedList in kinds and kinds <= _CARRIED_IN_BLOCKS and count.bounds[1] > _BLOCK and is_outermost


def _run_block(outer: Sequence[Variable], entered: Sequence[Any], count: Value, run: Run) -> list[Any]:
    are_ragged = [isinstance(variable, CarriedRaggedList) for variable in outer]
    firsts = [x.without_writes() if is_ragged else x for x, is_ragged in zip(entered, are_ragged, strict=True)]
    inner = [type(variable)(first) for variable, first in zip(outer, firsts, strict=True)]
    while True:
        with suppress(TraceAgain):
            triples = zip(entered, run(inner, count), are_ragged, strict=True)
            return [x.with_writes(result) if is_ragged else result for x, result, is_ragged in triples]


def run_in_blocks(carried: Sequence[Variable], count: Value, run: Run) -> list[Any]:
    def step(block: Value, *state: Value) -> list[Value]:
        start, rest = block * _BLOCK, iter(state)
        entered = [variable.enter(start, rest) for variable in carried]
        results = _run_block(carried, entered, p.maximum(p.minimum(count - start, _BLOCK), 0), run)
        return [p.constant(True), *variables.next_state(carried, results)]

    while True:
        with suppress(TraceAgain):
            first = [value for variable in carried for value in variable.initial()]
            state = iter(iterate(-(-count // _BLOCK), first, step))
            return [variable.last(count, state) for variable in carried]
