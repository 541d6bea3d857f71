"""Decide a model's inputs and outputs, from its signature, its graph and what the user asked for."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from graphferry.frontends.freeze_syntax import frozen_value, parse_freeze
from graphferry.frontends.input_syntax import fitted_shape, parse_inputs
from graphferry.frontends.tensorflow.preparing.cuts import Cuts
from graphferry.frontends.tensorflow.preparing.effects import request_writes
from graphferry.frontends.tensorflow.preparing.freezing import with_frozen_input
from graphferry.frontends.tensorflow.preparing.interface import Input, Interface
from graphferry.frontends.tensorflow.preparing.results import final_tensors
from graphferry.frontends.tensorflow.preparing.v1_control_flow import rebuild_control_flow
from graphferry.frontends.tensorflow.reading import tensors
from graphferry.frontends.tensorflow.reading.graph import PARSERS, PLACEHOLDERS, SourceGraph, Tensor
from graphferry.frontends.tensorflow.reading.source import Signature, Source
from graphferry.support.diagnostics import warn
from graphferry.support.errors import ConversionError, InputError, nearest
from graphferry.support.options import DeclaredShape, FreezeRequest, SourceOptions, split_names

_USUAL_SIGNATURES = ("serving_default", "default")  # the second is TF Hub's
_NO_STEPS = {*PLACEHOLDERS, "Identity", "NoOp"}
_LAST_AMBIGUOUS_VERSION = 21  # up to here, a placeholder of unknown shape was saved as a scalar
_FROM_FREEZING = re.compile(r"(.*/)?unused_control_flow_input(_[0-9]+)?")


def _choose_signature(source: Source, key: str | None, cut: bool) -> str | None:
    keys = list(source.signatures)
    if key in keys or (key is None and source.kind != "SavedModel" and not keys):
        return key
    if key is None and len(keys) == 1:
        return keys[0]
    if key is None and (usual := [each for each in _USUAL_SIGNATURES if each in keys]):
        return usual[0]
    if key is None and cut:
        return None
    if not keys:
        advice = "export it with signatures=..., or name tensors with --outputs"
        raise InputError(f"the {source.kind} has no signatures.", advice="leave out --signature" if key else advice)
    cause = f"there is no signature '{key}'." if key else "the model has several signatures and no serving_default."
    raise InputError(cause, advice=" or ".join(f"--signature {each}" for each in keys))


def _own_copy(graph: SourceGraph, name: str, signature: Signature) -> str:
    """Signatures that call one function each have a copy of its nodes, and only one copy has the plain names."""
    plain = Tensor.parse(name)
    own = [node.name for node in graph.needed(tensor.node for tensor in signature.outputs.values())]
    copies = [each for each in own if each.endswith(f"/{plain.node}") and graph.nodes[each].inlined]
    return str(Tensor(copies[0], plain.output)) if plain.node not in own and len(copies) == 1 else name


def _find(
    graph: SourceGraph, name: str, keyed: Mapping[str, Tensor], role: str, signature: Signature
) -> tuple[str, Tensor]:
    """The port's name and tensor. A signature's keys come before the graph's own names."""
    for key in (name, name.removesuffix(":0")):
        if key in keyed:
            return key, keyed[key]
    is_top_level = (node := graph.nodes.get(Tensor.parse(name).node)) and not node.inlined
    tensor = graph.tensor(name if is_top_level else _own_copy(graph, name, signature))
    if tensor.node not in graph.nodes:
        close = nearest(name, keyed) or nearest(Tensor.parse(name).node, graph.nodes)
        raise InputError(f"the model has no {role} '{name}'.", advice=close or "graphferry inspect MODEL")
    node = graph.nodes[tensor.node]
    if node.definition() is not None and tensor.output >= (count := len(node.output_types())):
        raise InputError(f"'{name}' cannot be an {role}: {node.op} has {count} results.", node.name)
    return str(Tensor.parse(name)), tensor


