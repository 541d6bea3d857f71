"""SavedModels and checkpoints: a MetaGraphDef with its weights and signatures."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Literal

import numpy as np
from google.protobuf.message import DecodeError

from graphferry.frontends.tensorflow.reading import messages, schema, state
from graphferry.frontends.tensorflow.reading.checkpoint import Checkpoint
from graphferry.frontends.tensorflow.reading.functions import Library
from graphferry.frontends.tensorflow.reading.graph import SourceGraph, SourceNode, Tensor
from graphferry.frontends.tensorflow.reading.object_graph import restore_objects
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.reading.source import Original, Signature, Source
from graphferry.support.errors import InputError

_INIT_SIGNATURE = "__saved_model_init_op"


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts output_2 before output_10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"([0-9]{1,18})", name))], name


def _components(name: str, info: Message) -> Iterator[tuple[str, str]]:
    if info.HasField("coo_sparse"):
        for part in ("indices", "values", "dense_shape"):
            yield f"{name}_{part}", getattr(info.coo_sparse, f"{part}_tensor_name")
    elif info.HasField("composite_tensor"):
        for position, component in enumerate(info.composite_tensor.components):
            yield from _components(f"{name}_{position}", component)
    else:
        yield name, info.name


def _ports(graph: SourceGraph, infos: Mapping[str, Message]) -> dict[str, Tensor]:
    keys = sorted(infos, key=natural_order)
    return {name: graph.tensor(tensor) for key in keys for name, tensor in _components(key, infos[key])}


def _existing(graph: SourceGraph, tensor_name: str) -> str:
    if (name := Tensor.parse(tensor_name).node) not in graph.nodes:
        raise InputError(f"the model refers to '{name}', which is not in its graph.", advice="export it again")
    return name


def _variables(meta: Message, collection: str) -> list[Message]:
    stored = meta.collection_def[collection].bytes_list.value if collection in meta.collection_def else []
    try:
        return list(map(schema.message_type("VariableDef").FromString, stored))
    except DecodeError:
        raise InputError("the model's list of variables is damaged.", advice="export it again") from None


def init_ops(meta: Message) -> list[str]:
    """What TensorFlow runs after restoring a SavedModel."""
    if _INIT_SIGNATURE in meta.signature_def:
        return sorted(info.name for info in meta.signature_def[_INIT_SIGNATURE].outputs.values())
    keys = [key for key in ("saved_model_main_op", "legacy_init_op") if key in meta.collection_def]
    if keys:
        return list(meta.collection_def[keys[0]].node_list.value)
    # Without such an op, tf.saved_model.load initialises the local variables and the tables.
    tables = meta.collection_def.get("table_initializer")
    local = [variable.initializer_name for variable in _variables(meta, "local_variables")]
    return [*local, *(tables.node_list.value if tables else ())]


def assets(meta: Message) -> dict[str, str]:
    """The tensors that are fed a path, and each path within the model's folder."""
    listed = list(meta.asset_file_def)
    if not listed and "saved_model_assets" in meta.collection_def:
        packed = meta.collection_def["saved_model_assets"].any_list.value
        try:
            listed = [schema.message_type("AssetFileDef").FromString(item.value) for item in packed]
        except DecodeError:
            raise InputError("the model's list of assets is damaged.", advice="export it again") from None
    for asset in listed:
        if PurePath(asset.filename).is_absolute() or ".." in PurePath(asset.filename).parts:
            raise InputError(f"the asset '{asset.filename}' lies outside the model's folder.", advice="export it again")
    return {asset.tensor_info.name: f"assets/{asset.filename}" for asset in listed}


