"""What the translator of a branch or a loop is given for each of its functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graphferry.frontends.tensorflow.reading.functions import FunctionBody
from graphferry.frontends.tensorflow.translating.memory import Handle
from graphferry.frontends.tensorflow.translating.walk import Walk, read
from graphferry.support.errors import InputError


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

    def passes_through(self, position: int) -> bool:
        """Whether this result of a loop's body is the same argument, unchanged."""
        body = self.body
        is_own = self.is_loop and position < min(len(body.results), len(body.parameters))
        return is_own and body.graph.producer(body.results[position]) == body.parameters[position]
