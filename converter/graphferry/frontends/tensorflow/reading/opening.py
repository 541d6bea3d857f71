"""Choose the reader for whatever a user points at."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphferry.frontends.tensorflow.reading import messages, repairs, schema, state
from graphferry.frontends.tensorflow.reading.custom_ops import read_custom_ops
from graphferry.frontends.tensorflow.reading.files import files_beside
from graphferry.frontends.tensorflow.reading.frozen import read_frozen_graph
from graphferry.frontends.tensorflow.reading.functions import Library
from graphferry.frontends.tensorflow.reading.latest_checkpoint import latest_checkpoint
from graphferry.frontends.tensorflow.reading.meta_graphs import read_checkpoint, read_saved_model
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.reading.source import Original, Source
from graphferry.frontends.tensorflow.reading.training import is_trained
from graphferry.support.diagnostics import warn
from graphferry.support.errors import InputError
from graphferry.support.options import CustomOpsRequest

_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_TEXT_SUFFIXES = (".pbtxt", ".prototxt", ".textproto", ".txt")
_KERAS_SUFFIXES = (".keras", ".h5", ".hdf5")
_KERAS_FOLDER = {"config.json", "model.weights.h5"}  # what model.save writes with zipped=False
_CHECKPOINT_FILE = re.compile(r"(.*)\.(meta|index|data-[^./]*)", re.IGNORECASE | re.DOTALL)
_GRAPH_SUFFIXES = (".pb", ".pbtxt", ".tflite", *_KERAS_SUFFIXES)
_SAVED_MODEL_START = b"\x08\x01\x12"  # its version; a GraphDef has no number in that field
_ARCHIVE_STARTS = (b"PK\x03\x04", b"\x1f\x8b")
_KINDS = (
    "give a GraphDef (.pb, .pbtxt), a SavedModel folder, a checkpoint, or a .keras, .h5, .tflite or model.json file"
)


def _from_graph_def(proto: Message, folder: Path | None, what: str) -> Source:
    if not proto.node or not all(node.op for node in proto.node):
        raise InputError(f"{what} holds no TensorFlow graph.", advice=_KINDS)
    repairs.repair(proto)
    library = Library(proto.library)
    graph = library.flatten(proto.node)
    saver_nodes = state.saver_nodes(graph)
    # A variable's initializer gives its value before training. After it, the value is in a checkpoint.
    has_checkpoint = bool(saver_nodes) or is_trained(graph)
    state.attach_initializers(graph, state.declared_initializers(graph, variables=not has_checkpoint))
    state.share_by_name(graph)
    return Source("GraphDef", graph, library, Original(proto, folder), saver_nodes=saver_nodes)


def _open_folder(folder: Path, tags: Sequence[str] | None) -> Source:
    with messages.reading(folder):
        files = {file.name.lower(): file for file in sorted(folder.iterdir())}
    for name in _SAVED_MODEL_FILES:
        if name in files:
            return read_saved_model(files[name], tags)
    if "checkpoint" in files and files["checkpoint"].is_file():
        return read_checkpoint(latest_checkpoint(files["checkpoint"]))
    if "model.json" in files:
        return _open_path(files["model.json"], tags)
    if files.keys() >= _KERAS_FOLDER:
        from graphferry.frontends.tensorflow.reading.keras_models import read_keras_folder

        return read_keras_folder(folder)
    metas = [file for file in files.values() if file.name.endswith(".meta")]
    if len(metas) == 1:
        return read_checkpoint(str(metas[0]).removesuffix(".meta"))
    if metas:
        raise InputError(f"{folder} holds several checkpoints.", advice=f"name one: {', '.join(map(str, metas))}")
    # TensorFlow Serving keeps each version in a folder of its own, and serves the highest.
    if versions := [file for file in files.values() if re.fullmatch("[0-9]{1,19}", file.name) and file.is_dir()]:
        highest = max(versions, key=lambda file: int(file.name))
        if _is_saved_model(highest):
            note = f"{folder} holds numbered versions; reading the highest, {highest.name}."
            warn(note)
            return _open_folder(highest, tags)
    inside = [file for file in files.values() if file.suffix.lower() in _GRAPH_SUFFIXES or _is_saved_model(file)]
    advice = f"name one: {', '.join(map(str, inside[:10]))}" if inside else _KINDS
    raise InputError(f"{folder} holds neither a saved_model.pb nor a checkpoint.", advice=advice)


def _is_saved_model(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in _SAVED_MODEL_FILES)


def _open_path(path: Path, tags: Sequence[str] | None) -> Source:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _open_folder(path, tags)
    if not path.exists():
        if any(Path(f"{path}{ending}").exists() for ending in (".meta", ".index")):
            return read_checkpoint(str(path))
        raise InputError(f"{path} does not exist.", advice=_KINDS)
    if path.name.lower() in _SAVED_MODEL_FILES:
        return read_saved_model(path, tags)
    if of_a_checkpoint := _CHECKPOINT_FILE.fullmatch(str(path)):
        return read_checkpoint(of_a_checkpoint[1])
    if suffix in _KERAS_SUFFIXES:
        from graphferry.frontends.tensorflow.reading.keras_models import read_keras_file

        return read_keras_file(path)
    if suffix == ".json":
        from graphferry.frontends.tensorflow.reading.tfjs.opening import read_tfjs_model

        return read_tfjs_model(path, _from_graph_def)
    if suffix in (".onnx", ".xml"):
        raise InputError(f"{path} is a converted model, not a TensorFlow graph.", advice=_KINDS)
    if (head := messages.read_head(path)).startswith(_SAVED_MODEL_START):
        return read_saved_model(path, tags)
    if head.startswith(_ARCHIVE_STARTS):
        raise InputError(f"{path} is an archive.", advice="unpack it, and give the model that it holds")
    return _read_graph_file(path)


def _read_graph_file(path: Path) -> Source:
    if path.suffix.lower() in _TEXT_SUFFIXES:
        return _from_graph_def(messages.read_message(path, "GraphDef", text=True), path.parent, str(path))
    proto, loaders = read_frozen_graph(path)
    if loaders and repairs.needs_repair(proto):  # TensorFlow cannot be given the file itself
        proto, loaders = messages.read_message(path, "GraphDef", text=False), {}
    source = _from_graph_def(proto, path.parent, str(path))
    for name, load in loaders.items():
        source.graph.nodes[name].load = load
    return replace(source, original=replace(source.original, whole_file=path.absolute())) if loaders else source


def open_source(source: Any, tags: Sequence[str] | None = None, custom_ops: CustomOpsRequest = None) -> Source:
    custom = read_custom_ops(custom_ops)  # first, as it may load the ops' definitions
    if isinstance(source, str | os.PathLike):
        with messages.reading(Path(source)):
            opened = _open_path(Path(source), tags)
        opened = replace(opened, files=[*opened.files, Path(source)])
    elif getattr(getattr(source, "DESCRIPTOR", None), "full_name", None) == "tensorflow.GraphDef":
        proto = schema.message_type("GraphDef").FromString(source.SerializeToString())
        opened = _from_graph_def(proto, None, "the GraphDef")
    else:
        from graphferry.frontends.tensorflow.reading.live import read_object

        opened = read_object(source)
    if tags and opened.kind != "SavedModel":
        raise InputError(f"a {opened.kind} has no tags.", advice="leave out --tags")
    files = [file.absolute() for file in (*opened.files, *files_beside(opened), custom.file) if file]
    return replace(opened, files=files, custom_ops=custom)
