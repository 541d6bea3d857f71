"""The LSTM of a model that is all in integers: int8 inputs, weights and outputs, with int16 gates and cells."""

from __future__ import annotations

import math

import numpy as np

from graphferry.frontends.tflite.ops import recurrent_layer as at
from graphferry.frontends.tflite.ops.recurrent_layer import Layer
from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.translating.fixed_point import ONE, clamped, in_16_bits, looked_up, rescaled, shifted
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.support.errors import ConversionError

_GATE_BITS = 3  # before the point, in the sum that a gate is computed from
_MOST_CELL_BITS = 6  # before the point
_INTERMEDIATES = 5  # tensors that only carry scales; the last is the output's


def _require_plain(layer: Layer, node: Operator) -> None:
    """Keras layers give no other."""
    types = [layer.tensors[position].type for position in (0, at.HIDDEN, at.CELL)]
    has_extras = any(position in layer for position in (at.PROJECTION, at.NORM_SCALES + 1, at.PEEPHOLES[1]))
    if types != ["int8", "int8", "int16"] or len(node.intermediates) != _INTERMEDIATES or has_extras:
        cause = f"{node.op} on integers is supported in int8, without peepholes, a projection or normalization."
        raise ConversionError(cause, advice="export it with float activations")


def integer_lstm(layer: Layer, steps: Value, cell_clip: float, node: Operator) -> Value:
    """Of levels of [steps, batch, features]."""
    _require_plain(layer, node)
    gates = [gate for gate in range(4) if at.WEIGHTS + gate in layer]
    output, cell_scale = node.intermediates[-1], float(layer.tensors[at.CELL].scale)
    cell_bits = 15 + round(math.log2(cell_scale))
    if not 0 <= cell_bits <= _MOST_CELL_BITS:
        cause = f"LiteRT has no tanh for cells with a scale of {cell_scale:.3g}, and computes on stale memory."
        raise ConversionError(cause, advice="export it with float activations")
    cell_limit = int(min(cell_clip / cell_scale, ONE))

    def for_a_gate(sums: Value, source: int, weights: int) -> Value:
        scale = np.float32(layer.tensors[source].scale) * np.float32(layer.tensors[weights].scale)
        return rescaled(sums, float(scale) * 2 ** (15 - _GATE_BITS))

    def step(rows: list[Value], hidden: Value, cell_levels: Value) -> list[Value]:
        def gate(number: int, function: str = "sigmoid") -> Value:
            feedback = for_a_gate(layer.integer_product(hidden, at.FEEDBACK + number), at.HIDDEN, at.FEEDBACK + number)
            return looked_up(function, rows[gates.index(number)] + feedback, _GATE_BITS)

        forget = gate(1)
        admitted = (gate(0) if 0 in gates else ONE - forget) * gate(2, "tanh")
        cell = in_16_bits(shifted(forget * p.cast(cell_levels, INT32), 15) + shifted(admitted, 15 + cell_bits))
        cell = clamped(cell, -cell_limit, cell_limit) if cell_limit > 0 else cell
        result = rescaled(gate(3) * looked_up("tanh", cell, cell_bits), float(np.float32(2.0**-30 / output.scale)))
        stored = clamped(result + int(output.zero), -128, 127)
        return [p.cast(stored - int(layer.tensors[at.HIDDEN].zero), FLOAT32), p.cast(cell, FLOAT32)]

    sums = []
    for gate in gates:
        biased = layer.integer_product(steps, at.WEIGHTS + gate) + layer.held[at.BIASES + gate]
        sums.append(in_16_bits(for_a_gate(biased, 0, at.WEIGHTS + gate)))
    return layer.scan(sums, layer.lstm_widths(), step) + float(layer.tensors[at.HIDDEN].zero - node.outputs[0].zero)
