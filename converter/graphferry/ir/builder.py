"""How primitives become nodes: scopes, constant folding and the reuse of equal nodes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from graphferry.ir import dtypes, shapes
from graphferry.ir.dtypes import DType
from graphferry.ir.graph import (
    Array,
    Bounds,
    Graph,
    Interceptor,
    Node,
    P,
    Primitive,
    R,
    Scope,
    Value,
)
from graphferry.ir.shapes import PartialShape, Symbol
from graphferry.support.errors import GraphferryError

T = TypeVar("T")


FIRST, EVERY = slice(0, 1), slice(None)
_SMALL = 64  # elements up to which a tensor may be a shape, or is worth looking up by content
_FOLD_LIMIT = 1 << 16  # elements up to which folding may make a model larger
SMALLEST_WEIGHT = 16  # smaller constants are scales, epsilons and masks
_serials = itertools.count()


def primitive(
    *,
    fold: Callable[..., Any] | None = None,
    moves: slice | None = None,
    indexes: slice | None = None,
    finds: slice | None = None,
    elementwise: bool = False,
) -> Callable[[Callable[P, R]], Primitive[P, R]]:
    """Define a primitive by a function that works out its result's `Spec` and calls `emit`."""
    return lambda build: Primitive(build.__name__.rstrip("_"), build, fold, moves, elementwise, indexes, finds)


@dataclass(slots=True)
class Spec:
    """What a primitive knows of a result. See `Value` for the fields."""

    dtype: DType
    shape: PartialShape
    bounds: Bounds | None = None
    below: Symbol | None = None
    elements: Array | None = None


_current: ContextVar[Scope] = ContextVar("scope")


def current_scope() -> Scope:
    return _current.get()


def largest_size() -> int:
    """The greatest that a size can be which is known only at run time."""
    return current_scope().most_elements


@contextmanager
def building(scope: Scope) -> Iterator[Scope]:
    token = _current.set(scope)
    try:
        yield scope
    finally:
        _current.reset(token)


def subscope(*, repeats: bool = False) -> Scope:
    outer = current_scope()
    return Scope(outer, outer.index_checks, outer.intercept, outer.origin, outer.most_elements, repeats)


@contextmanager
def _setting(name: str, value: object) -> Iterator[None]:
    scope = current_scope()
    before = getattr(scope, name)
    setattr(scope, name, value)
    try:
        yield
    finally:
        setattr(scope, name, before)


class originating:
    """Attribute the nodes made here, and the errors raised here, to a node of the source graph.

    Each pass enters it for each node, and a class costs a third of what a generator does.
    """

    def __init__(self, source_node: str) -> None:
        self._source_node = source_node

    def __enter__(self) -> None:
        self._scope = current_scope()
        self._before, self._scope.origin = self._scope.origin, self._source_node

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._scope.origin = self._before
        if isinstance(error, GraphferryError):
            error.node = error.node or self._source_node


@contextmanager
def intercepted_by(intercept: Interceptor | None) -> Iterator[None]:
    with _setting("intercept", intercept):
        yield


def as_written() -> AbstractContextManager[None]:
    """Make nodes without the target's workarounds, from inside one."""
    return intercepted_by(None)


def parameter(dtype: DType, shape: PartialShape, origin: str = "", bounds: Bounds | None = None) -> Value:
    return Value(dtype, shapes.complete(shape), scope=current_scope(), origin=origin, known_bounds=bounds)


def constant(data: Any, dtype: DType | None = None) -> Value:
    """A constant, which shares `data`'s memory where the type allows."""
    array, scope = np.asarray(data, dtype), current_scope()
    if array.dtype.kind == "S":
        array = np.array(data, dtypes.STRING)
    value = Value(array.dtype, array.shape, origin=scope.origin, const=array)
    if array.size > _SMALL or array.dtype == dtypes.STRING:
        return value
    key = (array.dtype, array.shape, array.tobytes())
    known: Value | None = scope.find(key)
    return scope.made.setdefault(key, value) if known is None else known


def elements_of(value: Value) -> Array | None:
    """Each element of a short integer tensor as a number, a size or None (unknown)."""
    if value.elements is not None:
        return value.elements
    shape = shapes.static(value.shape)
    if value.dtype not in dtypes.INTEGERS or shape is None or math.prod(shape) > _SMALL:
        return None
    return np.full(shape, None, object) if value.const is None else value.const.astype(object)


def emit(op: Primitive[..., Any], inputs: Sequence[Value], spec: Spec, /, **attrs: Any) -> Value:
    """Apply a primitive with one result. Attributes must be hashable."""
    return emit_many(op, inputs, [spec], **attrs)[0]


