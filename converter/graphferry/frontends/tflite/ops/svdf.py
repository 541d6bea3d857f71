"""SVDF, the layer of streaming keyword spotters: filters over a request's features, and then over their history."""

from __future__ import annotations

import numpy as np

from graphferry.frontends.tflite.ops.recurrent_layer import Layer
from graphferry.frontends.tflite.reading.model import Operator, Tensor
from graphferry.frontends.tflite.registry import Form, translates
from graphferry.frontends.tflite.translating.activations import activated
from graphferry.frontends.tflite.translating.fixed_point import in_16_bits, rescaled
from graphferry.frontends.tflite.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, INT32
from graphferry.oplib.ranks import ranked
from graphferry.oplib.reshaping import reshape
from graphferry.support.errors import ConversionError

_FEATURE_WEIGHTS, _TIME_WEIGHTS, _BIAS, _STATE = range(1, 5)


def _history(layer: Layer, newest: Value) -> Value:
    """As [batch, filters, requests]. The oldest request makes room for this one."""
    batch, (filters, length) = p.dim(newest, 0), (p.dim(layer.held[_TIME_WEIGHTS], axis) for axis in (0, 1))
    earlier = p.reshape(layer.state(_STATE, batch, filters * length), [batch, filters, length])
    history = p.concat(p.slice_(earlier, [1], [p.END], axes=[2]), p.unsqueeze(newest, axes=[2]), axis=2)
    layer.write(_STATE, history)
    return history


def _units(terms: Value, rank: int, layer: Layer) -> Value:
    """Each is the sum of `rank` filters over time."""
    by_unit = reshape(terms, p.vector([p.dim(terms, 0), -1, p.dim(terms, 2) * rank]))
    sums = p.reduce(by_unit, kind="sum", axes=[2])
    return sums + layer.held[_BIAS] if _BIAS in layer else sums


def _factor(first: Tensor, second: Tensor, result: Tensor) -> float:
    return float(np.float32(first.scale) * np.float32(second.scale) / np.float32(result.scale))


@translates("SVDF", form=Form.SCALED)
def svdf(
    *inputs: Value, rank: int, fused_activation_function: int, asymmetric_quantize_inputs: bool,
    node: Operator, walk: Walk,
) -> Value:  # fmt: skip
    layer = Layer(inputs, node.inputs, walk, asymmetric=asymmetric_quantize_inputs)
    x, tensors = ranked(inputs[0], 2, "the input"), layer.tensors
    if not tensors[0].is_quantized:
        terms = _history(layer, layer.product(x, _FEATURE_WEIGHTS)) * layer[_TIME_WEIGHTS]
        return activated(_units(terms, rank, layer), fused_activation_function)
    if tensors[_STATE].type != "int16":
        raise ConversionError("SVDF on integers needs an int16 state.", advice="export it with float activations")
    # On integers, LiteRT applies no activation.
    factor = _factor(tensors[0], tensors[_FEATURE_WEIGHTS], tensors[_STATE])
    newest = in_16_bits(rescaled(layer.integer_product(x, _FEATURE_WEIGHTS), factor))
    terms = p.cast(_history(layer, p.cast(newest, FLOAT32)), INT32) * p.cast(inputs[_TIME_WEIGHTS], INT32)
    factor = _factor(tensors[_STATE], tensors[_TIME_WEIGHTS], node.outputs[0])
    return p.cast(_units(terms, rank, layer), FLOAT32) * factor
