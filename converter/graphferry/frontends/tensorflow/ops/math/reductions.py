"""Reductions and scans along axes, which may be known only at run time."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites import formulas, scans
from graphferry.ir.dtypes import INTEGERS, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives import reductions
from graphferry.ir.primitives.ordering import has_nan
from graphferry.oplib.precision import widened
from graphferry.oplib.reductions import mean_along, position_of_extreme, reduce_along, running_totals

_KINDS: dict[str, reductions.Reduction] = {
    "Sum": "sum", "Prod": "prod", "Max": "max", "Min": "min", "All": "all", "Any": "any",
}  # fmt: skip


@translates("Sum", "Prod", "Max", "Min", "All", "Any")
def reduce(x: Value, axes: Value, *, keep_dims: bool, node: SourceNode) -> Value:
    return p.cast(reduce_along(x if axes.const is not None else widened(x), axes, _KINDS[node.op], keep_dims), x.dtype)


@translates("Mean")
def mean(x: Value, axes: Value, *, keep_dims: bool) -> Value:
    """The mean of no complex numbers is 0 in TensorFlow, where that of no floats is NaN."""
    result = mean_along(x, axes, keep_dims)
    return p.where(p.size(x) > 0, result, 0) if x.dtype.kind == "c" else result


@translates("EuclideanNorm")
def euclidean_norm(x: Value, axes: Value, *, keep_dims: bool) -> Value:
    total = reduce_along(widened(x) * formulas.conj(widened(x)), axes, "sum", keep_dims)
    return p.cast(f.sqrt(p.cast(total, dtypes.FLOAT64) if x.dtype in INTEGERS else total), x.dtype)


@translates("L2Loss")
def l2_loss(x: Value) -> Value:
    return p.cast(p.reduce(widened(x) * widened(x), kind="sum") * 0.5, x.dtype)


@translates("ArgMax", "ArgMin")
def arg_extreme(x: Value, axis: Value, *, output_type: DType, node: SourceNode) -> Value:
    return p.cast(position_of_extreme(x, axis, "max" if node.op == "ArgMax" else "min"), output_type)


def _log_add_exp(a: Value, b: Value) -> Value:
    larger = p.maximum(a, b)
    return p.where(formulas.is_inf(larger), larger, larger + formulas.log1p(f.exp(p.minimum(a, b) - larger)))


def _running_log_sum_exp(x: Value, *, axis: int) -> Value:
    p.check(~has_nan(x), "a NaN is among the terms, which TensorFlow takes now for one number and now for another")
    return p.cast(scans.scan(widened(x), _log_add_exp, -np.inf, axis=axis), x.dtype)


_SCANS: dict[str, tuple[Callable[..., Value], float]] = {
    "Cumsum": (p.cumsum, 0),
    "Cumprod": (scans.cumprod, 1),
    "CumulativeLogsumexp": (_running_log_sum_exp, -np.inf),
}


@translates(*_SCANS)
def scan(x: Value, axis: Value, *, exclusive: bool, reverse: bool, node: SourceNode) -> Value:
    return running_totals(x, axis, *_SCANS[node.op], exclusive=exclusive, reverse=reverse)
