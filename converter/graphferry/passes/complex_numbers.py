"""Replace complex tensors by their real and imaginary parts, since neither target has the type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from graphferry.errors import ConversionError
from graphferry.ir import Graph, Node, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.building import Primitive, parameter
from graphferry.ir.dtypes import COMPLEXES, DType
from graphferry.passes.rewriter import Pair, Rewriter, Rewritten

Rule = TypeVar("Rule", bound=Callable[..., Any])
_RULES: dict[Primitive[..., Any], Callable[..., Any]] = {}


def on_complex(op: Primitive[..., Any]) -> Callable[[Rule], Rule]:
    """Register how `op` works when its complex operands are pairs."""

    def register(rule: Rule) -> Rule:
        _RULES[op] = rule
        return rule

    return register


def linear(op: Primitive[..., Any]) -> Callable[..., Pair]:
    """The rule for an operation that treats both parts alike."""

    def rule(*inputs: Rewritten, **attrs: Any) -> Pair:
        if attrs.get("kind", attrs.get("reduce", "sum")) != "sum":
            raise _unsupported(f"{attrs.get('kind', attrs.get('reduce'))} reduction")
        halves = ([getattr(x, half) if isinstance(x, Pair) else x for x in inputs] for half in ("first", "second"))
        return Pair(*(op(*operands, **attrs) for operands in halves))

    return rule


def bilinear(op: Primitive[..., Any]) -> Callable[..., Pair]:
    """The rule for a product."""

    def rule(a: Pair, b: Pair, **attrs: Any) -> Pair:
        return Pair(
            op(a.first, b.first, **attrs) - op(a.second, b.second, **attrs),
            op(a.first, b.second, **attrs) + op(a.second, b.first, **attrs),
        )

    return rule


def _unsupported(what: str) -> ConversionError:
    return ConversionError(
        f"{what} of complex numbers is not supported.", advice="compute it on tf.math.real and tf.math.imag"
    )


def _broadcast_parts(real: Value, imag: Value) -> Pair:
    if real.shape is not None and real.shape == imag.shape:
        return Pair(real, imag)
    shape = p.shape_of(real + imag)
    return Pair(p.broadcast_to(real, shape), p.broadcast_to(imag, shape))


_linear: list[Primitive[..., Any]] = [p.add, p.sub, p.neg, p.reduce, p.cumsum, p.scatter]
_RULES.update({op: linear(op) for op in _linear})
_RULES[p.mul] = bilinear(p.mul)
_RULES[p.complex_] = _broadcast_parts
_RULES[p.real] = lambda x: x.first
_RULES[p.imag] = lambda x: x.second
_RULES[p.shape_of] = lambda x: p.shape_of(x.first)
_RULES[p.equal] = lambda a, b: p.equal(a.first, b.first) & p.equal(a.second, b.second)


@on_complex(p.div)
def _divide(a: Pair, b: Pair) -> Pair:
    # Scaling first keeps the squares of large and small divisors in range.
    scale = p.maximum(p.maximum(b.first, -b.first), p.maximum(b.second, -b.second))
    real, imag = b.first / scale, b.second / scale
    norm = b.first * real + b.second * imag
    return Pair((a.first * real + a.second * imag) / norm, (a.second * real - a.first * imag) / norm)


@on_complex(p.convert)
def _convert(x: Rewritten, *, dtype: DType) -> Rewritten:
    part = dtypes.real_part(dtype)
    if isinstance(x, Value):
        return Pair(p.cast(x, part), p.zeros(p.shape_of(x), part))
    return Pair(p.cast(x.first, part), p.cast(x.second, part)) if dtype in COMPLEXES else p.cast(x.first, part)


class _ComplexRewriter(Rewriter):
    def enter(self, position: int, old: Value) -> tuple[Value, Rewritten]:
        if old.dtype not in COMPLEXES:
            return super().enter(position, old)
        port = parameter(dtypes.real_part(old.dtype), None if old.shape is None else [*old.shape, 2], old.origin)
        return port, Pair(p.gather(port, 0, axis=-1), p.gather(port, 1, axis=-1))

    def leave(self, position: int, old: Value, new: Rewritten) -> Value:
        return p.stack([new.first, new.second], -1) if isinstance(new, Pair) else new

    def constant(self, old: Value) -> Rewritten:
        return Pair(p.real(old), p.imag(old)) if old.dtype in COMPLEXES else old

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if not any(value.dtype in COMPLEXES for value in (*node.inputs, *node.outputs)):
            return super().visit(node, inputs)
        if node.primitive.moves is not None:
            return self.move_pairs(node, inputs)
        if node.primitive not in _RULES:
            raise _unsupported(f"'{node.primitive}'")
        return _RULES[node.primitive](*inputs, **node.attrs)


def split_complex(graph: Graph) -> Graph:
    """At the model's ports, the parts become a last dimension of 2."""
    return _ComplexRewriter().run(graph) if any(v.dtype in COMPLEXES for v in graph.values()) else graph
