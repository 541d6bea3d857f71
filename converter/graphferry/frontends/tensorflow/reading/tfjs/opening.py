"""Read a model.json."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from google.protobuf.json_format import ParseError

from graphferry.frontends.tensorflow.reading import messages
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.reading.tfjs import graph_models
from graphferry.frontends.tensorflow.reading.tfjs.weights import read_weights, shards_of
from graphferry.frontends.unforeseen import SURPRISES
from graphferry.support.errors import InputError


def read_tfjs_model(path: Path, from_graph_def: Callable[[Message, Path, str], Source]) -> Source:
    try:
        model = json.loads(messages.read_bytes(path), object_hook=graph_models.with_encoded_bytes)
        if not isinstance(model, dict) or "modelTopology" not in model:
            raise InputError(
                f"{path} is no TensorFlow.js model.", advice="give the model.json that has a modelTopology"
            )
        topology, manifest = model["modelTopology"], model.get("weightsManifest") or []
        weights = dict(read_weights(manifest, path.parent))
        if "node" in topology:
            proto = graph_models.graph_def_of(model, weights)
            signatures = graph_models.signatures_of(model, proto)
    except (*SURPRISES, ParseError, RecursionError, StopIteration) as error:
        details = [f"{type(error).__name__}: {str(error)[:200]}"]
        raise InputError(
            f"{path} is damaged or cut short.", advice="copy or export it again", details=details
        ) from None
    if "node" in topology:
        source = replace(from_graph_def(proto, path.parent, str(path)), signatures=signatures)
    else:
        from graphferry.frontends.tensorflow.reading.tfjs.layers_models import read_layers_model

        source = read_layers_model(path, topology, weights)
    shards = [shard for group in manifest for shard in shards_of(group, path.parent)]
    return replace(source, files=[*source.files, path, *shards])
