"""Branches and loops. Their Python functions are traced, perhaps more than once, and may use outer values.

If a subgraph holds checks, one of its results is their token. The attribute `token` is that output's position.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence

from graphferry.ir import dtypes, shapes
from graphferry.ir.builder import (
    Spec,
    building,
    current_scope,
    elements_of,
    emit_many,
    originating,
    parameter,
    primitive,
    subscope,
)
from graphferry.ir.dtypes import BOOL, INT32, INT64
from graphferry.ir.graph import Graph, Value
from graphferry.ir.primitives.checks import check, enforce, passed
from graphferry.ir.shapes import Dim, PartialShape, Symbol
from graphferry.support.errors import InvalidGraphError

_MOST_ITERATIONS = dtypes.limits(INT32)[1]  # TensorFlow counts them in an int32


def _with_token(graph: Graph, position: int, *, carried: bool) -> Graph:
    with building(graph.scope) as scope:
        earlier = [parameter(INT32, ())] if carried else []
        token = functools.reduce(operator.add, [*earlier, *graph.checks], passed())
    return scope.finish([*graph.parameters, *earlier], [*graph.results[:position], token, *graph.results[position:]])


def _without_token(outputs: list[Value], token: int | None) -> list[Value]:
    if token is not None:
        current_scope().checks[outputs.pop(token)] = None
    return outputs


def _either(first: Value, second: Value, shape: PartialShape) -> Spec:
    spec = Spec(first.dtype, shape)
    if first.dtype in dtypes.INTEGERS:
        spec.bounds = min(first.bounds[0], second.bounds[0]), max(first.bounds[1], second.bounds[1])
    return spec


def never_reached(reached: Value, error: InvalidGraphError) -> None:
    """A branch or body that always fails is fine as long as it does not run."""
    with originating(error.node or current_scope().origin):
        check(~reached, error.cause.rstrip("."))


@primitive()
def branch(predicate: Value, *, then: Graph, otherwise: Graph, token: int | None) -> list[Value]:
    """The node behind `cond`. Its inputs are the predicate and both branches' captures."""
    pairs = zip(then.results, otherwise.results, strict=True)
    specs = [_either(a, b, shapes.common(a.shape, b.shape)) for a, b in pairs]
    if token is not None:
        specs[token].bounds = None  # nothing may be known of a token, or its check would be folded away
    inputs = [predicate, *dict.fromkeys([*then.captures, *otherwise.captures])]
    return emit_many(branch, inputs, specs, then=then, otherwise=otherwise, token=token) if specs else []


def _only_asserts(graph: Graph) -> bool:
    """TensorFlow wraps most assertions in a branch, which a plain check can stand for."""
    return all(node.primitive is enforce for node in graph.nodes)


def cond(
    predicate: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
) -> list[Value]:
    """`predicate` is a boolean scalar."""
    if predicate.const is not None:
        return list(then() if predicate.const else otherwise())
    graphs = []
    for taken, trace, other in ((True, then, otherwise), (False, otherwise, then)):
        try:
            with building(subscope()) as scope:
                graphs.append(scope.finish([], trace()))
        except InvalidGraphError as error:
            never_reached(predicate if taken else ~predicate, error)
            return list(other())
    # A value that both branches hand on needs no result, and a pair of values needs one at most.
    pairs = list(zip(graphs[0].results, graphs[1].results, strict=True))
    chosen = list(dict.fromkeys(pair for pair in pairs if pair[0] is not pair[1]))
    graphs = [Graph(g.scope, [], [pair[side] for pair in chosen], g.checks) for side, g in enumerate(graphs)]
    if not chosen and all(map(_only_asserts, graphs)):
        for graph, skipped in zip(graphs, (~predicate, predicate), strict=True):
            for node in graph.nodes:
                with originating(node.origin):
                    enforce(skipped | node.inputs[0], **node.attrs)
        return [pair[0] for pair in pairs]
    token = len(chosen) if any(graph.checks for graph in graphs) else None
    if token is not None:
        graphs = [_with_token(graph, token, carried=False) for graph in graphs]
    outputs = _without_token(branch(predicate, then=graphs[0], otherwise=graphs[1], token=token), token)
    results = dict(zip(chosen, outputs, strict=True))
    return [results.get(pair, pair[0]) for pair in pairs]


def _iterations(control: Value) -> Dim | None:
    known = None if control.dtype == BOOL else elements_of(control)
    iterations: Dim | None = None if known is None else known.item()
    return iterations


@primitive()
def while_(control: Value, *state: Value, body: Graph, token: int | None) -> list[Value]:
    """The node behind `iterate`. Its inputs are the control, the state and the body's captures."""
    pairs = zip(body.parameters[1:], state, strict=True)
    specs = [Spec(v.dtype, shapes.common(v.shape, first.shape)) for v, first in pairs]
    for row in body.results[1 + len(state) :]:
        specs.append(_either(row, row, [_iterations(control), *(d if isinstance(d, int) else None for d in row.dims)]))
    return emit_many(while_, [control, *state, *body.captures], specs, body=body, token=token) if specs else []


def iterate(control: Value, state: Sequence[Value], step: Callable[..., Sequence[Value]]) -> list[Value]:
    """Repeat `keep_going, *state, *rows = step(iteration, *state)`; return the last state, then each row stacked.

    `control` is either a boolean, the first `keep_going`, or the number of iterations, an int64 that is not negative;
    then `keep_going` must be true unless a check has failed. The state may change its shape, but the rows may not.
    Without an iteration, those dimensions of a row that are known only at run time come out as any number.
    """
    invariants: list[PartialShape] = [value.shape for value in state]
    most = _MOST_ITERATIONS if control.dtype == BOOL else min(control.bounds[1], _MOST_ITERATIONS)
    while True:
        with building(subscope(repeats=True)) as scope:
            iteration = parameter(INT64, (), bounds=(0, max(most - 1, 0)))
            iteration.below = iterations if isinstance(iterations := _iterations(control), Symbol) else None
            parameters = [parameter(v.dtype, shape) for v, shape in zip(state, invariants, strict=True)]
            body = scope.finish([iteration, *parameters], step(iteration, *parameters))
        relaxed = [shapes.common(a, b.shape) for a, b in zip(invariants, body.results[1:], strict=False)]
        if relaxed == invariants:
            break
        invariants = relaxed
    token = len(state) if body.checks else None
    if token is not None:
        body, state = _with_token(body, token + 1, carried=True), [*state, passed()]
    return _without_token(while_(control, *state, body=body, token=token), token)


def loop(keep_going: Value, state: Sequence[Value], step: Callable[..., Sequence[Value]]) -> list[Value]:
    """While `keep_going`: `keep_going, *state = step(*state)`. Shapes may change between iterations."""
    if keep_going.const is not None and not keep_going.const:
        return list(state)
    try:
        return iterate(keep_going, state, lambda iteration, *values: step(*values))
    except InvalidGraphError as error:
        never_reached(keep_going, error)
        return list(state)
