"""What every reader returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from graphferry.errors import InputError
from graphferry.readers import messages
from graphferry.readers.functions import Library
from graphferry.readers.graph import SourceGraph, Tensor


@dataclass
class Signature:
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]


@dataclass(eq=False)
class Source:
    kind: Literal["GraphDef", "SavedModel", "checkpoint", "function"]
    graph: SourceGraph
    library: Library
    # What TensorFlow needs to run the original: a GraphDef, a MetaGraphDef or a concrete function.
    original: Any
    folder: Path | None = None  # where its assets may be
    checkpoint: Path | None = None
    signatures: dict[str, Signature] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    housekeeping: set[str] = field(default_factory=set)  # the nodes that save and restore
    keep_alive: Any = None  # a temporary folder that holds the files

    def read_asset(self, name: str) -> bytes:
        """A file that the model names. A model may not reach outside its own folder."""
        folder = (self.folder or Path()).resolve()
        path = (folder / name.replace("\0", "")).resolve()
        if not path.is_relative_to(folder):
            raise InputError(
                f"the asset '{name}' lies outside the model's folder.",
                advice="export a SavedModel, which copies its assets",
            )
        return messages.read_bytes(path)
