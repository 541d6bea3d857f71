"""Values, the nodes that compute them, and graphs of nodes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, ParamSpec, TypeAlias, TypeVar

import numpy as np

from graphferry.ir import dtypes, shapes
from graphferry.ir.dtypes import DType
from graphferry.ir.shapes import Dim, Shape, Symbol
from graphferry.support.errors import ConversionError

Array: TypeAlias = np.ndarray[Any, Any]
Bounds: TypeAlias = tuple[int, int]
P = ParamSpec("P")
R = TypeVar("R", covariant=True)
MOST_ELEMENTS = 2**48
# Sees each node before it is made, and may return other values for it.
Interceptor: TypeAlias = Callable[["Primitive[..., Any]", Sequence["Value"], dict[str, Any]], "list[Value] | None"]

# Filled as primitives are defined; operators look theirs up here, since primitives are built on Value.
PRIMITIVES: dict[str, Primitive[..., Any]] = {}


def _apply(name: str, *operands: Value | float) -> Value:
    result: Value = PRIMITIVES[name](*operands)
    return result


@dataclass(eq=False, slots=True, repr=False)
class Value:
    """A tensor, with what is known of it at conversion. `==` is identity: compare with `p.equal`."""

    dtype: DType
    shape: Shape
    node: Node | None = None  # None for constants and parameters
    scope: Scope | None = None  # None for constants, which every graph may use
    origin: str = ""  # the source node that it was made for
    const: Array | None = None
    # For a short integer vector or scalar: each element as a number, a size, or None.
    elements: Array | None = None
    known_bounds: Bounds | None = None
    below: Symbol | None = None  # every element is less than this size
    holds_data: bool = False  # once a search has led from it to an input, so that the next one stops here
    is_pattern: bool = False  # a constant that was computed from a few numbers, as a grid of coordinates is

    def __repr__(self) -> str:
        return f"{dtypes.name(self.dtype)}{shapes.describe(self.shape)}"

    def __bool__(self) -> bool:
        raise TypeError("a Value has no truth value at conversion")

    @property
    def dims(self) -> tuple[Dim, ...]:
        """The shape, for code that cannot do without the rank."""
        if self.shape is None:
            raise ConversionError(
                "this op needs the rank of its input, which is unknown.",
                advice="give the inputs' shapes, as in --inputs 'x[?,?]'; if the data decides the rank, "
                "state it with tf.ensure_shape",
            )
        return self.shape

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def is_empty(self) -> bool:
        """Whether it has no elements for every input."""
        return self.shape is not None and 0 in self.shape

    @property
    def bounds(self) -> Bounds:
        """Every element of an integer or boolean value lies in this closed range."""
        if self.known_bounds is None and self.const is not None:
            self.known_bounds = (int(self.const.min()), int(self.const.max())) if self.const.size else (0, 0)
        return self.known_bounds or dtypes.limits(self.dtype)

    def within(self, low: int, high: int) -> bool:
        return low <= self.bounds[0] and self.bounds[1] <= high

    def __add__(self, other: Value | float) -> Value:
        return _apply("add", self, other)

    def __radd__(self, other: float) -> Value:
        return _apply("add", other, self)

    def __sub__(self, other: Value | float) -> Value:
        return _apply("sub", self, other)

    def __rsub__(self, other: float) -> Value:
        return _apply("sub", other, self)

    def __mul__(self, other: Value | float) -> Value:
        return _apply("mul", self, other)

    def __rmul__(self, other: float) -> Value:
        return _apply("mul", other, self)

    def __truediv__(self, other: Value | float) -> Value:
        return _apply("div", self, other)

    def __rtruediv__(self, other: float) -> Value:
        return _apply("div", other, self)

    def __floordiv__(self, other: Value | int) -> Value:
        return _apply("floor_div", self, other)

    def __mod__(self, other: Value | int) -> Value:
        return _apply("floor_mod", self, other)

    def __neg__(self) -> Value:
        return _apply("neg", self)

    def __lt__(self, other: Value | float) -> Value:
        return _apply("less", self, other)

    def __le__(self, other: Value | float) -> Value:
        return _apply("less_equal", self, other)

    def __gt__(self, other: Value | float) -> Value:
        return _apply("less", other, self)

    def __ge__(self, other: Value | float) -> Value:
        return _apply("less_equal", other, self)

    def __and__(self, other: Value | int) -> Value:
        return _apply("logical_and" if self.dtype == dtypes.BOOL else "bitwise_and", self, other)

    def __or__(self, other: Value | int) -> Value:
        return _apply("logical_or" if self.dtype == dtypes.BOOL else "bitwise_or", self, other)

    def __xor__(self, other: Value | int) -> Value:
        return _apply("logical_xor" if self.dtype == dtypes.BOOL else "bitwise_xor", self, other)

    def __invert__(self) -> Value:
        return _apply("logical_not", self)


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """One application of a primitive: `primitive(*inputs, **attrs)` builds it again."""

    primitive: Primitive[..., Any]
    inputs: tuple[Value, ...]
    attrs: dict[str, Any]
    origin: str
    serial: int  # order of creation, which is a topological order
    outputs: tuple[Value, ...] = ()
    subgraphs: list[Graph] = field(init=False)

    def __post_init__(self) -> None:
        self.subgraphs = [attr for attr in self.attrs.values() if isinstance(attr, Graph)] if self.attrs else []


@dataclass(eq=False, repr=False)
class Graph:
    """A model, a branch or a loop body."""

    scope: Scope
    parameters: list[Value]
    results: list[Value]
    checks: list[Value] = field(default_factory=list)  # tokens that must be computed, used or not

    @cached_property
    def nodes(self) -> list[Node]:
        """The live nodes of this graph itself, producers first."""
        found: set[Node] = set()
        pending = [*self.results, *self.checks]
        while pending:
            value = pending.pop()
            if value.scope is self.scope and value.node is not None and value.node not in found:
                found.add(value.node)
                pending.extend(value.node.inputs)
        return sorted(found, key=lambda node: node.serial)

    @cached_property
    def captures(self) -> list[Value]:
        """The values of enclosing graphs that this one reads. Constants are not among them."""
        used = [*(value for node in self.nodes for value in node.inputs), *self.results]
        return list(dict.fromkeys(v for v in used if v.scope is not None and v.scope is not self.scope))

    def walk(self) -> Iterator[Node]:
        """The nodes, those of subgraphs included."""
        for node in self.nodes:
            for subgraph in node.subgraphs:
                yield from subgraph.walk()
            yield node

    def values(self) -> Iterator[Value]:
        """Every value that the graph takes, reads or returns, some more than once."""
        yield from (*self.parameters, *self.results)
        for node in self.nodes:
            yield from node.inputs
            for subgraph in node.subgraphs:
                yield from subgraph.values()


@dataclass(eq=False, repr=False)
class Primitive(Generic[P, R]):
    """An operation that both targets have. Tensors are positional and attributes keyword-only."""

    name: str
    build: Callable[P, R]
    fold: Callable[..., Any] | None = None  # the same operation on NumPy arrays
    moves: slice | None = None  # the operands whose elements it copies without reading them
    elementwise: bool = False
    # The operands that hold positions or sizes: to them, any number past 32 bits means what the nearest int32 does.
    indexes: slice | None = None
    finds: slice | None = None  # the results that are positions or sizes of its own finding, whatever data goes in

    def __post_init__(self) -> None:
        if PRIMITIVES.setdefault(self.name, self) is not self:
            raise ValueError(f"two primitives are named {self.name}")

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.build(*args, **kwargs)

    def __repr__(self) -> str:
        return self.name


@dataclass(eq=False)
class Scope:
    """A graph under construction."""

    parent: Scope | None = None
    index_checks: bool = True
    intercept: Interceptor | None = None
    origin: str = ""
    most_elements: int = MOST_ELEMENTS  # in a tensor with an open dimension; the bounds of all sizes follow from it
    repeats: bool = False  # a loop's body, which leaves what is the same in every iteration to its parent
    checks: dict[Value, None] = field(default_factory=dict)
    made: dict[Hashable, Any] = field(default_factory=dict)

    def find(self, key: Hashable) -> Any:
        found = self.made.get(key)
        return self.parent.find(key) if found is None and self.parent else found

    def finish(self, parameters: Sequence[Value], results: Sequence[Value]) -> Graph:
        self.made = {}
        return Graph(self, list(parameters), list(results), list(self.checks))
