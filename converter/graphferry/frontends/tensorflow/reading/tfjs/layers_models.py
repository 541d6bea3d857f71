"""A layers model is the configuration of a Keras model, with weights that go by name."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from graphferry.frontends.tensorflow.reading import keras_2
from graphferry.frontends.tensorflow.reading.keras_models import import_keras_2, loading, read_keras_model
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.frontends.tensorflow.reading.tfjs import keras_3_layers
from graphferry.ir import Array
from graphferry.support.errors import InputError


def _variables(layer: Any, outer: frozenset[str]) -> Iterator[tuple[Any, str, frozenset[str]]]:
    """Each variable, the name of its layer, and the names of all that it lies in."""
    for inner in getattr(layer, "layers", ()):
        yield from _variables(inner, outer | {layer.name})
    for variable in () if hasattr(layer, "layers") else layer.weights:
        yield variable, layer.name, outer | set(variable.name.removesuffix(":0").split("/"))


def _assign(model: Any, weights: Mapping[str, Array], path: Path) -> None:
    """A weight's name has its layer's in it, and ends in its own. What else it has depends on who wrote it."""
    paths = {name: name.split("/") for name in weights}
    used: dict[str, Any] = {}
    for variable, layer, places in _variables(model, frozenset()):
        own = variable.name.removesuffix(":0").rpartition("/")[2]
        scope = re.compile(rf"{re.escape(layer)}(_\d+)?")  # TensorFlow 1 numbered a scope that was opened again
        named = [name for name, parts in paths.items() if parts[-1] == own and any(map(scope.fullmatch, parts[:-1]))]
        scores = {name: (layer in paths[name], len(places.intersection(paths[name]))) for name in named}
        best = [name for name in named if scores[name] == max(scores.values())]
        if (
            len(best) != 1
            or weights[best[0]].shape != variable.shape
            or used.setdefault(best[0], variable) is not variable
        ):
            cause = f"{path} has no one weight that fits '{variable.name}' of the layer '{layer}'."
            raise InputError(cause, advice="convert the Keras model that it was made from")
        variable.assign(weights[best[0]])


def read_layers_model(path: Path, topology: dict[str, Any], weights: Mapping[str, Array]) -> Source:
    config, version = topology.get("model_config", topology), str(topology.get("keras_version", "TensorFlow.js"))
    with loading(path):
        if version.startswith("3."):
            model = keras_3_layers.load_model(config, weights, path)
        else:
            keras_2.refuse_hazards(config, path)
            model = import_keras_2(path, version).models.model_from_json(json.dumps(config))
            _assign(model, weights, path)
    return read_keras_model(model)
