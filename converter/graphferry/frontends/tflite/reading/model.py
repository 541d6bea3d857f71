"""A TensorFlow Lite model: subgraphs of operators that read and write tensors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from graphferry.frontends.tflite.advice import FROM_THE_SOURCE
from graphferry.frontends.tflite.reading.flatbuffer import Fields
from graphferry.ir import Array, dtypes
from graphferry.ir.dtypes import DType
from graphferry.support.errors import ConversionError

# Several of these are packed into each byte of a constant, the first in the lowest bits.
PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
_QUANTIZED_TYPES = ("int8", "uint8", "int16", *PACKED_BITS)
_TYPES = {dtypes.name(dtype): dtype for dtype in dtypes.ALL}
_TYPES |= {"int4": dtypes.INT8, "int2": dtypes.INT8, "uint4": dtypes.UINT8}


@dataclass(frozen=True)
class Quantization:
    """A stored integer q stands for (q - zero) * scale. With several of each, they run along `axis`."""

    scales: tuple[float, ...]
    zeros: tuple[int, ...]
    axis: int = 0

    def _spread(self, numbers: tuple[float, ...], rank: int) -> Array:
        if len(set(numbers)) == 1:
            return np.array(numbers[0], np.float64)
        return np.array(numbers, np.float64).reshape(-1, *[1] * (rank - 1 - self.axis))

    def scale(self, rank: int) -> Array:
        """So that it broadcasts against a tensor of this rank."""
        return self._spread(self.scales, rank)

    def zero(self, rank: int) -> Array:
        return self._spread(self.zeros, rank)


@dataclass(eq=False)
class Tensor:
    name: str  # no other tensor of the model has it
    position: int  # in its subgraph
    type: str
    shape: tuple[int | None, ...] | None
    data: Array | None = None  # the bytes of a constant
    quantization: Quantization | None = None
    sparsity: Fields | None = None
    is_variable: bool = False  # the state of a recurrent op, which that op writes in place
    unreadable: str | None = None  # what it uses that is not supported

    @property
    def dtype(self) -> DType:
        if self.type not in _TYPES:
            cause = f"the tensor '{self.name}' has the unsupported type {self.type}."
            raise ConversionError(cause, advice=FROM_THE_SOURCE)
        return _TYPES[self.type]

    @property
    def is_quantized(self) -> bool:
        """Wider integers have scales only as biases, which their layers read as they are."""
        return self.quantization is not None and self.type in _QUANTIZED_TYPES

    @property
    def scale(self) -> Array:
        return np.ones(()) if self.quantization is None else self.quantization.scale(len(self.shape or ()))

    @property
    def zero(self) -> Array:
        return np.zeros(()) if self.quantization is None else self.quantization.zero(len(self.shape or ()))


@dataclass(eq=False)
class Operator:
    name: str  # that of its first result
    position: int
    op: str
    inputs: list[Tensor | None]  # None for an optional one that is left out
    outputs: list[Tensor]
    options: Fields = field(default_factory=dict)
    options_table: str = ""
    custom_options: bytes | None = None  # None for a builtin op
    intermediates: list[Tensor] = field(default_factory=list)  # they give the scales of an integer op's inner steps

    @property
    def operands(self) -> list[Tensor]:
        return [tensor for tensor in self.inputs if tensor is not None]


@dataclass(eq=False)
class Subgraph:
    position: int
    tensors: list[Tensor]
    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]  # in the order in which they run


@dataclass(frozen=True)
class Signature:
    subgraph: Subgraph
    inputs: Mapping[str, Tensor]
    outputs: Mapping[str, Tensor]


@dataclass(frozen=True, eq=False)
class Model:
    path: Path
    subgraphs: list[Subgraph]
    signatures: Mapping[str, Signature]

    def called(self, operators: Iterable[Operator]) -> list[Subgraph]:
        """The branches, loop bodies and initializers of these operators, at any depth."""
        found, pending = dict[int, Subgraph](), list(operators)
        for operator in pending:
            for name, position in operator.options.items():
                if name.endswith("subgraph_index") and position not in found:
                    found[position] = self.subgraphs[position]
                    pending += found[position].operators
        return list(found.values())

    def reachable(self, operators: Iterable[Operator]) -> list[Operator]:
        """These operators, and those of the subgraphs that they call."""
        found = list(operators)
        found += [operator for subgraph in self.called(found) for operator in subgraph.operators]
        return found
