"""Serialized tf.Examples for a model that parses them, so that graphferry's parser is held to TensorFlow's too.

Values are drawn for a stand-in of the model, in which each feature is a plain tensor with a row for each Example.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from graphferry.formats.metadata import Metadata
from graphferry.frontends.base import Oracle, Rejected
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.interface import Input, Interface
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.host.examples.messages import write_example
from graphferry.host.examples.rules import Feature
from graphferry.host.examples.step import Examples
from graphferry.host.steps import steps_of
from graphferry.ir import Array, dtypes
from graphferry.support.errors import RunError
from graphferry.verification.budget import Budget
from graphferry.verification.cost import CostModel
from graphferry.verification.dataflow import Dataflow
from graphferry.verification.inputs.chosen import Chosen, made_trials
from graphferry.verification.inputs.files import Files
from graphferry.verification.inputs.traits import traits_in_tensorflow, translated_for_verifying
from graphferry.verification.inputs.trials import InputMaker
from graphferry.verification.recording.cases import Trial

_WIDTH = 3  # values that are drawn for a feature of variable length, of which an Example keeps some


def _reference(source: Source, interface: Interface) -> Reference:
    return Reference(source, {port.name: port.tensor for port in interface.inputs}, interface.outputs)


def _parts_of_rows(graph: SourceGraph, port: Input, splits: dtypes.DType) -> tuple[Tensor, dict[str, Tensor]]:
    """Add a matrix of values, and the parts of the sparse or ragged tensor that holds all of them."""

    def add(op: str, *inputs: Tensor, **types: dtypes.DType) -> Tensor:
        attrs = {name: schema.message_type("AttrValue")(type=tensors.code_of(each)) for name, each in types.items()}
        node = SourceNode(graph.unused_name(f"{port.name}/{op}"), op, list(inputs), attrs=attrs, inlined=True)
        graph.nodes[node.name] = node
        return Tensor(node.name)

    def constant(data: Any, dtype: dtypes.DType) -> Tensor:
        return graph.add_constant(f"{port.name}/Const", lambda: np.array(data, dtype))

    rows = add("Placeholder", dtype=port.dtype)
    end = add("AddV2", add("Size", rows, T=port.dtype, out_type=splits), constant(1, splits), T=splits)
    return rows, {
        "values": add("Reshape", rows, constant([-1], dtypes.INT32), T=port.dtype),
        "indices": add("Where", add("Equal", rows, rows, T=port.dtype)),
        "dense_shape": add("Shape", rows, T=port.dtype, out_type=dtypes.INT64),
        "row_splits": add("Range", constant(0, splits), end, constant(_WIDTH, splits), Tidx=splits),
    }


def _batch(rules: Examples, name: str) -> list[int | str]:
    sizes = [None] if rules.shape is None else rules.shape
    fixed = [size for size in sizes if isinstance(size, int)]
    return [] if not rules.batched else [int(np.prod(fixed))] if fixed == sizes else [name]


def _stand_in(source: Source, interface: Interface) -> tuple[Source, Interface]:
    """Each feature is one input, under the name of its values."""
    graph, ports = SourceGraph(dict(source.graph.nodes), source.graph.aliases), {p.name: p for p in interface.inputs}
    moved: dict[Tensor, Tensor] = {}
    for rules in interface.examples:
        batch = _batch(rules, label := f"examples of {rules.name}")
        for feature in filter(lambda feature: feature.inputs, rules.features):
            port = ports[feature.inputs["values"]]
            if feature.kind == "dense":
                ports[port.name] = replace(port, shape=[*batch, *feature.shape])
                continue
            splits = ports[feature.inputs["row_splits"]].dtype if "row_splits" in feature.inputs else dtypes.INT64
            rows, parts = _parts_of_rows(graph, port, splits)
            moved.update({ports.pop(name).tensor: parts[part] for part, name in feature.inputs.items()})
            ports[port.name] = replace(port, tensor=rows, shape=[*batch, _WIDTH])
        for name in rules.shape_inputs:
            del ports[name]
            whole = next(port for port in (interface.serialized or interface).inputs if port.name == rules.name)
            shape = [size if isinstance(size, int) else label for size in whole.shape or ()]
            ports[whole.name] = replace(whole, shape=shape)
    for node in source.graph.nodes.values():
        if not moved.keys().isdisjoint(node.inputs):
            graph.nodes[node.name] = replace(node, inputs=[moved.get(tensor, tensor) for tensor in node.inputs])
    outputs = {name: moved.get(tensor, tensor) for name, tensor in interface.outputs.items()}
    plain = replace(interface, inputs=list(ports.values()), outputs=outputs, examples=[], serialized=None)
    return replace(source, graph=graph), plain


def _values(feature: Feature, drawn: dict[str, Array], row: int | None, kept: int) -> list[Any] | None:
    """None leaves the feature out."""
    is_fixed = feature.kind == "dense" and not feature.is_padded
    if not feature.inputs:
        required = is_fixed and not feature.default
        return [b"" if feature.dtype == "string" else 0] * int(np.prod(feature.fixed_shape)) if required else None
    values = drawn[feature.inputs["values"]]
    values = values if row is None else values[row, ...]
    if not kept and (feature.default or not is_fixed):
        return None
    return list((values if is_fixed or kept >= _WIDTH else values[:kept]).ravel().tolist())


def _serialized(rules: Examples, drawn: dict[str, Array], rng: np.random.Generator | None) -> Array:
    """With `rng`, rows are cut short or left out; those of one Example alike, as ids and their weights must be."""
    given = [drawn[name] for name in [*rules.inputs, rules.name] if name in drawn]
    (fixed,) = _batch(rules, "") or [1]
    count, examples = fixed if isinstance(fixed, int) else len(given[0]) if given else 2, []
    for row in range(count):
        kept = _WIDTH if rng is None else int(rng.integers(_WIDTH + 2))
        found = ((each, _values(each, drawn, row if rules.batched else None, kept)) for each in rules.features)
        examples.append(write_example({each.key: (each.dtype, values) for each, values in found if values is not None}))
    shape = [None] * rules.batched if rules.shape is None else rules.shape
    sizes = [size if isinstance(size, int) else 1 for size in shape]
    if rules.batched and (unknown := [axis for axis, size in enumerate(shape) if not isinstance(size, int)]):
        sizes[unknown[0]] = count
    return np.resize(np.array(examples, object), sizes)


def _accepted(interface: Interface, whole: Oracle, trial: Trial, rng: np.random.Generator) -> Iterator[Trial]:
    own = {name for rules in interface.examples for name in rules.inputs}
    others = {name: array for name, array in trial.inputs.items() if name not in own}
    for chance in (rng, None):
        feeds = others | {rules.name: _serialized(rules, trial.inputs, chance) for rules in interface.examples}
        with suppress(Rejected):
            yield Trial(feeds, whole.run(feeds))


def _as_examples(source: Source, interface: Interface, drawn: Sequence[Trial], seed: int) -> list[Trial]:
    """Each trial of the stand-in twice: with gaps, and with every value that was drawn."""
    whole, rng = _reference(source, interface.serialized or interface), np.random.default_rng(seed)
    if not (trials := [each for trial in drawn for each in _accepted(interface, whole, trial, rng)]):
        cause = "TensorFlow rejected every Example that was made for this model, so nothing was compared."
        raise RunError(cause, advice="give real Examples with --data FILE")
    return trials


def parser_of(source: Source, interface: Interface) -> Oracle:
    features = {port.name: port.tensor for port in interface.inputs}
    return _reference(source, replace(interface.serialized or interface, outputs=features))


def as_features(parser: Oracle, interface: Interface, trials: Sequence[Trial]) -> list[Trial]:
    """The same trials behind TensorFlow's parser, which is where the converted graph begins."""
    features = {port.name for port in interface.inputs}
    return [t if t.inputs.keys() == features else replace(t, inputs=parser.run(t.inputs)) for t in trials]


