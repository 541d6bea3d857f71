"""Polynomials with integer coefficients, in sizes and in the elements of tensors."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from graphferry.ir.graph import Bounds


@dataclass(eq=False)
class Unknown:
    """An integer that only a request decides."""

    key: Hashable
    bounds: Bounds
    age: tuple[int, ...]  # a later one is defined by earlier ones, and so is replaced first


Monomial: TypeAlias = tuple[Unknown, ...]


def _ordered(unknowns: Iterable[Unknown]) -> Monomial:
    return tuple(sorted(unknowns, key=lambda each: each.age))


class Polynomial:
    def __init__(self, terms: Iterable[tuple[Monomial, int]] = ()) -> None:
        totals: dict[Monomial, int] = defaultdict(int)
        for monomial, coefficient in terms:
            totals[monomial] += coefficient
        self.terms = {monomial: total for monomial, total in totals.items() if total}

    @classmethod
    def of(cls, item: Polynomial | Unknown | int) -> Polynomial:
        if isinstance(item, Polynomial):
            return item
        return cls([((item,), 1)] if isinstance(item, Unknown) else [((), item)])

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *Polynomial.of(other).terms.items()])

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        pairs = itertools.product(self.terms.items(), Polynomial.of(other).terms.items())
        return Polynomial((_ordered(a + b), first * second) for (a, first), (b, second) in pairs)

    def __neg__(self) -> Polynomial:
        return self * -1

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -Polynomial.of(other)

    @property
    def key(self) -> Hashable:
        return frozenset(self.terms.items())

    def unknowns(self) -> set[Unknown]:
        return {each for monomial in self.terms for each in monomial}

    def least(self) -> int:
        """A lower bound, from the bounds of each unknown."""
        total = 0
        for monomial, coefficient in self.terms.items():
            corners = itertools.product(*(each.bounds for each in monomial))
            total += min(coefficient * math.prod(corner) for corner in corners)
        return total

    def without_common_factor(self) -> Polynomial:
        """One of the same sign."""
        factor = math.gcd(*self.terms.values())
        return Polynomial((monomial, coefficient // factor) for monomial, coefficient in self.terms.items())

    def split(self, unknown: Unknown) -> tuple[Polynomial, Polynomial]:
        """`factor` and `rest`, such that this is `factor * unknown + rest`."""
        factor, rest = [], []
        for monomial, coefficient in self.terms.items():
            if unknown in monomial:
                place = monomial.index(unknown)
                factor.append((monomial[:place] + monomial[place + 1 :], coefficient))
            else:
                rest.append((monomial, coefficient))
        return Polynomial(factor), Polynomial(rest)
