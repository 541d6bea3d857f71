"""A subgraph in the form that TensorFlow's branches and loops call, since they know how to carry tensor lists."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from graphferry.frontends.tflite.reading.constants import array_of
from graphferry.frontends.tflite.translating.walk import Walk
from graphferry.ir import Array, Value
from graphferry.oplib.arguments import scalar


class CalledSubgraph:
    threaded: Sequence[Any] = ()  # no branch or loop may write a variable

    def __init__(self, walk: Walk, position: int) -> None:
        self._walk, self._subgraph = walk, walk.model.subgraphs[position]

    def __call__(self, *arguments: Any) -> list[Any]:
        return self._walk.call(self._subgraph.position, arguments)

    def on_trial(self) -> AbstractContextManager[None]:
        return nullcontext()

    def fits_loop(self, count: int) -> bool:
        return count == len(self._subgraph.inputs) == len(self._subgraph.outputs)

    def passes_through(self, position: int) -> bool:
        return self._subgraph.inputs[position] is self._subgraph.outputs[position]

    def step_of(self, position: int, inputs: Sequence[Any]) -> Array | None:
        parameters, result = self._subgraph.inputs, self._subgraph.outputs[position]
        node = next((each for each in self._subgraph.operators if result in each.outputs), None)
        if node is None or node.op != "ADD" or node.options.get("fused_activation_function"):
            return None
        counter, step = node.operands
        if counter is not parameters[position]:
            return None
        if step in parameters:
            at = parameters.index(step)
            return inputs[at].const if self.passes_through(at) and isinstance(inputs[at], Value) else None
        return None if step.data is None else array_of(step)


class Condition(CalledSubgraph):
    """Its result may have any shape with one element."""

    def __call__(self, *arguments: Any) -> list[Any]:
        return [scalar(super().__call__(*arguments)[0], "the condition")]
