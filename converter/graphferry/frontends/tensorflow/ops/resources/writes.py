"""Writes to a variable. Each takes the variable's value and returns its new one; the driver keeps their order."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

from graphferry.frontends.registry import Effect
from graphferry.frontends.tensorflow.ops.array.slicing import strided_slice_update
from graphferry.frontends.tensorflow.ops.indexing import scatter_nd
from graphferry.frontends.tensorflow.registry import OPS, translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.arguments import once
from graphferry.support.errors import InvalidGraphError

_OTHER_SHAPE = "a variable is given a value of another shape than its own"
_IGNORED = ["use_locking", "dtype"]


def _of_its_type(variable: Value, value: Value) -> Value:
    if variable.dtype != value.dtype:
        raise InvalidGraphError(f"the variable is {variable}, but it is given {value}.")
    return value


@translates("AssignVariableOp", "Assign", ignores=_IGNORED, effect=Effect.WRITES)
def assign(declared: Value, value: Value, *, validate_shape: bool) -> Value:
    if validate_shape and declared.shape is not None and all(isinstance(dim, int) for dim in declared.shape):
        p.check_shape(p.shape_of(value), list(declared.shape), _OTHER_SHAPE)  # type: ignore[arg-type]
    return _of_its_type(declared, value)


def _in_place(combine: Callable[[Value, Value], Value], old: Value, value: Value) -> Value:
    token = p.check_same_shape(old, _of_its_type(old, value), _OTHER_SHAPE)
    return combine(old, value if token.const is not None else p.reshape(value, once(p.shape_of(old), token)))


def _scatter(write: Callable[[Value, Value, Value], Value], old: Value, indices: Value, updates: Value) -> Value:
    """Whole rows. A scalar stands for updates that are all the same."""
    shape = p.vector([p.shape_of(indices), p.dims(old, 1)])
    if _of_its_type(old, updates).shape == ():
        updates = p.broadcast_to(updates, shape)
    token = p.check_shape(p.shape_of(updates), shape, "the shape of updates is not that of the indices and a row")
    slots = p.checked_indices(p.flatten(indices), p.dim(old, 0))
    rows = p.reshape(updates, once(p.vector([p.size(indices), p.product(p.dims(old, 1))]), token))
    return p.reshape_like(write(p.as_matrix(old, 1), slots, rows), old)


def _multiply(base: Value, slots: Value, rows: Value) -> Value:
    return p.scatter(base, slots, rows, reduce="prod")


for _name, _combine in (("Add", operator.add), ("Sub", operator.sub)):
    translates(f"Assign{_name}VariableOp", f"Assign{_name}", ignores=_IGNORED, effect=Effect.WRITES)(
        partial(_in_place, _combine)
    )

for _name, _write in scatter_nd.WRITES.items():
    translates(f"ResourceScatter{_name}", f"Scatter{_name}", ignores=_IGNORED, effect=Effect.WRITES)(
        partial(_scatter, _write)
    )
    translates(f"ResourceScatterNd{_name}", f"ScatterNd{_name}", ignores=_IGNORED, effect=Effect.WRITES)(
        scatter_nd.translator(_write)
    )

translates("ResourceScatterMul", "ScatterMul", ignores=_IGNORED, effect=Effect.WRITES)(partial(_scatter, _multiply))
translates("ResourceStridedSliceAssign", "StridedSliceAssign", ignores=["T"], effect=Effect.WRITES)(
    strided_slice_update
)

for _ops in (
    r"(Resource)?(Sparse)?Apply[A-Z].*",  # the steps of optimizers
    r"(Resource)?(Scatter(Nd)?(Div|Mul)|CountUpTo)|DestroyResourceOp|AssignVariableXlaConcatND",
    r"Rng(ReadAnd)?Skip|Stateful(Uniform|StandardNormal|TruncatedNormal|RandomBinomial).*",
    r"LookupTable(Insert|Remove|Import).*|InitializeTable.*",
):
    OPS.declare(_ops, Effect.WRITES)
