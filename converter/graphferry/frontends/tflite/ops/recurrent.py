"""Recurrent layers. Their state is a variable among their inputs, which they write."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphferry.frontends.tflite.ops.layers import float_product
from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.frontends.tflite.translating import levels
from graphferry.frontends.tflite.translating.activations import activated
from graphferry.frontends.tflite.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.ir.primitives.control import iterate
from graphferry.oplib.products import swapped
from graphferry.oplib.ranks import ranked, shaped
from graphferry.support.errors import ConversionError

# Where an LSTM has its inputs. The gates are in the order input, forget, cell, output.
_WEIGHTS, _FEEDBACK, _BIASES, _NORM_SCALES = 1, 5, 12, 20
_PEEPHOLES = {0: 9, 1: 10, 3: 11}  # by gate
_PROJECTION, _PROJECTION_BIAS, _HIDDEN, _CELL = range(16, 20)
_NORM_EPSILON = 1e-8


class _Layer:
    """The inputs of a recurrent op, by position."""

    def __init__(self, inputs: Sequence[Value | None], node: Operator, walk: Walk, *, asymmetric: bool) -> None:
        if node.operands[0].is_quantized:
            cause = f"{node.op} on integers is not supported."
            raise ConversionError(cause, advice="export it with float activations, or with the layer unrolled")
        self._values = {position: x for position, x in enumerate(inputs) if x is not None}
        self._tensors = {position: tensor for position, tensor in enumerate(node.inputs) if tensor is not None}
        self._walk, self._asymmetric = walk, asymmetric

    def __contains__(self, position: int) -> bool:
        return position in self._values

    def __getitem__(self, position: int) -> Value:
        """In floats, even if it is quantized."""
        x, tensor = self._values[position], self._tensors[position]
        return levels.to_reals(x, tensor) if tensor.is_quantized else x

    def product(self, x: Value, position: int) -> Value:
        weights = swapped(self._values[position])
        return float_product(x, weights, self._tensors[position], asymmetric=self._asymmetric)

    def steps(self, *, time_major: bool) -> Value:
        """The input as [steps, batch, features]."""
        x = ranked(self[0], 3, "the input")
        return x if time_major else p.transpose(x, perm=[1, 0, 2])

    def scan(
        self, sums: Sequence[Value], state: dict[int, Value], step: Callable[..., list[Value]], *, time_major: bool
    ) -> Value:
        """The first part of the state after each step. `state` gives each part's position and width.

        `step` takes its own row of each of `sums`, and then the state.
        """
        count, batch = p.dim(sums[0], 0), p.dim(sums[0], 1)
        first = [shaped(p.flatten(self[at]), [batch * width], "the state") for at, width in state.items()]
        first = [p.reshape(x, [p.size(x) // width, width]) for x, width in zip(first, state.values(), strict=True)]

        def iteration(number: Value, *old: Value) -> list[Value]:
            new = step([p.reshape(p.gather(x, number), [p.dim(old[0], 0), p.dim(x, 2)]) for x in sums], *old)
            return [p.constant(True), *new, new[0]]

        *last, outputs = iterate(count, first, iteration)
        for position, x in zip(state, last, strict=True):
            self._walk.known[self._tensors[position]] = p.reshape_like(x, self[position])
        return outputs if time_major else p.transpose(outputs, perm=[1, 0, 2])


def _clipped(x: Value, limit: float) -> Value:
    return f.clamp(x, low=-limit, high=limit) if limit > 0 else x


def _normalized(x: Value) -> Value:
    centred = x - reductions.mean(x, axes=[-1], keepdims=True)
    return centred / f.sqrt(reductions.mean(centred * centred, axes=[-1], keepdims=True) + _NORM_EPSILON)


@translates("UNIDIRECTIONAL_SEQUENCE_LSTM", form=Form.SCALED)
def lstm(
    *inputs: Value | None, fused_activation_function: int, cell_clip: float, proj_clip: float, time_major: bool,
    asymmetric_quantize_inputs: bool, node: Operator, walk: Walk,
) -> Value:  # fmt: skip
    """No runtime's own LSTM clips the cell, as most of these do. Without an input gate, it is 1 - the forget gate."""
    layer = _Layer(inputs, node, walk, asymmetric=asymmetric_quantize_inputs)
    gates = [gate for gate in range(4) if _WEIGHTS + gate in layer]

    def step(rows: list[Value], hidden: Value, cell: Value) -> list[Value]:
        def gate(number: int, seen: Value) -> Value:
            total = rows[gates.index(number)] + layer.product(hidden, _FEEDBACK + number)
            if _PEEPHOLES.get(number, -1) in layer:
                total += seen * layer[_PEEPHOLES[number]]
            if _NORM_SCALES + number in layer:
                total = _normalized(total) * layer[_NORM_SCALES + number]
            return total + layer[_BIASES + number]

        forget = f.sigmoid(gate(1, cell))
        admit = f.sigmoid(gate(0, cell)) if 0 in gates else 1 - forget
        cell = _clipped(forget * cell + admit * activated(gate(2, cell), fused_activation_function), cell_clip)
        output = f.sigmoid(gate(3, cell)) * activated(cell, fused_activation_function)
        if _PROJECTION in layer:
            output = layer.product(output, _PROJECTION)
            output = _clipped(output + layer[_PROJECTION_BIAS] if _PROJECTION_BIAS in layer else output, proj_clip)
        return [output, cell]

    sums = [layer.product(layer.steps(time_major=time_major), _WEIGHTS + gate) for gate in gates]
    widths = {_HIDDEN: p.dim(layer[_FEEDBACK + 3], 1), _CELL: p.dim(layer[_FEEDBACK + 3], 0)}
    return layer.scan(sums, widths, step, time_major=time_major)


@translates("UNIDIRECTIONAL_SEQUENCE_RNN", form=Form.SCALED)
def rnn(
    *inputs: Value | None, fused_activation_function: int, time_major: bool, asymmetric_quantize_inputs: bool,
    node: Operator, walk: Walk,
) -> Value:  # fmt: skip
    layer, (weights, feedback, bias, state) = (
        _Layer(inputs, node, walk, asymmetric=asymmetric_quantize_inputs),
        range(1, 5),
    )

    def step(rows: list[Value], hidden: Value) -> list[Value]:
        return [activated(rows[0] + layer.product(hidden, feedback), fused_activation_function)]

    sums = layer.product(layer.steps(time_major=time_major), weights) + layer[bias]
    return layer.scan([sums], {state: p.dim(layer[feedback], 0)}, step, time_major=time_major)
