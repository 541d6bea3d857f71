"""What would make a refused model convert. A flag is advised once it has been tried."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from graphferry.frontends.tensorflow.preparing.cuts import Cuts
from graphferry.frontends.tensorflow.preparing.interface import Interface, needed_nodes
from graphferry.frontends.tensorflow.preparing.ports import Prepared, prepare
from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.graph import SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.registry import measures
from graphferry.frontends.tensorflow.translating.translation import Translation, survey
from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import BOOL
from graphferry.support.diagnostics import collecting
from graphferry.support.errors import GraphferryError
from graphferry.support.options import DeclaredShape, SourceOptions

_MOST_SWITCHES = 8  # inputs that freezing is tried on; each try translates the model again


def _tried(source: Source, interface: Interface, constants: Mapping[Tensor, Array] = {}) -> Translation | None:
    try:
        with collecting():
            return survey(source, interface, constants)
    except GraphferryError:
        return None


def _switches(source: Source, interface: Interface) -> Iterator[tuple[str, Tensor, list[Array]]]:
    """The inputs that may be a flag or a rate, with the values that turn training off."""
    ports = [(port.name, port.tensor, port.dtype, port.shape) for port in interface.inputs]
    for node in needed_nodes(source, interface):
        if node.op == "PlaceholderWithDefault" and not node.inlined:
            kind, dims = tensors.tensor_type(node.attr("dtype").type), tensors.shape_of(node.attr("shape").shape)
            ports += [] if kind is None else [(node.name, Tensor(node.name), kind, dims)]
    for name, tensor, dtype, shape in sorted(ports, key=lambda port: port[3] is None):
        if (
            not shape
            and (dtype == BOOL or dtype in dtypes.FLOATS)
            and source.graph.nodes[tensor.node].op.startswith("Placeholder")
        ):
            yield name.removesuffix(":0"), tensor, [np.array(n, dtype) for n in ((0, 1) if dtype == BOOL else (1, 0))]


def freeze_flags(source: Source, interface: Interface, refused: Translation) -> str | None:
    constants: dict[Tensor, Array] = {}
    flags = []
    for name, tensor, values in list(_switches(source, interface))[:_MOST_SWITCHES]:
        for value in values:
            outcome = _tried(source, interface, {**constants, tensor: value})
            # A rate that drops everything takes the random op away too, and the model with it.
            if outcome is None or not set(outcome.refusals) < set(refused.refusals) or outcome.drops_everything:
                continue
            constants[tensor], refused = value, outcome
            text = str(bool(value)).lower() if value.dtype == BOOL else int(value)
            flags.append(f"--freeze {shlex.quote(f'{name}={text}')}")
            if not outcome.refusals:
                return " ".join(flags)
            break
    return None


def _readers(nodes: Sequence[SourceNode]) -> dict[Tensor, list[SourceNode]]:
    readers = defaultdict(list)
    for node in nodes:
        for tensor in (*node.inputs, *(node.initializer.inputs[1:] if node.initializer else ())):
            readers[tensor].append(node)
    return readers


def _written(name: str, shape: DeclaredShape) -> str:
    return name if shape is None else f"{name}[{','.join('?' if dim is None else str(dim) for dim in shape)}]"


def _cut_below(source: Source, interface: Interface, places: set[SourceNode]) -> list[str]:
    """The first plain tensors after the last of these nodes."""
    nodes, outputs = needed_nodes(source, interface), set(interface.outputs.values())
    readers, read, cuts = _readers(nodes), defaultdict(list), Cuts(source.graph)
    for tensor in dict.fromkeys([*readers, *outputs]):
        read[tensor.node].append(tensor)
    cut, pending = dict[Tensor, None](), [node for node in nodes if node in places]
    for node in pending:
        for tensor in read[node.name]:
            if cuts.allows(tensor):
                cut[tensor] = None
            else:
                pending.extend(reader for reader in readers[tensor] if reader not in pending)
    below = source.graph.needed((t.node for t in outputs if t not in cut), cut, controls=False)
    kept = [tensor for tensor in cut if tensor in {*outputs, *_readers(below)}]
    if outputs <= set(kept):
        return []
    is_whole = {tensor: set(read[tensor.node]) <= set(cut) and _has_a_name(source, tensor) for tensor in kept}
    return list(dict.fromkeys(tensor.node if is_whole[tensor] else str(tensor) for tensor in kept))


def _has_a_name(source: Source, tensor: Tensor) -> bool:
    """Without a definition, nothing says that a node has several outputs."""
    return source.graph.nodes[tensor.node].definition() is not None


def _cut_above(source: Source, interface: Interface, refused: Translation, places: set[SourceNode]) -> list[str]:
    """The outputs that convert, and the last plain tensors that are computed before the first of these nodes."""
    graph, nodes = source.graph, needed_nodes(source, interface)
    fed, cuts = {port.tensor for port in interface.inputs}, Cuts(graph)
    data_only = [SourceNode(node.name, node.op, node.inputs) for node in nodes]
    names = {node.name for node in places}
    after = graph.downstream(data_only, lambda node: node.name in names)
    # A model that only measures its input, as for the count of a tf.map_fn, is of no use.
    on_values = [node for node in data_only if not measures(node.op)]
    varying = graph.downstream(on_values, lambda node: not fed.isdisjoint(node.inputs))
    before = [tensor for node in nodes if node.name in after for tensor in node.inputs if tensor.node not in after]
    computed, seen = [], set(fed)
    for tensor in before:
        if tensor not in seen and tensor.node in varying and graph.producer(tensor) not in fed:
            seen.add(tensor)
            if cuts.allows(tensor):
                computed.append(str(tensor).removesuffix(":0"))
            else:
                before += graph.nodes[tensor.node].inputs
    return [name for name in interface.outputs if name not in refused.blocked_outputs] or computed


def _cut_at(source: Source, interface: Interface, inputs: Sequence[str], outputs: Sequence[str]) -> Prepared | None:
    same = SourceOptions(
        signature=interface.signature, state=interface.carries_state, allow_random=interface.allows_random
    )
    try:
        return prepare(source, replace(same, inputs=inputs, outputs=outputs))
    except GraphferryError:
        return None


def cut_flags(source: Source, interface: Interface, refused: Translation) -> Iterator[str]:
    places = {refused.places.get(cause.node, cause.node) for cause in refused.refusals}
    given = [_written(name, shape) for name, shape in interface.asked_inputs.items()]

    def converts(chosen: Prepared | None) -> bool:
        return chosen is not None and (outcome := _tried(*chosen)) is not None and not outcome.refusals

    cuts = _cut_below(source, interface, places)
    if cuts and (first := _cut_at(source, interface, [*cuts, *given], interface.asked_outputs)):
        # A named input stays, so those that only the cut part reads are left out.
        read = {*_readers(needed_nodes(*first)), *first.interface.outputs.values()}
        idle = {port.name.removesuffix(":0") for port in first.interface.inputs if port.tensor not in read}
        inputs = [*(each for each in given if each.partition("[")[0].removesuffix(":0") not in idle), *cuts]
        chosen = _cut_at(source, interface, inputs, interface.asked_outputs)
        flag = f"--inputs {shlex.quote(','.join(inputs))}"
        if converts(chosen):
            yield f"compute that part before the model: {flag}"
        elif chosen and (vague := [port.name for port in chosen.interface.inputs if port.shape is None]):
            guesses = (_with_rank(chosen, rank) for rank in range(1, 6))
            if any(map(converts, guesses)):
                example = _written(vague[0], [None, 8])
                yield f"compute that part before the model: {flag}, adding each shape, as in {shlex.quote(example)}"
    outputs = _cut_above(source, interface, refused, places)
    if outputs and converts(_cut_at(source, interface, given, outputs)):
        yield f"compute that part after the model: --outputs {shlex.quote(','.join(outputs))}"


def _with_rank(chosen: Prepared, rank: int) -> Prepared:
    source, interface = chosen
    inputs = [replace(port, shape=[None] * rank) if port.shape is None else port for port in interface.inputs]
    return Prepared(source, replace(interface, inputs=inputs))
