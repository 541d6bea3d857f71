"""A plan says which shape and which kind of values each input of a trial has."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from graphferry.ir import Array
from graphferry.verification.cost import Shapes
from graphferry.verification.inputs.generators import Partition, Values

Axis = tuple[str, int]  # an input, and one of its dimensions
Feeds = dict[str, Array]


@dataclass
class Plan:
    shapes: Mapping[str, Sequence[int | str | None]]
    kinds: dict[str, Values]
    sizes: dict[Axis, int]  # of the dynamic dimensions
    partitioned: dict[str, Axis] = field(default_factory=dict)  # whose length each input of row splits adds up to
    least: dict[Axis, int] = field(default_factory=dict)  # where crops, slices or windows need more than a few

    def shape(self, name: str) -> tuple[int, ...]:
        kind = self.kinds[name]
        extra = int(isinstance(kind, Partition) and not kind.as_lengths)
        dims = enumerate(self.shapes[name])
        return tuple(dim if isinstance(dim, int) else self.sizes[name, axis] + extra for axis, dim in dims)

    @cached_property
    def full_shapes(self) -> Shapes:
        return {name: self.shape(name) for name in self.kinds}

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


def with_partitions(plan: Plan) -> Iterator[Plan]:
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
