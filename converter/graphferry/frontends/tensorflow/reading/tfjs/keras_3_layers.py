"""A layers model that the converter has made from a Keras 3 file. TensorFlow.js does not load it, but Keras can."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphferry.frontends.tensorflow.reading.keras_models import import_safe_keras
from graphferry.ir import Array
from graphferry.support.errors import InputError


def _load_by_place(model: Any, weights: Mapping[str, Array]) -> None:
    """From a .keras file, each weight has the name of its place in that file."""
    import h5py

    with tempfile.TemporaryDirectory() as folder:
        with h5py.File(path := Path(folder, "model.weights.h5"), "w") as file:
            file.update(weights)
        model.load_weights(path)


def _load_in_order(model: Any, weights: Mapping[str, Array], path: Path) -> None:
    """From an .h5 file, they come layer by layer in the order of the layers' names, the trainable ones first."""
    layers = sorted(model.layers, key=lambda layer: layer.name)
    variables = [each for layer in layers for each in (*layer.trainable_weights, *layer.non_trainable_weights)]
    # What stands before the names of the layer and the weight depends on how the model was built.
    wanted = [(each.path.split("/")[-2:], each.shape) for each in variables]
    if wanted != [(name.split("/")[-2:], array.shape) for name, array in weights.items()]:
        cause = f"the weights of {path} do not fit its layers."
        raise InputError(cause, advice="convert the Keras model that it was made from")
    for variable, array in zip(variables, weights.values(), strict=True):
        variable.assign(array)


def load_model(config: dict[str, Any], weights: Mapping[str, Array], path: Path) -> Any:
    keras = import_safe_keras()
    # The converter drops each object's module, so Keras has to find the classes by their names.
    classes = {name: each for name, each in vars(keras.layers).items() if isinstance(each, type)}
    classes |= {"Sequential": keras.Sequential, "Functional": keras.Model}
    uncompiled = {**config, "compile_config": None}
    model = keras.saving.deserialize_keras_object(uncompiled, custom_objects=classes, safe_mode=True)
    if all("vars" in name.split("/") for name in weights):
        _load_by_place(model, weights)
    else:
        _load_in_order(model, weights, path)
    return model
