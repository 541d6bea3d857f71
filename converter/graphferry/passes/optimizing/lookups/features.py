"""Find a model's features, and which of them are alike: the same steps and check on ids of the same shape."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from graphferry.ir import Dim, Graph, Node, Symbol, Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import BOOL, FLOAT32, INT32, INT64
from graphferry.ir.primitives.checks import assume
from graphferry.ir.primitives.functions import abs_
from graphferry.passes.analyses.readers import Readers
from graphferry.passes.matching import operands

PAST_ANY_TABLE = 2**30
FEWEST_FEATURES = 3  # two cost as much joined as apart
_MOST_STEPS = 24
# These give each element the same result beside a vector of constants as beside one of them.
_STEPS = {
    p.add, p.sub, p.mul, p.neg, abs_, p.floor_div, p.floor_mod, p.maximum, p.minimum, p.bitwise_and, p.convert,
    p.equal, p.less, p.less_equal, p.logical_and, p.logical_or, p.logical_not, p.where,
}  # fmt: skip


@dataclass(eq=False)
class Feature:
    """`ids`, which lookups read, is `source` after the steps and the check."""

    ids: Value
    source: Value
    steps: list[Node]
    check: Node | None  # the `enforce` or `assume` of an `in_range`
    origin: str

    @property
    def limit(self) -> int:
        assert self.check is not None
        return operands(self.check.inputs[0], p.in_range)[1].bounds[0]


@dataclass(eq=False)
class Group:
    features: list[Feature]
    origin: str  # the node that makes their sizes equal


def is_lookup(node: Node) -> bool:
    if node.primitive is not p.gather or node.attrs["axis"] or node.attrs["batch_dims"]:
        return False
    table, ids = node.inputs
    return table.const is not None and not table.is_empty and ids.const is None


def only_looked_up(readers: Iterable[Node | None]) -> bool:
    return all(node is not None and is_lookup(node) for node in readers)


def without_ones(dims: Iterable[Dim]) -> tuple[Dim, ...]:
    return tuple(dim for dim in dims if dim != 1)


class _EqualSizes:
    """Sizes that are equal in every request that has an answer, since a concat outside any branch demands it."""

    def __init__(self, graph: Graph) -> None:
        self._parents: dict[Dim, Dim] = {}
        self.demanded_by: dict[Dim, str] = {}
        for node in graph.nodes:
            if node.primitive is p.concat and all(part.shape is not None for part in node.inputs):
                for axis, column in enumerate(zip(*(part.dims for part in node.inputs), strict=True)):
                    if axis != node.attrs["axis"]:
                        self._unite([dim for dim in column if isinstance(dim, Symbol)], node.origin)

    def _root(self, dim: Dim) -> Dim:
        while dim in self._parents:
            dim = self._parents[dim]
        return dim

    def _unite(self, sizes: list[Symbol], origin: str) -> None:
        roots = list(dict.fromkeys(map(self._root, sizes)))
        for other in roots[1:]:
            self._parents[other] = roots[0]
            self.demanded_by.setdefault(roots[0], origin)

    def of(self, dims: Iterable[Dim]) -> tuple[Dim, ...]:
        """The same for all shapes that hold the same elements in the same places, dimensions of 1 aside."""
        return tuple(map(self._root, without_ones(dims)))


def _is_step(x: Value) -> bool:
    node = x.node
    if node is None or node.primitive not in _STEPS or x.dtype not in (BOOL, INT32, INT64):
        return False
    if node.primitive is p.convert:
        return node.inputs[0].dtype in (*dtypes.INTEGERS, BOOL, FLOAT32)
    if node.primitive in (p.floor_div, p.floor_mod) and (node.inputs[1].const is None or node.inputs[1].bounds[0] <= 0):
        return False
    return all(
        operand.dtype in (BOOL, INT32, INT64)
        and (operand.shape == x.shape if operand.const is None else _is_small_number(operand))
        for operand in node.inputs
    )


def _is_small_number(x: Value) -> bool:
    """A constant past 32 bits would make its whole group wide on OpenVINO."""
    return x.shape == () and x.within(*dtypes.limits(INT32))


def _steps_to(ids: Value) -> tuple[Value, list[Node]]:
    """The earliest value from which steps alone lead to `ids`, and those steps in order."""
    found: tuple[Value, list[Node]] = ids, []
    steps: list[Node] = []
    frontier = {ids}
    while frontier and len(steps) < _MOST_STEPS:
        latest = max(frontier, key=lambda x: -1 if x.node is None else x.node.serial)
        if latest.node is None or not _is_step(latest):
            break
        steps.append(latest.node)
        frontier = frontier - {latest} | {x for x in latest.node.inputs if x.const is None}
        if len(frontier) == 1:
            found = next(iter(frontier)), steps[::-1]
    return found


def own_check(ids: Value, readers: Readers) -> Node | None:
    """The range check behind `ids`, if only lookups wait for it."""
    if not (held := operands(ids, p.after)) or not only_looked_up(readers[ids]) or len(readers[held[1]]) > 1:
        return None
    tested = next((operands(ok, p.in_range) for ok in operands(held[1], p.enforce, assume)), ())
    is_plain = tested and tested[0] is held[0] and tested[1].const is not None and ids.dtype in (INT32, INT64)
    return held[1].node if is_plain and tested[1].within(1, PAST_ANY_TABLE) else None


def _recipe(feature: Feature) -> Hashable:
    """What the steps do, their constants aside."""
    places = {x: i for i, x in enumerate([feature.source, *(step.outputs[0] for step in feature.steps)])}
    steps = [(s.primitive, *s.attrs.items(), *(places.get(x, x.dtype.name) for x in s.inputs)) for s in feature.steps]
    return feature.source.dtype, feature.check and feature.check.primitive, *steps


def depths_of(graph: Graph, counts: Callable[[Node], bool] = is_lookup) -> dict[Node, int]:
    """The number of lookups on the longest way to each node, itself included. Lookups of one depth are independent."""
    depths: dict[Node, int] = {}
    for node in graph.nodes:
        before = max((depths[x.node] for x in node.inputs if x.node is not None), default=0)
        depths[node] = before + counts(node)
    return depths


def like_features(graph: Graph, readers: Readers) -> list[Group]:
    sizes = _EqualSizes(graph)
    alike: dict[Hashable, dict[Value, Feature]] = defaultdict(dict)
    for node, depth in depths_of(graph).items():
        if is_lookup(node) and (ids := node.inputs[1]).shape is not None and not ids.is_empty:
            check = own_check(ids, readers)
            source, steps = _steps_to(operands(ids, p.after)[0] if check else ids)
            feature = Feature(ids, source, steps, check, (check or node).origin)
            alike[depth, sizes.of(ids.dims), _recipe(feature)].setdefault(ids, feature)
    groups = []
    for features in (list(each.values()) for each in alike.values() if len(each) >= FEWEST_FEATURES):
        demands = (sizes.demanded_by[dim] for dim in sizes.of(features[0].ids.dims) if dim in sizes.demanded_by)
        groups.append(Group(features, next(demands, features[0].origin)))
    return groups
