"""Decide a model's inputs and outputs, from its signature, its graph and what the user asked for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from graphferry.errors import ConversionError, InputError, nearest
from graphferry.example_rules import Examples
from graphferry.ir import shapes
from graphferry.ir.dtypes import DType
from graphferry.readers import limits, tensors
from graphferry.readers.examples import cut_behind_parsers
from graphferry.readers.graph import PLACEHOLDERS, SourceGraph, Tensor
from graphferry.readers.results import final_tensors
from graphferry.readers.source import Signature, Source

# Each dimension is a size, a name, or None.
DeclaredShape: TypeAlias = Sequence[int | str | None] | None
Names: TypeAlias = str | Sequence[str] | None
InputRequest: TypeAlias = Names | Mapping[str, DeclaredShape]

_LAST_AMBIGUOUS_VERSION = 21  # up to here, a placeholder of unknown shape was saved as a scalar
_INPUT = re.compile(r"\s*([^\[\],]+?)\s*(?:\[([^\[\]]*)\])?\s*(?:,|$)")


@dataclass
class Input:
    name: str
    tensor: Tensor
    dtype: DType
    shape: DeclaredShape


@dataclass
class Interface:
    inputs: list[Input]
    outputs: dict[str, Tensor]
    signature: str | None
    examples: list[Examples] = field(default_factory=list)  # the inputs that have given way to their parsed features
    serialized: Interface | None = None  # the interface that has those inputs

    def fed_by(self, names: Iterable[str]) -> Interface:
        """The one that data with these names is for: it holds either serialized Examples or their features."""
        given = {name.removesuffix(":0") for name in names}
        has_examples = any(rules.name.removesuffix(":0") in given for rules in self.examples)
        return self.serialized if self.serialized and has_examples else self


def split_names(names: Names) -> list[str]:
    entries = [names] if isinstance(names, str) else names or []
    return [name.strip() for entry in entries for name in entry.split(",") if name.strip()]


def _parse_dim(text: str) -> int | str | None:
    if text in ("?", "-1", "None"):
        return None
    if re.fullmatch(r"[0-9]{1,15}", text):
        return int(text)
    if text.isidentifier():
        return text
    raise InputError(f"'{text}' is not a dimension.", advice="write a size, a name or ?, as in 'ids[batch,26]'")


def _parse_inputs(request: InputRequest) -> dict[str, DeclaredShape]:
    if isinstance(request, Mapping):
        return {n: None if s is None else [_parse_dim(str(d)) for d in s] for n, s in request.items()}
    text = request if isinstance(request, str) else ",".join(request or [])
    parsed: dict[str, DeclaredShape] = {}
    position = 0
    while position < len(text):
        if not (match := _INPUT.match(text, position)):
            raise InputError(f"cannot read the inputs '{text}'.", advice="write them as in 'ids[batch,26],mask'")
        name, dims, position = match[1], match[2], match.end()
        parsed[name] = None if dims is None else [_parse_dim(d.strip()) for d in dims.split(",") if dims.strip()]
    return parsed


def _choose_signature(source: Source, key: str | None, cut: bool) -> str | None:
    keys = list(source.signatures)
    if key in keys or (key is None and source.kind != "SavedModel" and not keys):
        return key
    if key is None and (len(keys) == 1 or "serving_default" in keys):
        return keys[0] if len(keys) == 1 else "serving_default"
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
    if tensor.output >= (count := len(node.output_types())):
        raise InputError(f"'{name}' cannot be an {role}: {node.op} has {count} results.", node.name)
    return str(Tensor.parse(name)), tensor


def _describe_input(source: Source, name: str, tensor: Tensor, asked: DeclaredShape) -> Input:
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
    if asked is None:
        return Input(name, tensor, dtype, saved)
    if len(asked) > limits.RANK:
        raise InputError(f"'{name}' is given rank {len(asked)}; the limit is {limits.RANK}.")
    if not shapes.compatible(saved, [dim if isinstance(dim, int) else None for dim in asked]):
        raise InputError(f"'{name}' has the shape {shapes.describe(saved)}, which the one given does not fit.")
    known = saved or [None] * len(asked)
    return Input(name, tensor, dtype, [b if a is None else a for a, b in zip(known, asked, strict=True)])


def choose_interface(source: Source, inputs: InputRequest, outputs: Names, signature: str | None) -> Interface:
    graph, asked, wanted = source.graph, _parse_inputs(inputs), split_names(outputs)
    key = _choose_signature(source, signature, bool(wanted))
    declared = Signature({}, {}) if key is None else source.signatures[key]
    for tensor in (*declared.inputs.values(), *declared.outputs.values()):
        if tensor.node not in graph.nodes or tensor.output >= len(graph.nodes[tensor.node].output_types()):
            raise InputError(f"the signature names '{tensor}', which is not in the graph.", advice="export it again")
    results = dict(_find(graph, name, declared.outputs, "output", declared) for name in wanted)
    results = results or (final_tensors(source) if key is None else declared.outputs)
    if not results:
        raise InputError("the graph has no results.", advice="name them with --outputs")

    placeholders = {str(Tensor(n.name)): Tensor(n.name) for n in graph.nodes.values() if n.op in PLACEHOLDERS}
    own = placeholders if key is None else declared.inputs
    found = {name: _find(graph, name, own, "input", declared) for name in asked}
    named = {tensor: (port, asked[name]) for name, (port, tensor) in found.items()}
    fed = {*named, *own.values()}
    roots = [tensor.node for tensor in results.values() if tensor not in fed]
    if cuts := [tensor.node for tensor in named if tensor not in own.values()]:
        # An input above a cut goes, even if an assertion looks at it.
        read = {tensor for node in graph.needed(roots, fed, controls=False) for tensor in node.inputs}
        above = {Tensor(node.name) for node in graph.needed(cuts, controls=False)}
        fed -= above - read - named.keys() - set(results.values())
    needed = graph.needed(roots, fed)
    used = {tensor for node in needed for tensor in node.inputs} | set(results.values())
    is_cut = bool(wanted) or not named.keys() <= set(own.values())
    # The model's own inputs keep their order and names; cuts and stray placeholders follow.
    ports = {
        tensor: name
        for name, tensor in own.items()
        if tensor in used or tensor in named or not (is_cut or tensor.node in source.housekeeping)
    }
    for tensor, (name, _) in named.items():
        ports.setdefault(tensor, name)
    ports.update({Tensor(node.name): str(Tensor(node.name)) for node in needed if node.op in PLACEHOLDERS})
    described = [_describe_input(source, n, t, named[t][1] if t in named else None) for t, n in ports.items()]
    return cut_behind_parsers(graph, Interface(described, results, key))
