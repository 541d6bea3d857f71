"""The variables and tables of a model that writes some of them, followed through one request."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from graphferry.frontends.tensorflow.reading import state, tensors
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode
from graphferry.frontends.tensorflow.translating.blocked import Blocked, Cause
from graphferry.ir import Value, dtypes, shapes
from graphferry.ir import primitives as p
from graphferry.ir.builder import parameter
from graphferry.support.errors import ConversionError


@dataclass(eq=False)
class Handle:
    """What a variable or table is translated as. Its value depends on when it is read."""

    node: SourceNode
    saved: Any

    @property
    def is_reference(self) -> bool:
        """A variable of TensorFlow 1. Any op can read it, and Identity shares its memory."""
        return self.node.op in ("Variable", "VariableV2")

    @property
    def name(self) -> str:
        return state.variable_name(self.node)

    def declared(self) -> Value:
        """Its type and shape. The first version of Variable saved an unknown shape as a scalar."""
        shape = tensors.shape_of(self.node.attr("shape").shape)
        is_vague = self.node.op == "Variable" and shape == ()
        return Value(tensors.dtype_of(self.node.attr("dtype").type), shapes.complete(None if is_vague else shape))


class Earlier(Blocked):
    """What an earlier request left in a variable."""

    def __init__(self, handle: Handle, *, keeps_shape: bool = False) -> None:
        super().__init__(cause=Cause("earlier", handle.node))
        self._handle, self._keeps_shape = handle, keeps_shape

    def of_its_shape(self) -> Value | None:
        """Something of the shape that it has in every request, the first too, if there is one."""
        if not self._keeps_shape or not isinstance(saved := self._handle.saved, Value):
            return None
        shape = shapes.static(self._handle.declared().shape)
        return None if shape is None else p.zeros(shape, saved.dtype)


@dataclass
class Findings:
    """What the attempts to translate a model have shown so far. Variables go by their first node."""

    follows_seeds: bool = False  # a variable that seeds a random op may be state
    written: set[SourceNode] = field(default_factory=set)
    reshaped: set[SourceNode] = field(default_factory=set)  # a write may give these another shape than they declare
    carried: set[SourceNode] = field(default_factory=set)  # what an earlier request left in these reaches a result
    drawn: set[SourceNode] = field(default_factory=set)  # the random ops that reach one
    racing: dict[SourceNode, ConversionError] = field(default_factory=dict)

    def count(self) -> int:
        return sum(map(len, (self.written, self.reshaped, self.carried, self.drawn, self.racing)))


class Memory:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._followed = findings, frozenset(findings.written)
        self._handles: dict[object, Handle] = {}
        self.values: dict[Handle, Any] = {}
        self.ports: dict[Handle, Value] = {}  # the model's inputs for what is carried
        self.accesses: list[tuple[Handle, bool]] = []  # with whether each is a write

    def open(self, node: SourceNode, saved: Any) -> Handle:
        key = state.resource_key(node) or node
        if key not in self._handles:
            handle = self._handles[key] = Handle(node, saved)
            self.values[handle] = self._first_value(handle)
        return self._handles[key]

    def _first_value(self, handle: Handle) -> Any:
        if handle.node not in self._findings.carried:
            keeps_shape = handle.node not in self._findings.reshaped
            return Earlier(handle, keeps_shape=keeps_shape) if self.follows(handle) else handle.saved
        if not isinstance(saved := handle.saved, Value):
            return saved  # a table, whose writers are refused, or a variable that has no value
        if saved.dtype == dtypes.STRING:
            error = ConversionError("strings cannot be carried as state.", handle.node.name, "keep their ids instead")
            return Blocked(cause=Cause("error", handle.node, error))
        declared = handle.declared().shape
        shape = [None] * saved.rank if declared is None else [dim if isinstance(dim, int) else None for dim in declared]
        self.ports[handle] = parameter(saved.dtype, shape, handle.name)
        return self.ports[handle]

    def follows(self, handle: object) -> bool:
        return isinstance(handle, Handle) and handle.node in self._followed

    def read(self, item: Any) -> Any:
        if not isinstance(item, Handle):
            return item
        if self.follows(item):
            self.accesses.append((item, False))
        return self.values[item]

    def write(self, handle: Handle, value: Any) -> None:
        """A variable is a weight until a write is met. That spoils the attempt, and the next one follows it."""
        if not self.follows(handle) and value is handle.saved is self.values[handle]:
            return  # it changes nothing, as when Keras on JAX writes back each weight that is not trainable
        self._findings.written.add(handle.node)
        self.accesses.append((handle, True))
        self.values[handle] = value if self.follows(handle) else Earlier(handle)


class Order:
    """Finds the accesses in one graph that TensorFlow may run before or after a write, as it pleases."""

    def __init__(self, graph: SourceGraph, findings: Findings) -> None:
        self._graph, self._findings = graph, findings
        self._last_write: dict[Handle, SourceNode] = {}
        self._reads: dict[Handle, list[SourceNode]] = defaultdict(list)

    def note(self, node: SourceNode, accesses: Iterable[tuple[Handle, bool]]) -> None:
        for handle, writes in dict(sorted(accesses, key=lambda access: access[1])).items():
            if (last := self._last_write.get(handle)) and not self._graph.precedes(last, node):
                self._race(handle, node, last)
            if not writes:
                self._reads[handle].append(node)
                continue
            for reader in self._reads.pop(handle, ()):
                if not self._graph.precedes(reader, node):
                    self._race(handle, reader, node)
            self._last_write[handle] = node

    def _race(self, handle: Handle, user: SourceNode, writer: SourceNode) -> None:
        self._findings.racing[user] = ConversionError(
            f"the graph does not say whether this uses '{handle.name}' before or after '{writer.name}' changes it, "
            "so TensorFlow's own answer can vary.",
            user.name,
            "order the two with tf.control_dependencies",
        )
