"""Recurrent layers."""

from __future__ import annotations

from typing import Any

from graphferry.ir.primitives.recurrent import CellKind, rnn
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@lowers(rnn)
def sequence(b: Builder, x: str, weights: str, feedback: str, bias: str, *first: str, kind: CellKind) -> list[str]:
    attrs: dict[str, Any] = {"hidden_size": b.node.outputs[0].dims[2]}
    if kind == "gru_reset_after":
        attrs["linear_before_reset"] = 1
    states = [b.op("Unsqueeze", state, b.constant([0])) for state in first]
    name = kind.partition("_")[0].upper()
    steps, *last = b.ops(name, 3 if kind == "lstm" else 1, x, weights, feedback, bias, "", *states, **attrs)
    return [b.op("Squeeze", steps, b.constant([1])), *(b.op("Squeeze", cell, b.constant([0])) for cell in last[1:])]
