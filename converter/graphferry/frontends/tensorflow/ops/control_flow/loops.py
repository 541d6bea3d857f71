"""While. A loop that only counts up to a fixed limit is given its number of iterations, and tests no condition."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from graphferry.frontends.registry import Effect
from graphferry.frontends.tensorflow.ops.control_flow import loop_variables as variables
from graphferry.frontends.tensorflow.ops.control_flow import map_blocks, undecided
from graphferry.frontends.tensorflow.ops.control_flow.branches import predicate_of
from graphferry.frontends.tensorflow.ops.control_flow.gradient_lists import is_dense
from graphferry.frontends.tensorflow.ops.control_flow.list_passing import ContentsNeeded, StandIn, WriteOnly, contents
from graphferry.frontends.tensorflow.ops.control_flow.list_storage import TensorList, surely
from graphferry.frontends.tensorflow.ops.control_flow.loop_variables import Variable
from graphferry.frontends.tensorflow.ops.control_flow.ragged_lists import RaggedList, RowsNeeded
from graphferry.frontends.tensorflow.registry import translates
from graphferry.frontends.tensorflow.translating.blocked import Blocked
from graphferry.frontends.tensorflow.translating.function import Callee
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, parameter, subscope
from graphferry.ir.primitives.control import iterate, never_reached
from graphferry.support.errors import ConversionError, InputError, InvalidGraphError


class _StartAgain(Exception):
    """The loop has to be translated with other `inputs`: more of them are blocked, or its first iteration is done."""

    def __init__(self, inputs: list[Any] | None) -> None:
        self.inputs = inputs


class _Undecided(Exception):
    def __init__(self, condition: Blocked) -> None:
        self.condition = condition


class _Condition(NamedTuple):
    function: Callee
    by_switches: bool


def _holds(cond: _Condition, arguments: Sequence[Any]) -> Value:
    results, count = cond.function(*arguments), len(cond.function.threaded)
    if any(results.pop() is not before for before in arguments[::-1][:count]):
        raise ConversionError("the condition of this loop changes a variable.", advice="change it in the loop's body")
    if len(results) == 1 and isinstance(results[0], Blocked):
        raise _Undecided(results[0])
    if len(results) != 1 or not isinstance(results[0], Value):
        raise InputError("the condition of this loop does not return one tensor.", advice="export the model again")
    return predicate_of(results[0], by_switches=cond.by_switches)


def _counts_up(body: Callee, position: int, inputs: Sequence[Any]) -> bool:
    first = inputs[position]
    if not isinstance(first, Value) or first.dtype not in (dtypes.INT32, dtypes.INT64) or first.shape != ():
        return False
    amount = body.step_of(position, inputs)
    return amount is not None and amount.shape == () and bool(amount == 1)


def _conjuncts(condition: Value) -> Iterator[Value]:
    pending = [condition]
    while pending:
        value = pending.pop()
        if value.node is not None and value.node.primitive is p.logical_and:
            pending.extend(value.node.inputs)
        else:
            yield value


def _count_iterations(cond: _Condition, body: Callee, inputs: Sequence[Any], counters: Sequence[int]) -> Value | None:
    """The number of iterations, if the condition only holds counters below limits that do not change."""
    with building(subscope(repeats=True)) as scope:
        arguments = [
            x if body.passes_through(i) else parameter(x.dtype, () if i in counters else None)
            if isinstance(x, Value) else WriteOnly(i, scope)
            for i, x in enumerate(inputs)
        ]  # fmt: skip
        try:
            with cond.function.on_trial():
                condition = _holds(cond, arguments)
        except (ContentsNeeded, ConversionError, _Undecided):
            return None
    starts, counts = {arguments[i]: inputs[i] for i in counters}, []
    for test in _conjuncts(condition):
        if scope.checks or test.node is None or test.node.primitive is not p.less:
            return None
        counter, limit = test.node.inputs
        if counter not in starts or limit.scope is scope or limit.shape != ():
            return None
        counts.append(p.maximum(p.as_size(limit) - p.as_size(starts[counter]), 0))
    return functools.reduce(p.minimum, dict.fromkeys(counts))


def _unblocked(inputs: Sequence[Any], results: Sequence[Any], *, may_peel: bool) -> list[Any]:
    """A variable is blocked in every iteration or in none, unless a first iteration that surely runs overwrites it."""
    pairs = list(zip(inputs, results, strict=True))
    if may_peel and any(isinstance(first, Blocked) and isinstance(result, Value) for first, result in pairs):
        raise _StartAgain(None)
    wider = [Blocked(a, b) if isinstance(b, Blocked) and b.adds_to(a) else a for a, b in pairs]
    if any(new is not old for new, old in zip(wider, inputs, strict=True)):
        raise _StartAgain(wider)
    return [first if isinstance(first, Blocked) else result for first, result in pairs]


def _run(cond: _Condition, body: Callee, carried: Sequence[Variable], control: Value, *, may_peel: bool) -> list[Any]:
    counted = control.dtype != dtypes.BOOL
    first = [value for variable in carried for value in variable.initial()]
    lists = [variable for variable in carried if isinstance(variable, variables.StackedList)]

    def step(iteration: Value, *state: Value) -> list[Value]:
        rest = iter(state)
        results = body(*(variable.enter(iteration, rest) for variable in carried))
        results = _unblocked([variable.first for variable in carried], results, may_peel=may_peel)
        following = variables.next_state(carried, results)
        rows = [row for each in lists for row in each.rows(first, following)]
        if counted:
            return [p.constant(True), *following, *rows]
        return [_holds(cond, results), *following, iteration + 1, *rows]

    outputs = iterate(control, first if counted else [*first, p.as_size(0)], step)
    state, stacked = iter(outputs), iter(outputs[len(first) :])
    iterations = control if counted else p.maximum(next(stacked), 0)
    return [
        variable.filled(iterations, outputs, stacked)
        if isinstance(variable, variables.StackedList)
        else variable.last(iterations, state)
        for variable in carried
    ]


@translates("While", "StatelessWhile", ignores=["output_shapes", "parallel_iterations"], effect=Effect.CALLS)
def while_(inputs: list[Any], *, cond: Callee, body: Callee, by_switches: bool = False) -> list[Any]:
    if not body.fits_loop(len(inputs)):
        raise InputError("the body of this loop does not fit its variables.", advice="export the model again")
    inputs, may_peel = [contents(x) if isinstance(x, StandIn) else x for x in inputs], True
    while True:
        # What is known of a blocked value holds for the first iteration only.
        inputs = [
            Blocked(x) if isinstance(x, Blocked) and not body.passes_through(i) else x for i, x in enumerate(inputs)
        ]
        try:
            return _loop(inputs, _Condition(cond, by_switches), body, may_peel=may_peel)
        except _Undecided as found:
            return undecided.loop(found.condition, cond, body, inputs)
        except _StartAgain as again:
            inputs, may_peel = (again.inputs, may_peel) if again.inputs else (body(*inputs), False)


def _next_way(needed: ContentsNeeded, carried: Sequence[Variable], iterations: Value | None) -> Variable:
    """For a list that cannot go round as it was tried."""
    tried = carried[needed.handle.position]
    items = tried.first
    if isinstance(tried, variables.StackedList):
        if needed.appended is not None and iterations is not None:
            return variables.AppendedList(items, needed.handle, needed.appended.dims[1:])
        if needed.pops:
            return variables.PoppedList(items, needed.handle)
        is_gradient = any(isinstance(variable, variables.PoppedList) for variable in carried)
        if is_gradient and is_dense(items):
            return variables.ClearedList(items, needed.handle)
    return variables.CarriedList(items)


def _loop(inputs: list[Any], cond: _Condition, body: Callee, *, may_peel: bool) -> list[Any]:
    runs = _holds(cond, inputs)
    if surely(~runs):
        return inputs
    counters = [i for i in range(len(inputs)) if _counts_up(body, i, inputs)]
    iterations, identity = _count_iterations(cond, body, inputs, counters), object()

    def variable(position: int, first: Any) -> Variable:
        if body.passes_through(position):
            return Variable(first)
        if isinstance(first, TensorList):
            return variables.StackedList(first, WriteOnly(position, identity))
        if isinstance(first, RaggedList):
            return variables.CarriedRaggedList(first)
        if not isinstance(first, Value):
            return variables.Resource(first)
        return variables.Counter(first) if iterations is not None and position in counters else variables.Tensor(first)

    carried = [variable(*each) for each in enumerate(inputs)]
    control, may_peel = runs if iterations is None else iterations, may_peel and surely(runs)
    run_block = functools.partial(_run, cond, body, may_peel=False)
    while True:
        if iterations is not None and map_blocks.is_long_uneven_map(carried, iterations):
            # A single loop sees to whatever these ask for.
            with suppress(RowsNeeded, ContentsNeeded, _StartAgain, InvalidGraphError):
                return map_blocks.run_in_blocks(carried, iterations, run_block)
        try:
            return variables.until_settled(lambda: _run(cond, body, carried, control, may_peel=may_peel))
        except ContentsNeeded as needed:
            carried[needed.handle.position] = _next_way(needed, carried, iterations)
        except InvalidGraphError as error:
            never_reached(runs, error)
            return inputs
