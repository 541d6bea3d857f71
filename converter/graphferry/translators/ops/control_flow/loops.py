"""While. A loop that only counts up to a fixed limit is given its number of turns, and tests no condition."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from graphferry.errors import ConversionError, InputError, InvalidGraphError
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, parameter, subscope
from graphferry.ir.primitives.control import iterate, never_reached
from graphferry.translators.driver import Function
from graphferry.translators.ops.control_flow import loop_variables as variables
from graphferry.translators.ops.control_flow.branches import to_bool
from graphferry.translators.ops.control_flow.list_passing import ContentsNeeded, WriteOnly, contents
from graphferry.translators.ops.control_flow.list_storage import TensorList, surely
from graphferry.translators.ops.control_flow.loop_variables import Variable
from graphferry.translators.registry import translates


class _TraceAgain(Exception):
    """A variable has changed the way that it is carried."""


def _holds(cond: Function, arguments: Sequence[Any]) -> Value:
    results = cond(*arguments)
    if len(results) != 1 or not isinstance(results[0], Value):
        raise InputError("the condition of this loop does not return one tensor.", advice="export the model again")
    return to_bool(results[0])


def _counts_up(body: Function, position: int, inputs: Sequence[Any]) -> bool:
    first, function, graph = inputs[position], body.body, body.body.graph
    if not isinstance(first, Value) or first.dtype not in (dtypes.INT32, dtypes.INT64) or first.shape != ():
        return False
    node = graph.nodes[graph.producer(function.results[position]).node]
    if node.op not in ("Add", "AddV2") or len(node.inputs) != 2:
        return False
    counter, step = map(graph.producer, node.inputs)
    if counter != function.parameters[position]:
        return False
    if step in function.parameters:
        at = function.parameters.index(step)
        amount = inputs[at].const if body.passes_through(at) and isinstance(inputs[at], Value) else None
    else:
        amount = graph.nodes[step.node].constant() if graph.nodes[step.node].op == "Const" else None
    return amount is not None and amount.shape == () and bool(amount == 1)


def _conjuncts(condition: Value) -> Iterator[Value]:
    pending = [condition]
    while pending:
        value = pending.pop()
        if value.node is not None and value.node.primitive is p.logical_and:
            pending.extend(value.node.inputs)
        else:
            yield value


def _count_iterations(cond: Function, body: Function, inputs: Sequence[Any], counters: Sequence[int]) -> Value | None:
    """The number of turns, if the condition only holds counters below limits that do not change."""
    with building(subscope(repeats=True)) as scope:
        arguments = [
            x if body.passes_through(i) else parameter(x.dtype, () if i in counters else None)
            if isinstance(x, Value) else WriteOnly(i, scope)
            for i, x in enumerate(inputs)
        ]  # fmt: skip
        try:
            condition = _holds(cond, arguments)
        except (ContentsNeeded, ConversionError):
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


def _run(cond: Function, body: Function, carried: Sequence[Variable], control: Value) -> list[Any]:
    counted = control.dtype != dtypes.BOOL
    first = [value for variable in carried for value in variable.initial()]
    lists = [variable for variable in carried if isinstance(variable, variables.StackedList)]

    def step(iteration: Value, *state: Value) -> list[Value]:
        rest = iter(state)
        results = body(*(variable.enter(iteration, rest) for variable in carried))
        pairs = list(zip(carried, results, strict=True))
        if sum(variable.adapt(result) for variable, result in pairs):
            raise _TraceAgain
        following = [value for variable, result in pairs for value in variable.leave(result)]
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


@translates("While", "StatelessWhile", ignores=["output_shapes", "parallel_iterations"])
def while_(inputs: list[Any], *, cond: Function, body: Function) -> list[Any]:
    if not len(inputs) == len(body.body.parameters) == len(body.body.results):
        raise InputError("the body of this loop does not fit its variables.", advice="export the model again")
    inputs = [contents(x) if isinstance(x, WriteOnly) else x for x in inputs]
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
        if not isinstance(first, Value):
            return variables.Resource(first)
        return variables.Counter(first) if iterations is not None and position in counters else variables.Tensor(first)

    carried = [variable(*each) for each in enumerate(inputs)]
    while True:
        try:
            return _run(cond, body, carried, runs if iterations is None else iterations)
        except _TraceAgain:
            continue
        except ContentsNeeded as needed:
            carried[needed.handle.position] = variables.CarriedList(inputs[needed.handle.position])
        except InvalidGraphError as error:
            never_reached(runs, error)
            return inputs
