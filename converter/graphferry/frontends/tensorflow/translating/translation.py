"""Translate a model, as often as it takes to learn what it writes, carries and draws."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from graphferry.frontends.base import StateVariable
from graphferry.frontends.tensorflow.preparing.interface import Interface, needed_nodes
from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import is_writer
from graphferry.frontends.tensorflow.translating.blocked import Blocked, Cause
from graphferry.frontends.tensorflow.translating.memory import Findings, Handle
from graphferry.frontends.tensorflow.translating.nodes import translate_node
from graphferry.frontends.tensorflow.translating.unsupported import reachable
from graphferry.frontends.tensorflow.translating.walk import Walk, read
from graphferry.ir import Array, Graph, Symbol, Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import building, parameter
from graphferry.ir.folding import evaluated
from graphferry.ir.graph import Scope
from graphferry.oplib.arguments import once
from graphferry.support.errors import ConversionError, InvalidGraphError


@dataclass
class Translation:
    """The graph's last parameters and results are those of `state`. If there are `refusals`, there is no graph."""

    graph: Graph | None = None
    state: list[StateVariable] = field(default_factory=list)
    refusals: list[Cause] = field(default_factory=list)
    places: dict[SourceNode, SourceNode] = field(default_factory=dict)  # of each refusal, in the main graph
    blocked_outputs: list[str] = field(default_factory=list)
    drops_everything: bool = False  # it has a dropout that keeps nothing


class _Attempt:
    def __init__(
        self, source: Source, interface: Interface, nodes: list[SourceNode], findings: Findings, *, writes: bool
    ) -> None:
        self.interface, self.walk, self.nodes = interface, Walk(source, findings, translate_node, writes=writes), nodes
        self.findings = findings

    def run(self, constants: Mapping[Tensor, Array], *, index_checks: bool) -> Translation:
        walk, memory, outputs = self.walk, self.walk.memory, self.interface.outputs
        with building(Scope(index_checks=index_checks)) as scope:
            known: dict[Tensor, Any] = {}
            for port in self.interface.inputs:
                # A name labels a dimension. It does not promise that two dimensions are equal.
                shape = None if port.shape is None else [Symbol(d) if isinstance(d, str) else d for d in port.shape]
                known[port.tensor] = parameter(port.dtype, shape, port.name)
            parameters = list(known.values())
            known.update({tensor: p.constant(array) for tensor, array in constants.items()})
            walk.evaluate(walk.source.graph, walk.ordered(walk.source.graph, self.nodes), known, outputs.values())
            results = [memory.read(read(known, tensor)) for tensor in outputs.values()]
            carried = sorted((h for h in memory.values if h.node in self.findings.carried), key=lambda h: h.name)
            finals = [memory.values[handle] for handle in carried]
            if refusals := walk.causes([*results, *finals]):
                blocked = [name for name, result in zip(outputs, results, strict=True) if isinstance(result, Blocked)]
                return Translation(
                    refusals=refusals,
                    places=walk.places,
                    blocked_outputs=blocked,
                    drops_everything=walk.drops_everything,
                )
            for (name, tensor), result in zip(outputs.items(), results, strict=True):
                if not isinstance(result, Value):
                    cause = f"the output '{name}' is no tensor."
                    raise ConversionError(cause, tensor.node, "choose others with --outputs")
            ports = [memory.ports[handle] for handle in carried]
            finals = list(map(_like_its_port, carried, ports, finals))
            state = [StateVariable(handle.name, _first_value(handle)) for handle in carried]
            return Translation(
                scope.finish([*parameters, *ports], [*results, *finals]), state, drops_everything=walk.drops_everything
            )


def _first_value(handle: Handle) -> Array:
    if (array := evaluated(handle.saved)) is None:
        advice = "convert the SavedModel or checkpoint, which has the weights"
        raise ConversionError("the first value of this state is not known at conversion.", handle.node.name, advice)
    return array


def _like_its_port(handle: Handle, port: Value, final: Value) -> Value:
    """What a request leaves has to fit the input of the next one."""
    cause = f"the state '{handle.name}' is given a value of another shape than its own"
    with p.originating(handle.node.name):
        if final.shape is not None and final.rank != port.rank:
            raise ConversionError(f"{cause}.", advice="keep its rank the same in every request")
        sizes = [dim if isinstance(dim, int) else p.dim(final, axis) for axis, dim in enumerate(port.dims)]
        token = p.check_shape(p.shape_of(final), sizes, cause)
        return final if token.const is not None else p.reshape(final, once(p.vector(sizes), token))


def survey(
    source: Source, interface: Interface, constants: Mapping[Tensor, Array] = {}, *, index_checks: bool = True
) -> Translation:
    """`constants` stand in for inputs."""
    nodes = needed_nodes(source, interface)
    findings = Findings(follows_seeds=interface.carries_state and not interface.allows_random)
    writes = any([is_writer(node.op) for node in reachable(nodes, source.library)])  # noqa: C419 (it checks the depth)
    while True:
        before = findings.count()
        try:
            outcome = _Attempt(source, interface, nodes, findings, writes=writes).run(
                constants, index_checks=index_checks
            )
        except InvalidGraphError:
            if findings.count() == before:
                raise
            continue
        if findings.count() == before:
            findings.carried.update(cause.node for cause in outcome.refusals if cause.kind == "earlier")
            if interface.allows_random:
                findings.drawn.update(cause.node for cause in outcome.refusals if cause.kind == "random")
        if findings.count() == before:
            break
    if findings.carried and not interface.carries_state:
        outcome.graph = None
        outcome.refusals += [Cause("earlier", node) for node in sorted(findings.carried, key=lambda node: node.name)]
    return outcome
