"""Find the first TensorFlow node whose result is wrong in one of our own files."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.interface import Interface
from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Array, dtypes
from graphferry.support.errors import RunError, printable
from graphferry.support.isolation import Worker
from graphferry.verification.compare.arrays import Comparison, compare
from graphferry.verification.compare.criteria import Leeway, with_leeway
from graphferry.verification.compare.tolerances import Tolerances
from graphferry.verification.localize.intermediates import Inside, values_inside
from graphferry.verification.localize.modules import result_origins
from graphferry.verification.recording.cases import Trial

_PASS_THROUGH = ("Identity", "IdentityN", "NoOp")
_MOST_HALVINGS = 4


@dataclass
class Culprit:
    node: SourceNode
    detail: str
    merged: list[str] = field(default_factory=list)  # the nodes just before it that have no value in the file
    is_fused: bool = False  # it is right by itself, and the runtime's fusion of it is not


def _kind(array: Array) -> str:
    return "f" if array.dtype in dtypes.FLOATS else array.dtype.kind.replace("u", "i")


def candidates(found: list[Array], want: Array) -> list[Array]:
    """A node becomes several operators. These are the ones whose result could be the node's own."""
    forms = [*found, *(np.moveaxis(array, 1, -1) for array in found if array.ndim > 2)]
    if want.dtype in dtypes.COMPLEXES:
        forms = [array[..., 0] + 1j * array[..., 1] for array in found if array.shape[-1:] == (2,)]
    # OpenVINO holds every integer as int32, and float64 as float32.
    alike = [array for array in forms if array.shape == want.shape and _kind(array) == _kind(want)]
    with np.errstate(over="ignore"):
        return [array.astype(want.dtype) for array in alike if want.dtype != dtypes.STRING]


class Locator:
    """Holds TensorFlow's value for each tensor that the wrong output depends on."""

    def __init__(self, source: Source, interface: Interface, output: str, trial: Trial, tolerances: Tolerances) -> None:
        self._output, self._tolerances = output, tolerances
        self.source, self._trial, self._wrong = source, trial, interface.outputs[output]
        inputs = {port.name: port.tensor for port in interface.inputs}
        self.fed = {tensor: trial.inputs[name] for name, tensor in inputs.items()}
        self._nodes = source.graph.needed([self._wrong.node], self.fed, controls=False)
        varying = set(self.fed)
        for node in self._nodes:
            if not varying.isdisjoint(node.inputs):
                varying.update(Tensor(node.name, output) for output in range(len(node.output_types())))
        read = {tensor for node in self._nodes for tensor in node.inputs} | {self._wrong}
        asked = {str(t): t for t in sorted((read & varying) - self.fed.keys()) if self._is_plain(t)}
        answers = Reference(source, inputs, asked).run(trial.inputs) if asked else {}
        self.values = {**self.fed, **{tensor: answers[name] for name, tensor in asked.items()}}

    def _is_plain(self, tensor: Tensor) -> bool:
        node = self.source.graph.nodes[tensor.node]
        return node.op not in _PASS_THROUGH and tensors.tensor_type(node.output_types()[tensor.output]) is not None

    @cached_property
    def _margins(self) -> dict[Tensor, Array]:
        computed = {tensor: value for tensor, value in self.values.items() if tensor not in self.fed}
        return self._tolerances.margins(computed, self._trial.inputs)

    def _difference(self, tensor: Tensor, found: list[Array]) -> Comparison | None:
        """None if one of the candidates is right, by the rules that the outputs are held to."""
        want = self.values[tensor]
        tolerance = self._tolerances.of(tensor, want)
        if any(compare(got, want, tolerance).ok for got in found):
            return None
        leeway = Leeway(self._margins.get(tensor), self._tolerances.ties(tensor, self._trial.inputs, want)[0])
        # Of two that are as close, the later one is the node's result.
        closest = min((with_leeway(got, want, tolerance, leeway) for got in found[::-1]), key=lambda c: c.differing)
        return None if closest.ok else closest

    def _merged_into(self, node: SourceNode, seen: set[Tensor]) -> list[str]:
        """A difference that shows at this node may have arisen in any of these."""
        pending, names = list(node.inputs), {}
        for tensor in pending:
            maker = self.source.graph.nodes[tensor.node]
            if tensor not in seen and maker.name not in names and (tensor in self.values or maker.op in _PASS_THROUGH):
                names[maker.name] = tensor in self.values
                pending.extend(maker.inputs)
        return [each.name for each in self._nodes if names.get(each.name)]

    def _first_in(self, inside: dict[str, list[Array]]) -> Culprit:
        # For each tensor, the earliest wrong one in an unbroken chain of wrong ones that leads to it. A value that
        # only looks wrong, because the file holds it in another form, is forgotten once a later one is right.
        culprits: dict[Tensor, tuple[int, SourceNode, Comparison]] = {}
        seen = set(self.fed)
        for position, node in enumerate(self._nodes):
            inherited = min((culprits[t] for t in node.inputs if t in culprits), key=lambda c: c[0], default=None)
            for tensor in (Tensor(node.name, output) for output in range(len(node.output_types()))):
                want = self.values.get(tensor)
                found = [] if want is None else candidates(inside.get(printable(node.name), []), want)
                seen.update([tensor] if found else [])
                if difference := found and self._difference(tensor, found):
                    culprits[tensor] = inherited or (position, node, difference)
                elif inherited and not found:
                    culprits[tensor] = inherited
        if self._wrong in culprits:
            _, node, comparison = culprits[self._wrong]
            return Culprit(node, comparison.detail, self._merged_into(node, seen))
        node = self.source.graph.nodes[self.source.graph.producer(self._wrong).node]
        return Culprit(node, "it makes the output, and no value before it differs", self._merged_into(node, seen))

    def _read(self, run: Callable[[Sequence[SourceNode]], Inside], nodes: Sequence[SourceNode], tries: int) -> Inside:
        """A runtime may refuse to show one of the values, which must not hide the others."""
        try:
            return run(nodes)
        except RunError:
            if not tries or len(nodes) < 2:
                return run([])
        halves = [self._read(run, half, tries - 1) for half in (nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :])]
        return Inside(halves[0].values | halves[1].values, halves[1].outputs)

    def first_wrong(self, worker: Worker, path: Path, device: str, is_right: Callable[[Array], bool]) -> Culprit:
        """`is_right` judges the output."""

        def run(nodes: Sequence[SourceNode]) -> Inside:
            origins = {printable(node.name): list(map(printable, result_origins(node))) for node in nodes}
            asked = {origin for each in origins.values() for origin in each}
            (found,) = worker.call(values_inside, path, device, [self._trial.inputs], asked)
            values = {
                name: [x for origin in each for x in found.values.get(origin, ())] for name, each in origins.items()
            }
            return Inside(values, found.outputs)

        def heals(inside: Inside) -> bool:
            return self._output in inside.outputs and is_right(inside.outputs[self._output])

        names = {tensor.node for tensor in self.values}
        nodes = [node for node in self._nodes if node.name in names]
        if not heals(inside := self._read(run, nodes, _MOST_HALVINGS)) or not nodes:
            return self._first_in(inside.values)
        # Reading a value keeps the runtime from fusing it away. The first whose reading helps is in the fusion.
        count = bisect_left(range(len(nodes)), True, key=lambda count: heals(self._read(run, nodes[:count], 0)))
        if not count:
            raise RunError("the difference does not show when these inputs are the first that the file gets.")
        detail = "the output is right once the runtime cannot fuse this node with its neighbours"
        return Culprit(nodes[count - 1], detail, is_fused=True)
