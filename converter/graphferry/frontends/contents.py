"""What `inspect` lists of a source."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class TensorInfo:
    name: str
    dtype: str
    shape: list[int | str | None] | None


@dataclass
class Weight(TensorInfo):
    bytes: int


@dataclass
class NodeInfo:
    name: str
    op: str
    inputs: list[str]
    outputs: list[str]  # their types
    can_cut: bool


@dataclass
class Composite:
    name: str
    role: str  # input or output
    kind: str  # ragged or sparse
    ports: dict[str, str]  # by the part that each is
    certain: bool = True  # if not, the file does not say, and the ports' names and types suggest it


@dataclass
class Contents:
    kind: str
    tags: list[str]
    weights: list[Weight]  # the largest first
    ops: dict[str, int]  # the number of nodes of each, the commonest first
    nodes: list[NodeInfo] | None
