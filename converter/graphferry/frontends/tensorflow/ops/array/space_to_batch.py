"""SpaceToBatch and BatchToSpace."""

from __future__ import annotations

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.oplib.blocks import batch_to_space, space_to_batch

translates("SpaceToBatchND")(space_to_batch)
translates("BatchToSpaceND")(batch_to_space)


@translates("SpaceToBatch")
def space_to_batch_2d(x: Value, paddings: Value, *, block_size: int) -> Value:
    return space_to_batch(x, p.vector([block_size] * 2), paddings)


@translates("BatchToSpace")
def batch_to_space_2d(x: Value, crops: Value, *, block_size: int) -> Value:
    return batch_to_space(x, p.vector([block_size] * 2), crops)
