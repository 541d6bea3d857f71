"""TensorFlow on the flattened graph, where any tensor can be read, fed or altered."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from graphferry.frontends.base import Rejected
from graphferry.frontends.tensorflow.oracle.flat_graph import FlatGraph
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.reading.graph import Tensor
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Array
from graphferry.support.silence import silenced


class Probe(Reference):
    """Ops may be added to `graph` until the first fetch. It raises `Rejected` wherever TensorFlow raises."""

    def __init__(
        self, source: Source, inputs: Mapping[str, Tensor], tensors: Iterable[Tensor], library: Message | None = None
    ) -> None:
        self._library = library  # in place of the source's functions
        super().__init__(source, inputs, {str(tensor): tensor for tensor in tensors})

    def _load(self) -> None:
        self._flat = FlatGraph(self._source, list(self._inputs.values()), list(self._outputs.values()))
        if self._library is not None:
            self._flat.proto.library.CopyFrom(self._library)
        self._start(self._flat.proto.SerializeToString())
        self.graph, self._setup = self._session.graph, list(self._flat.setup)
        # What only fills a variable or a table is not copied again for each run.
        read = {name for node in self._flat.proto.node if node.name not in self._setup for name in node.input}
        read.update(map(self._flat.name_of, self._outputs.values()))
        self._fixed = {name: array for name, array in self._flat.weights.items() if name in read}

    def tensor(self, tensor: Tensor) -> Any:
        return self.graph.get_tensor_by_name(self._flat.name_of(tensor))

    def fetch(self, fetches: Any, feeds: Mapping[str, Array], replaced: Mapping[Any, Array] | None = None) -> Any:
        """`fetches` is any structure of the graph's tensors, and `replaced` gives some of its tensors other values."""
        fed = {self._flat.name_of(tensor): feeds[name] for name, tensor in self._inputs.items()}
        try:
            with silenced():
                if self._flat.writes:  # each run is a first request
                    self._setup = list(self._flat.setup)
                while self._setup:
                    self._session.run(self._setup.pop(0), self._flat.weights)
                return self._session.run(fetches, {**self._fixed, **fed, **(replaced or {})})
        except (self._tf.errors.OpError, ValueError) as error:
            raise Rejected("TensorFlow rejects the inputs.") from error
