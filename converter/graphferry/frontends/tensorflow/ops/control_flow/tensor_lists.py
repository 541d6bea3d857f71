"""The TensorList ops, which tf.TensorArray is made of."""

from __future__ import annotations

from dataclasses import replace

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.ops.control_flow.gradient_lists import Cleared, Popped
from graphferry.frontends.tensorflow.ops.control_flow.list_passing import ContentsNeeded, Write, WriteOnly, contents
from graphferry.frontends.tensorflow.ops.control_flow.list_storage import (
    OTHER_SHAPE,
    UNKNOWN_SHAPE,
    Sizes,
    TensorList,
    is_given,
    merge_sizes,
    parse_sizes,
    resized,
    sizes_of,
)
from graphferry.frontends.tensorflow.ops.control_flow.ragged_lists import Ragged, RaggedList
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import INT32, DType
from graphferry.oplib.arguments import checked_count, not_negative, scalar
from graphferry.support.errors import ConversionError, InvalidGraphError

_INDEX, _LENGTH = "an index into a list", "the length of a list"


def _with_rows(tensor: Value) -> Value:
    if _element(tensor).rank == 0:
        raise InvalidGraphError("a scalar cannot be split into the elements of a list.")
    return tensor


def _element(item: object) -> Value:
    if not isinstance(item, Value):
        raise ConversionError("a list of lists is not supported.", advice="pad them to tensors")
    return item


def _element_type(node: SourceNode) -> DType | None:
    """None for variants."""
    code = node.attr("element_dtype").type
    return None if schema.type_name(code) == "variant" else tensors.dtype_of(code)


def position_in(items: TensorList | RaggedList, index: Value) -> Value:
    return p.checked_indices(p.as_size(scalar(index, _INDEX)), items.length, _INDEX)


def write_rows(items: TensorList, indices: Value, rows: Value, *, grows: bool) -> TensorList:
    indices = p.as_size(indices)
    if not grows:
        return items.written(p.checked_indices(indices, items.length, _INDEX), rows)
    indices = not_negative(indices, _INDEX)
    return items.with_length(p.maximum(items.length, p.largest(indices, -1) + 1)).written(indices, rows)


def append_rows(items: TensorList, rows: Value) -> TensorList:
    longer = items.joined(items.holding(rows))
    p.check(~is_given(items.capacity) | (longer.length <= items.capacity), "an item is pushed into a full list")
    return longer


@translates("TensorListReserve", ignores=["element_dtype"], takes={"num_elements": Role.SIZE})
def reserve(element_shape: Value, num_elements: Value, *, node: SourceNode) -> TensorList | RaggedList:
    length, dtype = checked_count(num_elements, _LENGTH), _element_type(node)
    return RaggedList.blank(length) if dtype is None else TensorList.blank(dtype, parse_sizes(element_shape), length)


@translates("EmptyTensorList", takes={"element_shape": Role.SIZE})
def empty(element_shape: Value, max_num_elements: Value, *, element_dtype: DType) -> TensorList:
    items = TensorList.blank(element_dtype, parse_sizes(element_shape), p.as_size(0))
    return replace(items, capacity=p.as_size(scalar(max_num_elements, "max_num_elements")))


@translates("TensorListFromTensor")
def from_tensor(tensor: Value | RaggedList, element_shape: Value) -> TensorList | RaggedList:
    if isinstance(tensor, RaggedList):
        return tensor
    return TensorList.blank(_with_rows(tensor).dtype, parse_sizes(element_shape), p.as_size(0)).holding(tensor)


@translates("TensorListScatter")
def scatter_v1(tensor: Value, indices: Value, element_shape: Value) -> TensorList:
    return scatter(tensor, indices, element_shape, p.as_size(-1))


@translates("TensorListScatterV2")
def scatter(tensor: Value, indices: Value, element_shape: Value, num_elements: Value) -> TensorList:
    count = p.as_size(scalar(num_elements, _LENGTH))
    p.check(count >= -1, "the length of a list is negative")
    p.check(~is_given(count) | p.all_(p.as_size(indices) < count), f"{_INDEX} is not in [0, num_elements)")
    items = TensorList.blank(_with_rows(tensor).dtype, parse_sizes(element_shape), p.maximum(count, 0))
    return scatter_into(items, tensor, indices)


