"""Constants and ops that pass values on."""

from __future__ import annotations

from typing import Any

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.limits import PaddingBudget
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.support.errors import InvalidGraphError

_SMALL_BYTES = 1024


@translates("Const", ignores=["value", "dtype"])
def const(*, node: SourceNode, budget: PaddingBudget) -> Value:
    array = node.constant()
    is_uniform = array.size > 1 and not any(array.strides)
    result = p.broadcast_to(p.constant(array.flat[0], array.dtype), array.shape) if is_uniform else p.constant(array)
    if result.const is not None and not node.load and array.nbytes > _SMALL_BYTES:
        budget.spend(array.nbytes if tensors.is_padded(node.attr("value").tensor, array) else 0)
    return result


@translates("Placeholder", "PlaceholderV2", ignores=["dtype", "shape"])
def placeholder() -> None:
    """The model's own inputs never get here, so this one is inside a function."""
    raise InvalidGraphError("this placeholder cannot be fed.", advice="make it an argument of the function")


@translates("Identity", "IdentityN", "StopGradient", "Snapshot", "PreventGradient", "Print", ignores=["message"])
@translates("PlaceholderWithDefault", ignores=["shape"])
def identity(x: Any) -> Any:
    return x


@translates("NoOp", "PrintV2")
def no_op() -> None:
    return None


@translates("Assert", takes={"condition": Role.SHAPE_ONLY})
def assert_(condition: Value) -> None:
    p.check(condition, "an assertion of the model failed")
