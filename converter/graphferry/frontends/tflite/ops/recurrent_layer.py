"""What the recurrent ops share. Their state is a variable among their inputs, which they write."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphferry.frontends.tflite.ops.layers import float_product
from graphferry.frontends.tflite.reading.model import Tensor
from graphferry.frontends.tflite.translating import levels
from graphferry.frontends.tflite.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32
from graphferry.ir.primitives.control import iterate
from graphferry.oplib.products import checked_matmul, swapped
from graphferry.oplib.ranks import shaped

# Where an LSTM has its inputs. The gates are in the order input, forget, cell, output.
WEIGHTS, FEEDBACK, BIASES, NORM_SCALES = 1, 5, 12, 20
PEEPHOLES = {0: 9, 1: 10, 3: 11}  # by gate
PROJECTION, PROJECTION_BIAS, HIDDEN, CELL = range(16, 20)


class Layer:
    """The inputs of a recurrent op, by position."""

    def __init__(
        self, inputs: Sequence[Value | None], tensors: Sequence[Tensor | None], walk: Walk, *, asymmetric: bool
    ) -> None:
        self.held = {position: x for position, x in enumerate(inputs) if x is not None}  # levels, if it is quantized
        self.tensors = {position: tensor for position, tensor in enumerate(tensors) if tensor is not None}
        self._walk, self._asymmetric = walk, asymmetric

    def __contains__(self, position: int) -> bool:
        return position in self.held

    def __getitem__(self, position: int) -> Value:
        """In floats, even if it is quantized."""
        x, tensor = self.held[position], self.tensors[position]
        return levels.to_reals(x, tensor) if tensor.is_quantized else x

    def product(self, x: Value, position: int) -> Value:
        return float_product(x, swapped(self.held[position]), self.tensors[position], asymmetric=self._asymmetric)

    def integer_product(self, x: Value, position: int) -> Value:
        """Of levels."""
        return p.cast(checked_matmul(x, swapped(self.held[position])), INT32)

    def state(self, position: int, batch: Value, width: Value) -> Value:
        flat = shaped(p.flatten(self.held[position]), [batch * width], "the state")
        return p.reshape(flat, [p.size(flat) // width, width])

    def write(self, position: int, state: Value) -> None:
        self._walk.known[self.tensors[position]] = p.reshape_like(state, self.held[position])

    def scan(self, sums: Sequence[Value], widths: dict[int, Value], step: Callable[..., list[Value]]) -> Value:
        """The first part of the state after each step. `widths` has each part, by its position.

        `step` takes its own row of each of `sums`, and then the state.
        """
        count, batch = p.dim(sums[0], 0), p.dim(sums[0], 1)

        def iteration(number: Value, *old: Value) -> list[Value]:
            new = step([p.reshape(p.gather(x, number), [p.dim(old[0], 0), p.dim(x, 2)]) for x in sums], *old)
            return [p.constant(True), *new, new[0]]

        *last, outputs = iterate(count, [self.state(at, batch, width) for at, width in widths.items()], iteration)
        for position, x in zip(widths, last, strict=True):
            self.write(position, x)
        return outputs

    def lstm_widths(self) -> dict[int, Value]:
        return {HIDDEN: p.dim(self.held[FEEDBACK + 3], 1), CELL: p.dim(self.held[FEEDBACK + 3], 0)}
