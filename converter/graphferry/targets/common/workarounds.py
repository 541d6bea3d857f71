"""Rewrites of single primitives, for what a runtime lacks or gets wrong.

A workaround returns other IR for its primitive, or None to leave it. What it builds is worked around in turn,
unless it is built under `as_written()`. It runs only if its target's pipeline lists it, and the first one listed wins.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from graphferry.ir import Graph, Value
from graphferry.ir.graph import Interceptor, Primitive
from graphferry.passes.rewriter import Rewriter, as_list


class Workaround(NamedTuple):
    ops: tuple[Primitive[..., Any], ...]  # none stands for all
    rewrite: Callable[..., Any]  # takes the primitive, then its arguments


def works_around(op: Primitive[..., Any]) -> Callable[[Callable[..., Any]], Workaround]:
    """The function takes the primitive's arguments."""
    return lambda rewrite: Workaround((op,), lambda _, /, *inputs, **attrs: rewrite(*inputs, **attrs))


def works_around_each(*ops: Primitive[..., Any]) -> Callable[[Callable[..., Any]], Workaround]:
    """The function takes the primitive, then its arguments. Given no primitives, it is for all of them."""
    return lambda rewrite: Workaround(ops, rewrite)


def interceptor(workarounds: Sequence[Workaround]) -> Interceptor:
    @cache
    def listed_for(op: Primitive[..., Any]) -> list[Workaround]:
        return [each for each in workarounds if op in each.ops or not each.ops]

    def intercept(op: Primitive[..., Any], inputs: Sequence[Value], attrs: dict[str, Any]) -> list[Value] | None:
        for workaround in listed_for(op):
            if (result := workaround.rewrite(op, *inputs, **attrs)) is not None:
                return as_list(result)
        return None

    return intercept


def work_around(graph: Graph, workarounds: Sequence[Workaround]) -> Graph:
    return Rewriter(interceptor(workarounds)).run(graph)
