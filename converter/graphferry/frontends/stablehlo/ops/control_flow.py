"""Branches and loops. A loop that counts, as `lax.scan` does, is given its number of iterations and stacks its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from graphferry.frontends.stablehlo.reading.module import Block, Op, Tensor
from graphferry.frontends.stablehlo.registry import translates
from graphferry.frontends.stablehlo.translating.formulas import formula
from graphferry.frontends.stablehlo.translating.idioms import without_axes
from graphferry.frontends.stablehlo.translating.walk import Walk
from graphferry.ir import Value, dtypes
from graphferry.ir import primitives as p
from graphferry.ir.linear import known_numbers
from graphferry.ir.primitives.control import iterate
from graphferry.oplib.reordering import reversed_along

_UNROLLED = 8  # iterations up to which a loop over constants is run at conversion, as those of jax.random are


@translates("stablehlo.case")
def case(index: Value, *, op: Op, walk: Walk) -> list[Value]:
    """An index that is out of range takes the last branch."""

    def choose(first: int, last: int) -> list[Value]:
        if first == last:
            return walk.call(op.regions[first], [])
        middle = (first + last) // 2
        return p.cond((index >= 0) & (index <= middle), lambda: choose(first, middle), lambda: choose(middle + 1, last))

    return choose(0, len(op.regions) - 1)


@translates("stablehlo.if")
def if_(predicate: Value, *, op: Op, walk: Walk) -> list[Value]:
    then, otherwise = op.regions
    return p.cond(predicate, lambda: walk.call(then, []), lambda: walk.call(otherwise, []))


class _NotStacked(Exception):
    """A variable that looked like the output of a scan is written in another order."""

    def __init__(self, position: int) -> None:
        self.position = position


class _Loop:
    def __init__(self, op: Op, walk: Walk, first: Sequence[Value]) -> None:
        (self.condition, self.body), self.walk, self.first = op.regions, walk, first
        pairs = enumerate(zip(self.body.parameters, self.body.results, strict=True))
        self.changing = [position for position, (before, after) in pairs if before is not after]

    def holds(self, variables: Sequence[Value]) -> Value:
        return self.walk.call(self.condition, variables)[0]

    def with_values(self, positions: Sequence[int], values: Sequence[Value]) -> list[Value]:
        """Every variable, of which these have changed. None changes its shape."""
        changed = {at: p.reshape_like(x, self.first[at]) for at, x in zip(positions, values, strict=True)}
        return [changed.get(position, x) for position, x in enumerate(self.first)]

    def counter(self) -> tuple[int, Value] | None:
        """The position of a variable that goes up by 1 while it is below a fixed limit, and that limit."""
        test, parameters = self.condition.results[0].op, self.condition.parameters
        if test is None or test.attributes.get("comparison_direction") != "LT" or test.operands[0] not in parameters:
            return None
        position, limit = parameters.index(test.operands[0]), test.operands[1]
        following = formula(self.body.results[position], {self.body.parameters[position]: "i"})
        if following not in ("add(i,1)", "add(1,i)") or self.first[position].dtype not in (dtypes.INT32, dtypes.INT64):
            return None
        varying = {parameters[at] for at in self.changing}
        for op in self.condition.ops:
            if op.regions or not varying.isdisjoint(op.operands):
                varying.update(op.results)
        self.holds(self.first)
        return None if limit in varying else (position, self.walk.read(limit))

    def uncounted(self) -> list[Value]:
        def step(*state: Value) -> list[Value]:
            results = self.walk.call(self.body, self.with_values(self.changing, state))
            variables = self.with_values(self.changing, [results[at] for at in self.changing])
            return [self.holds(variables), *(variables[at] for at in self.changing)]

        last = p.loop(self.holds(self.first), [self.first[at] for at in self.changing], step)
        return self.with_values(self.changing, last)

    def row_writes(self, count: Value) -> dict[int, Op]:
        """For the variables that are never read, and get one row in each iteration, the op that writes it."""
        reads, writes = Counter(self.body.reads()), {}
        for position in self.changing:
            before, after, whole = self.body.parameters[position], self.body.results[position], self.first[position]
            write = after.op
            if write is None or write.kind != "stablehlo.dynamic_update_slice" or write not in self.body.ops:
                continue
            is_private = write.operands[0] is before and reads[before] == reads[after] == 1
            is_row = bool(before.shape) and write.operands[1].shape == (1, *before.shape[1:])
            if is_private and is_row and known_numbers(p.dim(whole, 0) - count) == [0]:
                writes[position] = write
        return writes

    def counted(self, counter: int, count: Value, writes: dict[int, Op]) -> list[Value]:
        carried = [at for at in self.changing if at != counter and at not in writes]
        start, backwards = self.first[counter], set()

        def row(position: int, iteration: Value) -> Value:
            update, index = map(self.walk.read, writes[position].operands[1:3])
            is_whole = known_numbers(p.dims(update, 1) - p.dims(self.first[position], 1)) == [0] * (update.rank - 1)
            if known_numbers(count - p.as_size(index) - iteration) == [1] and is_whole:
                backwards.add(position)
            elif known_numbers(p.as_size(index) - iteration) != [0] or not is_whole:
                raise _NotStacked(position)
            return without_axes(update, [0])

        def step(iteration: Value, *state: Value) -> list[Value]:
            variables = self.with_values([*carried, counter], [*state, p.cast(iteration, start.dtype) + start])
            self.walk.iteration = iteration
            self.walk.known.update(zip(self.body.parameters, variables, strict=True))
            self.walk.run(op for op in self.body.ops if op not in writes.values())
            following = [p.reshape_like(self.walk.read(self.body.results[at]), self.first[at]) for at in carried]
            return [p.constant(True), *following, *(row(position, iteration) for position in writes)]

        results = dict(zip([*carried, *writes], iterate(count, [self.first[at] for at in carried], step), strict=True))
        results.update({position: reversed_along(results[position], [0]) for position in backwards})
        results[counter] = p.cast(count + p.as_size(start), start.dtype)
        return self.with_values(list(results), list(results.values()))


def _reads_only_constants(body: Block, walk: Walk, first: Sequence[Value]) -> bool:
    inner: set[Tensor] = {*body.parameters, *(x for op in body.walk() for x in op.results)}
    outer = [walk.read(x) for x in body.reads() if x not in inner and x in walk.known]
    return all(x.const is not None for x in (*first, *outer)) and not any(op.regions for op in body.ops)


@translates("stablehlo.while")
def while_(*first: Value, op: Op, walk: Walk) -> list[Value]:
    loop = _Loop(op, walk, first)
    if (found := loop.counter()) is None:
        return loop.uncounted()
    counter, limit = found
    count = p.maximum(p.as_size(limit) - p.as_size(first[counter]), 0)
    if count.const is not None and count.const <= (_UNROLLED if _reads_only_constants(loop.body, walk, first) else 0):
        variables = list(first)
        for _ in range(int(count.const)):
            variables = walk.call(loop.body, variables)
        return variables
    writes = loop.row_writes(count)
    while True:
        try:
            return loop.counted(counter, count, writes)
        except _NotStacked as unusual:
            del writes[unusual.position]
