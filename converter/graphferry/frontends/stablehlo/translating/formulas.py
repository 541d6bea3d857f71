"""A region as text, so that JAX's few combiners and comparators can be told by comparing strings."""

from __future__ import annotations

from collections.abc import Mapping

from graphferry.frontends.stablehlo.reading.module import Block, Tensor

_LONGEST = 2000  # characters; none of JAX's is longer
_COMBINERS = ("add", "multiply", "maximum", "minimum", "and", "or", "xor")


def formula(tensor: Tensor, names: Mapping[Tensor, str], depth: int = 12) -> str | None:
    """Such as `select(LT(a,0.0),b,a)`, in the parameters that have `names`. None if it reads anything else."""
    op = tensor.op
    if tensor in names or op is None or not depth:
        return names.get(tensor)
    if op.kind == "stablehlo.constant":
        return None if tensor.shape else str(op.attributes["value"])
    if op.kind == "stablehlo.convert" and op.operands[0].dtype == tensor.dtype:
        return formula(op.operands[0], names, depth - 1)
    name = op.kind.removeprefix("stablehlo.")
    if name == "compare":
        is_total = op.attributes.get("compare_type") == "TOTALORDER"
        name = op.attributes["comparison_direction"] + ("_TOTAL" if is_total else "")
    elif op.attributes or name in ("convert", "bitcast_convert"):
        name += f"{op.attributes}{tensor.type}"
    operands = []
    for operand in op.operands:
        if (text := formula(operand, names, depth - 1)) is None or len(text) > _LONGEST:
            return None
        operands.append(text)
    return f"{name}({','.join(operands)})"


def formulas_of(region: Block) -> list[str | None]:
    """Of its results, with the parameters named a, b, c and so on."""
    names = {tensor: chr(ord("a") + position) for position, tensor in enumerate(region.parameters)}
    return [formula(tensor, names) for tensor in region.results]


def combiner_of(region: Block) -> str | None:
    """The name of the one commutative op that it applies to its two parameters."""
    found = formulas_of(region)
    return next((name for name in _COMBINERS if found in ([f"{name}(a,b)"], [f"{name}(b,a)"])), None)
