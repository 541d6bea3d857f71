"""Look at what made a value. Libraries order the factors of a product as they like, so those are compared as sets."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from graphferry.ir import Symbol, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import functions as f

DEEPEST_PRODUCT = 4  # no spelling nests its products deeper


def operands(x: Value, *ops: Primitive[..., Any]) -> tuple[Value, ...]:
    """The inputs of the node that makes `x`, if it is of one of these primitives."""
    return x.node.inputs if x.node is not None and x.node.primitive in ops else ()


def either_order(x: Value, *ops: Primitive[..., Any]) -> list[tuple[Value, ...]]:
    """The two operands of a commutative primitive, both ways round."""
    pair = operands(x, *ops)
    return [pair, pair[::-1]] if pair else []


def number_of(x: Value) -> float | None:
    return float(x.const) if x.const is not None and x.shape == () else None


def same_numbers(x: Value) -> Value:
    """The first tensor with these integers in this order."""
    while inner := operands(x, p.after, p.convert, p.reshape, p.squeeze, p.unsqueeze):
        if inner[0].dtype not in dtypes.INTEGERS or not inner[0].within(*dtypes.limits(x.dtype)):
            break
        x = inner[0]
    return x


def entry(vector: Value, position: int) -> Value | None:
    """Where one element of a vector of single numbers was made."""
    parts = operands(same_numbers(vector), p.concat)
    if not parts or any(part.shape != (1,) for part in parts):
        return None
    x = same_numbers(parts[position])
    whole, index = operands(x, p.gather) or (None, None)
    if whole is not None and index is not None and index.shape == () and index.const is not None:
        return entry(whole, int(index.const))
    return x


def one_less_than(x: Value) -> Symbol | None:
    size, one = operands(same_numbers(x), p.sub) or (None, None)
    if size is None or one is None or number_of(one) != 1 or size.elements is None or size.shape != ():
        return None
    return found if isinstance(found := size.elements.item(), Symbol) else None


def _close(have: float | None, want: float) -> bool:
    return have is not None and math.isclose(have, want, rel_tol=1e-6)


@dataclass
class Product:
    scale: float = 1.0
    factors: list[Value] = field(default_factory=list)
    divisors: list[Value] = field(default_factory=list)

    def is_(self, scale: float, *factors: Value) -> bool:
        same = sorted(map(id, self.factors)) == sorted(map(id, factors))
        return same and not self.divisors and _close(self.scale, scale)


def product_of(x: Value, whole: Value | None = None) -> Product:
    """`x` taken apart into its factors, of which `whole` stays in one piece."""
    found = Product()

    def take(x: Value, depth: int) -> None:
        op = x.node.primitive if x.node is not None and x is not whole and depth else None
        parts = x.node.inputs if x.node is not None else ()
        if (number := number_of(x)) is not None:
            found.scale *= number
        elif op is p.mul or op is p.neg:
            found.scale *= -1 if op is p.neg else 1
            for part in parts:
                take(part, depth - 1)
        elif op is p.div:
            take(parts[0], depth - 1)
            if divisor := number_of(parts[1]):
                found.scale /= divisor
            else:
                found.divisors.append(parts[1])
        elif op is f.power and (times := number_of(parts[1])) in (2, 3):
            found.factors.extend([parts[0]] * int(times or 0))
        else:
            found.factors.append(x)

    take(x, DEEPEST_PRODUCT)
    return found


def looked_through(x: Value, *ops: Primitive[..., Any]) -> Value:
    """The value that `x` is made from by any run of these primitives, each on its first operand."""
    while inner := operands(x, *ops):
        x = inner[0]
    return x
