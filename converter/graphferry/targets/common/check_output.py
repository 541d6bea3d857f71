"""--check-output: checks become data. One more result is 0, or the number of the first check that failed.

A bad index into a table is replaced by a good one. Other work that a check guards is skipped by a branch.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from graphferry.formats.metadata import CHECK_OUTPUT, Check, Metadata
from graphferry.ir import Graph, Node, Symbol, Value, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import current_scope, intercepted_by, originating
from graphferry.ir.dtypes import INT32, STRING
from graphferry.ir.graph import Scope
from graphferry.ir.primitives.control import iterate
from graphferry.ir.primitives.joined import all_by_column, enforce_columns
from graphferry.passes.pipeline import run_passes
from graphferry.passes.rewriter import Rewriter, as_list
from graphferry.support.errors import ConversionError, InputError
from graphferry.targets.common.check_stages import Stage, stages_of, tokens_of
from graphferry.targets.common.effects import tie
from graphferry.targets.common.workarounds import Workaround, interceptor


def _without(values: Sequence[Value], position: int | None) -> list[Value]:
    return [value for i, value in enumerate(values) if i != position]


class _ChecksAsData(Rewriter):
    """It runs after the workarounds, so only the nodes that it adds go through them."""

    def __init__(self, numbers: dict[Node, int], workarounds: Sequence[Workaround], *, plain_branches: bool) -> None:
        super().__init__(interceptor([]))
        self.numbers = numbers
        self.adding, self.plain_branches = partial(intercepted_by, interceptor(workarounds)), plain_branches
        self.conditions: dict[Value, tuple[Scope, Value]] = {}
        self.status: Value

    def run(self, graph: Graph) -> Graph:
        self.tokens = tokens_of(graph)
        return super().run(graph)

    def constant(self, old: Value) -> Value:
        return p.passed() if old in self.tokens else old

    def replay(self, graph: Graph) -> Any:
        if not self.plain_branches:
            *results, self.status = self._staged(graph, graph.results)
            return results
        # Strings are read before the first branch, and made after the last.
        makers = [node for node in graph.nodes if node.outputs[0].dtype == STRING]
        readers = [node for node in graph.nodes if node not in makers and STRING in (x.dtype for x in node.inputs)]
        parts = [x for x in (*graph.results, *(x for node in makers for x in node.inputs)) if x.dtype != STRING]
        self.status = self._staged(graph, parts, readers)[-1]
        self._run(makers)
        return [self.plain(x) for x in graph.results]

    def visit(self, node: Node, inputs: list[Any]) -> Any:
        if self.plain_branches and node.outputs[0].dtype == STRING and all(x.dtype != STRING for x in inputs):
            # Strings are made from offsets and bytes. After a failure only some of those may be stand-ins.
            inputs = self._without_offsets_on_failure(node, inputs)
        return super().visit(node, inputs)

    def _without_offsets_on_failure(self, node: Node, inputs: list[Value]) -> list[Value]:
        places = [place for place, x in enumerate(inputs) if x.dtype == INT32]
        with self.adding():
            passed = p.equal(self.status, 0)
            if not places or (old := node.inputs[places[0]]).shape is None or shapes.static(old.shape) is not None:
                return [x * p.cast(passed, INT32) if x.dtype == INT32 else x for x in inputs]

        def zeros() -> list[Value]:
            """Of one size. A stand-in and a true result may differ in it."""
            with self.adding():
                return [self._stand_in(self.graph, old)] * len(places)

        offsets = dict(zip(places, p.cond(passed, lambda: [inputs[place] for place in places], zeros), strict=True))
        return [offsets.get(place, x) for place, x in enumerate(inputs)]

    def conclude(self, results: list[Value]) -> list[Value]:
        return [*results, self.status]

    def _staged(self, graph: Graph, results: list[Value], first: Sequence[Node] = ()) -> list[Value]:
        """The results, and then the status."""
        unguarded, *later = stages_of(graph, results, self.tokens, first, joins_wait=not self.plain_branches)
        status = self._run(unguarded.nodes)
        for stage in later:
            with originating(stage.nodes[0].origin if stage.nodes else ""):
                status = self._run_if_passed(graph, stage, status)
        return [*map(self.plain, results), status]

    def _run_if_passed(self, graph: Graph, stage: Stage, status: Value) -> Value:
        olds = [x for x in stage.results if x not in self.tokens]

        def run() -> list[Value]:
            return [self._run(stage.nodes), *map(self.plain, olds)]

        def skip() -> list[Value]:
            with self.adding():
                return [status, *(self._stand_in(graph, old) for old in olds)]

        with self.adding():
            passed = p.equal(status, 0)
        status, *news = p.cond(passed, run, skip)
        for old, new in zip(olds, news, strict=True):
            if new.node is not None and new.node.primitive is p.branch:
                # Only stages that run when all is well read it, and to them it is what it was.
                new.shape, new.elements, new.known_bounds = old.shape, old.elements, old.known_bounds
            self.new[old] = new
        return status

    def _stand_in(self, graph: Graph, old: Value) -> Value:
        """Zeros, in the sizes that the inputs fix: a loop stacks its rows, and a file declares its shapes."""
        if old.shape is None and self.plain_branches:
            advice = "give the inputs' shapes, as in --inputs 'x[?,?]'"
            raise ConversionError("--check-output needs the rank of this tensor, which is unknown.", old.origin, advice)
        given = {dim: (x, i) for x in (*graph.parameters, *graph.captures) for i, dim in enumerate(x.shape or ())}

        def size(dim: int | Symbol) -> Value | int:
            if isinstance(dim, int):
                return dim
            return p.dim(self.plain(given[dim][0]), given[dim][1]) if dim in given else 1

        return p.zeros([size(dim) for dim in old.shape or ()], old.dtype)

    def _run(self, nodes: list[Node]) -> Value:
        """Build the nodes again, and return the status of their checks."""
        verdicts = []
        for node in nodes:
            with originating(node.origin):
                tokens = [x for x in node.outputs if x in self.tokens]
                if node.primitive is p.enforce:
                    self.conditions[tokens[0]] = current_scope(), self.plain(node.inputs[0])
                    verdicts.append((node, self.plain(node.inputs[0])))
                elif node.primitive is enforce_columns:
                    verdicts.append((node, self._first_failed_column(node)))
                elif node.subgraphs:
                    outputs = self._branch(node) if node.primitive is p.branch else self._loop(node)
                    verdicts += [(node, outputs.pop())] if tokens else []
                    self.new.update(zip(_without(node.outputs, self._token_position(node)), outputs, strict=True))
                elif node.primitive in (p.after, tie) and node.inputs[1] in self.tokens:
                    self.new[node.outputs[0]] = self._harmless(node)
                elif not tokens:
                    outputs = as_list(self.visit(node, [self.plain(x) for x in node.inputs]))
                    self.new.update(zip(node.outputs, outputs, strict=True))
        status = p.passed()
        for node, verdict in reversed(verdicts):
            with originating(node.origin), self.adding():
                if node.primitive is not p.enforce:
                    status = verdict if status.const is not None else p.where(p.equal(verdict, 0), status, verdict)
                else:
                    status = p.where(verdict, status, p.constant(self.numbers[node], INT32))
        return status

    def _first_failed_column(self, node: Node) -> Value:
        """The number of its check, or 0."""
        ok, count = self.plain(node.inputs[0]), len(node.attrs["checks"])
        with self.adding():
            ok = all_by_column(ok, node.attrs["axis"])
            # Counted from the end, so that the first is the greatest, and none is 0.
            rest = p.reduce(p.where(ok, 0, p.constant(range(count, 0, -1), INT32)), kind="max")
            self.conditions[node.outputs[0]] = current_scope(), p.equal(rest, 0)
            return p.where(p.equal(rest, 0), 0, self.numbers[node] + count - rest)

    def _harmless(self, node: Node) -> Value:
        x, (scope, ok) = self.plain(node.inputs[0]), self.conditions.get(node.inputs[1], (None, None))
        if ok is None or scope is not current_scope():
            return x  # this stage runs only if the check has passed
        low, high = node.outputs[0].bounds
        with self.adding():
            return p.where(ok, x, p.constant(min(max(low, 0), high), x.dtype))

    def _token_position(self, node: Node) -> int | None:
        return next((position for position, x in enumerate(node.outputs) if x in self.tokens), None)

    def _branch(self, node: Node) -> list[Value]:
        token = self._token_position(node)

        def arm(graph: Graph) -> list[Value]:
            *results, status = self._staged(graph, _without(graph.results, token))
            return results if token is None else [*results, status]

        return p.cond(self.plain(node.inputs[0]), *(partial(arm, graph) for graph in node.subgraphs))

    def _loop(self, node: Node) -> list[Value]:
        """The status is the last variable, and the loop ends with the iteration that fails."""
        body, token = node.attrs["body"], node.attrs["token"]
        iteration, *state = body.parameters if token is None else body.parameters[:-1]
        count, first = len(state), [self.plain(x) for x in node.inputs[1 : 1 + len(state)]]

        def step(*parameters: Value) -> list[Value]:
            self.new.update(zip((iteration, *state), parameters, strict=False))
            olds = [body.results[0], *_without(body.results[1:], token)]
            keep_going, *results, status = self._staged(body, olds)
            if token is None:
                return [keep_going, *results]
            with self.adding():
                return [keep_going & p.equal(status, 0), *results[:count], status, *results[count:]]

        outputs = iterate(self.plain(node.inputs[0]), first if token is None else [*first, p.passed()], step)
        return outputs if token is None else [*_without(outputs, count), outputs[count]]


def report_checks(
    graph: Graph, metadata: Metadata, workarounds: Sequence[Workaround], *, plain_branches: bool
) -> tuple[Graph, Metadata]:
    """`plain_branches` says that a branch of this target carries no strings, and no tensor of unknown rank."""
    if any(port.port == CHECK_OUTPUT for port in (*metadata.inputs, *metadata.outputs)):
        raise InputError(f"the model has a port named '{CHECK_OUTPUT}' already.", advice="leave out --check-output")
    checks: list[Check] = []
    numbers: dict[Node, int] = {}  # of each node's first check
    for node in graph.walk():
        if node.primitive in (p.enforce, enforce_columns):
            numbers[node] = len(checks) + 1
            for origin, cause in node.attrs.get("checks") or [(node.origin, node.attrs["cause"])]:
                checks.append(Check.numbered(len(checks) + 1, origin, cause))

    def checks_to_data(graph: Graph) -> Graph:
        return _ChecksAsData(numbers, workarounds, plain_branches=plain_branches).run(graph)

    graph = run_passes(graph, [checks_to_data], checks="data")
    return graph, replace(metadata, checks=checks)
