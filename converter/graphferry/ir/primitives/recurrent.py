"""A recurrent layer over a whole sequence, which both runtimes compute many times faster than a loop."""

from __future__ import annotations

from typing import Literal, TypeAlias

from graphferry.ir.builder import Spec, emit_many, primitive
from graphferry.ir.graph import Value

# A GRU applies its reset gate either to the state, or after the state's product with its weights.
CellKind: TypeAlias = Literal["rnn", "lstm", "gru", "gru_reset_after"]


@primitive()
def rnn(x: Value, weights: Value, feedback: Value, bias: Value, *first: Value, kind: CellKind) -> list[Value]:
    """The state after each step, and an LSTM's last cell state. All is float32, with sigmoid and tanh.

    `x` is [steps, batch, features] and not empty; `first` is the state and an LSTM's cell state, [batch, units].
    The rest is laid out as in ONNX: `weights` is [1, gates * units, features], `feedback` [1, gates * units, units],
    and `bias` [1, 2 * gates * units]; the gates are i, o, f, c or z, r, h. The second half of `bias` is zero
    but for the h of a GRU that resets after.
    """
    steps, batch, units = *x.dims[:2], feedback.dims[2]
    specs = [Spec(x.dtype, [steps, batch, units]), *(Spec(x.dtype, [batch, units]) for _ in first[1:])]
    return emit_many(rnn, [x, weights, feedback, bias, *first], specs, kind=kind)