def _as_converted(interface: Interface, files: Sequence[Metadata]) -> Interface:
    """A file may have been converted for one batch size, or for one shape of its other inputs."""
    shapes = {port.name: port.shape for file in files for port in file.inputs if port.shape}
    stored = [step for file in files for step in steps_of(file) if isinstance(step, Examples)]
    shapes |= {step.name: step.shape for step in stored if step.shape}
    examples = [replace(rules, shape=shapes.get(rules.name, rules.shape)) for rules in interface.examples]
    inputs = [replace(port, shape=shapes.get(port.name, port.shape)) for port in interface.inputs]
    return replace(interface, inputs=inputs, examples=examples)


def example_trials(source: Source, interface: Interface, files: Files, budget: Budget, seed: int) -> Chosen:
    interface = _as_converted(interface, files.metadata)
    plain = _stand_in(source, interface)
    graph = translated_for_verifying(*plain).graph
    budget = budget.for_model(CostModel(graph, [port.name for port in plain[1].inputs]))
    maker = InputMaker(traits_in_tensorflow(*plain, graph), _reference(*plain), budget, seed)
    chosen = made_trials(maker, Dataflow(*plain), seed, files)
    served = _as_examples(source, interface, chosen.trials, seed)
    return replace(chosen, trials=as_features(parser_of(source, interface), interface, served), served=served)
