"""Which function translates which op.

A translator takes the op's inputs by position (a list where the op's definition has one) and the
attributes that it needs by keyword. It returns the op's results: a value, a sequence, or None.
Three keywords are not attributes: `node` is the `SourceNode`, `source` the whole `Source`, and `stream` numbers
the draws of a random op. A writer takes its variable's value and returns the new one.

An attribute that a translator neither takes nor `ignores` must have its default, or the node is refused.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from graphferry.support.discovery import import_submodules

F = TypeVar("F", bound=Callable[..., Any])


@dataclass
class Translator:
    function: Callable[..., Any]
    ignores: frozenset[str]
    family: str

    @cached_property
    def keywords(self) -> list[str]:
        parameters = inspect.signature(self.function).parameters.values()
        return [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]


_TRANSLATORS: dict[str, Translator] = {}
_INITIALIZERS: dict[str, Translator] = {}
# Importing is most of a small conversion's time, so families are imported in this order until the op is found.
_COMMON_FAMILIES = ("array", "resources", "math", "indexing", "linalg", "nn", "control_flow")
_SEARCH_ORDER = (*(f"{__package__}.ops.{family}" for family in _COMMON_FAMILIES), f"{__package__}.ops")


def _registrar(table: dict[str, Translator], ops: Iterable[str], ignores: Iterable[str]) -> Callable[[F], F]:
    family = inspect.currentframe().f_back.f_back.f_globals["__name__"].rpartition(".")[2]  # type: ignore[union-attr]

    def register(function: F) -> F:
        for op in ops:
            if op in table:
                raise ValueError(f"{op} has two translators")
            table[op] = Translator(function, frozenset(ignores), family)
        return function

    return register


def translates(*ops: str, ignores: Iterable[str] = ()) -> Callable[[F], F]:
    """`ignores` names the attributes that make no difference to the result."""
    return _registrar(_TRANSLATORS, ops, ignores)


def initializes(*ops: str, ignores: Iterable[str] = ()) -> Callable[[F], F]:
    """For an op that fills a variable or table before serving: it takes the empty one and returns the full one."""
    return _registrar(_INITIALIZERS, ops, ignores)


def translators() -> dict[str, Translator]:
    import_submodules(_SEARCH_ORDER[-1])
    return _TRANSLATORS


def initializers() -> dict[str, Translator]:
    translators()
    return _INITIALIZERS


def _find(op: str, table: dict[str, Translator]) -> Translator | None:
    for package in _SEARCH_ORDER:
        if op in table:
            break
        import_submodules(package)
    return table.get(op)


def translator_for(op: str) -> Translator | None:
    return _find(op, _TRANSLATORS)


def initializer_for(op: str) -> Translator | None:
    return _find(op, _INITIALIZERS)
