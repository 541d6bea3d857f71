"""Keras files and models, by way of a temporary SavedModel."""

from __future__ import annotations

import re
import shutil
import tempfile
import textwrap
import weakref
from pathlib import Path
from typing import Any

from graphferry.errors import ConversionError, GraphferryError, InputError
from graphferry.readers import keras_2, messages
from graphferry.readers.meta_graphs import read_saved_model
from graphferry.readers.source import Source
from graphferry.tensorflow_import import import_tensorflow, silenced

_SAFE_KERAS = (3, 12)  # earlier releases have ways around safe mode, in .h5 files above all
_KERAS_STARTS = (b"PK\x03\x04", b"\x89HDF")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_CONFIG_DUMP = re.compile(r"(Full object config|Received: config|\bconfig)[:=] ?\{.*")
_MOST_CHARACTERS = 600


def _what_keras_says(error: BaseException) -> list[str]:
    """Whole sentences of its innermost cause, without the colours and the dump of the model's configuration."""
    text = _COLOURS.sub("", str(error)).rpartition("Exception encountered: ")[2]
    text = " ".join(_CONFIG_DUMP.sub("", text.partition("Arguments received by")[0]).split())
    first, *others = re.split(r"(?<=[.!?]) ", text)
    kept = textwrap.shorten(first, _MOST_CHARACTERS, placeholder=" ...") or type(error).__name__
    for sentence in others:
        if len(kept) + len(sentence) > _MOST_CHARACTERS:
            break
        kept += f" {sentence}"
    return textwrap.wrap(kept, 110)


def _load_keras_3(path: Path) -> Any:
    import keras

    if tuple(map(int, re.findall("[0-9]+", keras.__version__)[:2])) < _SAFE_KERAS:
        raise InputError(f"Keras {keras.__version__} may run code from a file.", advice="pip install --upgrade keras")
    return keras.saving.load_model(path.absolute(), compile=False, safe_mode=True)


def _load_keras_2(path: Path, title: Path, version: str) -> Any:
    """Keras 3 would load most such files, and compute something else: it redefined hard_sigmoid, for one."""
    try:
        import tf_keras
    except ImportError as error:
        release = ".".join(import_tensorflow("reading a Keras file").__version__.split(".")[:2])
        raise InputError(
            f"{title} is a Keras 2 file (saved by {version}), and only tf-keras computes such a model as it was saved.",
            advice=f"install graphferry with its 'keras2' extra, or pip install 'tf-keras=={release}.*'",
        ) from error
    keras_2.refuse_code(path, title)
    return tf_keras.models.load_model(str(path.absolute()), compile=False, safe_mode=True)


def read_keras_file(path: Path) -> Source:
    if not (head := messages.read_head(path)).startswith(_KERAS_STARTS):
        raise InputError(f"{path} is not a Keras file.", advice="save it with model.save, or copy it again")
    if path.name.lower().endswith(".weights.h5"):
        raise InputError(f"{path} holds weights only.", advice="save the whole model with model.save('model.keras')")
    import_tensorflow("reading a Keras file")
    try:
        with silenced(), tempfile.TemporaryDirectory() as folder:
            # Keras goes by the suffix, and knows only the lower-case one. Before 2.13, a .keras file was HDF5.
            suffix = ".keras" if head.startswith(b"PK") else ".hdf5" if path.suffix == ".hdf5" else ".h5"
            known = path if path.suffix == suffix else shutil.copyfile(path, Path(folder, f"model{suffix}"))
            version = keras_2.saved_version(known)
            model = _load_keras_2(known, path, version) if version.startswith(("1.", "2.")) else _load_keras_3(known)
    except GraphferryError:
        raise
    except Exception as error:
        raise InputError(
            f"Keras cannot load {path} in safe mode.",
            advice="if it has custom layers or a Lambda, load it in Python and pass the model to graphferry.convert",
            details=_what_keras_says(error),
        ) from error
    return read_keras_model(model)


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


def _export(model: Any, folder: str) -> None:
    """`model.export` leaves `training` unset, which the augmentation layers take for true."""
    if any(base.__module__.startswith("tf_keras.") for base in type(model).__mro__):
        import tf_keras

        if (spec := model.save_spec(dynamic_batch=not model.inputs)) is None:
            raise ValueError("The model has never been called.")
        archive, signature = tf_keras.export.ExportArchive(), spec[0]
    else:
        import keras
        from keras.src.export.export_utils import get_input_signature

        archive, signature = keras.export.ExportArchive(), get_input_signature(model)
        _keep_batch_size(model, signature)
    archive.track(model)
    archive.add_endpoint("serve", lambda *args: model(*args, training=False), signature)
    archive.write_out(folder)


def read_keras_model(model: Any) -> Source:
    folder = tempfile.mkdtemp(prefix="graphferry-")
    try:
        try:
            with silenced():
                _export(model, folder)
        except Exception as error:
            advice = "build the model, or call it once, before converting"
            if getattr(model, "built", False):
                advice = "call it in a tf.function with an input_signature, and convert that"
            raise ConversionError("Keras cannot export the model.", None, advice, _what_keras_says(error)) from error
        source = read_saved_model(Path(folder, "saved_model.pb"), None)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(source, shutil.rmtree, folder, ignore_errors=True)
    return source
