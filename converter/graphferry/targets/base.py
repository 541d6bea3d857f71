"""What the rest of graphferry knows of a target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from graphferry.formats.metadata import Metadata
    from graphferry.ir import Graph

DEFAULT_OPSET = 18
# A target without 64 bits assumes this of every tensor with an open dimension, so that sums of sizes cannot overflow.
MOST_ELEMENTS_IN_32_BITS = 2**30 - 1


@dataclass(frozen=True)
class SaveOptions:
    opset: int = DEFAULT_OPSET
    fp16: bool = False
    split64: str | Sequence[str] = ()
    check_output: bool = False
    int8_tables: bool = False
    rename: str | Sequence[str] | Mapping[str, str] = ()
    channels_first: str | Sequence[str] = ()
    allow_float32: bool = False


class Target(Protocol):
    """A file format and the runtime that runs it. Its libraries are imported only by `export` and `write`."""

    name: str  # as in JSON and in the plug-in's --target
    suffix: str
    runtime_name: str
    runtime_module: str  # its module in graphferry.runtime
    has_64_bits: bool  # without them, wide integers need --split64 and float64 is rounded

    def weights_file(self, path: Path) -> Path:
        """Where the weights go if they are not in the file itself."""

    def may_have_weights(self, path: Path) -> bool:
        """Whether this existing file is a model that reads `weights_file`."""

    def export(self, graph: Graph, metadata: Metadata, options: SaveOptions) -> Any:
        """The model in memory."""

    def write(self, model: Any, path: Path) -> None:
        """Write what `export` returned."""
