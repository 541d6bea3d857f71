"""Recognise the arithmetic of one step of an LSTM, a GRU or a plain recurrent layer, and collect its weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives.functions import sigmoid, tanh
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.recurrent import CellKind
from graphferry.passes.matching import either_order, operands

_DEEPEST = 8  # sums and slices between a gate and its products


@dataclass
class Cell:
    kind: CellKind
    x: Value
    weights: Array  # these three as `rnn` takes them
    feedback: Array
    bias: Array
    memory: tuple[Value, Value] | None  # an LSTM's cell state, before and after the step


@dataclass
class _Affine:
    """The sum of `bias` and of each source times its matrix."""

    matrices: dict[Value, Array]
    bias: Array


def _columns(x: Value) -> tuple[Value, slice] | None:
    """The matrix of which `x` is some columns, and which."""
    if (sliced := operands(x, p.slice_)) and x.node is not None and x.node.attrs == {"axes": (1,), "steps": (1,)}:
        whole, start, stop = sliced
        if start.const is not None and stop.const is not None:
            return whole, slice(start.const.item(), stop.const.item())
    return None


def _affine(x: Value, depth: int = 0) -> _Affine | None:
    width = x.shape[-1] if x.shape else None
    if not isinstance(width, int) or depth > _DEEPEST:
        return None
    if x.const is not None:
        return _Affine({}, x.const.ravel()) if x.const.size == width else None
    if (product := operands(x, matmul)) and product[1].const is not None and x.rank == 2:
        return _Affine({product[0]: product[1].const}, np.zeros(width, x.dtype))
    if (part := _columns(x)) and (whole := _affine(part[0], depth + 1)):
        return _Affine({source: matrix[:, part[1]] for source, matrix in whole.matrices.items()}, whole.bias[part[1]])
    if terms := operands(x, p.add):
        a, b = (_affine(term, depth + 1) for term in terms)
        if a and b and a.bias.shape == b.bias.shape and not a.matrices.keys() & b.matrices.keys():
            return _Affine(a.matrices | b.matrices, a.bias + b.bias)
    return None


def _gate(x: Value, activation: Primitive[..., Any]) -> _Affine | None:
    return _affine(argument[0]) if (argument := operands(x, activation)) else None


def _assemble(kind: CellKind, state: Value, gates: Sequence[_Affine | None]) -> Cell | None:
    """Each gate has to read the state and one input, the same for all."""
    found = [gate for gate in gates if gate is not None and state in gate.matrices and len(gate.matrices) == 2]
    inputs = {source for gate in found for source in gate.matrices} - {state}
    if len(found) < len(gates) or len(inputs) != 1 or any(gate.bias.shape != state.dims[1:] for gate in found):
        return None
    (x,), bias = inputs, np.concatenate([gate.bias for gate in found])
    weights, feedback = (np.concatenate([gate.matrices[source].T for gate in found])[None] for source in (x, state))
    if not all(np.isfinite(array).all() for array in (weights, feedback, bias)):
        return None
    return Cell(kind, x, weights, feedback, np.concatenate([bias, np.zeros_like(bias)])[None], None)


def _lstm(state: Value, result: Value) -> Iterator[Cell]:
    """sigmoid(o) * tanh(c), where c = sigmoid(f) * memory + sigmoid(i) * tanh(g)."""
    for o, squashed in either_order(result, p.mul):
        for c in operands(squashed, tanh):
            for kept, added in either_order(c, p.add):
                for f, memory in either_order(kept, p.mul):
                    for i, g in either_order(added, p.mul):
                        gates = [*(_gate(gate, sigmoid) for gate in (i, o, f)), _gate(g, tanh)]
                        if cell := _assemble("lstm", state, gates):
                            cell.memory = memory, c
                            yield cell


def _gru(state: Value, result: Value) -> Iterator[Cell]:
    """z * state + (1 - z) * tanh(candidate)."""
    for kept, added in either_order(result, p.add):
        for z, earlier in either_order(kept, p.mul):
            for rest, squashed in either_order(added, p.mul):
                one, same = operands(rest, p.sub) or (rest, rest)
                if earlier is state and same is z and one.shape == () and one.const == 1:
                    for candidate in operands(squashed, tanh):
                        yield from _resetting(state, _gate(z, sigmoid), candidate)


def _resetting(state: Value, update: _Affine | None, candidate: Value) -> Iterator[Cell]:
    """The candidate adds to the input's share either a product of r * state, or r * a product of the state."""
    for first, second in either_order(candidate, p.add):
        if (own := _affine(first)) is None or state in own.matrices:
            continue
        if (fed := _affine(second)) and len(fed.matrices) == 1 and fed.bias.shape == own.bias.shape:
            ((source, matrix),) = fed.matrices.items()
            whole = _Affine(own.matrices | {state: matrix}, own.bias + fed.bias)
            for r, earlier in either_order(source, p.mul):
                if earlier is state and (cell := _assemble("gru", state, [update, _gate(r, sigmoid), whole])):
                    yield cell
        for r, product in either_order(second, p.mul):
            if (fed := _affine(product)) and set(fed.matrices) == {state} and fed.bias.shape == own.bias.shape:
                gates = [update, _gate(r, sigmoid), _Affine(own.matrices | fed.matrices, own.bias)]
                if cell := _assemble("gru_reset_after", state, gates):
                    cell.bias[0, -len(fed.bias) :] = fed.bias
                    yield cell


def find_cell(state: Value, result: Value) -> Cell | None:
    """The cell that turns the matrix `state` into `result`."""
    return next(_lstm(state, result), None) or next(_gru(state, result), None) or _rnn(state, result)


def _rnn(state: Value, result: Value) -> Cell | None:
    return _assemble("rnn", state, [_gate(result, tanh)])
