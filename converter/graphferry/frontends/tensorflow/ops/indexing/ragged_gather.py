"""RaggedGather, a level at a time and with no loop over rows."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.row_partitions import checked_splits
from graphferry.support.errors import InvalidGraphError


@translates("RaggedGather", takes={"params_nested_splits": Role.SPLITS, "indices": Role.INDEX})
def ragged_gather(
    nested_splits: list[Value], values: Value, indices: Value, *, OUTPUT_RAGGED_RANK: int
) -> tuple[list[Value], Value]:
    index_rank = OUTPUT_RAGGED_RANK - len(nested_splits) + 1
    if index_rank < 0 or not nested_splits:
        raise InvalidGraphError(f"OUTPUT_RAGGED_RANK {OUTPUT_RAGGED_RANK} is too small for these params.")
    p.check(
        p.equal(p.rank(indices), index_rank),
        f"indices must have rank {index_rank} for this OUTPUT_RAGGED_RANK",
    )
    p.check(p.rank(values) > 0, "the values of a ragged tensor cannot be a scalar")
    dtype = nested_splits[0].dtype
    result_splits = [
        p.arange(p.product(p.dims(indices, 0, axis)) + 1) * p.dim(indices, axis) for axis in range(1, index_rank)
    ]
    rows = p.flatten(indices)
    for splits, below in zip(nested_splits, [*nested_splits[1:], values], strict=True):
        splits = checked_splits(splits, p.dim(below, 0), may_start_late=True, may_stop_short=True)
        rows = p.checked_indices(rows, p.dim(splits, 0) - 1, "a row index")
        starts = p.gather(splits, rows)
        result_splits.append(p.row_splits(p.gather(splits, rows + 1) - starts))
        rows = p.ranges(starts, result_splits[-1])
    # A scalar index picks one row, which needs no outer splits.
    kept = result_splits[1:] if index_rank == 0 else result_splits
    return [p.cast(splits, dtype) for splits in kept], p.gather(values, rows)
