"""Find the first TensorFlow node whose result is wrong in one of our own files."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from graphferry.errors import printable
from graphferry.ir import Array, dtypes
from graphferry.readers import tensors
from graphferry.readers.graph import SourceNode, Tensor
from graphferry.readers.interface import Interface
from graphferry.readers.source import Source
from graphferry.runtimes.isolation import Worker
from graphferry.runtimes.reference import Reference
from graphferry.verification.compare import Comparison, compare
from graphferry.verification.localize.intermediates import values_inside
from graphferry.verification.recording.cases import Trial
from graphferry.verification.tolerances import Tolerances

_PASS_THROUGH = ("Identity", "IdentityN", "NoOp")


def _candidates(found: list[Array], want: Array) -> list[Array]:
    """A node becomes several operators. These are the ones whose result could be the node's own."""
    forms = [*found, *(np.moveaxis(array, 1, -1) for array in found if array.ndim > 2)]
    if want.dtype in dtypes.COMPLEXES:
        forms = [array[..., 0] + 1j * array[..., 1] for array in found if array.shape[-1:] == (2,)]
    # OpenVINO holds every integer as int32, and float64 as float32.
    kind = want.dtype.kind.replace("u", "i")
    alike = [array for array in forms if array.shape == want.shape and array.dtype.kind.replace("u", "i") == kind]
    return [array.astype(want.dtype) for array in alike if want.dtype != dtypes.STRING]


class Locator:
    """Holds TensorFlow's value for each tensor that the wrong output depends on."""

    def __init__(self, source: Source, interface: Interface, output: str, trial: Trial) -> None:
        self.source, self._trial, self._wrong = source, trial, interface.outputs[output]
        inputs = {port.name: port.tensor for port in interface.inputs}
        self.fed = {tensor: trial.inputs[name] for name, tensor in inputs.items()}
        self._nodes = source.graph.needed([self._wrong.node], self.fed)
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

    def first_wrong(
        self, worker: Worker, path: Path, device: str, tolerances: Tolerances
    ) -> tuple[SourceNode, Comparison | None]:
        """Without a comparison, nothing inside differs, and the node is the one that makes the output."""
        origins = {printable(tensor.node) for tensor in self.values}
        inside = worker.call(values_inside, path, device, self._trial.inputs, origins)
        # For each tensor, the earliest wrong one in an unbroken chain of wrong ones that leads to it. A value that
        # only looks wrong, because the file holds it in another form, is forgotten once a later one is right.
        culprits: dict[Tensor, tuple[int, SourceNode, Comparison]] = {}
        for position, node in enumerate(self._nodes):
            inherited = min((culprits[t] for t in node.inputs if t in culprits), key=lambda c: c[0], default=None)
            for tensor in (Tensor(node.name, output) for output in range(len(node.output_types()))):
                comparisons = []
                if (want := self.values.get(tensor)) is not None:
                    found = _candidates(inside.get(printable(node.name), []), want)
                    comparisons = [compare(got, want, tolerances.of(tensor, want)) for got in found]
                if any(comparison.ok for comparison in comparisons):
                    continue
                if inherited or comparisons:
                    culprits[tensor] = inherited or (position, node, min(comparisons, key=lambda c: c.differing))
        if self._wrong in culprits:
            return culprits[self._wrong][1:]
        return self.source.graph.nodes[self.source.graph.producer(self._wrong).node], None
