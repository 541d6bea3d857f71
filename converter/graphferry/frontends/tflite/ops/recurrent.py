"""Recurrent layers: over a sequence, or one step for each request."""

from __future__ import annotations

from graphferry.frontends.tflite.ops import recurrent_layer as at
from graphferry.frontends.tflite.ops.integer_lstm import integer_lstm
from graphferry.frontends.tflite.ops.recurrent_layer import Layer
from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.frontends.tflite.translating.activations import activated
from graphferry.frontends.tflite.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.oplib.ranks import ranked
from graphferry.oplib.reordering import reverse_axes
from graphferry.support.errors import ConversionError

_NORM_EPSILON = 1e-8
# Where a bidirectional LSTM has the inputs of each direction, in the order of a plain one's.
_DIRECTIONS = [0, *range(1, 18), 35, 36], [0, *range(18, 35), 37, 38]
_SECOND_INPUT = 39


def _require_floats(node: Operator) -> None:
    if node.operands[0].is_quantized:
        raise ConversionError(f"{node.op} on integers is not supported.", advice="export it with float activations")


def _as_steps(x: Value, node: Operator, *, time_major: bool) -> Value:
    """The input as [steps, batch, features]."""
    if "SEQUENCE" not in node.op:
        return p.unsqueeze(ranked(x, 2, "the input"), axes=[0])
    return ranked(x, 3, "the input") if time_major else p.transpose(ranked(x, 3, "the input"), perm=[1, 0, 2])


def _from_steps(steps: Value, node: Operator, *, time_major: bool) -> Value:
    if "SEQUENCE" not in node.op:
        return p.squeeze(steps, axes=[0])
    return steps if time_major else p.transpose(steps, perm=[1, 0, 2])


def _clipped(x: Value, limit: float) -> Value:
    return f.clamp(x, low=-limit, high=limit) if limit > 0 else x


def _normalized(x: Value) -> Value:
    centred = x - reductions.mean(x, axes=[-1], keepdims=True)
    return centred / f.sqrt(reductions.mean(centred * centred, axes=[-1], keepdims=True) + _NORM_EPSILON)


def _float_lstm(layer: Layer, steps: Value, activation: int, cell_clip: float, proj_clip: float) -> Value:
    """No runtime's own LSTM clips the cell, as most of these do. Without an input gate, it is 1 - the forget gate."""
    gates = [gate for gate in range(4) if at.WEIGHTS + gate in layer]

    def step(rows: list[Value], hidden: Value, cell: Value) -> list[Value]:
        def gate(number: int, seen: Value) -> Value:
            total = rows[gates.index(number)] + layer.product(hidden, at.FEEDBACK + number)
            if at.PEEPHOLES.get(number, -1) in layer:
                total += seen * layer[at.PEEPHOLES[number]]
            if at.NORM_SCALES + number in layer:
                total = _normalized(total) * layer[at.NORM_SCALES + number]
            return total + layer[at.BIASES + number]

        forget = f.sigmoid(gate(1, cell))
        admit = f.sigmoid(gate(0, cell)) if 0 in gates else 1 - forget
        cell = _clipped(forget * cell + admit * activated(gate(2, cell), activation), cell_clip)
        output = f.sigmoid(gate(3, cell)) * activated(cell, activation)
        if at.PROJECTION in layer:
            output = layer.product(output, at.PROJECTION)
            output = _clipped(output + layer[at.PROJECTION_BIAS] if at.PROJECTION_BIAS in layer else output, proj_clip)
        return [output, cell]

    return layer.scan([layer.product(steps, at.WEIGHTS + gate) for gate in gates], layer.lstm_widths(), step)


@translates("UNIDIRECTIONAL_SEQUENCE_LSTM", "LSTM", form=Form.SCALED)
def lstm(
    *inputs: Value, fused_activation_function: int, cell_clip: float, proj_clip: float, time_major: bool,
    asymmetric_quantize_inputs: bool, node: Operator, walk: Walk,
) -> Value:  # fmt: skip
    layer = Layer(inputs, node.inputs, walk, asymmetric=asymmetric_quantize_inputs)
    steps = _as_steps(inputs[0], node, time_major=time_major)
    if node.operands[0].is_quantized:
        outputs = integer_lstm(layer, steps, cell_clip, node)
    else:
        outputs = _float_lstm(layer, steps, fused_activation_function, cell_clip, proj_clip)
    return _from_steps(outputs, node, time_major=time_major)


@translates("BIDIRECTIONAL_SEQUENCE_LSTM", form=Form.SCALED)
def bidirectional_lstm(
    *inputs: Value, fused_activation_function: int, cell_clip: float, proj_clip: float, time_major: bool,
    merge_outputs: bool, asymmetric_quantize_inputs: bool, node: Operator, walk: Walk,
) -> list[Value]:  # fmt: skip
    _require_floats(node)
    if any(node.inputs[_SECOND_INPUT:]):
        raise ConversionError(f"a second input of {node.op} is not supported.", advice="export each direction alone")
    if merge_outputs and not time_major:
        cause = "LiteRT's kernel takes the wrong state for a batch; give one sequence at a time"
        p.enforce(p.dim(inputs[0], 0) <= 1, cause=cause)
    forward, backward = (
        Layer([inputs[i] for i in own], [node.inputs[i] for i in own], walk, asymmetric=asymmetric_quantize_inputs)
        for own in _DIRECTIONS
    )
    steps = _as_steps(inputs[0], node, time_major=time_major)
    settings = fused_activation_function, cell_clip, proj_clip
    outputs = [_float_lstm(forward, steps, *settings), _reversed(_float_lstm(backward, _reversed(steps), *settings))]
    outputs = [p.concat(*outputs, axis=2)] if merge_outputs else outputs
    return [_from_steps(x, node, time_major=time_major) for x in outputs]


def _reversed(steps: Value) -> Value:
    return reverse_axes(steps, p.constant([0], INT32))


@translates("UNIDIRECTIONAL_SEQUENCE_RNN", "RNN", form=Form.SCALED)
def rnn(
    *inputs: Value, fused_activation_function: int, time_major: bool, asymmetric_quantize_inputs: bool,
    node: Operator, walk: Walk,
) -> Value:  # fmt: skip
    _require_floats(node)
    layer = Layer(inputs, node.inputs, walk, asymmetric=asymmetric_quantize_inputs)
    weights, feedback, bias, state = range(1, 5)

    def step(rows: list[Value], hidden: Value) -> list[Value]:
        return [activated(rows[0] + layer.product(hidden, feedback), fused_activation_function)]

    sums = layer.product(_as_steps(inputs[0], node, time_major=time_major), weights) + layer[bias]
    return _from_steps(layer.scan([sums], {state: p.dim(layer[feedback], 0)}, step), node, time_major=time_major)
