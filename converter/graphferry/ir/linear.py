"""Sums of sizes whose open terms cancel, such as a padding less the crop that undoes it.

Arithmetic is taken not to wrap, so this is for numbers that become the sizes of a tensor.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable
from typing import Any

import numpy as np

from graphferry.ir import primitives as p
from graphferry.ir.builder import elements_of
from graphferry.ir.graph import Array, Node, Value
from graphferry.ir.ranges.polynomials import Polynomial, Unknown

_DEEPEST = 40  # steps of arithmetic that are looked through
_ARITHMETIC = {p.add: operator.add, p.sub: operator.sub, p.mul: operator.mul}


class _Formulas:
    def __init__(self, modulus: int | None) -> None:
        self.modulus = modulus
        self.unknowns: dict[Hashable, Unknown] = {}
        self.found: dict[Value, Array] = {}

    def _atom(self, key: Hashable) -> Polynomial:
        if isinstance(key, int):
            return Polynomial.of(key)
        return Polynomial.of(self.unknowns.setdefault(key, Unknown(key, (0, 0), (len(self.unknowns),))))

    def _computed(self, node: Node, depth: int) -> Any:
        op, inputs = node.primitive, node.inputs
        if any(elements_of(x) is None for x in inputs):
            return None
        if op in _ARITHMETIC:
            return _ARITHMETIC[op](*(self.of(x, depth) for x in inputs))
        is_congruent = op is p.floor_mod and inputs[1].const is not None and np.all(inputs[1].const == self.modulus)
        if is_congruent or (op is p.convert and node.outputs[0].dtype.itemsize >= 4):
            return np.broadcast_to(self.of(inputs[0], depth), self._shape(node.outputs[0]))
        if op.moves is None or op.fold is None:
            return None
        moved = range(len(inputs))[op.moves]
        operands = [self.of(x, depth) if i in moved else x.const for i, x in enumerate(inputs)]
        return None if any(each is None for each in operands) else op.fold(*operands, **node.attrs)

    @staticmethod
    def _shape(x: Value) -> tuple[int, ...]:
        return np.shape(elements_of(x))  # type: ignore[arg-type]

    def of(self, x: Value, depth: int = _DEEPEST) -> Array:
        """A polynomial for each element of a short integer tensor."""
        if x not in self.found:
            formulas = self._computed(x.node, depth - 1) if x.node and depth else None
            if formulas is None:
                known = np.ravel(elements_of(x)).tolist()  # type: ignore[arg-type]
                formulas = [self._atom((x, i) if each is None else each) for i, each in enumerate(known)]
            self.found[x] = np.asarray(formulas, object).reshape(self._shape(x))
        return self.found[x]


def known_numbers(x: Value, modulus: int | None = None) -> list[int] | None:
    """The elements of a short vector, or their remainders by `modulus`, if they are the same in every request."""
    if elements_of(x) is None:
        return None
    numbers = []
    for formula in _Formulas(modulus).of(x).flat:
        terms = {monomial: factor % modulus if modulus else factor for monomial, factor in formula.terms.items()}
        numbers.append(terms.pop((), 0))
        if any(terms.values()):
            return None
    return numbers