def _restore(graph: SourceGraph, meta: Message, prefix: str) -> tuple[set[str], bool]:
    """Make variables and tables read the checkpoint. Gives the saver's nodes, and whether it leaves anything out."""
    saver, checkpoint = meta.saver_def, Checkpoint(prefix)
    if saver.restore_op_name:
        roots = [_existing(graph, name) for name in (saver.restore_op_name, saver.save_tensor_name) if name]
        nodes = {node.name for node in graph.needed(roots)}
        state.restore_from(graph, roots[0], checkpoint)
        return nodes, restore_objects(graph, meta, checkpoint)
    if Path(f"{prefix}.index").exists() and not meta.HasField("object_graph_def"):
        # TF Hub's first format has no saver.
        state.restore_by_name(graph, _variables(meta, "variables"), checkpoint)
        return set(), True
    return set(), restore_objects(graph, meta, checkpoint)


def _open(kind: Literal["SavedModel", "checkpoint"], meta: Message, file: Path, prefix: str) -> Source:
    library = Library(meta.graph_def.library, meta.meta_info_def.stripped_op_list.op)
    served = meta.signature_def["serving_default"].outputs if "serving_default" in meta.signature_def else {}
    graph = library.flatten(meta.graph_def.node, {Tensor.parse(info.name).node for info in served.values()})
    saver_nodes, falls_short = _restore(graph, meta, prefix)
    if kind == "SavedModel":
        for tensor, path in assets(meta).items():
            name = _existing(graph, tensor)
            graph.nodes[name] = SourceNode(name, "Const", load=partial(np.array, path.encode(), object))
        state.run_init_op(graph, library, graph.needed(_existing(graph, name) for name in init_ops(meta)))
    else:
        state.attach_initializers(graph, state.declared_initializers(graph, variables=False))
    state.share_by_name(graph)
    signatures = {
        key: Signature(_ports(graph, meta.signature_def[key].inputs), _ports(graph, meta.signature_def[key].outputs))
        for key in sorted(meta.signature_def, key=natural_order)
        if not key.startswith("__saved_model_")
    }
    original = Original(meta, file.parent, prefix, falls_short)
    tags = list(meta.meta_info_def.tags) if kind == "SavedModel" else []
    return Source(kind, graph, library, original, signatures, tags, saver_nodes, [file])


def _choose_meta_graph(metas: Sequence[Message], tags: Sequence[str] | None) -> Message:
    tag_sets = [frozenset(meta.meta_info_def.tags) for meta in metas]
    if tags is None and len(metas) == 1:
        return metas[0]
    if tags is None and frozenset(["serve"]) not in tag_sets and frozenset() in tag_sets:
        return metas[tag_sets.index(frozenset())]  # TF Hub's first format tags only the graph for training
    wanted = frozenset(tags or ["serve"])
    if wanted not in tag_sets:
        raise InputError(
            f"the SavedModel has no graph tagged {','.join(sorted(wanted))}.",
            advice=" or ".join(f"--tags {','.join(sorted(each))}" if each else "leave out --tags" for each in tag_sets),
        )
    return metas[tag_sets.index(wanted)]


def read_saved_model(file: Path, tags: Sequence[str] | None) -> Source:
    metas = messages.read_message(file, "SavedModel", text=file.suffix.lower() == ".pbtxt").meta_graphs
    if not metas:
        raise InputError(f"{file} holds no graph.", advice="export the model again")
    return _open("SavedModel", _choose_meta_graph(metas, tags), file, str(file.parent / "variables" / "variables"))


def read_checkpoint(prefix: str) -> Source:
    file = Path(f"{prefix}.meta")
    if not file.exists() and not Path(f"{prefix}.index").exists():
        raise InputError(f"the checkpoint {prefix} does not exist.", advice="name a checkpoint's .meta file")
    if not file.exists():
        raise InputError(
            f"{prefix} holds weights only: there is no {file.name} with the graph.",
            advice="restore it in Python and export a SavedModel",
        )
    # export_meta_graph(as_text=True) keeps the suffix.
    meta = messages.read_message(file, "MetaGraphDef", text=messages.read_head(file).startswith(b"meta_info_def"))
    if not meta.graph_def.node:
        raise InputError(f"{file} holds no graph.", advice="save the checkpoint again")
    return _open("checkpoint", meta, file, prefix)
