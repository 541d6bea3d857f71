"""What the rest of graphferry knows of a target."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any, Protocol

from graphferry.formats.metadata import Metadata
from graphferry.ir import Graph
from graphferry.support.options import SaveOptions


class Target(Protocol):
    """A file format and the runtime that runs it. Its libraries are imported only by `export` and `write`."""

    name: str  # as in JSON and in the plug-in's --target
    suffix: str
    runtime_name: str
    runtime_module: str  # its module in graphferry.runtime
    has_64_bits: bool  # without them, wide integers need --split64 and float64 --allow-float32
    optimizations: tuple[str, ...]  # of its own, as --skip-pass takes them

    def weights_file(self, path: Path) -> Path:
        """Where the weights go if they are not in the file itself."""

    def may_have_weights(self, path: Path) -> bool:
        """Whether this existing file is a model that reads `weights_file`."""

    def export(self, graph: Graph, metadata: Metadata, options: SaveOptions, skipped: Collection[str]) -> Any:
        """The model in memory."""

    def write(self, model: Any, path: Path) -> None:
        """Write what `export` returned."""
