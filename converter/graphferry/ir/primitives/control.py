"""Branches and loops. Their Python functions are traced, perhaps more than once, and may use outer values.

If a subgraph holds checks, its last result is their token, and so is the node's last output.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence

from graphferry.errors import InvalidGraphError
from graphferry.ir import shapes
from graphferry.ir.building import Spec, building, current_scope, emit_many, parameter, primitive, subscope
from graphferry.ir.dtypes import INT32
from graphferry.ir.graph import Graph, Value
from graphferry.ir.primitives.checks import check, passed
from graphferry.ir.shapes import PartialShape


def _with_token(graph: Graph, *, carried: bool) -> Graph:
    with building(graph.scope) as scope:
        earlier = [parameter(INT32, ())] if carried else []
        token = functools.reduce(operator.add, [*earlier, *graph.checks], passed())
    return scope.finish([*graph.parameters, *earlier], [*graph.results, token])


def _without_token(outputs: list[Value], checked: bool) -> list[Value]:
    if checked:
        current_scope().checks[outputs.pop()] = None
    return outputs


@primitive()
def branch(predicate: Value, *, then: Graph, otherwise: Graph, checked: bool) -> list[Value]:
    """The node behind `cond`. Its inputs are the predicate and both branches' captures."""
    pairs = zip(then.results, otherwise.results, strict=True)
    specs = [Spec(a.dtype, shapes.common(a.shape, b.shape)) for a, b in pairs]
    inputs = [predicate, *dict.fromkeys([*then.captures, *otherwise.captures])]
    return emit_many(branch, inputs, specs, then=then, otherwise=otherwise, checked=checked) if specs else []


def cond(
    predicate: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
) -> list[Value]:
    if predicate.const is not None:
        return list(then() if predicate.const else otherwise())
    graphs = []
    for taken, trace, other in ((True, then, otherwise), (False, otherwise, then)):
        try:
            with building(subscope()) as scope:
                graphs.append(scope.finish([], trace()))
        except InvalidGraphError as error:
            # A branch that always fails is fine as long as it is never taken.
            check(~predicate if taken else predicate, error.cause.rstrip("."))
            return list(other())
    if checked := any(graph.checks for graph in graphs):
        graphs = [_with_token(graph, carried=False) for graph in graphs]
    return _without_token(branch(predicate, then=graphs[0], otherwise=graphs[1], checked=checked), checked)


@primitive()
def repeat(keep_going: Value, *state: Value, body: Graph, checked: bool) -> list[Value]:
    """The node behind `loop`. Its inputs are the first condition, the state and the body's captures."""
    specs = [
        Spec(v.dtype, shapes.common(v.shape, first.shape)) for v, first in zip(body.parameters, state, strict=True)
    ]
    return emit_many(repeat, [keep_going, *state, *body.captures], specs, body=body, checked=checked)


def loop(keep_going: Value, state: Sequence[Value], step: Callable[..., Sequence[Value]]) -> list[Value]:
    """While `keep_going`: `keep_going, *state = step(*state)`. Shapes may change between turns."""
    if keep_going.const is not None and not keep_going.const:
        return list(state)
    invariants: list[PartialShape] = [value.shape for value in state]
    while True:
        try:
            with building(subscope()) as scope:
                parameters = [parameter(v.dtype, shape) for v, shape in zip(state, invariants, strict=True)]
                body = scope.finish(parameters, step(*parameters))
        except InvalidGraphError as error:
            check(~keep_going, error.cause.rstrip("."))
            return list(state)
        relaxed = [shapes.common(a, b.shape) for a, b in zip(invariants, body.results[1:], strict=True)]
        if relaxed == invariants:
            break
        invariants = relaxed
    if checked := bool(body.checks):
        body, state = _with_token(body, carried=True), [*state, passed()]
    return _without_token(repeat(keep_going, *state, body=body, checked=checked), checked)
