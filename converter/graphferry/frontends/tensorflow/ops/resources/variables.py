"""Variables are weights. A handle to one is translated as its value, or as a `Handle` in a model that writes."""

from __future__ import annotations

from graphferry.frontends.registry import Effect, Role
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import initializes, translates
from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.oplib.gather import checked_gather
from graphferry.oplib.gather_nd import checked_gather_nd
from graphferry.support.errors import ConversionError, InvalidGraphError

_PLACEMENT = ["container", "shared_name", "debug_name", "allowed_devices"]


@translates("VarHandleOp", "VariableV2", "Variable", ignores=_PLACEMENT)
def variable(*, dtype: DType, shape: shapes.PartialShape, node: SourceNode) -> Value:
    """The type and shape that the initializer has to match."""
    if node.initializer is None:
        raise ConversionError(
            "this variable has no stored value: a GraphDef holds no trained weights.",
            advice="convert the SavedModel or checkpoint, which has the weights",
        )
    return Value(dtype, shapes.complete(shape))


@initializes("AssignVariableOp", "Assign", ignores=["validate_shape", "use_locking"])
def assign(declared: Value, value: Value) -> Value:
    if declared.dtype != value.dtype or not shapes.compatible(declared.shape, value.shape):
        raise ConversionError(
            f"the variable is {declared}, but its stored value is {value}.",
            advice="use the checkpoint that was saved with this graph",
        )
    return value


def read(handle: object, dtype: DType) -> Value:
    if not isinstance(handle, Value) or handle.dtype != dtype:
        raise ConversionError(f"this reads a {dtypes.name(dtype)} variable, but is given something else.")
    return handle


@translates("ReadVariableOp", effect=Effect.READS)
def read_variable(handle: object, *, dtype: DType) -> Value:
    return read(handle, dtype)


@translates("ResourceGather", ignores=["validate_indices"], effect=Effect.READS, takes={"indices": Role.INDEX})
def resource_gather(handle: object, indices: Value, *, batch_dims: int, dtype: DType) -> Value:
    if batch_dims < 0:
        raise InvalidGraphError(f"batch_dims is {batch_dims}, but ResourceGather takes none below 0.")
    return checked_gather(read(handle, dtype), indices, p.as_size(batch_dims), batch_dims=batch_dims)


@translates("ResourceGatherNd", effect=Effect.READS, takes={"indices": Role.INDEX})
def resource_gather_nd(handle: object, indices: Value, *, dtype: DType) -> Value:
    return checked_gather_nd(read(handle, dtype), indices, zeros_for_bad=False)


@translates("VariableShape", effect=Effect.MEASURES)
def variable_shape(handle: Value, *, out_type: DType) -> Value:
    return p.cast(p.shape_of(handle), out_type)


@translates("VarIsInitializedOp", "IsVariableInitialized", effect=Effect.MEASURES)
def is_initialized(handle: Value) -> Value:
    return p.constant(True)


@translates("DisableCopyOnRead")
def disable_copy_on_read(handle: Value) -> None:
    return None
