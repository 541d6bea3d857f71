"""A StableHLO module as plain data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from graphferry.ir.dtypes import DType

# An op's position in its block, after the positions of the calls that lead there from the main function.
Place: TypeAlias = tuple[int, ...]


@dataclass(eq=False)
class Tensor:
    """A parameter, or a result of an op."""

    dtype: DType | None  # None for what graphferry has no type for
    shape: tuple[int | None, ...]
    type: str  # as MLIR prints it
    op: Op | None = field(default=None, repr=False)  # that makes it, once the calls are inlined


@dataclass(eq=False)
class Op:
    kind: str  # such as stablehlo.add. Once the calls are inlined, that of a custom call is @ and its target
    operands: list[Tensor]
    results: list[Tensor]
    attributes: dict[str, Any]
    regions: list[Block]
    location: str  # the file and line of the Python that it was traced from, if the module says
    name: str = ""  # unique once the calls are inlined
    place: Place = ()

    def reads(self) -> Iterator[Tensor]:
        """Its operands, and what its regions read."""
        yield from self.operands
        for region in self.regions:
            yield from region.reads()

    def origin_in(self, node: str) -> str:
        """What errors and the operators of a file call it, given the TensorFlow node that holds its module."""
        return f"{node}/{self.name}"


@dataclass(eq=False)
class Block:
    """A function or a region. A region may read the tensors of the blocks around it."""

    parameters: list[Tensor]
    ops: list[Op]
    results: list[Tensor]

    def walk(self) -> Iterator[Op]:
        """The ops, those of their regions included."""
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()

    def reads(self) -> Iterator[Tensor]:
        """Each tensor as often as it is read or returned."""
        yield from self.results
        for op in self.ops:
            yield from op.reads()