@translates("TensorListScatterIntoExistingList")
def scatter_into(handle: object, tensor: Value, indices: Value) -> TensorList:
    cause = "there is not one index for each row that is scattered into a list"
    token = p.check_shape(p.shape_of(indices), [p.dim(_with_rows(tensor), 0)], cause)
    return write_rows(contents(handle, tensor.dtype), p.after(indices, token), tensor, grows=True)


@translates("TensorListSplit")
def split(tensor: Value, element_shape: Value, lengths: Value) -> TensorList:
    declared, inner = parse_sizes(element_shape), sizes_of(_with_rows(tensor), 1)
    merge_sizes(None if declared is None else declared[1:], inner)
    splits = p.row_splits(lengths)
    cause = "the lengths are negative, or do not add up to the rows that are split into a list"
    lengths = p.after(lengths, p.check(p.all_(lengths >= 0) & p.equal(p.last(splits), p.dim(tensor, 0)), cause))
    offsets, column = p.arange(p.largest(lengths, 0)), p.unsqueeze(lengths, axes=[1])
    picks = p.where(offsets < column, p.unsqueeze(p.slice_(splits, [0], [-1]), axes=[1]) + offsets + 1, 0)
    count = p.dim(lengths, 0)
    sizes = p.concat(column, p.broadcast_to(p.vector(inner), [count, len(inner)]), axis=1)
    rows = p.gather(p.prepend_zero_row(tensor), picks)
    return TensorList(tensor.dtype, declared, count, p.as_size(-1), rows, sizes, uniform=False, complete=True)


@translates("TensorListSetItem")
def set_item(handle: object, index: Value, item: Value | Ragged, *, resize_if_index_out_of_bounds: bool) -> object:
    if isinstance(handle, RaggedList) and isinstance(item, Ragged) and not resize_if_index_out_of_bounds:
        return handle.written(position_in(handle, index), item)
    item = _element(item)
    if isinstance(handle, WriteOnly):
        position = p.as_size(scalar(index, _INDEX))
        return handle.after(Write(position, item, resize_if_index_out_of_bounds))
    if resize_if_index_out_of_bounds:
        return write_rows(contents(handle, item.dtype), p.reshape(index, [1]), p.unsqueeze(item, axes=[0]), grows=True)
    if isinstance(handle, Cleared):
        return handle.written(position_in(handle.whole, index), item)
    items = contents(handle, item.dtype)
    return items.with_item(position_in(items, p.reshape(index, [])), item)


@translates("TensorListPushBack")
def push_back(handle: object, tensor: Value) -> object:
    if isinstance(handle, WriteOnly):
        return handle.after(Write(None, _element(tensor)))
    rows = p.unsqueeze(_element(tensor), axes=[0])
    return append_rows(contents(handle, tensor.dtype), rows)


@translates("TensorListPopBack")
def pop_back(handle: object, element_shape: Value, *, element_dtype: DType) -> tuple[object, Value]:
    if isinstance(handle, WriteOnly):
        raise ContentsNeeded(handle, pops=True)
    items = contents(handle.whole if isinstance(handle, Popped) else handle, element_dtype)
    count = handle.length if isinstance(handle, Popped) else items.length
    last = p.after(p.maximum(count - 1, 0), p.check(count > 0, "an item is popped from an empty list"))
    # Unlike GetItem, this does not take an unwritten element's shape from the others.
    top = items if items.complete else items.picked(p.reshape(last, [1]))
    item = top.item(last if items.complete else p.as_size(0), parse_sizes(element_shape))
    if isinstance(handle, Popped):
        return replace(handle, length=last, pops=handle.pops + 1), item
    return items.first(last), item


@translates("TensorListResize")
def resize(handle: object, size: Value) -> TensorList:
    return contents(handle).with_length(checked_count(size, _LENGTH))


@translates("TensorListConcatLists")
def concat_lists(first: object, second: object, *, element_dtype: DType) -> TensorList:
    head, tail = contents(first, element_dtype), contents(second, element_dtype)
    if (head.declared is None) != (tail.declared is None):
        raise InvalidGraphError(f"{OTHER_SHAPE}.")
    p.check_shape(head.declared or [], tail.declared or [], OTHER_SHAPE)
    return head.joined(tail)


@translates("TensorListLength")
def length(handle: object) -> Value:
    return p.cast((handle if isinstance(handle, RaggedList) else contents(handle)).length, INT32)


