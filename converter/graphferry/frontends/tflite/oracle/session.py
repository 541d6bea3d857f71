"""LiteRT's interpreter. This runs in a child process, since some of its kernels crash on bad inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from graphferry.frontends.base import Rejected
from graphferry.frontends.tflite.reading.model import Model, Operator, Subgraph, Tensor
from graphferry.ir import Array
from graphferry.ir.given_data import as_bytes

REFERENCE = "BUILTIN_REF"
DEFAULT = "BUILTIN"  # XNNPACK's
OTHER_KERNELS = ("BUILTIN_WITHOUT_DEFAULT_DELEGATES", DEFAULT)
_CUT = "cut"


@dataclass(frozen=True)
class Part:
    """What is run of a model. Tensors and operators are given by their positions."""

    path: Path
    signature: str | None
    subgraph: int
    inputs: tuple[tuple[str, int], ...]
    outputs: tuple[tuple[str, int], ...]
    operators: tuple[int, ...] | None  # None if it is the model as it was saved
    called: tuple[int, ...]  # the subgraphs that those operators need


def part_of(
    model: Model,
    subgraph: Subgraph,
    inputs: Mapping[str, Tensor],
    outputs: Mapping[str, Tensor],
    operators: Sequence[Operator],
) -> Part:
    return Part(
        model.path,
        _CUT,
        subgraph.position,
        tuple((name, tensor.position) for name, tensor in inputs.items()),
        tuple((name, tensor.position) for name, tensor in outputs.items()),
        tuple(node.position for node in operators),
        tuple(each.position for each in model.called(operators)),
    )


def _tensors_in_use(model: Any) -> Iterator[Any]:
    for subgraph in model.subgraphs:
        for ports in (subgraph.outputs, *(operator.inputs for operator in subgraph.operators or ())):
            yield from (subgraph.tensors[position] for position in (() if ports is None else ports))


def _cut_model(part: Part) -> bytes:
    import flatbuffers
    from ai_edge_litert import schema_py_generated as bindings

    model = bindings.ModelT.InitFromPackedBuf(part.path.read_bytes(), 0)
    subgraph = model.subgraphs[part.subgraph]
    subgraph.inputs, subgraph.outputs = ([position for _, position in ports] for ports in (part.inputs, part.outputs))
    subgraph.operators = [subgraph.operators[position] for position in part.operators or ()]
    for position in subgraph.inputs:
        subgraph.tensors[position].buffer = 0
    # LiteRT needs a kernel for each listed op, used or not.
    for position in set(range(len(model.subgraphs))) - {part.subgraph, *part.called}:
        model.subgraphs[position] = bindings.SubGraphT([], [], [], [])
    operators = [operator for each in model.subgraphs for operator in each.operators or ()]
    used = sorted({operator.opcodeIndex for operator in operators})
    for operator in operators:
        operator.opcodeIndex = used.index(operator.opcodeIndex)
    model.operatorCodes = [model.operatorCodes[position] for position in used]
    maps = ([bindings.TensorMapT(*port) for port in ports] for ports in (part.inputs, part.outputs))
    model.signatureDefs = [bindings.SignatureDefT(*maps, _CUT, part.subgraph)]
    kept = {tensor.buffer for tensor in _tensors_in_use(model)}
    model.buffers = [each if at in kept else bindings.BufferT() for at, each in enumerate(model.buffers or ())]
    model.metadata = model.metadataBuffer = None
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@lru_cache(maxsize=64)  # three kinds of kernels, for each of the parts between Select TF ops
def _interpreter(part: Part, kernels: str, keeps_all: bool) -> Any:
    from ai_edge_litert import interpreter

    model = {"model_path": str(part.path)} if part.operators is None else {"model_content": _cut_model(part)}
    resolver = getattr(interpreter.OpResolverType, kernels)
    return interpreter.Interpreter(
        **model, experimental_op_resolver_type=resolver, experimental_preserve_all_tensors=keeps_all
    )


def _invoke(interpreter: Any, part: Part, feeds: Mapping[str, Array]) -> None:
    if part.signature:
        interpreter.get_signature_runner(part.signature)(**feeds)
        return
    for name, position in part.inputs:
        interpreter.resize_tensor_input(position, feeds[name].shape)
    interpreter.allocate_tensors()
    for name, position in part.inputs:
        interpreter.set_tensor(position, feeds[name])
    interpreter.invoke()


def as_array(result: Any) -> Array:
    array = np.asarray(result)
    return as_bytes(array) if array.dtype.kind in "OS" else array


def run(
    part: Part, kernels: str, feeds: Mapping[str, Array], inner: Sequence[int] = (), resets: bool = True
) -> list[Array]:
    """The outputs, or else the `inner` tensors. `resets` starts recurrent ops from zeros."""
    try:
        interpreter = _interpreter(part, kernels, bool(inner))
        _invoke(interpreter, part, feeds)
        positions = inner or [position for _, position in part.outputs]
        results = [as_array(interpreter.get_tensor(position, part.subgraph)) for position in positions]
        if resets:
            interpreter.reset_all_variables()
    except (RuntimeError, ValueError, MemoryError) as error:
        if "custom op" in str(error) or "Select TensorFlow op" in str(error):
            cause, advice = "LiteRT does not have one of the model's ops.", "verify the parts around it, with --outputs"
            raise Rejected(cause, advice=advice, details=[str(error)[:300]]) from None
        raise Rejected("LiteRT rejects the inputs.", details=[str(error)[:300]]) from None
    return results
