"""What every reader returns."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from graphferry.frontends.tensorflow.reading import messages
from graphferry.frontends.tensorflow.reading.custom_ops import CustomOps
from graphferry.frontends.tensorflow.reading.functions import Library
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, Tensor
from graphferry.ir import Array
from graphferry.support.errors import InputError


def inside_folder(folder: Path, name: str, what: str, advice: str) -> Path:
    """A model may not reach outside its own folder."""
    # Unlike Path.resolve, this does not raise for a loop of links.
    path = Path(os.path.realpath(folder / name.replace("\0", "")))
    if not path.is_relative_to(folder.resolve()):
        raise InputError(f"the {what} '{name}' lies outside the model's folder.", advice=advice)
    return path


@dataclass(frozen=True)
class Signature:
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]


@dataclass(frozen=True)
class Original:
    """What TensorFlow needs to run the source as it was saved."""

    model: Any  # a GraphDef, a MetaGraphDef or a concrete function
    folder: Path | None = None  # where its assets may be
    checkpoint: str | None = None  # what the names of its files start with
    saver_falls_short: bool = False  # only tf.saved_model.load restores all that the signatures read
    whole_file: Path | None = None  # the GraphDef in full, where `model` lacks its large constants


@dataclass(frozen=True, eq=False)
class Source:
    kind: Literal["GraphDef", "SavedModel", "checkpoint", "function"]
    graph: SourceGraph
    library: Library
    original: Original
    signatures: Mapping[str, Signature] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    saver_nodes: Set[str] = frozenset()  # those that save and restore
    files: Sequence[Path] = ()  # all that it consists of, as absolute paths
    frozen: Mapping[Tensor, Array] = field(default_factory=dict)  # inputs of `original` that are constants in `graph`
    custom_ops: CustomOps = field(default_factory=CustomOps)

    @property
    def version(self) -> int:
        """The version of the GraphDef format that it was written in."""
        if self.kind == "function":
            return int(self.original.model.graph.graph_def_versions.producer)
        return int(
            (self.original.model if self.kind == "GraphDef" else self.original.model.graph_def).versions.producer
        )

    def read_asset(self, name: str) -> bytes:
        """A file that the model names."""
        advice = "export a SavedModel, which copies its assets, and replace links by their files"
        path = inside_folder(self.original.folder or Path(), name, "asset", advice)
        with messages.reading(path):
            return b"" if path.is_file() and not path.stat().st_size else messages.read_bytes(path)
