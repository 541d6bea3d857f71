"""The sets of inputs through which real data can enter a TensorFlow graph."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from graphferry.formats.metadata import Port
from graphferry.frontends.base import Oracle
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.interface import Input, Interface
from graphferry.frontends.tensorflow.preparing.ports import describe_input, own_inputs
from graphferry.frontends.tensorflow.reading.graph import PLACEHOLDERS, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.ir import Array, dtypes
from graphferry.verification.data.trials import Entrance
from graphferry.verification.recording.cases import Trial


def _ports(inputs: Iterable[Input]) -> list[Port]:
    return [Port(p.name, dtypes.name(p.dtype), None if p.shape is None else list(p.shape), "") for p in inputs]


def _tensors(inputs: Iterable[Input]) -> dict[str, Tensor]:
    return {port.name: port.tensor for port in inputs}


def _before_the_cut(source: Source, interface: Interface, after: Entrance) -> Entrance | None:
    """The model's own inputs, from which TensorFlow computes those that --inputs has put in their place."""
    own = {tensor: name for name, tensor in own_inputs(source, interface.signature).items()}
    kept = [port for port in interface.inputs if port.tensor in own]
    cuts = [port for port in interface.inputs if port.tensor not in own]
    if not cuts:
        return None
    nodes = source.graph.needed((port.tensor.node for port in cuts), own)
    read = {tensor for node in nodes for tensor in node.inputs} - {port.tensor for port in kept}
    if any(node.op in PLACEHOLDERS for node in nodes):
        return None  # the signature lacks one
    inputs = [*kept, *(describe_input(source, name, tensor, None) for tensor, name in own.items() if tensor in read)]
    front = cache(lambda: Reference(source, _tensors(inputs), _tensors(cuts)))

    def answer(feeds: dict[str, Array]) -> Trial:
        known = feeds | front().run(feeds)
        return after.answer({port.name: known[port.name] for port in interface.inputs})

    parses = after.parses_examples or any(node.op.startswith("Parse") for node in nodes)
    return Entrance(_ports(inputs), answer, parses, list(own.values()))


def entrances_of(source: Source, interface: Interface, oracle: Oracle) -> list[Entrance]:
    """The outermost first. Its trials are for the inputs that `load` takes."""
    own = list(own_inputs(source, interface.signature))
    found = [Entrance(_ports(interface.inputs), lambda feeds: Trial(feeds, oracle.run(feeds)), known=own)]
    if whole := interface.serialized:
        parsing = cache(lambda: Reference(source, _tensors(whole.inputs), whole.outputs))
        found.insert(0, Entrance(_ports(whole.inputs), lambda feeds: Trial(feeds, parsing().run(feeds)), True, own))
    original = _before_the_cut(source, whole or interface, found[0])
    return [original, *found] if original else found
