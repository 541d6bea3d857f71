"""Decide a model's inputs and outputs, from its signatures and what the user asked for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from graphferry.frontends.freeze_syntax import frozen_value, parse_freeze
from graphferry.frontends.input_syntax import fitted_shape, parse_inputs
from graphferry.frontends.tflite.reading.model import Model, Operator, Signature, Subgraph, Tensor
from graphferry.ir import Array
from graphferry.support.errors import InputError, nearest
from graphferry.support.options import DeclaredShape, SourceOptions, split_names


@dataclass(frozen=True)
class Interface:
    signature: str | None
    subgraph: Subgraph
    inputs: Mapping[str, Tensor]
    shapes: Mapping[str, DeclaredShape]  # of the inputs
    outputs: Mapping[str, Tensor]
    frozen: Mapping[Tensor, Array]
    operators: list[Operator]  # those that a request runs
    is_whole: bool  # it is the signature as it was saved
    carries_state: bool


def needed_operators(subgraph: Subgraph, results: Iterable[Tensor], given: Collection[Tensor] = ()) -> list[Operator]:
    """An operator without results is there for what it does."""
    wanted, needed = set(results).difference(given), []
    for operator in reversed(subgraph.operators):
        if not operator.outputs or not wanted.isdisjoint(operator.outputs):
            needed.append(operator)
            wanted.update(tensor for tensor in operator.operands if tensor not in given)
    return needed[::-1]


def _chosen_signature(model: Model, key: str | None) -> str | None:
    keys = list(model.signatures)
    if key in keys or (key is None and not keys):
        return key
    if key is None and (len(keys) == 1 or "serving_default" in keys):
        return keys[0] if len(keys) == 1 else "serving_default"
    cause = f"there is no signature '{key}'." if key else "the model has several signatures and no serving_default."
    raise InputError(cause, advice=" or ".join(f"--signature {each}" for each in keys) or "leave out --signature")


def _declared(model: Model, key: str | None) -> Signature:
    """Without signatures, the ports are those of the first subgraph, under the names of their tensors."""
    if key is not None:
        return model.signatures[key]
    main = model.subgraphs[0]
    return Signature(main, {each.name: each for each in main.inputs}, {each.name: each for each in main.outputs})


def _find(name: str, keyed: Mapping[str, Tensor], subgraph: Subgraph, role: str) -> tuple[str, Tensor]:
    """The port's name and tensor. A signature's keys come before the names of the tensors."""
    known = {tensor.name: tensor for tensor in subgraph.tensors} | dict(keyed)
    if name not in known:
        advice = nearest(name, keyed) or nearest(name, known) or "graphferry inspect MODEL --nodes"
        raise InputError(f"the model has no {role} '{name}'.", advice=advice)
    return name, known[name]


def prepare(model: Model, options: SourceOptions) -> Interface:
    if options.tags:
        raise InputError("a TensorFlow Lite model has no tags.", advice="leave out --tags")
    key = _chosen_signature(model, options.signature)
    declared = _declared(model, key)
    subgraph, wanted = declared.subgraph, split_names(options.outputs)
    outputs = dict(_find(name, declared.outputs, subgraph, "output") for name in wanted) or declared.outputs
    if not outputs:
        raise InputError("the model has no results.", advice="name them with --outputs")

    frozen = {}
    for name, value in parse_freeze(options.freeze).items():
        if (tensor := _find(name, declared.inputs, subgraph, "input")[1]) not in declared.inputs.values():
            raise InputError(f"'{name}' is no input, so it cannot be frozen.", advice=", ".join(declared.inputs))
        frozen[tensor] = frozen_value(name, value, tensor.dtype, tensor.shape)

    names = {tensor: name for name, tensor in declared.inputs.items() if tensor not in frozen}
    asked: dict[Tensor, DeclaredShape] = {}
    for name, shape in parse_inputs(options.inputs).items():
        if (tensor := _find(name, declared.inputs, subgraph, "input")[1]) in frozen:
            raise InputError(f"'{name}' is both frozen and an input.", advice="leave it out of --inputs or --freeze")
        names.setdefault(tensor, name)
        asked[tensor] = shape

    operators = needed_operators(subgraph, outputs.values(), {*names, *frozen})
    is_cut = bool(wanted) or not set(subgraph.inputs).issuperset(asked)
    used = {*asked, *outputs.values(), *(tensor for operator in operators for tensor in operator.operands)}
    inputs = {name: tensor for tensor, name in names.items() if tensor in used or not is_cut}
    shapes = {name: fitted_shape(name, tensor.shape, asked.get(tensor)) for name, tensor in inputs.items()}
    is_whole = not is_cut and not frozen
    return Interface(key, subgraph, inputs, shapes, outputs, frozen, operators, is_whole, options.state)
