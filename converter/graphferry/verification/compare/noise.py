"""How far rounding alone can move a result: TensorFlow is run with a rounding error's worth of noise after each op."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.oracle.probe import Probe
from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.ir import Array, dtypes
from graphferry.ir.builder import SMALLEST_WEIGHT
from graphferry.ir.dtypes import FLOAT16, FLOAT32, DType
from graphferry.passes.optimizing.lookups.compression import LEVELS, NARROWEST_INT8_ROW
from graphferry.verification.compare.arrays import INEXACT, TOLERANCES, column_scales, scale_of, widened
from graphferry.verification.compare.criteria import Arithmetic
from graphferry.verification.dataflow import PRODUCTS, Dataflow, coarsest, result_types, rounds

RUNS = 8
_STAGES = (1, 2, 4, RUNS)  # the runs after which margins are given
DEVIATIONS = 6  # the margin, in standard deviations of the noisy results

# A sum's error follows the size of its terms, and so its length, however small its result is.
_SUMS = re.compile(
    rf"{PRODUCTS.pattern}|Sum|Mean|Cumsum|AddN|AvgPool(3D)?|(Unsorted|Sparse)?Segment(Sum|Mean|SqrtN).*"
    r"|ScatterNd|TensorScatterAdd"
)
_ROUNDED_ONCE = re.compile(
    r"Add(V2)?|BiasAdd(V1)?|Sub|Mul(NoNan)?|(Real)?Div(NoNan)?|Square(dDifference)?|Sqrt|Reciprocal|Inv|LeakyRelu|Cast"
    r"|(Floor|Truncate)?(Mod|Div)"
)
_RELATIVE = re.compile(r"Exp|Pow|Rsqrt|Softsign|Tanh?|Cosh|(Cump|P)rod|Xdivy|ComplexAbs|L2Loss|EuclideanNorm")
# Runtimes approximate these with an error that does not shrink with the result.
_ABSOLUTE = re.compile(
    r"Sigmoid|Erfc?|S?[Ee]lu|Softplus|Log(1p|Softmax)?|Expm1|Sinh?|Cos|A(sin|cos|tan)h?|Atan2|.*CrossEntropy.*"
)
_GATHERS = re.compile(r"(Resource)?Gather(V2|Nd)?")
_LOOKUPS = re.compile(rf"{_GATHERS.pattern}|SparseSegment(Sum|Mean|SqrtN).*")


def epsilon(dtype: DType) -> float:
    return float(ml_dtypes.finfo(dtype).eps)  # type: ignore[no-untyped-call]


def _finite(array: Array) -> Array:
    """With 0 for the rest. `np.nan_to_num` takes several times as long."""
    return array if (is_finite := np.isfinite(array)).all() else np.where(is_finite, array, 0)


def _error(op: str, stored: DType, result: Array, terms: Array | None = None, length: float = 1) -> Array:
    """The standard deviation of one op's own error. Half types are computed in float32, and rounded at the end."""
    size, unit = np.abs(result), min(epsilon(stored), epsilon(FLOAT32))
    last = epsilon(stored) / 3 * size
    if _ABSOLUTE.fullmatch(op):
        return np.asarray(last + 2 * unit * (size + 1))
    # A whole number is taken to be exact: masks and counts are, and noise on them would swamp everything.
    inexact = result != np.round(result)
    if terms is not None:
        terms = np.abs(terms.astype(result.dtype))
        inexact |= (terms != np.round(terms)) | (terms > 1 / epsilon(stored))
        return np.asarray(inexact * (last + unit * (terms + np.sqrt(length) / 4 * size)))
    if _ROUNDED_ONCE.fullmatch(op):
        return np.asarray(inexact * (last + unit / 2 * size))
    if op == "Softmax":
        return np.asarray(inexact * (last + (4 + np.sqrt(result.shape[-1]) / 4) * unit * size))
    if _RELATIVE.fullmatch(op):
        return np.asarray(inexact * (last + 4 * unit * size))
    # A loop, or an op of many steps.
    return np.asarray(inexact * (epsilon(stored) / 2 + 8 * unit) * (size + scale_of(result)))


