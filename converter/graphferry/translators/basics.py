"""Constants and ops that pass values on."""

from __future__ import annotations

from typing import Any

from graphferry.errors import InvalidGraphError
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.readers.graph import SourceNode
from graphferry.translators.registry import translates


@translates("Const", ignores=["value", "dtype"])
def const(*, node: SourceNode) -> Value:
    array = node.constant()
    if array.size > 1 and not any(array.strides):
        return p.broadcast_to(p.constant(array.flat[0], array.dtype), array.shape)
    return p.constant(array)


@translates("Placeholder", "PlaceholderV2", ignores=["dtype", "shape"])
def placeholder() -> None:
    """The model's own inputs never get here, so this one is inside a function."""
    raise InvalidGraphError("this placeholder cannot be fed.", advice="make it an argument of the function")


@translates("Identity", "IdentityN", "StopGradient", "Snapshot", "PreventGradient", ignores=["message"])
@translates("PlaceholderWithDefault", ignores=["shape"])
def identity(x: Any) -> Any:
    return x


@translates("NoOp")
def no_op() -> None:
    return None


@translates("Assert")
def assert_(condition: Value) -> None:
    p.check(condition, "an assertion of the model failed")
