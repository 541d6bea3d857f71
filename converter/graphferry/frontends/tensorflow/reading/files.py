"""Which files a source consists of, so that nothing is written over them."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from graphferry.frontends.tensorflow.reading.meta_graphs import assets
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.support.errors import GraphferryError

_IN_A_SAVED_MODEL = ("saved_model.pb", "saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb")


def _vocabularies(source: Source) -> Iterator[str]:
    graph = source.graph
    for filler in (node.initializer for node in graph.nodes.values() if node.initializer):
        if filler.op.startswith("InitializeTableFromTextFile") and len(filler.inputs) > 1:
            with suppress(GraphferryError):  # its translator says what is wrong, if the table is used
                name = graph.nodes[filler.inputs[1].node]
                if name.op == "Const" and (text := name.constant()).dtype == object and text.size == 1:
                    yield os.fsdecode(text.item())


def files_beside(source: Source) -> list[Path]:
    """Beyond the file that holds its graph. Not all of them need exist."""
    names = list(_vocabularies(source))
    if source.kind == "SavedModel":
        names += [*_IN_A_SAVED_MODEL, *assets(source.original.model).values()]
    if source.kind == "checkpoint":
        names.append("checkpoint")
    files = [(source.original.folder or Path()) / name for name in names]
    if prefix := source.original.checkpoint:
        files += [Path(prefix + ending) for ending in (".meta", ".index")]
        files += map(Path, glob.glob(f"{glob.escape(prefix)}.data-*-of-*[0-9]"))
    return files