def _halving_error(weights: Array, count: Array | None = None) -> Array:
    halved = (weights.size if count is None else count) >= SMALLEST_WEIGHT
    return np.asarray(np.abs(weights.astype(FLOAT16) - weights) * halved)


def _int8_error(rows: Array) -> Array:
    """Half a step, for rows that were read from a table or are sums of such rows."""
    if rows.ndim == 0 or rows.shape[-1] < NARROWEST_INT8_ROW:
        return np.zeros(rows.shape, rows.dtype)
    return np.broadcast_to(np.abs(rows).max(axis=-1, keepdims=True) / (2 * LEVELS), rows.shape)


class Noise:
    def __init__(self, flow: Dataflow, tensors: Sequence[Tensor], arithmetic: Arithmetic) -> None:
        self._tf = import_tensorflow("verify")
        self._flow, self._arithmetic = flow, arithmetic
        self._probe = Probe(flow.source, flow.inputs, tensors)
        self._noisy: dict[Tensor, Any] = {}
        self._run = 0  # 0 is without noise
        nodes = flow.behind(tensors)
        self._names = {node.name for node in nodes}
        products = [Tensor(node.name) for node in nodes if PRODUCTS.fullmatch(node.op)]
        self._hidden = {node.name for node in flow.behind(products)}
        # Weights are halved where they meet the inputs, after whatever the converter folds into them.
        self._weights = {
            tensor
            for node in nodes
            if arithmetic.half_weights and flow[Tensor(node.name)].inputs and not _GATHERS.fullmatch(node.op)
            for tensor in node.inputs
            if not flow[tensor].inputs
        }
        with self._probe.graph.as_default():
            for node in nodes:
                self._add_noise(node)

    def _add_noise(self, node: SourceNode) -> None:
        for output, dtype in enumerate(result_types(node)):
            tensor = Tensor(node.name, output)
            if tensor in self._flow.inputs.values():
                continue
            if dtype in INEXACT and dtype is not None and rounds(node) and not (output and "BatchNorm" in node.op):
                stored = dtypes.real_part(dtype)  # the source's own: a file that computes more coarsely is not excused
                if (
                    "While" in node.op
                    or node.op.startswith("TensorList")
                    or node.op.endswith(("If", "Case", "CallModule"))
                ):
                    half = FLOAT16 if self._arithmetic.half_weights else None
                    stored = coarsest([stored, self._flow[tensor].precision, half]) or stored
                # A converted file keeps the relative digits of these, as the source does, unless a layer reads them.
                op = "Exp" if node.op in ("Sigmoid", "Softplus") and node.name not in self._hidden else node.op
                self._disturb(tensor, partial(_error, op, stored), *self._terms(node, dtype))
            if tensor in self._weights and self._flow.dtype(tensor) == FLOAT32:
                self._disturb(tensor, _halving_error)
            elif self._arithmetic.half_weights and dtype == FLOAT32 and self._reads_a_table(node):
                # The rows that are read stand for the table.
                self._disturb(tensor, partial(_halving_error, count=np.array(SMALLEST_WEIGHT)))
            if self._arithmetic.int8_tables and dtype in (FLOAT32, FLOAT16) and self._reads_a_table(node, _LOOKUPS):
                self._disturb(tensor, _int8_error)

    def _reads_a_table(self, node: SourceNode, ops: re.Pattern[str] = _GATHERS) -> bool:
        return bool(ops.fullmatch(node.op)) and not self._flow[node.inputs[0]].inputs

    def _terms(self, node: SourceNode, dtype: DType) -> list[Any]:
        """For a sum: the same op over the sizes of its operands, and a reduction's length."""
        if dtype in dtypes.COMPLEXES or not _SUMS.fullmatch(node.op):
            return []
        tf, op = self._tf, self._probe.tensor(Tensor(node.name)).op
        sizes = [tf.abs(each) if each.dtype.is_floating else each for each in op.inputs]
        twin = self._probe.graph.create_op(op.type, sizes, [op.outputs[0].dtype], attrs=dict(op.node_def.attr))
        if node.op not in ("Sum", "Mean"):
            return [twin.outputs[0]]
        return [twin.outputs[0], tf.size(op.inputs[0], tf.int64) // tf.maximum(tf.size(op.outputs[0], tf.int64), 1)]

    def _disturb(self, tensor: Tensor, error_of: Any, *operands: Any) -> None:
        clean, seed = self._noisy.get(tensor, self._probe.tensor(tensor)), self._probe.graph.version
        readers = clean.consumers()

        def disturbed(result: Array, *others: Array) -> Array:
            if not self._run:
                return result
            wide = result.astype(FLOAT32) if result.dtype.itemsize == 2 else result
            # Nodes run in any order, so each has its own generator.
            draws = np.random.default_rng([seed, self._run]).random(np.shape(result), np.float32)
            with np.errstate(all="ignore"):
                noise = _finite(error_of(wide, *others)) * ((draws - 0.5) * 12**0.5)
                return np.asarray(wide + noise).astype(result.dtype)

        noisy = self._noisy[tensor] = self._tf.numpy_function(disturbed, [clean, *operands], clean.dtype)
        noisy.set_shape(clean.shape)
        for reader in readers:
            for position, operand in enumerate(reader.inputs):
                if operand is clean and reader.type not in ("Shape", "Size"):
                    reader._update_input(position, noisy)

    def margins(
        self, wanted: Mapping[Tensor, Array], feeds: Mapping[str, Array], held: Mapping[Tensor, Array]
    ) -> Iterator[dict[Tensor, Array]]:
        """For each element of TensorFlow's float results, the error that rounding explains. `held` does not move.

        Runs that are still to come can only add to it, so a caller may stop at the first margins that are enough.
        """
        fetches = [self._noisy.get(tensor, self._probe.tensor(tensor)) for tensor in wanted]
        replaced = {self._probe.tensor(tensor): array for tensor, array in held.items() if tensor.node in self._names}

        def results(run: int) -> list[Array]:
            self._run = run
            return [widened(np.asarray(result)) for result in self._probe.fetch(fetches, feeds, replaced)]

        # Measured from this graph's own results: what differs without any noise must not widen the tolerance.
        clean = results(0)
        squares = [np.zeros(result.shape) for result in clean]
        for run in range(1, RUNS + 1):
            for got, result, total in zip(results(run), clean, squares, strict=True):
                if got.shape == result.shape:
                    with np.errstate(all="ignore"):
                        total += _finite(np.abs(got - result)) ** 2
            if run in _STAGES:
                yield {
                    tensor: _margin(np.sqrt(total / RUNS), self._typical_error(tensor, want))
                    for (tensor, want), total in zip(wanted.items(), squares, strict=True)
                    if total.shape == want.shape
                }

    def _typical_error(self, tensor: Tensor, want: Array) -> Array:
        half = FLOAT16 if self._arithmetic.half_weights else None
        lowest = coarsest([want.dtype, self._flow[tensor].precision, half]) or want.dtype
        return TOLERANCES[self._arithmetic.computes_in(lowest)].rtol * column_scales(want)


def _margin(deviations: Array, typical: Array) -> Array:
    """So few runs leave some elements quiet by chance, so each is drawn towards the others."""
    margins = DEVIATIONS * _finite(deviations)
    moved = margins[margins > 0]
    if not moved.size:
        return np.asarray(margins)
    # The few that have moved may have jumped at a threshold, which says nothing of the rest.
    low, median = np.quantile(moved, [0.1, 0.5])
    return np.asarray(np.maximum(np.maximum(margins, np.minimum(4 * margins, median)), np.minimum(low, typical)))
