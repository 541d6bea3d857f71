"""Show that a polynomial is not negative, by replacing its latest unknown with what defines or bounds it.

Sums and products are taken not to wrap. One that does, and ends inside a table, has wrapped back.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from graphferry.ir import primitives as p
from graphferry.ir.conditions import passed_tests, same_numbers_as, sorted_vectors
from graphferry.ir.graph import Graph, Value
from graphferry.ir.primitives.checks import assume
from graphferry.ir.ranges import definitions
from graphferry.ir.ranges.definitions import Case, Definition, margin
from graphferry.ir.ranges.facts import comparisons
from graphferry.ir.ranges.polynomials import Polynomial, Unknown
from graphferry.ir.ranges.terms import Element, Size, Terms, is_single
from graphferry.ir.shapes import Symbol

_MOST_STEPS = 1500  # of one proof
_DEEPEST = 120

_Goal: TypeAlias = tuple[Polynomial, list[Polynomial]]  # with its facts


def _copies(x: Value) -> Iterator[Value]:
    """`x`, and the tensors that its elements were picked from."""
    yield (x := same_numbers_as(x))
    if x.node is not None and x.node.primitive in (p.slice_, p.gather):
        yield from _copies(x.node.inputs[0])


@dataclass
class _Search:
    steps_left: int = _MOST_STEPS
    failed: set[Hashable] = field(default_factory=set)


class Prover:
    def __init__(self, graph: Graph) -> None:
        self.terms = Terms(graph)
        self._definitions: dict[Unknown, Definition] = {}
        self._size_facts: dict[Value, list[Polynomial]] = {}
        self._search = _Search()
        tokens = (node.outputs[0] for node in graph.walk() if node.primitive in (p.enforce, assume))
        self._sorted = {x for token in tokens for x in sorted_vectors(token)}

    def _checks_before(self, x: Value, element: Element) -> Iterator[Polynomial]:
        """The margins that the checks which `x` waits for give it. Other checks may run later, or not at all."""
        if x.node is None or x.node.primitive is not p.after:
            return
        source, own = same_numbers_as(x), self.terms.element(element)
        for fact in comparisons(passed_tests(x.node.inputs[1])):
            for side, sign in ((fact.lesser, -1), (fact.greater, 1)):
                if side is not None and same_numbers_as(side) is source:
                    is_paired = side.shape == x.shape
                    place = element.place if is_paired else (x, element.place)
                    yield margin(self.terms, fact, place) + (own - self.terms.element(Element(side, place))) * sign

    def _definition(self, unknown: Unknown) -> Definition:
        if unknown not in self._definitions:
            key = self.terms.sources.get(unknown.key) if isinstance(unknown.key, Symbol) else unknown.key
            found = Definition()
            if isinstance(key, Size):
                found = definitions.of_size(self.terms, key)
            elif isinstance(key, Element):
                found = definitions.of_element(self.terms, key)
                self._add_bounds(unknown, key, found)
            self._definitions[unknown] = found
        return self._definitions[unknown]

    def _add_bounds(self, unknown: Unknown, element: Element, found: Definition) -> None:
        x = element.value
        if (whole := self._sorted_with_last(x)) is not None:
            found.greatest_of.append(whole)
        if x.below is not None:
            found.upper.append(self.terms.dim(x.below) - 1)
        for each in self._checks_before(x, element) if unknown.key == element else ():
            factor, rest = each.split(unknown)
            if factor.terms == {(): 1}:
                found.lower.append(-rest)
            elif factor.terms == {(): -1}:
                found.upper.append(rest)

    def _sorted_with_last(self, x: Value) -> Value | None:
        """The sorted vector that `x` is the last element of."""
        node = x.node
        if node is None or node.primitive not in (p.gather, p.slice_) or len(node.inputs[0].shape or ()) != 1:
            return None
        whole, start = node.inputs[:2]
        if same_numbers_as(whole) not in self._sorted or not is_single(start):
            return None
        if node.primitive is p.slice_:
            return same_numbers_as(whole) if start.within(-1, -1) else None
        # This runs inside another proof.
        distance, paused = self.terms.element(Element(start)) + 1 - self.terms.size(whole, 0), self._search
        is_last, self._search = self.shows(distance), paused
        return same_numbers_as(whole) if is_last else None

    def facts_of(self, token: Value) -> list[Polynomial]:
        """What a check says of single numbers, such as sizes."""
        if token not in self._size_facts:
            found = self._size_facts[token] = []
            for fact in comparisons(passed_tests(token)):
                sides = [side for side in (fact.lesser, fact.greater) if side is not None]
                lengths = {1 if is_single(x) else x.dims[0] if len(x.shape or ()) == 1 else None for x in sides}
                if all(isinstance(length, int) and length <= 8 for length in lengths):
                    longest = max(length for length in lengths if isinstance(length, int))
                    found += [margin(self.terms, fact, place) for place in range(longest)]
        return self._size_facts[token]

    def shows(self, goal: Polynomial, facts: Sequence[Polynomial] = ()) -> bool:
        """Whether `goal` cannot be negative where none of `facts` is."""
        self._search = _Search()
        return self._shows(goal, facts, 0)

    def _substituted(self, x: Polynomial, unknown: Unknown, value: Polynomial) -> Polynomial:
        factor, rest = x.split(unknown)
        return self._substituted(factor, unknown, value) * value + rest if factor.terms else x

    def _shows(self, goal: Polynomial, facts: Sequence[Polynomial], depth: int) -> bool:
        if goal.least() >= 0 or any((goal - fact).least() >= 0 or (-fact).least() > 0 for fact in facts):
            return True
        self._search.steps_left -= 1
        key = goal.key, frozenset(fact.key for fact in facts)
        if self._search.steps_left <= 0 or depth > _DEEPEST or key in self._search.failed:
            return False
        self._search.failed.add(key)
        own = goal.unknowns()
        if not own:
            return False
        latest = max(own, key=lambda each: each.age)
        facts = self._spelled_down_to(latest, facts)
        if not any(all(self._shows(*each, depth + 1) for each in way) for way in self._ways(goal, facts, latest)):
            return False
        self._search.failed.remove(key)
        return True

    def _spelled_down_to(self, latest: Unknown, facts: Sequence[Polynomial]) -> list[Polynomial]:
        """The facts in unknowns no later than this one, as far as those have one exact value."""
        spelled = []
        for fact in facts:
            while later := [each for each in fact.unknowns() if each.age > latest.age and self._has_one_value(each)]:
                unknown = max(later, key=lambda each: each.age)
                fact = self._substituted(fact, unknown, self._definition(unknown).cases[0].value)
            spelled.append(fact)
        return spelled

    def _has_one_value(self, unknown: Unknown) -> bool:
        """Arithmetic and narrowing casts may wrap, and then a check of the result says nothing of the operands."""
        x = unknown.key.value if isinstance(unknown.key, Element) else None
        is_computed = x is not None and x.node is not None and x.node.primitive.elementwise and same_numbers_as(x) is x
        may_wrap = is_computed and x is not None and x.known_bounds is None
        if may_wrap or len(cases := self._definition(unknown).cases) != 1:
            return False
        # The size of a loop's variable may have no source but a tensor of that very size.
        return all(each.age < unknown.age for each in cases[0].value.unknowns())

    def _ways(self, goal: Polynomial, facts: list[Polynomial], unknown: Unknown) -> Iterator[list[_Goal]]:
        """Each is a list of goals, with their facts, that together imply this one."""
        definition, (factor, rest) = self._definition(unknown), goal.split(unknown)
        lower, upper = [*definition.lower], [*definition.upper]
        for other in rest.unknowns():
            if isinstance(other.key, Element) and any(x in definition.greatest_of for x in _copies(other.key.value)):
                lower.append(Polynomial.of(other))
        for fact in facts:
            own, remainder = fact.without_common_factor().split(unknown)
            lower += [-remainder] if own.terms == {(): 1} else []
            upper += [remainder] if own.terms == {(): -1} else []

        def by_bounds(low: list[Polynomial], high: list[Polynomial]) -> Iterator[list[_Goal]]:
            for bounds, sign in ((low, factor), (high, -factor)):
                if (-sign).least() <= 0:
                    yield from ([(sign, others), (factor * bound + rest, others)] for bound in bounds)

        others = [fact for fact in facts if unknown not in fact.unknowns()]
        yield from by_bounds(lower, upper)
        if definition.cases:
            yield [self._in_case(goal, facts, unknown, case) for case in definition.cases]
        yield from by_bounds([Polynomial.of(unknown.bounds[0])], [Polynomial.of(unknown.bounds[1])])

    def _in_case(self, goal: Polynomial, facts: list[Polynomial], unknown: Unknown, case: Case) -> _Goal:
        kept = [self._substituted(fact, unknown, case.value) for fact in facts]
        return self._substituted(goal, unknown, case.value), [*kept, *case.facts]
