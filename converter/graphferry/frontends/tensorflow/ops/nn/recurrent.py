"""Fused recurrent kernels. Their loops are written in the form that becomes the runtimes' own layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.control import iterate
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.rearranging import pad
from graphferry.oplib.arguments import scalar
from graphferry.oplib.precision import widened
from graphferry.oplib.ranks import ranked, shaped
from graphferry.support.errors import ConversionError


def _part(x: Value, start: Value, size: Value, axis: int) -> Value:
    part = p.slice_(x, [start], [start + size], axes=[axis])
    return p.reshape(part, [size if each == axis else p.dim(x, each) for each in range(x.rank)])


def _gates(x: Value, units: Value, count: int, axis: int = 1) -> list[Value]:
    return [_part(x, units * gate, units, axis) for gate in range(count)]


def _split_kernel(kernel: Value, features: Value, units: Value, gates: int, what: str) -> tuple[Value, Value]:
    """The rows for the input, and those for the state."""
    kernel = shaped(kernel, [features + units, units * gates], what)
    return _part(kernel, p.as_size(0), features, 0), _part(kernel, features, units, 0)


def _units(state: Value, kernel: Value) -> Value:
    """The width of the state, from the kernel if only that tells it at conversion."""
    width, columns = p.dim(ranked(state, 2, "the state"), 1), p.dim(ranked(kernel, 2, "a kernel"), 1)
    return columns if columns.const is not None else width


@dataclass
class _Lstm:
    kernel: Value
    feedback: Value
    bias: Value
    order: str  # of the gates: input, forget, candidate and output
    peepholes: Sequence[Value] = ()
    forget_bias: float = 0
    clip: float = 0

    def __call__(self, x: Value, cell: Value, state: Value) -> list[Value]:
        """The results of the block ops: i, cs, f, o, ci, co and h."""
        units = p.dim(self.feedback, 0)
        bias = self.bias
        if self.forget_bias:
            is_forget = p.equal(p.arange(units * 4) // p.maximum(units, 1), self.order.index("f"))
            bias += p.cast(is_forget, bias.dtype) * self.forget_bias
        sums = matmul(x, self.kernel) + matmul(state, self.feedback) + bias
        gates = dict(zip(self.order, _gates(sums, units, 4), strict=True))
        for name, weights in zip("if", self.peepholes, strict=False):
            gates[name] += cell * weights
        admitted, kept, candidate = f.sigmoid(gates["i"]), f.sigmoid(gates["f"]), f.tanh(gates["c"])
        cell = kept * cell + admitted * candidate
        if self.clip > 0:
            cell = f.clamp(cell, low=-self.clip, high=self.clip)
        shown = f.sigmoid(gates["o"] + cell * self.peepholes[2] if self.peepholes else gates["o"])
        return [admitted, cell, kept, shown, candidate, f.tanh(cell), shown * f.tanh(cell)]


def _block_cell(
    x: Value, inputs: Sequence[Value], order: str, forget_bias: float, clip: float, use_peephole: bool
) -> tuple[_Lstm, list[Value]]:
    """The cell, and its first cell state and state."""
    *first, kernel, wci, wcf, wco, bias = map(widened, inputs)
    units = _units(first[0], _part(kernel, p.as_size(0), p.dim(ranked(kernel, 2, "w"), 1) // 4, 1))
    first = [shaped(state, [p.dim(x, -2), units], "a first state") for state in first]
    peepholes = [shaped(weights, [units], "a peephole") for weights in (wci, wcf, wco) if use_peephole]
    kernels = _split_kernel(kernel, p.dim(x, -1), units, 4, "w")
    return _Lstm(*kernels, shaped(bias, [units * 4], "b"), order, peepholes, forget_bias, clip), first


@translates("LSTMBlockCell")
def lstm_block_cell(x: Value, *inputs: Value, forget_bias: float, cell_clip: float, use_peephole: bool) -> list[Value]:
    x = ranked(x, 2, "x")
    cell, first = _block_cell(x, inputs, "icfo", forget_bias, cell_clip, use_peephole)
    p.check(p.size(first[0]) > 0, "the state is empty, which this kernel rejects")
    return [p.cast(result, x.dtype) for result in cell(widened(x), *first)]


def _block_lstm(
    order: str,
    seq_len_max: Value,
    x: Value,
    *inputs: Value,
    cell_clip: float,
    use_peephole: bool,
    forget_bias: float = 0,
) -> list[Value]:
    """Past `seq_len_max`, TensorFlow gives zeros for cs and h, and leaves the other results unset."""
    dtype, x, count = x.dtype, widened(ranked(x, 3, "x")), scalar(seq_len_max, "seq_len_max", or_vector=False)
    cell, first = _block_cell(x, inputs, order, forget_bias, cell_clip, use_peephole)
    steps, shape = p.dim(x, 0), p.shape_of(first[0])
    count = p.after(count, p.check((count >= 0) & (count <= steps), "seq_len_max is negative or exceeds the steps"))

    def step(iteration: Value, *states: Value) -> list[Value]:
        results = [p.reshape(result, shape) for result in cell(p.gather(x, iteration), *states)]
        return [p.constant(True), results[1], results[6], *results]

    sequences = (p.reshape(rows, [count, shape]) for rows in iterate(count, first, step)[2:])
    widths = p.vector([0, 0, 0, p.maximum(steps - count, 0), 0, 0])
    return [p.cast(p.reshape(pad(rows, widths), [steps, shape]), dtype) for rows in sequences]


translates("BlockLSTM")(partial(_block_lstm, "icfo"))
translates("BlockLSTMV2")(partial(_block_lstm, "ifco"))


@translates("GRUBlockCell")
def gru_block_cell(x: Value, state: Value, w_ru: Value, w_c: Value, b_ru: Value, b_c: Value) -> list[Value]:
    x, units = ranked(x, 2, "x"), _units(state, w_c)
    state = shaped(state, [p.dim(x, 0), units], "h_prev")
    kernel, feedback = _split_kernel(w_ru, p.dim(x, 1), units, 2, "w_ru")
    sums = matmul(x, kernel) + matmul(state, feedback) + shaped(b_ru, [units * 2], "b_ru")
    reset, update = map(f.sigmoid, _gates(sums, units, 2))
    kernel, feedback = _split_kernel(w_c, p.dim(x, 1), units, 1, "w_c")
    candidate = f.tanh(matmul(x, kernel) + shaped(b_c, [units], "b_c") + matmul(reset * state, feedback))
    return [reset, update, candidate, update * state + (1 - update) * candidate]


def _cudnn_cell(mode: str, params: Value, features: Value, units: Value) -> Callable[..., list[Value]]:
    """From the input and the states to the next states. `params` is laid out as Keras packs one layer."""
    width = units * (4 if mode == "lstm" else 3)
    params, start, parts = shaped(params, [width * (features + units + 2)], "params"), p.as_size(0), []
    for columns in (features, units, p.as_size(1), p.as_size(1)):
        parts.append(p.transpose(p.reshape(_part(params, start, width * columns, 0), [width, columns]), perm=[1, 0]))
        start += width * columns
    kernel, feedback, bias, feedback_bias = *parts[:2], *map(p.flatten, parts[2:])

    def lstm(x: Value, state: Value, cell: Value) -> list[Value]:
        results = _Lstm(kernel, feedback, bias + feedback_bias, "ifco")(x, cell, state)
        return [results[6], results[1]]

    def gru(x: Value, state: Value) -> list[Value]:
        own, fed = _gates(matmul(x, kernel) + bias, units, 3), _gates(matmul(state, feedback) + feedback_bias, units, 3)
        reset, update = f.sigmoid(own[0] + fed[0]), f.sigmoid(own[1] + fed[1])
        return [update * state + (1 - update) * f.tanh(own[2] + reset * fed[2])]

    return lstm if mode == "lstm" else gru


@translates("CudnnRNN", "CudnnRNNV2", "CudnnRNNV3", ignores=["dropout", "seed", "seed2", "is_training"])
def cudnn_rnn(
    x: Value,
    input_h: Value,
    input_c: Value,
    params: Value,
    lengths: Value | None = None,
    *,
    rnn_mode: str,
    direction: str,
    time_major: bool = True,
) -> list[Value | ConversionError]:
    """One layer in one direction, as Keras calls it. Dropout acts only between layers."""
    advice = "build the layers with Keras, and export on a machine without a GPU or with use_cudnn=False"
    if rnn_mode not in ("lstm", "gru") or direction != "unidirectional":
        raise ConversionError(f"only cuDNN knows how the weights of a {direction} {rnn_mode} lie.", advice=advice)
    dtype, perm = x.dtype, [0, 1, 2] if time_major else [1, 0, 2]
    x, *first = (
        p.transpose(widened(ranked(each, 3, "the input or a state")), perm=perm)
        for each in (x, input_h, input_c)[: 3 if rnn_mode == "lstm" else 2]
    )
    layers, steps, batch, units = p.dim(first[0], 0), p.dim(x, 0), p.dim(x, 1), p.dim(first[0], 2)
    if layers.const is not None and layers.const != 1:
        raise ConversionError("only cuDNN knows how the weights of several layers lie.", advice=advice)
    first = [p.squeeze(shaped(state, [1, batch, units], "the state of one layer"), axes=[0]) for state in first]
    cell, mask = _cudnn_cell(rnn_mode, widened(params), p.dim(x, 2), units), None
    if lengths is not None:
        lengths = p.as_size(shaped(lengths, [batch], "sequence_lengths"))
        p.check((lengths >= 0) & (lengths <= steps), "a sequence's length is negative or exceeds the steps")
        mask = p.unsqueeze(p.arange(steps), axes=[1, 2]) < p.unsqueeze(lengths, axes=[1])

    def step(iteration: Value, *states: Value) -> list[Value]:
        new = [p.reshape(state, [batch, units]) for state in cell(p.gather(x, iteration), *states)]
        if mask is None:
            return [p.constant(True), *new, new[0]]
        running = p.gather(mask, iteration)
        held = (p.where(running, *pair) for pair in zip(new, states, strict=True))
        return [p.constant(True), *held, p.where(running, new[0], 0)]

    *last, rows = iterate(steps, first, step)
    results = [p.reshape(rows, [steps, batch, units]), *(p.unsqueeze(state, axes=[0]) for state in last)]
    unset = ConversionError("this output is scratch space of cuDNN.", advice="export the model for inference")
    return [*(p.cast(p.transpose(result, perm=perm), dtype) for result in results), *[unset] * (5 - len(results))]
