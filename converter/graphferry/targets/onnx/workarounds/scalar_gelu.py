"""onnxruntime fuses the steps around a tanh into FastGelu, whose kernel fails on a scalar.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_fusions.py::test_onnxruntime_fails_on_the_gelu_of_a_scalar
"""

from __future__ import annotations

from typing import Any

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import functions as f
from graphferry.targets.common.workarounds import works_around_each


@works_around_each(f.tanh, f.gelu)
def on_a_vector(function: Primitive[..., Value], x: Value, **attrs: Any) -> Value | None:
    may_be_a_scalar = not x.shape
    return p.reshape(function(p.flatten(x), **attrs), p.shape_of(x)) if may_be_a_scalar else None
