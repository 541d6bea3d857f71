"""OpenVINO's Loop overwrites state that it has yet to read, and returns old results if it does not iterate.

Needed for: OpenVINO 2026.5
Test: tests/runtime_faults/test_control.py::test_openvino_loses_one_of_two_variables_that_trade_places
"""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.ir import Graph, Node, Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written, building
from graphferry.ir.dtypes import BOOL, INT32
from graphferry.targets.common.effects import tie
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.openvino.load_time import nested_branches

_MOST_NESTED_GUARDS = 6


def _shared_with(node: Node) -> tuple[Value, ...]:
    """The inputs whose memory the node's result may be, once OpenVINO has optimised it."""
    op = node.primitive
    if op is p.where or (op is p.gather and node.inputs[1].const is None and 1 not in (node.inputs[0].shape or (1,))):
        return ()
    if op.moves is not None:
        return node.inputs[op.moves]
    # A cast or a reduction may have nothing to do, and so may arithmetic with a constant.
    varying = tuple(value for value in node.inputs if value.const is None)
    return varying if len(varying) == 1 else ()


def _may_share_memory(result: Value, others: set[Value]) -> bool:
    pending, seen = [result], {result}
    while pending:
        value = pending.pop()
        if value in others:
            return True
        if value.node is not None and value.scope is result.scope:
            sources = set(_shared_with(value.node)) - seen
            seen |= sources
            pending.extend(sources)
    return False


def _with_copies(body: Graph) -> Graph:
    """Each variable is copied back in turn, so one that is a view of another would see that one's next value.

    One that is a view of a capture stops the model from compiling.
    """
    (iteration, *state), results = body.parameters, list(body.results)
    with building(body.scope) as scope:
        for position, own in enumerate(state, 1):
            result = results[position]
            stays_in_place = result.node is None or result.node.primitive.moves is None
            if _may_share_memory(result, {*body.parameters, *body.captures} - ({own} if stays_in_place else set())):
                results[position] = tie(result, p.cast(iteration & dtypes.limits(INT32)[0], INT32))
        return scope.finish(body.parameters, results)


def _with_all_variables_read(body: Graph, first: Sequence[Value]) -> Graph:
    """OpenVINO does not compute the first value of a variable that is only overwritten, nor see if its sizes fit."""
    read, results = {*body.results, *(x for node in body.walk() for x in node.inputs)}, list(body.results)
    with building(body.scope) as scope:
        for position, (own, start) in enumerate(zip(body.parameters[1:], first, strict=True), 1):
            if own not in read and start.node is not None and shapes.static(own.shape) is None:
                zero = p.cast(p.size(own), INT32) & dtypes.limits(INT32)[0]
                results[position] = tie(results[position], zero)
        return scope.finish(body.parameters, results)


@works_around(p.while_)
def while_(control: Value, *inputs: Value, body: Graph, token: int | None) -> list[Value]:
    first, body = inputs[: len(body.parameters) - 1], _with_copies(body)
    if control.const is not None:  # otherwise the branch below reads them
        body = _with_all_variables_read(body, first)

    def run() -> list[Value]:
        with as_written():
            return p.while_(control, *first, body=body, token=token)

    def skip() -> list[Value]:
        rows = body.results[1 + len(first) :]
        return [*first, *(p.zeros([0, *(d if isinstance(d, int) else 0 for d in x.dims)], x.dtype) for x in rows)]

    runs = control if control.dtype == BOOL else control > 0
    # Without an iteration, a Loop may fail to give a result its open sizes.
    state = body.parameters[1:]
    is_fixed = len(body.results) == 1 + len(state) and all(shapes.static(x.shape) is not None for x in state)
    if runs.const is not None or not is_fixed or nested_branches(body) < _MOST_NESTED_GUARDS:
        return p.cond(runs, run, skip)
    # Loading takes twice as long for each If inside another, so this one only chooses between the results.
    results = run()
    return p.cond(runs, lambda: results, skip)
