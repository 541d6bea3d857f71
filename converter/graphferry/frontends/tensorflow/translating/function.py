"""What the translator of a branch or a loop is given for each of its functions."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from graphferry.frontends.tensorflow.reading.functions import FunctionBody
from graphferry.frontends.tensorflow.translating.memory import Handle
from graphferry.frontends.tensorflow.translating.walk import Walk, read
from graphferry.ir import Array, Value
from graphferry.support.errors import InputError


class Callee(Protocol):
    """The body or condition of a branch or loop. TensorFlow Lite has its own kind."""

    @property
    def threaded(self) -> Sequence[Handle]: ...

    def __call__(self, *arguments: Any) -> list[Any]: ...

    def on_trial(self) -> AbstractContextManager[None]:
        """What is refused here does not count."""

    def fits_loop(self, count: int) -> bool:
        """Whether it takes and gives this many values."""

    def passes_through(self, position: int) -> bool:
        """Whether this result of a loop's body is the same argument, unchanged."""

    def step_of(self, position: int, inputs: Sequence[Any]) -> Array | None:
        """The constant that a loop's body adds to this variable, if it does no more to it. `inputs` are the loop's."""


@dataclass
class Function:
    """A function attribute. Calling it translates its body into the graph under construction.

    The values of the variables in `threaded` follow its own arguments, and its own results.
    """

    walk: Walk
    body: FunctionBody
    threaded: Sequence[Handle] = ()
    is_loop: bool = False

    def __call__(self, *arguments: Any) -> list[Any]:
        body, memory, count = self.body, self.walk.memory, len(self.body.parameters)
        if len(arguments) != count + len(self.threaded):
            raise InputError(f"a function of {count} parameters is given {len(arguments)} arguments.")
        known = dict(zip(body.parameters, arguments, strict=False))
        memory.values.update(zip(self.threaded, arguments[count:], strict=True))
        roots = [*(tensor.node for tensor in body.results if tensor not in known), *body.effects]
        self.walk.evaluate(
            body.graph, self.walk.ordered(body.graph, body.graph.needed(roots, known)), known, body.results
        )
        results = [read(known, tensor) for tensor in body.results]
        for position, result in enumerate(results):
            if isinstance(result, Handle) and result.is_reference and not self.passes_through(position):
                results[position] = memory.read(result)
        return [*results, *(memory.values[handle] for handle in self.threaded)]

    def on_trial(self) -> AbstractContextManager[None]:
        return self.walk.on_trial()

    def fits_loop(self, count: int) -> bool:
        return count - len(self.threaded) == len(self.body.parameters) == len(self.body.results)

    def step_of(self, position: int, inputs: Sequence[Any]) -> Array | None:
        function, graph = self.body, self.body.graph
        if position >= len(function.results):
            return None
        node = graph.nodes[graph.producer(function.results[position]).node]
        if node.op not in ("Add", "AddV2") or len(node.inputs) != 2:
            return None
        counter, step = map(graph.producer, node.inputs)
        if counter != function.parameters[position]:
            return None
        if step in function.parameters:
            at = function.parameters.index(step)
            return inputs[at].const if self.passes_through(at) and isinstance(inputs[at], Value) else None
        return graph.nodes[step.node].constant() if graph.nodes[step.node].op == "Const" else None

    def passes_through(self, position: int) -> bool:
        body = self.body
        is_own = self.is_loop and position < min(len(body.results), len(body.parameters))
        return is_own and body.graph.producer(body.results[position]) == body.parameters[position]
