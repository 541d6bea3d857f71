"""TensorFlow's ops.

A translator takes the op's inputs by position (a list where the op's definition has one) and the
attributes that it needs by keyword. It returns the op's results: a value, a sequence, or None.
Four keywords are not attributes: `node` is the `SourceNode`, `source` the whole `Source`, `budget` the
`PaddingBudget`, and `stream` numbers the draws of a random op. A writer takes its variable's value and returns the
new one.

An attribute that a translator neither takes nor `ignores` must have its default, or the node is refused.
"""

from __future__ import annotations

from functools import cache

from graphferry.frontends.registry import Effect, Registry

_ALL = f"{__package__}.ops"
_RESOURCES = f"{_ALL}.resources"  # every op that reads or writes a variable or a table
_COMMON_FAMILIES = ("array", "resources", "math", "linalg.products", "indexing", "nn", "linalg", "control_flow")

OPS = Registry([*(f"{_ALL}.{family}" for family in _COMMON_FAMILIES), _ALL])
# What fills a variable or table before serving: it takes the empty one and returns the full one.
INITIALIZERS = Registry([_RESOURCES])

translates, initializes = OPS.translates, INITIALIZERS.translates


@cache
def is_writer(op: str) -> bool:
    return OPS.effect_among(_RESOURCES, op) is Effect.WRITES


@cache
def is_reader(op: str) -> bool:
    return OPS.effect_among(_RESOURCES, op) is Effect.READS


def has_effect(op: str, effect: Effect) -> bool:
    return (translator := OPS.find(op)) is not None and translator.effect is effect


def measures(op: str) -> bool:
    return has_effect(op, Effect.MEASURES)
