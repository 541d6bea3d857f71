"""What stands for a tensor that cannot be had. It flows on like a value, and matters only if a result needs it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.support.errors import ConversionError


@dataclass(frozen=True)
class Cause:
    # "earlier" is what an earlier request left in the variable `node`; a "race" and an "error" come with their error.
    kind: Literal["unsupported", "random", "earlier", "race", "error"]
    node: SourceNode
    error: ConversionError | None = field(default=None, compare=False)


class Blocked:
    def __init__(self, *sources: object, cause: Cause | None = None) -> None:
        """Those of `sources` that are blocked pass their causes on."""
        self._cause, self._sources = cause, [each for each in sources if isinstance(each, Blocked)]

    def adds_to(self, other: object) -> bool:
        """Whether it has a cause that `other` lacks."""
        return self is not other and not set(causes_of([self])) <= set(causes_of([other]))


def causes_of(values: Iterable[object]) -> list[Cause]:
    pending = [value for value in values if isinstance(value, Blocked)]
    seen = set(pending)
    for each in pending:
        new = [source for source in dict.fromkeys(each._sources) if source not in seen]
        seen.update(new)
        pending.extend(new)
    return list(dict.fromkeys(each._cause for each in pending if each._cause))