@translates("TensorListElementShape")
def element_shape_(handle: object, *, shape_type: DType) -> Value:
    declared = contents(handle).declared
    return p.cast(p.as_size(-1) if declared is None else p.vector(declared), shape_type)


@translates("TensorListGetItem", ignores=["element_dtype"], takes={"index": Role.INDEX})
def get_item(handle: object, index: Value, element_shape: Value, *, node: SourceNode) -> Value | Ragged:
    if isinstance(handle, RaggedList):
        return handle.item(position_in(handle, index))
    if isinstance(handle, Cleared):
        return handle.item(position_in(contents(handle.whole, _element_type(node)), index))
    items = contents(handle, _element_type(node))
    return items.item(position_in(items, index), parse_sizes(element_shape))


@translates("TensorListGather", takes={"indices": Role.INDEX})
def gather(handle: object, indices: Value, element_shape: Value, *, element_dtype: DType) -> Value:
    items = contents(handle, element_dtype)
    picks = p.checked_indices(p.flatten(indices), items.length, _INDEX)
    return items.picked(picks).stacked(parse_sizes(element_shape))


@translates("TensorListStack", ignores=["element_dtype"])
def stack(handle: object, element_shape: Value, *, node: SourceNode, num_elements: int) -> Value | RaggedList:
    items = handle if isinstance(handle, RaggedList) else contents(handle, _element_type(node))
    fits = p.equal(items.length, num_elements) | (num_elements == -1)
    token = p.check(fits, f"the list does not have {num_elements} elements")
    if isinstance(items, RaggedList):
        return items
    rows = items.stacked(parse_sizes(element_shape))
    if num_elements == -1:
        return rows
    return p.reshape(rows, [p.after(p.as_size(num_elements), token), p.dims(rows, 1)])


@translates("TensorListConcat")
def concat_v1(handle: object, *, element_dtype: DType, element_shape: shapes.PartialShape) -> tuple[Value, Value]:
    sizes = None if element_shape is None else tuple(p.as_size(d if isinstance(d, int) else -1) for d in element_shape)
    return _concat(contents(handle, element_dtype), sizes, p.vector([]))


@translates("TensorListConcatV2")
def concat(handle: object, element_shape: Value, leading_dims: Value, *, element_dtype: DType) -> tuple[Value, Value]:
    return _concat(contents(handle, element_dtype), parse_sizes(element_shape), leading_dims)


def _concat(items: TensorList, wanted: Sizes, leading_dims: Value) -> tuple[Value, Value]:
    """The elements joined along their first dimension, and that dimension of each."""
    known = merge_sizes(items.declared, wanted)
    items = items if known is None or items.rows is not None else items.with_rank(len(known))
    if items.rows is None:
        raise InvalidGraphError(f"{UNKNOWN_SHAPE}.")
    if items.rows.rank < 2:
        raise InvalidGraphError("the scalars of a list cannot be concatenated.")
    rows = resized(items.rows, items.common_sizes(wanted, start=1), 2)
    if items.uniform and items.complete:
        return p.merge_leading(rows, 2), p.full([items.length], p.dim(rows, 1))
    lengths = items.column(0)
    if not items.complete:
        lengths = _fill_lengths(lengths, p.as_size(-1) if known is None else known[0], leading_dims)
        rows = resized(rows, [p.largest(lengths, 0)], 1)
    is_element = p.arange(p.dim(rows, 1)) < p.unsqueeze(lengths, axes=[1])
    return p.gather(p.merge_leading(rows, 2), p.nonzero(p.flatten(is_element))), lengths


def _fill_lengths(lengths: Value, declared: Value, leading_dims: Value) -> Value:
    """An unwritten element is as long as is declared, else as `leading_dims` says, else as all the others."""
    longest, count = p.largest(lengths, -1), p.dim(lengths, 0)
    shared = p.where(p.all_(p.equal(lengths, longest) | ~is_given(lengths)), longest, -1)
    fallback = p.where(p.equal(p.size(leading_dims), 0), shared, -1)
    listed = p.slice_(p.concat(leading_dims, p.full([count], fallback), axis=0), [0], [count])
    filled = p.where(is_given(lengths), lengths, p.where(is_given(declared), declared, listed))
    return p.after(filled, p.check(filled >= 0, "the length of an unwritten element of a list is unknown"))
