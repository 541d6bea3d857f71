"""Which function translates which op of a dialect, and what else is known of that op."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, TypeVar

from graphferry.support.discovery import import_submodules

F = TypeVar("F", bound=Callable[..., Any])


class Effect(Enum):
    """What an op does besides computing its results from the values of its inputs."""

    READS = auto()  # a variable or a table
    WRITES = auto()
    DRAWS = auto()  # random numbers
    MEASURES = auto()  # it looks only at the shapes of its inputs
    CALLS = auto()  # the functions of a branch or a loop


class Role(Enum):
    """What an integer or string input is used as, so that `verify` can draw valid values for it."""

    INDEX = auto()  # TensorFlow rejects it outside some range
    SIZE = auto()  # a large value costs memory or time
    SPLITS = auto()
    SORTED = auto()
    COORDINATES = auto()  # of a sparse tensor
    KEY = auto()
    CLASS = auto()  # of a one-hot encoding, which takes any value
    DIVIDEND = auto()
    FLAG = auto()
    SUMMED = auto()  # perhaps row lengths
    SHAPE_ONLY = auto()


@dataclass(frozen=True)
class Translator:
    function: Callable[..., Any]
    module: str  # where it is registered
    ignores: frozenset[str]
    effect: Effect | None
    takes: Mapping[str, Role]
    is_partial: bool  # it takes None for an input that cannot be had, and gives None for the results that need it

    @property
    def family(self) -> str:
        return self.module.rpartition(".")[2]

    @cached_property
    def keywords(self) -> list[str]:
        parameters = inspect.signature(self.function).parameters.values()
        return [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]


class Registry:
    def __init__(self, packages: Sequence[str]) -> None:
        """Importing is most of a small conversion's time, so `packages` are imported in turn until an op is found."""
        self._packages = packages
        self._translators: dict[str, Translator] = {}
        self._untranslated: dict[re.Pattern[str], Effect] = {}

    def translates(
        self,
        *ops: str,
        ignores: Iterable[str] = (),
        effect: Effect | None = None,
        takes: Mapping[str, Role] = {},
        is_partial: bool = False,
    ) -> Callable[[F], F]:
        """`ignores` names the attributes that make no difference to the result. `takes` gives inputs their roles."""
        module = inspect.currentframe().f_back.f_globals["__name__"]  # type: ignore[union-attr]

        def register(function: F) -> F:
            for op in ops:
                if op in self._translators:
                    raise ValueError(f"{op} has two translators")
                self._translators[op] = Translator(function, module, frozenset(ignores), effect, takes, is_partial)
            return function

        return register

    def declare(self, pattern: str, effect: Effect) -> None:
        """The effect of ops that have no translator. They are refused only where it reaches a result."""
        self._untranslated[re.compile(pattern)] = effect

    def find(self, op: str) -> Translator | None:
        for package in self._packages:
            if op in self._translators:
                break
            import_submodules(package)
        return self._translators.get(op)

    def all(self) -> dict[str, Translator]:
        for package in self._packages:
            import_submodules(package)
        return self._translators

    def effect_among(self, package: str, op: str) -> Effect | None:
        """The op's effect, as far as `package` and those imported before have stated it."""
        import_submodules(package)
        if op in self._translators:
            return self._translators[op].effect
        return next((effect for pattern, effect in self._untranslated.items() if pattern.fullmatch(op)), None)
