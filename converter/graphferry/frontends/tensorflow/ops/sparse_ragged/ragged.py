"""Ragged tensors: ranges, and the ways to dense and sparse tensors."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.composites.sortedness import is_sorted
from graphferry.ir.dtypes import DType
from graphferry.ir.primitives.functions import abs_, ceil
from graphferry.oplib.arguments import as_vector, checked_count, entries
from graphferry.oplib.row_partitions import checked_splits, occurrences, row_lengths, rows_and_places
from graphferry.support.errors import ConversionError, InvalidGraphError


def _range_lengths(starts: Value, limits: Value, deltas: Value) -> Value:
    if starts.dtype in dtypes.FLOATS:
        lengths = p.where(p.where(deltas > 0, limits < starts, limits > starts), 0, (limits - starts) / deltas)
        fits = lengths < 2**31
        p.check(fits, "a range is too long")
        return p.as_size(ceil(p.where(fits, lengths, 0)))
    starts, limits, deltas = map(p.as_size, (starts, limits, deltas))
    distances = p.where(deltas > 0, limits - starts, starts - limits)
    return p.where(distances > 0, -(-p.maximum(distances, 0) // p.maximum(abs_(deltas), 1)), 0)


@translates("RaggedRange", takes={"starts": Role.SIZE, "limits": Role.SIZE, "deltas": Role.SIZE})
def ragged_range(starts: Value, limits: Value, deltas: Value, *, Tsplits: DType) -> tuple[Value, Value]:
    if max(starts.rank, limits.rank, deltas.rank) > 1:
        raise InvalidGraphError("starts, limits and deltas must be scalars or vectors.")
    vectors = [x for x in (starts, limits, deltas) if x.rank]
    for other in vectors[1:]:
        p.check_same_shape(vectors[0], other, "starts, limits and deltas differ in shape")
    shape = p.shape_of(vectors[0]) if vectors else p.vector([1])
    token = p.check(p.not_equal(deltas, 0), "a delta is 0")
    lengths = p.after(p.broadcast_to(_range_lengths(starts, limits, deltas), shape), token)
    splits = p.row_splits(lengths)
    rows, places = rows_and_places(splits)
    if starts.dtype in dtypes.INTEGERS:
        start, delta = (p.gather(x, rows) if x.rank else x for x in (starts, deltas))
        return p.cast(splits, Tsplits), start + p.cast(places, starts.dtype) * delta
    # TensorFlow adds the delta again and again, which rounds otherwise than a product does.
    width = p.largest(lengths, 1)
    start, delta = (p.unsqueeze(p.broadcast_to(x, shape), axes=[1]) for x in (starts, deltas))
    sums = p.cumsum(p.where(p.equal(p.arange(width), 0), start, delta), axis=1)
    return p.cast(splits, Tsplits), p.gather(p.flatten(sums), rows * width + places)


@translates("RaggedTensorToSparse", takes={"rt_nested_splits": Role.SPLITS})
def ragged_to_sparse(nested_splits: list[Value], values: Value) -> tuple[Value, Value, Value]:
    totals = [*(p.dim(splits, 0) - 1 for splits in nested_splits), p.dim(values, 0)]
    levels = [checked_splits(splits, total) for splits, total in zip(nested_splits, totals[1:], strict=True)]
    shape = [totals[0], *(p.largest(row_lengths(splits), 0) for splits in levels), p.dims(values, 1)]
    # A dense dimension is a level whose rows are all of one length.
    levels += [p.arange(p.product(p.dims(values, 0, a)) + 1) * p.dim(values, a) for a in range(1, values.rank)]
    columns = [p.arange(totals[0])]
    for splits in levels:
        rows, places = rows_and_places(splits)
        columns = [*(p.gather(column, rows) for column in columns), places]
    return p.stack(columns, 1), p.flatten(values), p.vector(shape)


def _as_splits(partitions: list[Value], kinds: list[str], value_count: Value) -> list[Value]:
    """The checked row splits of each ragged dimension."""
    count = None
    if kinds[:1] == ["FIRST_DIM_SIZE"]:
        count, partitions, kinds = checked_count(partitions[0], "the number of rows"), partitions[1:], kinds[1:]
    if not kinds or len(kinds) != len(partitions) or (count is None and kinds[0] == "VALUE_ROWIDS"):
        raise InvalidGraphError("row_partition_types does not describe a ragged tensor.")
    if unknown := set(kinds) - {"ROW_SPLITS", "VALUE_ROWIDS"}:
        raise ConversionError(f"the row partition {unknown.pop()} is not supported.", advice="use row splits")
    levels = []
    for partition, kind in zip(partitions, kinds, strict=True):
        if kind == "VALUE_ROWIDS":
            assert count is not None
            rows = p.checked_indices(as_vector(partition, "row ids"), count, "a row id")
            p.check(is_sorted(rows), "row ids are not sorted")
            partition = p.row_splits(occurrences(rows, count))
        levels.append(partition)
        count = p.as_size(p.largest(partition, 0))
    totals = [*(p.dim(splits, 0) - 1 for splits in levels[1:]), value_count]
    return [checked_splits(splits, total, may_stop_short=True) for splits, total in zip(levels, totals, strict=True)]


@translates("RaggedTensorToTensor", takes={"shape": Role.SIZE})
def ragged_to_tensor(
    shape: Value, values: Value, default_value: Value, partitions: list[Value], *, row_partition_types: list[str]
) -> Value:
    """One gather. At each level, the row after the last stands for padding."""
    levels = _as_splits(partitions, row_partition_types, p.dim(values, 0))
    counts = [*(p.dim(splits, 0) - 1 for splits in levels), p.dim(values, 0)]
    sizes = [counts[0], *(p.largest(row_lengths(splits), 0) for splits in levels)]
    if shape.rank:
        asked = entries(shape, "shape", len(levels) + values.rank)
        sizes = [p.where(wanted < 0, size, wanted) for wanted, size in zip(asked, sizes, strict=False)]
        inner = p.vector(asked[len(sizes) :])
        p.check(
            (inner < 0) | p.equal(inner, p.dims(values, 1)), "shape does not fit the dense dimensions of the values"
        )
    rows = p.minimum(p.arange(sizes[0]), counts[0])
    for splits, width, padding in zip(levels, sizes[1:], counts[1:], strict=True):
        rows = p.unsqueeze(rows, axes=[-1])
        ends = p.concat(p.slice_(splits, [1], [p.END]), p.vector([0]), axis=0)
        below = p.gather(splits, rows) + p.arange(width)
        rows = p.where(below < p.gather(ends, rows), below, padding)
    return p.gather(p.concat(values, p.broadcast_to(default_value, [1, p.dims(values, 1)]), axis=0), rows)
