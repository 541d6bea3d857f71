"""Make inputs that the model accepts.

The graph says what kind of value each input holds. TensorFlow itself then says which sizes must be equal and
where each range of indices ends: whatever it rejects is not valid. That holds through any arithmetic or loop.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from graphferry.frontends.base import Oracle, Rejected
from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.preparing.interface import Input, Interface, needed_nodes
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Array, dtypes
from graphferry.support.errors import RunError
from graphferry.support.progress import tracked
from graphferry.verification.inputs.generators import Partition, Ranged, Values
from graphferry.verification.inputs.strategies import LARGEST_DRAWN, kinds_for
from graphferry.verification.inputs.uses import UseFinder
from graphferry.verification.recording.cases import Trial

Axis = tuple[str, int]  # an input, and one of its dimensions
Feeds = dict[str, Array]

_FIRST_SIZES = [(5, 5), (2, 32), (2, 64), (1, 224), (2, 2), (1, 1)]  # of the first dimension, and of the others
_RANKS = (1, 2, 3, 0, 4)  # tried for an input of unknown rank
_MOST_GUESSED = 2**22  # elements in a shape that is taken from the graph for such an input
_KIND_COMBINATIONS = 24
_SIZES = [1, 2, 7, 3, 16, 33]
_MOST_ALONE = 2  # of each kind of trial in which one size alone is 1
_MOST_TRIALS = 64
_MOST_COLUMNS = 64  # up to which each column of an input gets a range of its own
_LARGEST_SIZE = 63  # of an index that is also used as a size


@dataclass
class Plan:
    shapes: Mapping[str, Sequence[int | str | None]]
    kinds: dict[str, Values]
    sizes: dict[Axis, int]  # of the dynamic dimensions
    partitioned: dict[str, Axis] = field(default_factory=dict)  # whose length each input of row splits adds up to

    def shape(self, name: str) -> tuple[int, ...]:
        kind = self.kinds[name]
        extra = int(isinstance(kind, Partition) and not kind.as_lengths)
        dims = enumerate(self.shapes[name])
        return tuple(dim if isinstance(dim, int) else self.sizes[name, axis] + extra for axis, dim in dims)

    def extent(self, name: str) -> int:
        if name in self.partitioned:
            return self.shape(self.partitioned[name][0])[0] - self._fence(self.partitioned[name][0])
        return max((size for (_, axis), size in self.sizes.items() if axis == 0), default=4)

    def _fence(self, name: str) -> int:
        kind = self.kinds[name]
        return int(isinstance(kind, Partition) and not kind.as_lengths)

    def plain(self) -> Feeds:
        return {name: kind.plain(self.shape(name), self.extent(name)) for name, kind in self.kinds.items()}

    def resized(self, axes: list[Axis], size: int) -> Plan:
        return replace(self, sizes={**self.sizes, **dict.fromkeys(axes, size)})


def _largest(accepts: Callable[[int], bool], start: int, hint: int, cap: int) -> int:
    """The largest accepted number up to `cap`, given that `start` is one."""
    if start <= hint < cap and (hint == start or accepts(hint)) and not accepts(hint + 1):
        return hint
    if accepts(cap):
        return cap
    good, step = start, 1
    while good + step < cap and accepts(good + step):
        good, step = good + step, step * 4
    bad = min(good + step, cap)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if accepts(middle) else (good, middle)
    return good


def _reshaped_to(graph: SourceGraph, nodes: Sequence[SourceNode], port: Input) -> list[list[int | None]]:
    """The shape that the model first gives an input, if any. Old graphs state its size nowhere else."""

    def sizes_in(node: SourceNode) -> list[int]:
        return node.constant().ravel().tolist() if node.op == "Const" else [-1]

    for node in nodes:
        if node.op == "Reshape" and len(node.inputs) == 2 and graph.producer(node.inputs[0]) == port.tensor:
            shape = graph.nodes[graph.producer(node.inputs[1]).node]
            parts = [graph.nodes[each.node] for each in shape.inputs] if shape.op == "Pack" else [shape]
            sizes = [size for part in parts for size in sizes_in(part)]
            if 1 < math.prod(map(abs, sizes)) <= _MOST_GUESSED:
                return [[None if size < 0 else size for size in sizes]]
    return []


class InputMaker:
    # Known once the trials are made: the first plan that TensorFlow accepts, and the sizes that change together.
    base: Plan
    groups: list[list[Axis]]

    def __init__(self, source: Source, interface: Interface, reference: Oracle, seed: int) -> None:
        self._ports, self._reference, self._rng = interface.inputs, reference, np.random.default_rng(seed)
        finder = UseFinder(source, nodes := needed_nodes(source, interface))
        self._has_windows = any("Conv" in node.op or "Pool" in node.op for node in nodes)
        self.uses = {port.name: finder.uses_of(port.tensor) for port in self._ports}
        self._kinds = {port.name: kinds_for(source, port, self.uses[port.name]) for port in self._ports}
        self._reshaped = {p.name: _reshaped_to(source.graph, nodes, p) for p in self._ports if p.shape is None}
        self._first_rejection: Rejected | None = None
        self._accepted_as_drawn: set[str] = set()
        self.notes: list[str] = []

    def _answer(self, feeds: Feeds) -> Feeds | None:
        try:
            return self._reference.run(feeds)
        except Rejected as error:
            self._first_rejection = self._first_rejection or error
            return None

    def _accepts(self, plan: Plan) -> bool:
        answer = self._answer(plan.plain())
        # An image that is too small for its filters is no request that a converted file takes.
        return answer is not None and not (self._has_windows and any(map(_is_an_empty_image, answer.values())))

    def _candidates(self) -> Iterator[Plan]:
        unranked = [port.name for port in self._ports if port.shape is None]
        open_shapes: list[list[int | None]] = [[None] * rank for rank in _RANKS]
        guesses = [self._reshaped[name] + open_shapes for name in unranked]
        ranks = itertools.islice(itertools.product(*guesses), (len(_RANKS) + 1) ** 2)
        # Those that depart least from the likeliest kinds come first.
        picks = itertools.product(*(range(len(kinds)) for kinds in self._kinds.values()))
        combinations = sorted(itertools.islice(picks, 4096), key=sum)[:_KIND_COMBINATIONS]
        for chosen, combination, (first, other) in itertools.product(list(ranks), combinations, _FIRST_SIZES):
            guessed = dict(zip(unranked, chosen, strict=True))
            shapes: dict[str, Sequence[int | str | None]]
            shapes = {p.name: guessed[p.name] if p.shape is None else p.shape for p in self._ports}
            kinds = {name: kinds[pick] for (name, kinds), pick in zip(self._kinds.items(), combination, strict=True)}
            axes = [
                (name, i) for name, dims in shapes.items() for i, dim in enumerate(dims) if not isinstance(dim, int)
            ]
            if axes or first == _FIRST_SIZES[0][0]:
                yield from self._with_partitions(Plan(shapes, kinds, {a: other if a[1] else first for a in axes}))

    def _with_partitions(self, plan: Plan) -> Iterator[Plan]:
        """The plan, with each guess at which input the row splits divide."""
        splits = [name for name, kind in plan.kinds.items() if isinstance(kind, Partition)]
        owners = [[name for name, dims in plan.shapes.items() if dims and name != each] for each in splits]
        for guess in itertools.islice(itertools.product(*owners), 8):
            guessed = replace(plan, partitioned={name: (owner, 0) for name, owner in zip(splits, guess, strict=True)})
            # With all sizes equal, a wrong guess would pass too.
            divided = [axis for axis in guessed.partitioned.values() if axis in plan.sizes]
            for size, axis in enumerate(dict.fromkeys(divided)):
                guessed = guessed.resized([axis], plan.sizes[axis] + 3 + size)
            yield guessed
        if splits:
            yield plan

    def _tied(self, plan: Plan) -> list[list[Axis]]:
        """Groups of dynamic dimensions that change together: those that cannot change alone, or share a name."""
        units: dict[object, list[Axis]] = {}
        for name, axis in plan.sizes:
            units.setdefault(plan.shapes[name][axis] or (name, axis), []).append((name, axis))

        def can_change(axes: list[Axis]) -> bool:
            size = plan.sizes[axes[0]]
            return self._accepts(plan.resized(axes, size + 1)) and self._accepts(plan.resized(axes, max(size - 1, 2)))

        def can_double(axes: list[Axis]) -> bool:
            """As an image's height can, where pooling needs a multiple."""
            return self._accepts(plan.resized(axes, 2 * plan.sizes[axes[0]]))

        groups, rest = [], [axis for axes in units.values() for axis in axes]
        for is_free in (can_change, can_double):
            free = [axes for axes in units.values() if set(axes) <= set(rest) and is_free(axes)]
            groups += free
            rest = [axis for axis in rest if not any(axis in axes for axes in free)]
            for position in sorted({position for _, position in rest}):
                if is_free(axes := [axis for axis in rest if axis[1] == position]):
                    groups.append(axes)
                    rest = [axis for axis in rest if axis not in axes]
        by_size = {plan.sizes[axis]: [a for a in rest if plan.sizes[a] == plan.sizes[axis]] for axis in rest}
        return [*groups, *by_size.values()]

    def _find_range(self, port: Input, kind: Ranged, plain: Feeds) -> None:
        roles, base = self.uses[port.name].roles, plain[port.name]
        cap = min(dtypes.limits(port.dtype)[1], _LARGEST_SIZE if roles & {Role.SIZE, Role.SORTED} else LARGEST_DRAWN)

        def accepts(number: int, column: int | None = None) -> bool:
            array = base.copy()
            array[... if column is None else (..., column)] = number
            return self._answer({**plain, port.name: array}) is not None

        high = _largest(accepts, kind.fill, min(kind.high), cap)
        columns = port.shape[-1] if port.shape else None
        if high < cap and isinstance(columns, int) and 1 < columns <= _MOST_COLUMNS:
            hints = enumerate(np.resize(kind.high, columns).tolist())
            highs = [_largest(lambda n, i=i: accepts(n, i), high, max(hint, high), cap) for i, hint in hints]  # type: ignore[misc]
            kind.high = highs if len(set(highs)) > 1 else [high]
        else:
            kind.high = [high]
        kind.low = -1 if port.dtype.kind == "i" and kind.fill == 0 and accepts(-1) else kind.fill

    def draw(self, plan: Plan) -> Feeds:
        """Within the ranges that were found last."""
        return {name: kind.random(plan.shape(name), plan.extent(name), self._rng) for name, kind in plan.kinds.items()}

    def trial(self, plan: Plan) -> Trial | None:
        plain = plan.plain()
        for port in self._ports:
            kind = plan.kinds[port.name]
            if isinstance(kind, Ranged) and self.uses[port.name].roles & {Role.INDEX, Role.SORTED}:
                self._find_range(port, kind, plain)
        drawn = self.draw(plan)
        if (expected := self._answer(drawn)) is not None:
            self._accepted_as_drawn.update(drawn)
            return Trial(drawn, expected)
        # Keep as many of the drawn inputs as TensorFlow allows.
        for name, array in drawn.items():
            if (answer := self._answer({**plain, name: array})) is not None:
                plain[name], expected = array, answer
                self._accepted_as_drawn.add(name)
        expected = expected or self._answer(plain)
        return None if expected is None else Trial(plain, expected)

    def _varied(self, base: Plan, groups: list[list[Axis]], turn: int) -> Plan:
        """The first turn sets every size to 1; the later ones give each group another size."""
        plan = base
        for number, axes in enumerate(groups):
            size = _SIZES[turn and 1 + (turn - 1 + number) % (len(_SIZES) - 1)]
            before = base.sizes[axes[0]]
            for attempt in (size, before + size, before * 2):
                if self._accepts(resized := plan.resized(axes, attempt)):
                    plan = resized
                    break
        return plan

    def _with_one_alone(self, plan: Plan, groups: list[list[Axis]]) -> list[Plan]:
        """A size of 1 beside others that are not: a whole group's, or one input's where it may be broadcast."""
        whole = groups if len(groups) > 1 else []
        # Sizes with one name are promised to be equal.
        single = [[axis] for axes in groups if len(axes) > 1 for axis in axes if not plan.shapes[axis[0]][axis[1]]]
        plans = (plan.resized(axes, 1) for axes in [*single[:_MOST_ALONE], *whole[:_MOST_ALONE]])
        return list(filter(self._accepts, plans))

    def trials(self) -> list[Trial]:
        base = next(filter(self._accepts, self._candidates()), None)
        if base is None:
            unranked = [port.name.removesuffix(":0") for port in self._ports if port.shape is None]
            shapes = f", or shapes, as in --inputs '{unranked[0]}[batch,8]'" if unranked else ""
            raise RunError(
                "TensorFlow rejected every input that was made for this model, so nothing was compared.",
                advice=f"give real inputs with --data FILE.npz{shapes}",
                details=self._first_rejection.details if self._first_rejection else (),
            )
        for port in self._ports:
            if port.shape is None:
                self.notes.append(
                    f"'{port.name}' has no known rank, and only rank {len(base.shapes[port.name])} was tried"
                )
        groups = self.groups = self._tied(base)
        self.base = base
        plans = [self._varied(base, groups, turn) for turn in range(len(_SIZES) if self._ports else 1)]
        plans += self._with_one_alone(plans[-1], groups)
        made = [self.trial(plan) for plan in tracked(plans, "making inputs")]
        largest = max(plans, key=lambda plan: math.prod(plan.sizes.values()))
        while len(made) < _MOST_TRIALS and any(_has_unseen(kind) for kind in base.kinds.values()):
            made.append(self.trial(largest))
        for name in base.kinds:
            if name not in self._accepted_as_drawn:
                self.notes.append(f"TensorFlow rejected all varied values of '{name}'; give real inputs with --data")
        return [trial for trial in made if trial is not None]


def _is_an_empty_image(array: Array) -> bool:
    return array.ndim > 2 and 0 in array.shape[1:-1]


def _has_unseen(kind: Values) -> bool:
    """Ranges that vary with the sizes leave older pools behind, so only the current ones count."""
    current = {high - kind.low + 1 for high in kind.high} if isinstance(kind, Ranged) else None
    return any(pool.has_unseen for pool in kind.pools.values() if current is None or pool.count in current)
