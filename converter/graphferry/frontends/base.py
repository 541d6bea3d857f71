"""What the pipeline knows of a front end."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from graphferry.host.base import HostStep
from graphferry.ir import Array, Graph
from graphferry.support.errors import ConversionError, RunError
from graphferry.support.options import SourceOptions

if TYPE_CHECKING:  # converting needs none of them
    from graphferry.frontends.contents import Composite, Contents, TensorInfo


@dataclass(frozen=True)
class RefusedNode:
    node: str
    op: str
    reason: str  # unsupported, random, state or refused


class Refusal(ConversionError):
    """A model with nodes that cannot be converted, or that need a flag."""

    nodes: Sequence[RefusedNode] = ()


class Rejected(RunError):
    """The source's own framework raised for these inputs."""


class StateVariable(NamedTuple):
    """What one request leaves to the next."""

    name: str
    first: Array


@dataclass(frozen=True)
class Translated:
    """The graph's parameters and results are the named ports, and then those of `state`."""

    graph: Graph
    inputs: Sequence[str]
    outputs: Sequence[str]
    state: Sequence[StateVariable] = ()
    host_steps: Sequence[HostStep] = ()
    has_small_weights: bool = False  # some of its float32 constants were saved as bytes or float16


class Oracle(Protocol):
    """The source, run by its own framework. Its state carries over from one run to the next."""

    framework: str  # as a message calls it
    version: str

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """Raises `Rejected` wherever the framework raises."""


@dataclass(frozen=True)
class InnerValue:
    """One result of a source node, as its framework computed it."""

    node: str  # as the IR's `origin` has it, so that the operators in our files are found by it
    op: str
    reads: Sequence[str]  # the nodes whose results it takes
    value: Array  # in the form that the IR holds it
    margin: Array | None = None  # for each element, the error that the source's own kernels explain


@runtime_checkable
class OpenOracle(Oracle, Protocol):
    """The oracle of a source that is no TensorFlow graph. It tells `verify` what that reads from such a graph."""

    def margins(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """The absolute error that is allowed in each output, integer ones too. A name that is missing has none."""

    def values_inside(self, feeds: Mapping[str, Array]) -> list[InnerValue]:
        """Producers first."""


@runtime_checkable
class RemoteOracle(Oracle, Protocol):
    """One that runs in another process, whose CPU time this one does not see."""

    def time(self, timer: Callable[[Callable[[], object]], float], feeds: Mapping[str, Array]) -> float:
        """What `timer` gives there, for a call that runs this request."""


class Program(Protocol):
    """A source whose ports have been chosen."""

    @property
    def kind(self) -> str:
        """As a message calls it: SavedModel, checkpoint."""

    @property
    def signature(self) -> str | None: ...

    @property
    def files(self) -> Sequence[Path]:
        """All that the source consists of, so that none is written over."""

    def translate(self, *, index_checks: bool) -> Translated:
        """Raises one `Refusal` for all the nodes that stand in the way."""

    def oracle(self) -> Oracle:
        """A new one, in the saved state."""

    def declared_ports(self) -> tuple[list[TensorInfo], list[TensorInfo]]:
        """The inputs and outputs as the source states them, even if it cannot be translated."""

    def composites(self) -> list[Composite]: ...


class Frontend(Protocol):
    """One family of models. A `source` is a path or a Python object."""

    def reads(self, source: Any) -> bool: ...

    def open(self, source: Any, options: SourceOptions) -> Program: ...

    def open_all(self, source: Any, options: SourceOptions, *, list_nodes: bool) -> tuple[Sequence[Program], Contents]:
        """A program for each signature, unless the options choose one, and what they consist of."""

    def supported_ops(self) -> dict[str, list[str]]:
        """By family."""