def emit_many(op: Primitive[..., Any], inputs: Sequence[Value], specs: Sequence[Spec], /, **attrs: Any) -> list[Value]:
    scope = current_scope()
    key = (op, *inputs, *attrs.items())
    results: list[Value] | None = scope.find(key)
    if results is None and scope.repeats and scope.parent and _can_hoist(op, inputs, scope):
        with building(scope.parent), _setting("origin", scope.origin):
            return emit_many(op, inputs, specs, **attrs)
    if results is None:
        if op.moves is not None:
            for spec in specs:
                _carry_facts(op, inputs, attrs, spec)
        if op.elementwise and len(inputs) > 1 and 0 in (specs[0].shape or ()):
            from graphferry.ir.primitives.checks import check_dropped_operands  # which is built on this module

            check_dropped_operands(inputs, specs[0].shape or (), None)
        results = _folded(op, inputs, specs, attrs)
    if results is None and scope.intercept and (results := scope.intercept(op, inputs, attrs)) is not None:
        for value, spec in zip(results, specs, strict=True):
            _keep_facts(value, spec)
    if results is None:
        node = Node(op, tuple(inputs), attrs, scope.origin, next(_serials))
        results = [
            Value(
                s.dtype,
                shapes.complete(s.shape),
                node,
                scope,
                node.origin,
                None,
                s.elements,
                s.bounds,
                s.below,
            )
            for s in specs
        ]
        node.outputs = tuple(results)
    scope.made[key] = results
    return list(results)


def reroute(graph: Graph, node: Node, inputs: Sequence[Value]) -> None:
    """Give a node inputs that were made after it, in place. They must not depend on it."""
    node.inputs = tuple(inputs)
    for later in graph.nodes[graph.nodes.index(node) :]:
        later.serial = next(_serials)


def _can_hoist(op: Primitive[..., Any], inputs: Sequence[Value], body: Scope) -> bool:
    """Whether a node is the same in every iteration, and cannot fail in a loop that has none."""
    assert body.parent is not None
    # A workaround may bring checks with it, and those have to stay where they are.
    if body.parent.intercept or any(value.scope is body for value in inputs):
        return False
    if op.name in ("shape_of", "transpose", "unsqueeze"):
        return True
    if op.elementwise and sum(value.shape != () for value in inputs) <= 1:
        return True
    sizes_known = all(shapes.static(value.shape) is not None for value in inputs)
    return op.fold is not None and sizes_known and all(v.const is not None for v in inputs[op.indexes or slice(0)])


def _keep_facts(value: Value, spec: Spec) -> None:
    """A workaround computes the same tensor, so what was known of that tensor still holds."""
    if value.node is None or value.scope is not current_scope():
        return
    if value.shape is None:
        value.shape = shapes.complete(spec.shape)
    elif spec.shape is not None:
        value.shape = tuple(
            had if isinstance(had, int) or dim is None else dim
            for had, dim in zip(value.shape, spec.shape, strict=True)
        )
    value.known_bounds = spec.bounds or value.known_bounds
    value.below = spec.below or value.below
    if spec.elements is not None:
        value.elements = spec.elements


def _carry_facts(op: Primitive[..., Any], inputs: Sequence[Value], attrs: dict[str, Any], spec: Spec) -> None:
    """Moved integers keep their bounds, and the known parts of a shape vector stay known."""
    if spec.dtype not in dtypes.INTEGERS or op.moves is None:
        return
    moved = inputs[op.moves]
    if spec.bounds is None:
        spec.bounds = min(v.bounds[0] for v in moved), max(v.bounds[1] for v in moved)
        spec.below = moved[0].below if len({v.below for v in moved}) == 1 else None
    shape = shapes.static(spec.shape)
    if op.fold is None or shape is None or math.prod(shape) > _SMALL:
        return
    positions = range(len(inputs))[op.moves]
    operands = [elements_of(v) if i in positions else v.const for i, v in enumerate(inputs)]
    if all(operand is not None for operand in operands):
        spec.elements = np.asarray(op.fold(*operands, **attrs), object)


def _folded(
    op: Primitive[..., Any], inputs: Sequence[Value], specs: Sequence[Spec], attrs: dict[str, Any]
) -> list[Value] | None:
    shape = shapes.static(specs[0].shape)
    if len(specs) == 1 and shape is not None:
        if 0 in shape:
            return [constant(np.zeros(shape, specs[0].dtype))]
        known = specs[0].elements
        if known is not None and all(isinstance(element, int | np.integer) for element in known.flat):
            return [constant(known.astype(specs[0].dtype))]
    arrays = [value.const for value in inputs if value.const is not None]
    if op.fold is None or len(arrays) < len(inputs):
        return None
    if shape is not None and math.prod(shape) > max(_FOLD_LIMIT, sum(array.size for array in arrays)):
        return None
    with np.errstate(all="ignore"):
        results = op.fold(*arrays, **attrs)
        pairs = zip(results if len(specs) > 1 else [results], specs, strict=True)
        values = [
            constant(
                np.asarray(result, object)
                if spec.dtype == dtypes.STRING
                else np.asarray(result).astype(spec.dtype, copy=False)
            )
            for result, spec in pairs
        ]
    if all(x.is_pattern or array.size < SMALLEST_WEIGHT for x, array in zip(inputs, arrays, strict=True)):
        for value in values:
            value.is_pattern = True
    return values
