"""Run a model with Select TF ops, which LiteRT's Python package lacks: TensorFlow runs them, and LiteRT the rest.

A branch or loop with such an op inside is followed here, step by step. This runs in the child process too.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.frontends.base import Rejected
from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tflite.oracle import session
from graphferry.frontends.tflite.ports import needed_operators
from graphferry.frontends.tflite.reading.constants import array_of
from graphferry.frontends.tflite.reading.model import Model, Operator, Subgraph, Tensor
from graphferry.frontends.tflite.reading.opening import read_model
from graphferry.frontends.tflite.translating.foreign import is_selected, node_def_of
from graphferry.ir import Array

_PURPOSE = "running a model with Select TF ops"
_ADVICE = "verify the model that this file was made from"


def has_select_ops(model: Model, operators: Sequence[Operator]) -> bool:
    return any(map(is_selected, model.reachable(operators)))


def _as_function(node: Operator) -> Callable[..., Any]:
    tf = import_tensorflow(_PURPOSE)
    graph_def, types = tf.compat.v1.GraphDef(), [tf.as_dtype(tensor.type) for tensor in node.operands]
    names = [f"input_{position}" for position in range(len(types))]
    for name, dtype in zip(names, types, strict=True):
        graph_def.node.add(name=name, op="Placeholder").attr["dtype"].type = dtype.as_datatype_enum
    graph_def.node.add().ParseFromString(node_def_of(node).SerializeToString())
    graph_def.node[-1].name, graph_def.node[-1].input[:], graph_def.node[-1].device = "op", names, ""

    def call(*inputs: Any) -> Any:
        given = dict(zip(names, inputs, strict=True))
        (op,) = tf.graph_util.import_graph_def(graph_def, given, ["op"])
        with tf.control_dependencies([op]):  # the 0 keeps an op without results
            return [tf.identity(x) for x in (*op.outputs[: len(node.outputs)], 0)]

    function = tf.function(call, [tf.TensorSpec(None, dtype) for dtype in types], autograph=False)

    def run(*inputs: Any) -> list[Any]:
        """Lists and handles stay TensorFlow's own tensors."""
        try:
            results = function(*inputs)[:-1]
        except (tf.errors.OpError, ValueError) as error:
            raise Rejected(f"TensorFlow rejects the inputs of {node.op}.", details=[str(error)[-300:]]) from None
        return [x if x.dtype in (tf.variant, tf.resource) else session.as_array(x.numpy()) for x in results]

    return run


class _Runner:
    def __init__(self, model: Model, kernels: str) -> None:
        self._model, self._kernels = model, kernels
        self._functions: dict[Operator, Callable[..., Any]] = {}

    def _is_stepped(self, node: Operator) -> bool:
        return has_select_ops(self._model, [node])

    def _fetch(self, builtin: Subgraph, known: dict[Tensor, Any], wanted: Sequence[Tensor]) -> list[Any]:
        """LiteRT computes those that are not known yet."""
        known.update({each: array_of(each) for each in wanted if each not in known and each.data is not None})
        if missing := [each for each in dict.fromkeys(wanted) if each not in known]:
            operators = needed_operators(builtin, missing, known)
            given = list(dict.fromkeys(each for node in operators for each in node.operands if each in known))
            if any(each.type in ("variant", "resource") for each in (*given, *missing)):
                raise Rejected("a list or table passes between LiteRT's ops and TensorFlow's.", advice=_ADVICE)
            inputs, outputs = ({each.name: each for each in tensors} for tensors in (given, missing))
            part = session.part_of(self._model, builtin, inputs, outputs, operators)
            feeds = {each.name: np.array(known[each], order="C") for each in given}
            known.update(zip(missing, session.run(part, self._kernels, feeds), strict=True))
        return [known[each] for each in wanted]

    def _call(self, position: int, arguments: Sequence[Any]) -> list[Any]:
        subgraph = self._model.subgraphs[position]
        return self.run(subgraph, dict(zip(subgraph.inputs, arguments, strict=True)), subgraph.outputs)

    def _step(self, node: Operator, inputs: list[Any]) -> list[Any]:
        if node.op == "IF":
            return self._call(node.options["then_subgraph_index" if inputs[0] else "else_subgraph_index"], inputs[1:])
        if node.op == "WHILE":
            while self._call(node.options["cond_subgraph_index"], inputs)[0]:
                inputs = self._call(node.options["body_subgraph_index"], inputs)
            return inputs
        if not is_selected(node):
            raise Rejected(f"LiteRT cannot run the Select TF ops inside {node.op}.", advice=_ADVICE)
        if node not in self._functions:
            self._functions[node] = _as_function(node)
        return list(self._functions[node](*inputs))

    def run(self, subgraph: Subgraph, known: dict[Tensor, Any], wanted: Sequence[Tensor]) -> list[Any]:
        operators = needed_operators(subgraph, wanted, known)
        if any(node.op == "ASSIGN_VARIABLE" for node in operators):  # each part has variables of its own
            raise Rejected("LiteRT cannot run a model that has Select TF ops and writes variables.", advice=_ADVICE)
        builtin = replace(subgraph, operators=[node for node in operators if not self._is_stepped(node)])
        for node in filter(self._is_stepped, operators):
            results = self._step(node, self._fetch(builtin, known, node.operands))
            known.update(pair for pair in zip(node.outputs, results, strict=True) if pair[0] not in known)
        return self._fetch(builtin, known, wanted)


@lru_cache(maxsize=3)  # kinds of kernels
def _opened(path: Path, kernels: str) -> tuple[Model, _Runner]:
    model = read_model(path)
    return model, _Runner(model, kernels)


def run(
    part: session.Part, kernels: str, feeds: Mapping[str, Array], inner: Sequence[int] = (), resets: bool = True
) -> list[Array]:
    """As `session.run`."""
    if not resets:
        raise Rejected("LiteRT cannot carry the state of a model that has Select TF ops.", advice=_ADVICE)
    model, runner = _opened(part.path, kernels)
    subgraph = model.subgraphs[part.subgraph]
    known = {subgraph.tensors[position]: feeds[name] for name, position in part.inputs}
    wanted = inner or [position for _, position in part.outputs]
    return runner.run(subgraph, known, [subgraph.tensors[position] for position in wanted])
