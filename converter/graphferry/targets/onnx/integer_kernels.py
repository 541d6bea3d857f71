"""Keep the levels of a quantized model in bytes, and run its layers on onnxruntime's integer kernels.

Weights are unsigned too: with signed ones, the sums saturate on CPUs without VNNI.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from graphferry.ir import Array, Graph, Node, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import FIRST, Spec, as_written, emit, primitive
from graphferry.ir.dtypes import FLOAT32, INT32, UINT8
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import spatial
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.quantized import nearest_level
from graphferry.ir.primitives.rearranging import pad
from graphferry.ir.primitives.weights import stored
from graphferry.passes.analyses.layers import layer_behind
from graphferry.passes.matching import number_of, operands
from graphferry.passes.rewriter import Rewriter
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.lowerings.spatial import padding
from graphferry.targets.onnx.registry import lowers

_LAST_BYTE = 255
_LONGEST_SUM = 2**30 // _LAST_BYTE**2  # of products of bytes that an int32 is sure to hold, with a bias
# Between DequantizeLinear and QuantizeLinear, onnxruntime makes other operators coarser than a level.
_ROUNDED_AT_ONCE = (p.add, p.sub, p.mul, f.hard_swish, p.transpose)


@primitive(elementwise=True)
def to_bytes(x: Value, *, step: float, zero: int, last: int = _LAST_BYTE) -> Value:
    return emit(to_bytes, [x], Spec(UINT8, x.shape), step=step, zero=zero, last=last)


@primitive(elementwise=True)
def from_bytes(x: Value, *, step: float, zero: int) -> Value:
    return emit(from_bytes, [x], Spec(FLOAT32, x.shape), step=step, zero=zero)


@primitive()
def byte_matmul(x: Value, weights: Value, *, zeros: tuple[int, int]) -> Value:
    return emit(byte_matmul, [x, weights], Spec(FLOAT32, [*x.dims[:-1], weights.dims[1]]), zeros=zeros)


@primitive()
def byte_convolve(
    x: Value, weights: Value, bias: Value, factors: Value, *, zeros: tuple[int, int, int], last: int, **geometry: Any
) -> Value:
    """`zeros` are those of the image, the weights and the result."""
    with as_written():
        spec = Spec(UINT8, spatial.convolve(x, weights, **geometry).shape)
    return emit(byte_convolve, [x, weights, bias, factors], spec, zeros=zeros, last=last, **geometry)


def _up_to(b: Builder, x: str, last: int) -> str:
    return x if last == _LAST_BYTE else b.op("Clip", x, "", b.constant(last, UINT8))


@lowers(to_bytes)
def quantize_linear(b: Builder, x: str, *, step: float, zero: int, last: int) -> str:
    return _up_to(b, b.op("QuantizeLinear", x, b.constant(step, FLOAT32), b.constant(zero, UINT8)), last)


@lowers(from_bytes)
def dequantize_linear(b: Builder, x: str, *, step: float, zero: int) -> str:
    return b.op("DequantizeLinear", x, b.constant(step, FLOAT32), b.constant(zero, UINT8))


@lowers(byte_matmul)
def matmul_integer(b: Builder, x: str, weights: str, *, zeros: tuple[int, int]) -> str:
    return b.cast(b.op("MatMulInteger", x, weights, *(b.constant(zero, UINT8) for zero in zeros)), FLOAT32)


@lowers(byte_convolve)
def q_linear_conv(
    b: Builder, x: str, weights: str, bias: str, factors: str, *,
    zeros: tuple[int, int, int], last: int, pads: spatial.Pads, groups: int, **steps: spatial.Sizes,
) -> str:  # fmt: skip
    one, (x_zero, weights_zero, zero) = b.constant(1, FLOAT32), (b.constant(each, UINT8) for each in zeros)
    inputs = x, one, x_zero, weights, factors, weights_zero, one, zero, bias
    window = b.node.inputs[1].dims[2:]
    return _up_to(b, b.op("QLinearConv", *inputs, kernel_shape=window, group=groups, **steps, **padding(pads)), last)


def _array_of(x: Value) -> Array | None:
    """Of a constant, however it is stored."""
    if (terms := operands(x, p.add)) and (small := stored(terms[0])) is not None and terms[1].const is not None:
        return np.asarray(small + terms[1].const, FLOAT32)
    return None if (array := stored(x)) is None else array.astype(FLOAT32, copy=False)


def _without_constant(x: Value, op: Any, neutral: float) -> tuple[Value, Array]:
    """The other operand and the constant, if `x` is made by `op` with one."""
    if (pair := operands(x, op)) and (array := _array_of(pair[1])) is not None:
        return pair[0], array
    return x, np.array(neutral, FLOAT32)


class _Weights(NamedTuple):
    data: Value
    zero: int

    @classmethod
    def of(cls, weights: Value, channel_axis: int) -> _Weights | None:
        array = _array_of(weights)
        if array is None or not array.size or array.size // array.shape[channel_axis] > _LONGEST_SUM:
            return None
        shifted = array + (zero := -array.min(initial=0))
        if not (max(zero, shifted.max()) <= _LAST_BYTE and zero % 1 == 0 and (shifted % 1 == 0).all()):
            return None
        with p.originating(weights.origin):
            return cls(p.constant(shifted, UINT8), int(zero))


def _zero_points(graph: Graph) -> dict[Value, int]:
    """For each tensor of whole floats that fit in a byte, with 0 among them: the byte that stands for 0."""
    found: dict[Value, int] = {}
    for node in graph.walk():
        result, op = node.outputs[0], node.primitive
        if op is nearest_level and -_LAST_BYTE <= node.attrs["high"] - _LAST_BYTE <= node.attrs["low"] <= 0:
            found[result] = -node.attrs["low"]
        elif _keeps_levels(node) and node.inputs[0] in found:
            found[result] = found[node.inputs[0]]
        elif op is p.concat and len(zeros := {found.get(x, -1) for x in node.inputs}) == 1 and -1 not in zeros:
            found[result] = zeros.pop()
        elif op in (p.add, p.convert) and result.dtype == FLOAT32:  # the bytes of a port, less their zero point
            whole, shift = _without_constant(result, p.add, 0)
            port = operands(whole, p.convert)
            if port and port[0].dtype.kind in "iu" and port[0].dtype.itemsize == 1 and shift.size == 1:
                zero = -np.iinfo(port[0].dtype).min - shift.item()
                found.update({result: int(zero)} if zero in range(_LAST_BYTE + 1) else {})
    return found


def _keeps_levels(node: Node) -> bool:
    if node.primitive is pad:
        return number_of(node.inputs[2]) == 0
    return node.primitive.moves == FIRST or node.primitive is spatial.max_pool


class _IntegerKernels(Rewriter):
    def __init__(self, zeros: dict[Value, int]) -> None:
        super().__init__()
        self.zeros = zeros

    def _held_bytes(self, old: Value) -> Value | None:
        """If its levels have been read from bytes."""
        node = self.plain(old).node
        is_read = node is not None and node.primitive is from_bytes and node.attrs["step"] == 1 and old in self.zeros
        return node.inputs[0] if node and is_read else None

    def _bytes(self, old: Value) -> Value:
        held = self._held_bytes(old)
        return to_bytes(self.plain(old), step=1.0, zero=self.zeros[old]) if held is None else held

    def _convolution(self, scaled: Value, zero: int, last: int) -> Value | None:
        """For (convolve(x, weights) + bias) * factors."""
        biased, factors = _without_constant(scaled, p.mul, 1)
        sums, bias = _without_constant(biased, p.add, 0)
        if sums.node is None or sums.node.primitive is not spatial.convolve or sums.node.inputs[0] not in self.zeros:
            return None
        x, filters = sums.node.inputs
        by_channel = (1, filters.dims[0], *[1] * (x.rank - 2))
        fits = all(each.size == 1 or each.shape == by_channel for each in (bias, factors)) and scaled.rank == x.rank
        if not fits or (bias % 1).any() or np.abs(bias).max() >= 2**30 or (weights := _Weights.of(filters, 0)) is None:
            return None
        biases = p.constant(np.resize(bias, filters.dims[:1]), INT32)
        constants = weights.data, biases, p.constant(factors.ravel() if factors.size > 1 else factors.item(), FLOAT32)
        zeros = self.zeros[x], weights.zero, zero
        return byte_convolve(self._bytes(x), *constants, zeros=zeros, last=last, **sums.node.attrs)

    def _rounded(self, scaled: Value, zero: int, last: int) -> Value | None:
        """QuantizeLinear takes in the last factor, which lets onnxruntime add and multiply bytes as they are."""
        x, factor = _without_constant(scaled, p.mul, 1)
        if factor.shape != () or not 1e-30 < factor < 1e30:
            x, factor = scaled, np.array(1, FLOAT32)
        if x.node is not None and (x.node.primitive not in _ROUNDED_AT_ONCE or layer_behind(x) not in (None, matmul)):
            return None
        return to_bytes(self.plain(x), step=1 / float(factor), zero=zero, last=last)

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        op, first, result = node.primitive, next(iter(node.inputs), None), node.outputs[0]
        if op is nearest_level and result in self.zeros:
            limits = (zero := self.zeros[result]), zero + node.attrs["high"]
            for rewrite in (self._convolution, self._rounded):
                if (data := rewrite(node.inputs[0], *limits)) is not None:
                    return from_bytes(data, step=1.0, zero=zero)
        if first is None or first not in self.zeros:
            return super().visit(node, inputs)
        zero, held = self.zeros[first], self._held_bytes(first)
        if op is matmul and node.inputs[1].shape and node.inputs[1].rank == 2 and first.shape:
            if (weights := _Weights.of(node.inputs[1], 1)) is not None:
                return byte_matmul(self._bytes(first), weights.data, zeros=(zero, weights.zero))
        elif held is not None and _keeps_levels(node):
            rest = [inputs[1], p.constant(zero, UINT8)] if op is pad else inputs[1:]
            return from_bytes(op(held, *rest, **node.attrs), step=1.0, zero=zero)
        elif held is not None and op is p.mul and (step := number_of(node.inputs[1]) or 0) > 0:
            return from_bytes(held, step=step, zero=zero)
        return super().visit(node, inputs)


def use_integer_kernels(graph: Graph) -> Graph:
    if not any(node.primitive is nearest_level for node in graph.walk()):
        return graph
    return _IntegerKernels(_zero_points(graph)).run(graph)
