"""RaggedGather, a level at a time and with no loop over rows."""

from __future__ import annotations

from graphferry.errors import InvalidGraphError
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.translators.registry import translates


def _checked_splits(splits: Value, limit: Value) -> Value:
    token = p.check(p.equal(p.rank(splits), 1), "row splits must be a vector")
    splits = p.flatten(splits)
    token += p.check(p.dim(splits, 0) > 0, "row splits are empty")
    token += p.check(p.slice_(splits, [0], [1]) >= 0, "row splits are negative")
    token += p.check(p.slice_(splits, [0], [-1]) <= p.slice_(splits, [1], [p.END]), "row splits are not sorted")
    token += p.check(p.as_size(p.slice_(splits, [-1], [p.END])) <= limit, "row splits point past the values")
    return p.after(splits, token)


@translates("RaggedGather")
@p.counting()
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
        p.cast(p.arange(p.product(p.dims(indices, 0, axis)) + 1) * p.dim(indices, axis), dtype)
        for axis in range(1, index_rank)
    ]
    rows = p.flatten(indices)
    for splits, below in zip(nested_splits, [*nested_splits[1:], values], strict=True):
        splits = _checked_splits(splits, p.dim(below, 0))
        rows = p.checked_indices(rows, p.dim(splits, 0) - 1, "a row index")
        starts = p.gather(splits, rows)
        result_splits.append(p.row_splits(p.gather(splits, rows + 1) - starts))
        rows = p.ranges(starts, result_splits[-1])
    # A scalar index picks one row, which needs no outer splits.
    return result_splits[index_rank == 0 :], p.gather(values, rows)
