"""OpenVINO pools no batch of 0."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.building import Primitive, as_written
from graphferry.ir.primitives import spatial
from graphferry.targets.openvino.registry import works_around


def _with_an_image(op: Primitive[..., Value]) -> Callable[..., Value | None]:
    """An empty batch gets one image, which is dropped afterwards."""

    def pool(x: Value, **attrs: Any) -> Value | None:
        batch = p.dim(x, 0)
        if batch.bounds[0] > 0:
            return None
        with p.counting():
            filled = p.concat(x, p.zeros([1 - p.minimum(batch, 1), p.dims(x, 1)], x.dtype), axis=0)
        with as_written():
            return p.slice_(op(filled, **attrs), [0], [batch])

    return pool


for _op in (spatial.max_pool, spatial.average_pool):
    works_around(_op)(_with_an_image(_op))
