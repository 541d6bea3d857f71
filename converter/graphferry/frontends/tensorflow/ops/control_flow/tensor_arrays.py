"""TensorFlow 1's TensorArray. Its `flow`, which orders the reads and writes, is translated as the list itself."""

from __future__ import annotations

from dataclasses import dataclass

from graphferry.frontends.tensorflow.ops.control_flow import tensor_lists
from graphferry.frontends.tensorflow.ops.control_flow.list_passing import StandIn, contents
from graphferry.frontends.tensorflow.ops.control_flow.list_storage import TensorList, parse_sizes, same_size
from graphferry.frontends.tensorflow.registry import translates
from graphferry.frontends.tensorflow.translating.walk import lost_flow
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, DType
from graphferry.oplib.arguments import checked_count
from graphferry.support.errors import ConversionError


@dataclass(frozen=True)
class TensorArray:
    """What its handle is translated as."""

    grows: bool


def _grows(handle: object) -> bool:
    if not isinstance(handle, TensorArray):
        raise ConversionError("this op needs a TensorArray that the model has made.", advice="pass a tensor instead")
    return handle.grows


def _flow(flow: object) -> object:
    if not isinstance(flow, TensorList | StandIn):
        raise lost_flow()
    return flow


def _shape_tensor(shape: shapes.PartialShape) -> Value:
    return p.constant(-1 if shape is None else [dim if isinstance(dim, int) else -1 for dim in shape], INT32)


def _counts_to(indices: Value, count: Value) -> bool:
    """`stack` and `unstack` are a gather and a scatter with such indices."""
    if indices.const is not None:
        return count.const is not None and indices.const.tolist() == list(
            range(min(int(count.const), indices.const.size + 1))
        )
    node = indices.node
    return node is not None and node.primitive is p.arange and same_size(p.as_size(node.inputs[0]), count)


@translates("TensorArrayV3", ignores=["clear_after_read", "identical_element_shapes", "tensor_array_name"])
def tensor_array(
    size: Value, *, dtype: DType, element_shape: shapes.PartialShape, dynamic_size: bool
) -> tuple[TensorArray, TensorList]:
    count = checked_count(size, "the size of a TensorArray")
    return TensorArray(dynamic_size), TensorList.blank(dtype, parse_sizes(_shape_tensor(element_shape)), count)


@translates("TensorArrayWriteV3")
def write(handle: object, index: Value, value: Value, flow: object) -> object:
    return tensor_lists.set_item(_flow(flow), index, value, resize_if_index_out_of_bounds=_grows(handle))


@translates("TensorArrayReadV3")
def read(handle: object, index: Value, flow: object, *, dtype: DType) -> Value:
    items = contents(_flow(flow), dtype)
    return items.item(tensor_lists.position_in(items, index), None)


@translates("TensorArrayScatterV3")
def scatter(handle: object, indices: Value, value: Value, flow: object) -> TensorList:
    items, count = contents(_flow(flow), value.dtype), p.dim(value, 0)
    if _counts_to(indices, count) and same_size(count, items.length):
        return items.holding(value)
    token = p.check_shape(p.shape_of(indices), [count], "there is not one index for each row that is scattered")
    return tensor_lists.write_rows(items, p.after(indices, token), value, grows=_grows(handle))


@translates("TensorArrayGatherV3")
def gather(handle: object, indices: Value, flow: object, *, dtype: DType, element_shape: shapes.PartialShape) -> Value:
    items, shape = contents(_flow(flow), dtype), _shape_tensor(element_shape)
    if _counts_to(indices, items.length):
        return items.stacked(parse_sizes(shape))
    return tensor_lists.gather(items, indices, shape, element_dtype=dtype)


@translates("TensorArraySplitV3")
def split(handle: object, value: Value, lengths: Value, flow: object) -> TensorList:
    items, count = contents(_flow(flow), value.dtype), p.size(lengths)
    fits = items.length <= count if _grows(handle) else p.equal(items.length, count)
    p.check(fits, "there is not one length for each element of the TensorArray")
    return tensor_lists.split(value, _shape_tensor(None), lengths)


@translates("TensorArrayConcatV3")
def concat(
    handle: object, flow: object, *, dtype: DType, element_shape_except0: shapes.PartialShape
) -> tuple[Value, Value]:
    shape = None if element_shape_except0 is None else [None, *element_shape_except0]
    return tensor_lists.concat_v1(_flow(flow), element_dtype=dtype, element_shape=shape)


@translates("TensorArraySizeV3")
def size(handle: object, flow: object) -> Value:
    return tensor_lists.length(_flow(flow))


@translates("TensorArrayCloseV3")
def close(handle: object) -> None:
    return None
