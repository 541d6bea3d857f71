"""What a Keras model takes. A subclassed Keras 3 model remembers the shapes of its first call, but not the types."""

from __future__ import annotations

import inspect
from typing import Any

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.support.errors import ConversionError

GIVE_A_SIGNATURE = (
    "call it in a tf.function with an input_signature, and convert that: "
    "tf.function(lambda ids: model(ids, training=False), [tf.TensorSpec([None, None], tf.int64)])"
)
_ONLY_MOVE = ("Identity", "Reshape", "Squeeze", "ExpandDims", "Transpose", "StridedSlice", "Split", "SplitV", "Unpack")


def _unknown(why: str) -> ConversionError:
    return ConversionError(f"the signature of this subclassed Keras model is unknown: {why}.", advice=GIVE_A_SIGNATURE)


def _keep_batch_size(model: Any, signature: Any) -> None:
    """Keras exports any batch size, but a stateful layer has one row of state for each row of its batch."""
    import keras

    states = [getattr(layer, "states", None) for layer in model._flatten_layers() if getattr(layer, "stateful", False)]
    sizes = {state.shape[0] for state in keras.tree.flatten(states) if state is not None}
    specs = keras.tree.flatten(signature)
    if sizes and (inputs := getattr(model, "inputs", None)):
        for spec, tensor in zip(specs, inputs, strict=True):
            spec.shape = tensor.shape
    elif len(sizes) == 1:
        for spec in specs:
            spec.shape = (*sizes, *spec.shape[1:])


def _becomes_float(tensor: Any) -> bool:
    """Whether nothing computes with it before it is cast to a float."""
    for reader in tensor.consumers():
        if reader.type in _ONLY_MOVE:
            if not (reader.outputs[0].consumers() and all(map(_becomes_float, reader.outputs))):
                return False
        elif reader.type != "Shape" and not (reader.type == "Cast" and reader.outputs[0].dtype.is_floating):
            return False
    return True


def _floats_stand_in(model: Any, signature: Any, position: int) -> bool:
    """Whether the model rejects integers as this input, or gives the same for them as for floats."""
    import keras

    tf = import_tensorflow("converting a Keras model")
    specs = [tf.TensorSpec(spec.shape, spec.dtype) for spec in keras.tree.flatten(signature)]
    specs[position] = tf.TensorSpec(specs[position].shape, tf.int64)

    def call(*flat: Any) -> Any:
        return model(*keras.tree.pack_sequence_as(signature, flat), training=False)

    try:
        traced = tf.function(call).get_concrete_function(*specs)
    except Exception:  # the model's own code may raise anything
        return True
    return _becomes_float(traced.inputs[position])


def keras_3_signature(model: Any) -> Any:
    import keras
    from keras.src.export.export_utils import get_input_signature

    signature = get_input_signature(model)
    if not hasattr(model, "_inputs_struct") and not isinstance(model, keras.Sequential):
        arguments = list(inspect.signature(model.call).parameters.values())
        for argument in arguments[len(signature) :]:
            if argument.default is None and argument.name != "training":
                raise _unknown(f"it may or may not be given '{argument.name}'")
        if [f"{each.name}_shape" for each in arguments[1 : len(signature)]] != list(model._build_shapes_dict)[1:]:
            raise _unknown("it was given inputs by keyword")
        if not all(_floats_stand_in(model, signature, i) for i in range(len(keras.tree.flatten(signature)))):
            raise _unknown("it would compute differently on integers, and Keras does not keep the types of its inputs")
    _keep_batch_size(model, signature)
    return signature


def keras_2_signature(model: Any) -> Any:
    if (spec := model.save_spec(dynamic_batch=not model.inputs)) is None:
        raise ValueError("The model has never been called.")
    positional, by_keyword = spec
    if by_keyword:
        raise _unknown(f"it was given '{next(iter(by_keyword))}' by keyword")
    return positional