def describe_input(source: Source, name: str, tensor: Tensor, asked: DeclaredShape) -> Input:
    graph = source.graph
    node, saved = graph.nodes[tensor.node], None
    if node.op.startswith("Placeholder"):
        saved = tensors.shape_of(node.attr("shape").shape)
        if saved == () and node.op == "Placeholder" and source.version <= _LAST_AMBIGUOUS_VERSION:
            saved = None
    listed = node.attrs["_output_shapes"].list.shape if "_output_shapes" in node.attrs else ()
    if saved is None and tensor.output < len(listed):
        saved = tensors.shape_of(listed[tensor.output])
    try:
        dtype = tensors.dtype_of(graph.type_code(tensor))
    except ConversionError as error:
        error.node = node.name
        raise
    return Input(name, tensor, dtype, fitted_shape(name, saved, asked))


def _all_that_are_read(
    graph: SourceGraph, name: str, found: tuple[str, Tensor], outputs: Mapping[str, Tensor]
) -> list[tuple[str, Tensor]]:
    """The name of a node with several outputs stands for those that the model reads."""
    port, tensor = found
    is_call = Tensor(name, 1) in graph.aliases
    if port != f"{name}:0" or not (is_call or len(graph.nodes[tensor.node].output_types()) > 1):
        return [found]
    read = {each for node in graph.needed(t.node for t in outputs.values()) for each in node.inputs}
    read.update(outputs.values())
    if is_call:
        own = {outer.output: inner for outer, inner in graph.aliases.items() if outer.node == name and inner in read}
    else:
        own = {each.output: each for each in read if each.node == tensor.node}
    return [(f"{name}:{output}", own[output]) for output in sorted(own)] or [found]


def _with_frozen_inputs(source: Source, request: FreezeRequest, declared: Signature) -> Source:
    graph = source.graph
    for name, value in parse_freeze(request).items():
        port, tensor = _find(graph, name, declared.inputs, "input", declared)
        if not graph.nodes[tensor.node].op.startswith("Placeholder"):
            inputs = declared.inputs or [n.name for n in graph.nodes.values() if n.op.startswith("Placeholder")]
            raise InputError(f"'{name}' is no input, so it cannot be frozen.", advice=", ".join(list(inputs)[:20]))
        described = describe_input(source, port, tensor, None)
        shape = None if described.shape is None else [d if isinstance(d, int) else None for d in described.shape]
        source = with_frozen_input(source, tensor, frozen_value(name, value, described.dtype, shape))
    return source


def _is_left_over(source: Source, tensor: Tensor) -> bool:
    """An unused placeholder that a saver has made, or freezing in place of a variable."""
    return tensor.node in source.saver_nodes or bool(_FROM_FREEZING.fullmatch(tensor.node))


def _declared_signature(source: Source, key: str | None) -> Signature:
    graph, declared = source.graph, Signature({}, {}) if key is None else source.signatures[key]
    for tensor in (*declared.inputs.values(), *declared.outputs.values()):
        if tensor.node not in graph.nodes or tensor.output >= len(graph.nodes[tensor.node].output_types()):
            raise InputError(f"the signature names '{tensor}', which is not in the graph.", advice="export it again")
    return declared


def own_inputs(source: Source, key: str | None) -> dict[str, Tensor]:
    """The signature's inputs or, without one, the graph's placeholders."""
    if key is not None:
        return source.signatures[key].inputs
    return {str(Tensor(n.name)): Tensor(n.name) for n in source.graph.nodes.values() if n.op in PLACEHOLDERS}


def _outputs(source: Source, key: str | None, wanted: Sequence[str]) -> dict[str, Tensor]:
    declared = _declared_signature(source, key)
    results = dict(_find(source.graph, name, declared.outputs, "output", declared) for name in wanted)
    results = results or (final_tensors(source) if key is None else declared.outputs)
    if not results:
        raise InputError("the graph has no results.", advice="name them with --outputs")
    return results


def _named_inputs(
    source: Source, asked: Mapping[str, DeclaredShape], own: Mapping[str, Tensor], signature: Signature,
    results: Mapping[str, Tensor],
) -> dict[Tensor, tuple[str, DeclaredShape]]:  # fmt: skip
    """The tensors that --inputs names, each with the name of its port and the shape that it is given."""
    graph, named = source.graph, dict[Tensor, tuple[str, DeclaredShape]]()
    for name, shape in asked.items():
        found = _all_that_are_read(graph, name, _find(graph, name, own, "input", signature), results)
        if found[0][1] in source.frozen:
            raise InputError(f"'{name}' is both frozen and an input.", advice="leave it out of --inputs or --freeze")
        if shape is not None and len(found) > 1:
            advice = f"give each its shape: {', '.join(port for port, _ in found)}"
            raise InputError(f"'{name}' stands for {len(found)} tensors, and is given one shape.", advice=advice)
        named.update({tensor: (port, shape) for port, tensor in found})
    return named


