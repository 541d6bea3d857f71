"""onnxruntime's recurrent kernels clip their gates in a way that can turn NaN into a number.

Needed for: onnxruntime 1.32
Test: tests/runtime_faults/test_control.py::test_onnxruntime_turns_nan_into_a_number_in_an_lstm
"""

from __future__ import annotations

import math

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import as_written
from graphferry.ir.primitives.functions import is_nan
from graphferry.ir.primitives.recurrent import CellKind, rnn
from graphferry.targets.common.workarounds import works_around


def _nan_or_zero(x: Value) -> Value:
    """For each row: NaN if it holds one, or infinities that cancel."""
    return p.where(is_nan(p.reduce(x, kind="sum", axes=[-1], keepdims=True)), p.constant(math.nan, x.dtype), 0.0)


@works_around(rnn)
def keep_nan(x: Value, weights: Value, feedback: Value, bias: Value, *first: Value, kind: CellKind) -> list[Value]:
    """One NaN among a step's inputs reaches every unit, and stays for all later steps."""
    with as_written():
        states, *memory = rnn(x, weights, feedback, bias, *first, kind=kind)
    spoiled = p.cumsum(_nan_or_zero(x))
    for state in first:
        source = state.node.inputs[0] if state.node and state.node.primitive is p.broadcast_to else state
        if source.const is None or source.const.any():
            spoiled += _nan_or_zero(state)
    return [states + spoiled, *(cell + p.last(spoiled) for cell in memory)]
