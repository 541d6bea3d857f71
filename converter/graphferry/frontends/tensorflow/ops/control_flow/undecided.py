"""Branches and loops whose condition is blocked. Nothing is built: they are walked to see what they would block."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.frontends.tensorflow.translating.blocked import Blocked
from graphferry.frontends.tensorflow.translating.function import Callee, Function
from graphferry.frontends.tensorflow.translating.memory import Handle
from graphferry.ir.builder import building, subscope
from graphferry.support.errors import InvalidGraphError


def _walk(function: Callee, arguments: Sequence[Any], condition: Blocked) -> list[Any]:
    assert isinstance(function, Function), "no other front end blocks values"
    with function.walk.undecided(condition), building(subscope()):
        try:
            return function(*arguments)
        except InvalidGraphError:
            # It fails whenever it runs, which makes its condition an assertion.
            function.walk.required.append(condition)
            return [condition] * (len(function.body.results) + len(function.threaded))


def branches(condition: Blocked, functions: Sequence[Callee], inputs: Sequence[Any]) -> list[Any]:
    choices = zip(*(_walk(function, inputs, condition) for function in functions), strict=True)
    return [each[0] if all(x is each[0] for x in each) else Blocked(condition, *each) for each in choices]


def loop(condition: Blocked, cond: Callee, body: Callee, inputs: Sequence[Any]) -> list[Any]:
    state = [
        x if body.passes_through(i) or isinstance(x, Handle) else Blocked(condition, x) for i, x in enumerate(inputs)
    ]
    while True:
        condition = Blocked(condition, _walk(cond, state, condition)[0])
        results = _walk(body, state, condition)
        changed = {
            i: Blocked(condition, x, y) for i, (x, y) in enumerate(zip(state, results, strict=True)) if x is not y
        }
        changed = {i: x for i, x in changed.items() if not body.passes_through(i)}
        if not any(x.adds_to(state[i]) for i, x in changed.items()):
            return [changed.get(i, x) for i, x in enumerate(inputs)]
        state = [changed.get(i, x) for i, x in enumerate(state)]
