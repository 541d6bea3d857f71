"""Gather, GatherV2 and their forms for variables."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.gather import checked_gather


@translates("Gather", ignores=["validate_indices"], takes={"indices": Role.INDEX})
def gather_v1(params: Value, indices: Value) -> Value:
    return gather_v2(params, indices, p.as_size(0), batch_dims=0)


@translates("GatherV2", takes={"indices": Role.INDEX})
def gather_v2(params: Value, indices: Value, axis: Value, *, batch_dims: int) -> Value:
    return checked_gather(params, indices, axis, batch_dims=batch_dims)
