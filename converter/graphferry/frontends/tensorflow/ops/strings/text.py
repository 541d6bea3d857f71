"""Ops that measure, cut, join and recase strings."""

from __future__ import annotations

from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import stable_order
from graphferry.ir.dtypes import INT32, STRING
from graphferry.ir.primitives.strings import MOST_BYTES
from graphferry.oplib.arguments import checked_count, known_ints
from graphferry.oplib.row_partitions import occurrences
from graphferry.oplib.strings import letter_case, utf8
from graphferry.oplib.strings import vectors as v
from graphferry.oplib.strings.spans import Spans, join_rows_with, join_with, stripped
from graphferry.support.errors import ConversionError, InvalidGraphError


def raw(attribute: str) -> bytes:
    """A string attribute's own bytes."""
    return attribute.encode(errors="surrogateescape")


def known_bytes(value: Value, what: str) -> bytes:
    """An input that has to be one string, known at conversion."""
    if value.const is None:
        raise ConversionError(f"{what} is known only at run time.", advice="export the model with a constant there")
    if value.shape != ():
        raise InvalidGraphError(f"{what} must be a scalar, but it is {value}.")
    return bytes(value.const.item())


def _broadcast(*tensors: Value) -> list[Value]:
    model = sum((p.zeros(p.shape_of(x), INT32) for x in tensors), v.int32(0))
    return [p.broadcast_to(x, p.shape_of(model)) for x in tensors]


def add_strings(x: Value, y: Value) -> Value:
    x, y = _broadcast(x, y)
    return join_with([Spans.of(x), Spans.of(y)], b"").strings(like=x)


@translates("StringJoin")
def string_join(inputs: list[Value], *, separator: str) -> Value:
    """Scalars broadcast; other inputs have one shape."""
    if not inputs:
        return p.zero(STRING)
    arrays = [x for x in inputs if x.rank] or inputs
    token = sum((p.check_same_shape(arrays[0], x, "the inputs differ in shape") for x in arrays[1:]), p.passed())
    size = [p.after(p.size(arrays[0]), token)]
    fit = {True: p.reshape, False: p.broadcast_to}
    columns = [Spans.of(x).moved(lambda offsets, x=x: fit[x.rank > 0](offsets, size)) for x in inputs]  # type: ignore[misc]
    return join_with(columns, raw(separator)).strings(like=arrays[0])


@translates("ReduceJoin")
def reduce_join(inputs: Value, indices: Value, *, keep_dims: bool, separator: str) -> Value:
    """The axis that is named first changes fastest."""
    axes = [shapes.normalize_axis(axis, inputs.rank) for axis in known_ints(indices, "an axis")]
    if len(set(axes)) < len(axes):
        raise InvalidGraphError(f"the axes {axes} name a dimension twice.")
    kept = [axis for axis in range(inputs.rank) if axis not in axes]
    ordered = p.transpose(inputs, perm=[*kept, *reversed(axes)])
    shape, width = p.dims(ordered, 0, len(kept)), v.int32(p.product(p.dims(ordered, len(kept))))
    splits = p.arange(v.int32(p.product(shape)) + 1) * width
    joined = p.reshape(join_rows_with(Spans.of(ordered), splits, raw(separator)).strings(), shape)
    return p.unsqueeze(joined, axes=axes) if keep_dims else joined


@translates("UnsortedSegmentJoin")
def unsorted_segment_join(inputs: Value, segment_ids: Value, num_segments: Value, *, separator: str) -> Value:
    count, rest = checked_count(num_segments, "num_segments"), p.dims(inputs, segment_ids.rank)
    token = p.check_shape(p.dims(inputs, 0, segment_ids.rank), p.shape_of(segment_ids), "the ids do not fit the inputs")
    width = v.int32(p.after(p.product(rest), token))
    ids = p.checked_indices(p.flatten(segment_ids), count, "a segment id")
    total = v.int32(count) * width
    owners = p.checked_indices(p.flatten(p.unsqueeze(v.int32(ids) * width, axes=[1]) + p.arange(width)), total)
    order = stable_order(owners)
    pieces, owners = Spans.of(inputs).take(order), p.gather(owners, order)
    # TensorFlow writes no separator while a segment's text is still empty.
    filled, starts = v.counts_before(pieces.lengths > 0), p.gather(p.row_splits(occurrences(owners, total)), owners)
    kept = p.nonzero(p.slice_(filled, [1], [p.END]) > p.gather(filled, starts))
    joined = join_rows_with(pieces.take(kept), p.row_splits(occurrences(p.gather(owners, kept), total)), raw(separator))
    return p.reshape(joined.strings(), [count, rest])


@translates("StringLength")
def string_length(strings: Value, *, unit: str) -> Value:
    text = Spans.of(strings)
    if unit == "BYTE":
        return p.reshape_like(text.lengths, strings)
    before = v.counts_before(utf8.starts_a_character(text.data))
    return p.reshape_like(p.gather(before, text.ends) - p.gather(before, text.begins), strings)


@translates("Substr")
def substr(strings: Value, pos: Value, length: Value, *, unit: str) -> Value:
    """A negative length takes all the bytes that are left, but no characters."""
    p.check_same_shape(pos, length, "pos and len differ in shape")
    strings, pos, length = _broadcast(strings, pos, length)
    pos, length = (v.int32(p.minimum(p.maximum(p.flatten(x), -MOST_BYTES - 1), MOST_BYTES)) for x in (pos, length))
    text = Spans.of(strings)
    chars = None if unit == "BYTE" else utf8.decode(text)
    firsts = v.but_last(chars.splits) if chars else text.begins
    sizes = v.differences(chars.splits) - 1 if chars else text.lengths
    ok = (pos >= -sizes) & (pos <= sizes)
    token = p.check(ok & ((pos >= 0) | (length >= 0)) if chars else ok, "pos is out of range for a string")
    start = p.after(p.where(pos < 0, pos + sizes, pos), token)
    stop = p.where(length < 0, start if chars else sizes, p.minimum(start + length, sizes))
    if chars is None:
        return text.cut(firsts + start, firsts + stop).strings(like=strings)
    places = (p.checked_indices(firsts + x, p.size(chars.offsets)) for x in (start, stop))
    begins, ends = (p.gather(chars.offsets, each) for each in places)
    return Spans(begins, ends - begins, chars.data & 0xFF).strings(like=strings)


@translates("StringStrip")
def string_strip(strings: Value) -> Value:
    return stripped(Spans.of(strings)).strings(like=strings)


@translates("StringLower", "StringUpper")
def change_case(strings: Value, *, encoding: str, node: SourceNode) -> Value:
    if encoding not in ("", "utf-8"):
        raise InvalidGraphError(f"{node.op} cannot have the encoding '{encoding}'.", advice="use '' or 'utf-8'")
    recase = letter_case.unicode_case if encoding else letter_case.ascii_case
    return recase(Spans.of(strings), "lower" if node.op == "StringLower" else "upper").strings(like=strings)