class Prepared(NamedTuple):
    source: Source  # with frozen inputs as constants, and TensorFlow 1 control flow as functions
    interface: Interface


def prepare(source: Source, options: SourceOptions) -> Prepared:
    """The graph of `source` stays as it is, so it can be prepared again in another way."""
    asked, wanted = parse_inputs(options.inputs), split_names(options.outputs)
    key = _choose_signature(source, options.signature, bool(wanted))
    results = _outputs(source, key, wanted)
    source = _with_frozen_inputs(source, options.freeze, _declared_signature(source, key))
    source = replace(source, graph=source.graph.copy())
    graph, declared = source.graph, _declared_signature(source, key)

    own = own_inputs(source, key)
    named = _named_inputs(source, asked, own, declared, results)
    cuts = [tensor for tensor in named if tensor not in own.values()]
    if is_cut := bool(cuts or wanted):
        Cuts(graph).check([*cuts, *(results.values() if wanted else ())])
    writes = request_writes(source, None if key is None else declared, results.values()) if is_cut else []
    fed = {*named, *own.values()}
    roots = [tensor.node for tensor in results.values() if tensor not in fed]
    if cuts:
        # An input above a cut goes, even if an assertion looks at it.
        read = {tensor for node in graph.needed(roots, fed, controls=False) for tensor in node.inputs}
        above = {Tensor(node.name) for node in graph.needed((tensor.node for tensor in cuts), controls=False)}
        fed -= above - read - named.keys() - set(results.values())
    rebuild_control_flow(graph, source.library, roots, fed)

    needed = graph.needed(roots, fed)
    awaited = {node.name for node in needed}
    effects = [name for name in writes if name not in awaited]
    if options.state:
        needed += graph.needed(effects, fed, controls=False)
    used = {tensor for node in needed for tensor in node.inputs} | set(results.values())
    # The model's own inputs keep their order and names; cuts and stray placeholders follow.
    ports = {
        tensor: name
        for name, tensor in own.items()
        if tensor in used or tensor in named or not (is_cut or _is_left_over(source, tensor))
    }
    for tensor, (name, _) in named.items():
        ports.setdefault(tensor, name)
    ports.update({Tensor(node.name): str(Tensor(node.name)) for node in needed if node.op in PLACEHOLDERS})
    described = [describe_input(source, n, t, named[t][1] if t in named else None) for t, n in ports.items()]
    interface = Interface(described, results, key, effects, options.state, options.allow_random, asked, wanted)
    if any(node.op in PARSERS for node in graph.nodes.values()):
        from graphferry.frontends.tensorflow.preparing.examples import cut_behind_parsers  # which few models need

        interface = cut_behind_parsers(graph, interface)
    return Prepared(source, interface)


def _computation(graph: SourceGraph, signature: Signature) -> tuple[object, ...]:
    """Signatures that call one function each have a copy of its nodes, which share their attributes."""
    pending, seen, steps = [tensor.node for tensor in signature.outputs.values()], set(), set()
    while pending:
        if (name := pending.pop()) not in seen and (node := graph.nodes.get(name)):
            seen.add(name)
            pending += [tensor.node for tensor in node.inputs] + node.controls
            if node.op not in _NO_STEPS:
                steps.add(id(node.attrs))
    return signature.inputs.keys(), signature.outputs.keys(), steps


def warn_of_other_signatures(source: Source, chosen: str | None) -> None:
    """Keras exports one function under two keys, which is no loss."""
    if chosen is None or len(source.signatures) == 1:
        return
    own = _computation(source.graph, source.signatures[chosen])
    left_out = {key: each for key, each in source.signatures.items() if key != chosen}
    if others := [key for key, each in left_out.items() if _computation(source.graph, each) != own]:
        text = f"only the signature '{chosen}' is converted; --signature chooses {', '.join(others)}"
        warn(text)
