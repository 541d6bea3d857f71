"""StableHLO broadcasts every operand in an op of its own. Here that waits until something needs the whole tensor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.layout import Vector, as_dims


@dataclass(frozen=True)
class Broadcast:
    compact: Value  # which broadcasts to the sizes as in NumPy
    sizes: Value


Held: TypeAlias = Value | Broadcast


def broadcast(compact: Value, sizes: Vector) -> Held:
    """Only a dimension that is known to be 1 can grow."""
    sizes = p.vector(sizes)
    wanted = as_dims(sizes)
    assert wanted is not None
    if compact.rank == len(wanted) and all(a != 1 or b == 1 for a, b in zip(compact.dims, wanted, strict=True)):
        return compact
    return Broadcast(compact, sizes)


def compact_of(x: Held) -> Value:
    return x.compact if isinstance(x, Broadcast) else x


def whole(x: Held) -> Value:
    if isinstance(x, Value):
        return x
    wanted = as_dims(x.sizes) or []
    added = len(wanted) - x.compact.rank
    if wanted == [1] * added + list(x.compact.dims):
        return p.unsqueeze(x.compact, axes=range(added))
    return p.broadcast_to(x.compact, x.sizes)


def shaped_as(result: Value, operands: Sequence[Held]) -> Held:
    """An element-wise op's result. The operands all have its shape, but for scalars such as the bounds of a clamp."""
    tensors = [x for x in operands if isinstance(x, Broadcast) or x.rank]
    if not tensors or any(isinstance(x, Value) and x.shape == result.shape for x in tensors):
        return result
    return broadcast(result, tensors[0].sizes if isinstance(tensors[0], Broadcast) else p.shape_of(tensors[0]))
