"""Replace complex tensors by their real and imaginary parts, since neither target has the type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from graphferry.ir import Graph, Node, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.builder import parameter
from graphferry.ir.composites.formulas import atan2, has_sign_bit, hypot
from graphferry.ir.dtypes import COMPLEXES, DType
from graphferry.ir.graph import Primitive
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.reductions import mean
from graphferry.passes.rewriter import Pair, Rewriter, Rewritten
from graphferry.support.errors import ConversionError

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


_linear: list[Primitive[..., Any]] = [p.add, p.sub, p.neg, p.reduce, p.cumsum, p.scatter, mean]
_RULES.update({op: linear(op) for op in _linear})
_RULES[p.mul] = bilinear(p.mul)
_RULES[matmul] = bilinear(matmul)
_RULES[p.complex_] = _broadcast_parts
_RULES[p.real] = lambda x: x.first
_RULES[p.imag] = lambda x: x.second
_RULES[p.shape_of] = lambda x: p.shape_of(x.first)
_RULES[p.equal] = lambda a, b: p.equal(a.first, b.first) & p.equal(a.second, b.second)


@on_complex(p.div)
def _divide(a: Pair, b: Pair) -> Pair:
    # Scaling first keeps the squares of large and small divisors in range.
    scale = p.maximum(f.abs_(b.first), f.abs_(b.second))
    real, imag = b.first / scale, b.second / scale
    norm = b.first * real + b.second * imag
    parts = (a.first * real + a.second * imag) / norm, (a.second * real - a.first * imag) / norm
    by_zero = p.equal(scale, 0)
    return Pair(p.where(by_zero, a.first / b.first, parts[0]), p.where(by_zero, a.second / b.first, parts[1]))


def _times(magnitude: Value, factor: Value) -> Value:
    """A factor of zero wins over a magnitude that has overflowed."""
    return p.where(p.equal(factor, 0), factor, magnitude * factor)


@on_complex(f.exp)
def _exp(z: Pair) -> Pair:
    return Pair(f.exp(z.first) * f.cos(z.second), _times(f.exp(z.first), f.sin(z.second)))


@on_complex(f.log)
def _log(z: Pair) -> Pair:
    return Pair(f.log(hypot(z.first, z.second)), atan2(z.second, z.first))


@on_complex(f.sqrt)
def _sqrt(z: Pair) -> Pair:
    # The larger part comes from a sum that cannot cancel, and the smaller part from that.
    larger = f.sqrt(hypot(z.first, z.second) * 0.5 + f.abs_(z.first) * 0.5)
    smaller = p.where(p.equal(larger, 0), 0, f.abs_(z.second) / larger * 0.5)
    imag = p.where(z.first < 0, larger, smaller)
    return Pair(p.where(z.first < 0, smaller, larger), p.where(has_sign_bit(z.second), -imag, imag))


@on_complex(f.power)
def _power(z: Pair, exponent: Pair) -> Pair:
    power = _exp(bilinear(p.mul)(exponent, _log(z)))
    vanishes = p.equal(z.first, 0) & p.equal(z.second, 0) & (exponent.first > 0)
    return Pair(p.where(vanishes, 0, power.first), p.where(vanishes, 0, power.second))


@on_complex(f.tanh)
def _tanh(z: Pair) -> Pair:
    slope, width, cosine = f.tanh(z.first), 1 / f.cosh(z.first), f.cos(z.second)
    norm = slope * slope + (cosine * width) * (cosine * width)
    return Pair(slope / norm, f.sin(z.second) * cosine * width * width / norm)


@on_complex(f.sigmoid)
def _sigmoid(z: Pair) -> Pair:
    half = _tanh(Pair(z.first * 0.5, z.second * 0.5))
    return Pair(half.first * 0.5 + 0.5, half.second * 0.5)


@on_complex(f.tan)
def _tan(z: Pair) -> Pair:
    turned = _tanh(Pair(-z.second, z.first))
    return Pair(turned.second, -turned.first)


_RULES[f.abs_] = lambda z: hypot(z.first, z.second)
_RULES[f.sin] = lambda z: Pair(_times(f.cosh(z.second), f.sin(z.first)), f.sinh(z.second) * f.cos(z.first))
_RULES[f.cos] = lambda z: Pair(f.cosh(z.second) * f.cos(z.first), -_times(f.sinh(z.second), f.sin(z.first)))
_RULES[f.sinh] = lambda z: Pair(f.sinh(z.first) * f.cos(z.second), _times(f.cosh(z.first), f.sin(z.second)))
_RULES[f.cosh] = lambda z: Pair(f.cosh(z.first) * f.cos(z.second), _times(f.sinh(z.first), f.sin(z.second)))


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
