"""Recurrent layers."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphferry.ir import shapes
from graphferry.ir.primitives.recurrent import CellKind, rnn
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers

# For each of OpenVINO's gates and biases, which of the primitive's it is.
_GATES = {"rnn": [0], "lstm": [2, 0, 3, 1], "gru": [0, 1, 2], "gru_reset_after": [0, 1, 2]}
_BIASES = _GATES | {"gru_reset_after": [0, 1, 2, 5]}


@lowers(rnn)
def sequence(
    b: Builder, x: Output, weights: Output, feedback: Output, bias: Output, *first: Output, kind: CellKind
) -> list[Output]:
    _, features = shapes.static(b.node.inputs[1].dims[1:]) or ()
    _, units = shapes.static(b.node.inputs[2].dims[1:]) or ()
    zero, one, swap = b.constant([0]), b.constant([1]), b.constant([1, 0, 2])

    def in_order(tensor: Output, gates: list[int]) -> Output:
        rows = np.add.outer(np.multiply(gates, units), np.arange(units)).ravel()
        return b.op("Gather", tensor, b.constant(rows), b.constant(1), batch_dims=0)

    def with_width(tensor: Output, width: int) -> Output:
        """The plug-in has to see this size, and OpenVINO's own inference may have lost it."""
        *others, last = tensor.get_partial_shape()
        pattern = [*[0] * len(others), width]
        return tensor if last.is_static else b.op("Reshape", tensor, b.constant(pattern), special_zero=True)

    x = b.op("Transpose", with_width(x, features), swap)
    # The plug-in keeps the sequence in one kernel only if the lengths are spelled like this.
    shape = b.op("ShapeOf", x, output_type="i64")
    batch, steps = (b.op("Gather", shape, axis, b.constant(0), batch_dims=0) for axis in (zero, one))
    lengths = b.op("Broadcast", steps, batch, mode="numpy")
    states = [b.op("Unsqueeze", with_width(state, units), one) for state in first]
    tensors = in_order(weights, _GATES[kind]), in_order(feedback, _GATES[kind]), in_order(bias, _BIASES[kind])
    attrs: dict[str, Any] = {
        "hidden_size": units,
        "direction": "forward",
        "activations": {"rnn": ["tanh"], "lstm": ["sigmoid", "tanh", "tanh"]}.get(kind, ["sigmoid", "tanh"]),
        "activations_alpha": [],
        "activations_beta": [],
        "clip": 0.0,
    }
    if kind.startswith("gru"):
        attrs["linear_before_reset"] = kind == "gru_reset_after"
    each, _, *cells = b.ops(f"{kind.partition('_')[0].upper()}Sequence", x, *states, lengths, *tensors, **attrs)
    each, *cells = (b.op("Squeeze", output, one, allow_axis_skip=False) for output in (each, *cells))
    return [b.op("Transpose", each, swap), *cells]
