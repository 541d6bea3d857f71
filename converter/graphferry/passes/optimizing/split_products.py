"""A product over a concatenation is the sum of its parts' products, each with its own rows of the weights."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphferry.ir import Array, Node, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT32, FLOAT64
from graphferry.ir.primitives.products import matmul
from graphferry.passes.lowering.joins import UNEQUAL_PARTS
from graphferry.passes.matching import operands


class Part(NamedTuple):
    columns: Value
    weights: Array


def _flat_parts(x: Value, depth: int = 4) -> list[Value]:
    parts = operands(x, p.concat) if depth and x.node and x.node.attrs.get("axis") == x.rank - 1 else ()
    if not parts or any(part.shape is None for part in parts):
        return [x]
    return [inner for part in parts for inner in _flat_parts(part, depth - 1)]


def parts_of_product(node: Node) -> list[Part]:
    """Nothing, unless it is a product with a matrix of weights. Half floats would round each partial sum."""
    if node.primitive is not matmul:
        return []
    x, matrix = node.inputs
    if matrix.const is None or matrix.rank != 2 or x.dtype not in (FLOAT32, FLOAT64) or x.shape is None:
        return []
    parts = _flat_parts(x)
    widths = shapes.static([part.dims[-1] for part in parts])
    if widths is None or matrix.is_empty or any(part.is_empty for part in parts):
        return []
    ends = itertools.pairwise(itertools.accumulate(widths, initial=0))
    return [Part(part, matrix.const[start:stop]) for part, (start, stop) in zip(parts, ends, strict=True)]


def product_of_parts(columns: Sequence[Value], parts: Sequence[Part]) -> Value:
    return matmul(p.concat(*columns, axis=-1), p.constant(np.concatenate([part.weights for part in parts])))


def check_same_rows(first: Value, second: Value) -> None:
    """For the sizes of two parts but their last. A concat rejects what a sum would broadcast."""
    p.check_shape(first, second, UNEQUAL_PARTS)
