"""`translate`: the model as IR, or one error that names every op in the way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from graphferry.frontends.base import Refusal, RefusedNode, Translated
from graphferry.frontends.tensorflow.reading.custom_ops import CustomOps, python_name
from graphferry.frontends.tflite.ports import Interface
from graphferry.frontends.tflite.reading.flatbuffer import Damaged
from graphferry.frontends.tflite.reading.model import Model, Operator
from graphferry.frontends.tflite.reading.opening import damaged
from graphferry.frontends.tflite.registry import OPS
from graphferry.frontends.tflite.translating.foreign import is_foreign, op_name
from graphferry.frontends.tflite.translating.state import State
from graphferry.frontends.tflite.translating.walk import Walk, held, stored
from graphferry.ir import Symbol, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, originating, parameter
from graphferry.ir.graph import Scope
from graphferry.support.errors import ConversionError

_FULL_WIDTH = ("float32", "float64", "int32", "int64", "bool", "string")
# These ops hold a whole network, as an accelerator's machine code.
_COMPILED_FOR = {"edgetpu-custom-op": "the Edge TPU", "ethos-u": "an Ethos-U"}


def _advice_for(op: str) -> str:
    if op in _COMPILED_FOR:
        return f"this file is compiled for {_COMPILED_FOR[op]}; convert the .tflite file that the compiler was given"
    return (
        f"say what {op} does in a function named {python_name(op)}: --custom-ops FILE.py; "
        "or leave that part out with --inputs or --outputs"
    )


def _refuse_unsupported(operators: Sequence[Operator], custom_ops: CustomOps) -> None:
    refused = [node for node in operators if not (is_foreign(node, custom_ops) or OPS.find(node.op))]
    if not refused:
        return
    names = defaultdict(list)
    for node in refused:
        names[node.op].append(node.name)
    lines = [
        f"{op} at node {at[0]}" + (f" and {len(at) - 1} more" if at[1:] else "") for op, at in sorted(names.items())
    ]
    advice = _advice_for(op_name(min(refused, key=lambda node: node.op)))
    summary = f"{len(names)} ops are not supported:" if len(names) > 1 else "an op is not supported:"
    error = Refusal(summary, None, advice, lines)
    error.nodes = [RefusedNode(node.name, node.op, "unsupported") for node in refused]
    raise error


def _inputs(walk: Walk, interface: Interface) -> list[Value]:
    parameters = []
    for name, tensor in interface.inputs.items():
        shape = interface.shapes[name]
        with originating(name):
            dims = None if shape is None else [Symbol(dim) if isinstance(dim, str) else dim for dim in shape]
            parameters.append(parameter(tensor.dtype, dims, name))
            walk.known[tensor] = held(parameters[-1], tensor)
    walk.known.update({tensor: held(p.constant(array), tensor) for tensor, array in interface.frozen.items()})
    return parameters


def _outputs(walk: Walk, interface: Interface) -> list[Value]:
    results = []
    for name, tensor in interface.outputs.items():
        with originating(tensor.name):
            if not isinstance(result := walk.read(tensor), Value):
                raise ConversionError(f"the output '{name}' is no tensor.", advice="choose others with --outputs")
            results.append(stored(result, tensor))
    return results


def translate(model: Model, interface: Interface, custom_ops: CustomOps, *, index_checks: bool) -> Translated:
    operators = model.reachable(interface.operators)
    _refuse_unsupported(operators, custom_ops)
    walk = Walk(model, custom_ops)
    with building(Scope(index_checks=index_checks)) as scope:
        try:
            parameters, given = _inputs(walk, interface), list(walk.known)
            walk.run([node for node in interface.operators if node.op == "CALL_ONCE"])
            state = State(walk, interface)
            walk.run([node for node in interface.operators if node.op != "CALL_ONCE"], given)
            graph = scope.finish([*parameters, *state.ports], [*_outputs(walk, interface), *state.results()])
        except Damaged as reason:
            raise damaged(model.path, reason) from None
    is_small = any(x.data is not None and x.type not in _FULL_WIDTH for node in operators for x in node.operands)
    names = list(interface.inputs), list(interface.outputs)
    return Translated(graph, *names, state.variables, has_small_weights=is_small)
