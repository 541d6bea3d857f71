"""What one request leaves to the next: variables, and the state of recurrent ops."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphferry.frontends.base import Refusal, RefusedNode, StateVariable
from graphferry.frontends.tflite.advice import FROM_THE_SOURCE
from graphferry.frontends.tflite.ports import Interface
from graphferry.frontends.tflite.reading.model import Operator
from graphferry.frontends.tflite.translating.walk import Walk
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import parameter
from graphferry.ir.folding import evaluated
from graphferry.oplib.ranks import shaped_like
from graphferry.support.errors import ConversionError


class Variable(NamedTuple):
    """The handle of a variable."""

    container: str
    name: str

    @classmethod
    def of(cls, node: Operator) -> Variable:
        return cls(node.options.get("container") or "", node.options.get("shared_name") or "")


def _carried_variables(walk: Walk, interface: Interface) -> dict[Variable, Operator]:
    """Those that a request may read before it writes them, each with the operator that writes it."""
    handles = {each.outputs[0]: Variable.of(each) for each in interface.operators if each.op == "VAR_HANDLE"}
    read: set[Variable] = set()
    written: dict[Variable, Operator] = {}
    for node in interface.operators:
        own = [handles[tensor] for tensor in node.operands if tensor in handles]
        if node.op == "ASSIGN_VARIABLE":
            written.update(dict.fromkeys(own, node))
        elif node.op != "CALL_ONCE":
            inner = walk.model.reachable([node])[1:]
            own += [Variable.of(each) for each in inner if each.op == "VAR_HANDLE"]
            read.update(variable for variable in own if variable not in written)
    return {variable: node for variable, node in written.items() if variable in read}


def _streamed(walk: Walk, interface: Interface) -> dict[str, Operator]:
    """The state of the ops that take one step in each request, and so make no sense without it."""
    nodes = [node for node in walk.model.reachable(interface.operators) if node.op in ("LSTM", "RNN", "SVDF")]
    return {tensor.name: node for node in nodes for tensor in node.operands if tensor.is_variable}


def _refusal(carried: dict[str, Operator]) -> Refusal:
    error = Refusal(
        "the model changes a variable that the next request reads:",
        next(iter(carried.values())).name,
        "--state makes each such variable an input and an output",
        [f"one request leaves to the next: {', '.join(carried)}"],
    )
    error.nodes = [RefusedNode(node.name, node.op, "state") for node in carried.values()]
    return error


def _refuse_inner_state(walk: Walk, interface: Interface) -> None:
    """LiteRT keeps it from one iteration to the next, although the layer that the op came from does not."""
    operators = walk.model.reachable(interface.operators)
    calls = [node for node in operators if node.op == "WHILE" or interface.carries_state]
    for subgraph in walk.model.called(calls):
        for node in subgraph.operators:
            if any(tensor.is_variable for tensor in node.operands):
                cause = f"the state of {node.op} cannot be kept inside a branch or loop."
                raise ConversionError(cause, node.name, FROM_THE_SOURCE)


class State:
    """Made once the initializers have run. Without --state, recurrent ops start each request from zeros."""

    def __init__(self, walk: Walk, interface: Interface) -> None:
        self.variables: list[StateVariable] = []
        self.ports: list[Value] = []
        self._places: list[tuple[dict[Any, Any], object]] = []
        _refuse_inner_state(walk, interface)
        carried = _carried_variables(walk, interface)
        needed = {variable.name: node for variable, node in carried.items()} | _streamed(walk, interface)
        if needed and not interface.carries_state:
            raise _refusal(needed)
        for variable in carried:
            self._carry(variable.name, walk.resources.get(variable), walk.resources, variable)
        for tensor in dict.fromkeys(tensor for node in interface.operators for tensor in node.operands):
            if tensor.is_variable and interface.carries_state:
                self._carry(tensor.name, walk.read(tensor), walk.known, tensor)

    def _carry(self, name: str, start: Value | None, store: dict[Any, Any], key: object) -> None:
        if start is None or (first := evaluated(start)) is None:
            raise ConversionError("the first value of this state is not in the file.", name, "export the model again")
        store[key] = parameter(first.dtype, first.shape, name)
        self.variables.append(StateVariable(name, first))
        self.ports.append(store[key])
        self._places.append((store, key))

    def results(self) -> list[Value]:
        """What a request leaves has to fit the input of the next one."""
        results = []
        for port, (store, key) in zip(self.ports, self._places, strict=True):
            with p.originating(port.origin):
                results.append(shaped_like(store[key], port, "the old and the new state"))
        return results
