"""Run TensorFlow, and watch what arrives at each decision, where results stop being finite, and how large they are."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from graphferry.frontends.base import Rejected
from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.oracle.probe import Probe
from graphferry.frontends.tensorflow.reading import schema
from graphferry.frontends.tensorflow.reading.graph import Tensor
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.ir import Array, dtypes
from graphferry.verification.dataflow import ORDERINGS, PRODUCTS, SELECTIONS, Dataflow
from graphferry.verification.inputs.decisions import Column, Decision, find_decisions

_WITH_A_DOMAIN = re.compile(r"Log(1p)?|R?[Ss]qrt|Pow|Acosh?|Asin|Atanh|(Real)?Div|Reciprocal|Exp(m1)?|Lgamma|Xlog.*")
# These hide a NaN from the outputs, and what they make of it is not the same in any two runtimes.
_HIDE_NAN = re.compile(rf"{'|'.join(SELECTIONS)}|Max|Min|MaxPool.*|Bucketize|Relu6?|NonMaxSuppression.*")
_LARGE_RESULT = re.compile(rf"{PRODUCTS.pattern}|(Resource)?Gather(V2|Nd)?|OneHot|Tile|Resize.*")
_LARGE_OPERAND = re.compile(rf"{'|'.join(SELECTIONS + ORDERINGS)}|Sum|Mean|Max|Min|Prod|Any|All")


@dataclass
class Observation:
    columns: dict[Decision, list[Column]]  # a node in a branch or loop runs any number of times
    faults: set[str] = field(default_factory=set)  # the NaN and infinities that weaken the comparison
    badness: float = 0.0  # grows with the share of results that are not finite, even where that is harmless
    work: int = 0  # the elements of the large tensors


class Observer:
    def __init__(self, flow: Dataflow) -> None:
        self._tf, self._flow = import_tensorflow("verify"), flow
        self.decisions = list(find_decisions(flow))
        self._heard: dict[Decision, list[list[Array]]] = defaultdict(list)
        self._scratch = self._tf.Graph()  # it keeps the callbacks alive
        self._probe = Probe(flow.source, flow.inputs, flow.interface.outputs.values(), self._tapped_library())
        self._outputs = {name: self._probe.tensor(tensor) for name, tensor in flow.interface.outputs.items()}
        with self._probe.graph.as_default():
            self._operands = {each: self._operands_of(each) for each in self.decisions if not each.is_inner}
            self._watch()

    def _operands_of(self, decision: Decision) -> list[Any]:
        first, *others = (self._probe.tensor(decision.node.inputs[position]) for position in decision.operands)
        return [self._tf.shape(first) if decision.reads_shape else first, *others]

    def _watch(self) -> None:
        flow, self._risky, self._hidden, large = self._flow, [], {}, list(self._outputs.values())
        for node in flow.nodes:
            if not (node.inputs and flow[result := Tensor(node.name)].inputs):
                continue
            if _WITH_A_DOMAIN.fullmatch(node.op):
                self._risky.append(self._probe.tensor(result))
            is_to_integers = node.op == "Cast" and flow.dtype(result) in dtypes.INTEGERS
            if (is_to_integers or _HIDE_NAN.fullmatch(node.op)) and flow.dtype(node.inputs[0]) in dtypes.FLOATS:
                self._hidden[node] = self._probe.tensor(node.inputs[0])
            large += [self._probe.tensor(result)] if _LARGE_RESULT.fullmatch(node.op) else []
            large += [self._probe.tensor(node.inputs[0])] if _LARGE_OPERAND.fullmatch(node.op) else []
        self._sizes = [self._tf.raw_ops.Size(input=tensor, out_type=self._tf.int64) for tensor in large]

    def _tapped_library(self) -> Message | None:
        """A tensor in a branch or loop cannot be fetched, so each decision there reports through a callback."""
        inner = defaultdict(list)
        for decision in filter(lambda decision: decision.is_inner, self.decisions):
            inner[id(decision.node.attrs)].append(decision)
        if not inner:
            return None
        original = self._flow.source.library.proto
        library = type(original).FromString(original.SerializeToString())
        for copy in library.function:
            function = self._flow.source.library.as_read(copy.signature.name)
            # A flattened node has another name than in its function, but shares that node's attributes.
            for index, node_def in enumerate(function.node_def):
                for decision in inner.get(id(node_def.attr), ()):
                    self._tap(decision, copy, copy.node_def[index])
        return library

    def _tap(self, decision: Decision, function: Message, node_def: Message) -> None:
        with self._scratch.as_default():
            token = self._tf.numpy_function(partial(self._hear, decision), [], []).get_attr("token")
        arguments = schema.op_definitions()[decision.node.op].input_arg
        types = [code for argument in arguments for code in decision.node.argument_types(argument)]
        tap = function.node_def.add(name=f"graphferry_tap_{len(function.node_def)}", op="PyFunc")
        tap.input.extend(node_def.input[position] for position in decision.operands)
        tap.attr["Tin"].list.type.extend(types[position] for position in decision.operands)
        tap.attr["Tout"].list.SetInParent()
        tap.attr["token"].s = token
        node_def.input.append(f"^{tap.name}")

    def _hear(self, decision: Decision, first: Array, *others: Array) -> list[Array]:
        self._heard[decision].append(
            [np.array(np.shape(first) if decision.reads_shape else first), *map(np.array, others)]
        )
        return []

    def _columns(self, fetched: Mapping[Decision, Sequence[Any]]) -> dict[Decision, list[Column]]:
        runs = {**self._heard, **{decision: [list(operands)] for decision, operands in fetched.items()}}
        return {
            decision: [column for operands in each for column in decision.columns(list(map(_as_array, operands)))]
            for decision, each in runs.items()
        }

    @cached_property
    def _behind_a_product(self) -> set[str]:
        return self._flow.graph.downstream(self._flow.nodes, lambda node: bool(PRODUCTS.fullmatch(node.op)))

    def lie_deep(self, decisions: Sequence[Decision]) -> bool:
        """Whether a glance at these costs about as much as a whole run."""
        return any(each.is_inner or each.node.name in self._behind_a_product for each in decisions)

    def glance(self, feeds: Mapping[str, Array], decisions: Sequence[Decision]) -> dict[Decision, list[Column]]:
        """Runs only what these decisions need. Empty where TensorFlow raises."""
        self._heard.clear()
        outer = [decision for decision in decisions if not decision.is_inner]
        fetches = [[self._operands[each] for each in outer], self._outputs if len(outer) < len(decisions) else {}]
        try:
            return self._columns(dict(zip(outer, self._probe.fetch(fetches, feeds)[0], strict=True)))
        except Rejected:
            return {}

    def observe(self, feeds: Mapping[str, Array]) -> Observation | None:
        """None where TensorFlow raises."""
        self._heard.clear()
        fetches = [list(self._operands.values()), self._outputs, self._risky, list(self._hidden.values()), self._sizes]
        try:
            operands, outputs, risky, hidden, sizes = self._probe.fetch(fetches, feeds)
        except Rejected:
            return None
        found = Observation(self._columns(dict(zip(self._operands, operands, strict=True))))
        found.work = int(sum(sizes)) + sum(array.size for array in feeds.values())
        for name, array in outputs.items():
            if share := _share_not_finite(array):
                found.badness += share
                found.faults.add(f"'{name}' holds {'NaN' if np.isnan(array).any() else 'infinities'}")
        for node, array in zip(self._hidden, hidden, strict=True):
            if (~np.isfinite(array) if node.op == "Cast" else np.isnan(array)).any():
                values = "NaN or infinities" if node.op == "Cast" else "NaN"
                found.faults.add(f"{node.name} ({node.op}) gets {values}")
        found.badness += len(found.faults) + sum(map(_share_not_finite, risky))
        return found


def _as_array(result: Any) -> Array:
    return np.array(result, object) if isinstance(result, bytes) else np.asarray(result)


def _share_not_finite(result: Any) -> float:
    array = _as_array(result)
    return float(np.mean(~np.isfinite(array))) if array.size and array.dtype in dtypes.FLOATS else 0.0
