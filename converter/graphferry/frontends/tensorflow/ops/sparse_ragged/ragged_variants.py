"""Packing a ragged tensor, or each of its rows, into a variant, and back."""

from __future__ import annotations

from graphferry.frontends.tensorflow.ops.control_flow.ragged_lists import Ragged, RaggedList
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import DType
from graphferry.oplib.row_partitions import checked_splits
from graphferry.support.errors import ConversionError, InvalidGraphError


@translates("RaggedTensorToVariant")
def to_variant(nested_splits: list[Value], values: Value, *, batched_input: bool) -> Ragged | RaggedList:
    totals = [*(p.dim(splits, 0) - 1 for splits in nested_splits[1:]), p.dim(values, 0)] if nested_splits else []
    ragged = Ragged(list(map(checked_splits, nested_splits, totals)), values)
    if not batched_input:
        return ragged
    if not nested_splits:
        if values.rank < 2:
            raise InvalidGraphError("the rows of a batched ragged tensor cannot be scalars.")
        ragged = Ragged([p.arange(p.dim(values, 0) + 1) * p.dim(values, 1)], p.merge_leading(values, 2))
    return RaggedList(ragged.count, ragged)


@translates("RaggedTensorFromVariant")
def from_variant(
    encoded: object, *, input_ragged_rank: int, output_ragged_rank: int, Tvalues: DType, Tsplits: DType
) -> tuple[list[Value], Value]:
    if not isinstance(encoded, Ragged | RaggedList):
        raise ConversionError("this op needs ragged tensors that the model itself has packed.")
    if isinstance(encoded, RaggedList) and encoded.store is None:
        p.check(p.equal(encoded.length, 0), "nothing is written to a list of ragged tensors")
        return [p.constant([0], Tsplits)] * output_ragged_rank, p.zeros([0], Tvalues)
    is_batch = isinstance(encoded, RaggedList)
    ragged = encoded.stacked() if isinstance(encoded, RaggedList) else encoded
    ranks_fit = output_ragged_rank == len(ragged.splits) and input_ragged_rank in (-1, output_ragged_rank - is_batch)
    if not ranks_fit or ragged.values.dtype != Tvalues:
        raise InvalidGraphError("the ragged tensor was packed with another type or ragged rank.")
    if is_batch and ragged.values.rank > 1:
        # TensorFlow then gives flat values of shape [0], against the rank that it has declared.
        p.check(ragged.count > 0, "without a row, the dense dimensions of a ragged tensor are unknown")
    return [p.cast(splits, Tsplits) for splits in ragged.splits], ragged.values
