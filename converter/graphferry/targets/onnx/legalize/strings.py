"""The equality of strings, which Equal has only from opset 19."""

from __future__ import annotations

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.dtypes import INT64, STRING
from graphferry.ir.primitives.lookups import Keys, find
from graphferry.targets.common.workarounds import works_around
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@primitive()
def number_strings(strings: Value) -> Value:
    """For a vector that is not empty: numbers that are equal where the strings are."""
    return emit(number_strings, [strings], Spec(INT64, strings.shape))


@lowers(number_strings)
def unique(b: Builder, strings: str) -> str:
    return b.ops("Unique", 3, strings)[2]


@works_around(p.equal)
def equal_strings(a: Value, b: Value) -> Value | None:
    if a.dtype != STRING:
        return None
    if (known := b.const if a.const is None else a.const) is not None:
        keys = Keys.among(known)
        return p.equal(find(a, keys=keys), find(b, keys=keys))
    numbers = number_strings(p.concat(p.flatten(a), p.flatten(b), p.constant([b""], STRING), axis=0))
    first, second = p.slice_(numbers, [0], [p.size(a)]), p.slice_(numbers, [p.size(a)], [-1])
    return p.equal(p.reshape_like(first, a), p.reshape_like(second, b))
