"""What every reader returns."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from graphferry.frontends.tensorflow.reading import messages
from graphferry.frontends.tensorflow.reading.custom_ops import CustomOps
from graphferry.frontends.tensorflow.reading.functions import Library
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.ir import Array
from graphferry.support.errors import InputError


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
    checkpoint: str | None = None  # what the names of its files start with
    signatures: dict[str, Signature] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    housekeeping: set[str] = field(default_factory=set)  # the nodes that save and restore
    saver_falls_short: bool = False  # only tf.saved_model.load restores all that the signatures read
    whole_file: Path | None = None  # the GraphDef in full, where `original` lacks its large constants
    files: list[Path] = field(default_factory=list)  # all that it consists of, as absolute paths
    frozen: dict[Tensor, Array] = field(default_factory=dict)  # inputs of `original` that are constants in `graph`
    custom_ops: CustomOps = field(default_factory=CustomOps)
    traces: dict[tuple[SourceNode, Any], Message] = field(default_factory=dict)  # of those, for a node's operands
    padded_bytes: int = 0  # what its constants have grown to, beyond what the file holds

    @property
    def version(self) -> int:
        """The version of the GraphDef format that it was written in."""
        if self.kind == "function":
            return int(self.original.graph.graph_def_versions.producer)
        return int((self.original if self.kind == "GraphDef" else self.original.graph_def).versions.producer)

    def read_asset(self, name: str) -> bytes:
        """A file that the model names. A model may not reach outside its own folder."""
        folder = (self.folder or Path()).resolve()
        # Unlike Path.resolve, this does not raise for a loop of links.
        path = Path(os.path.realpath(folder / name.replace("\0", "")))
        if not path.is_relative_to(folder):
            raise InputError(
                f"the asset '{name}' lies outside the model's folder.",
                advice="export a SavedModel, which copies its assets, and replace links by their files",
            )
        with messages.reading(path):
            return b"" if path.is_file() and not path.stat().st_size else messages.read_bytes(path)
