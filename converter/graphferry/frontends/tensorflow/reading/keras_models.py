"""Keras files and models, by way of a temporary SavedModel."""

from __future__ import annotations

import re
import shutil
import tempfile
import textwrap
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.reading import keras_2, messages
from graphferry.frontends.tensorflow.reading.keras_signatures import (
    GIVE_A_SIGNATURE,
    keras_2_signature,
    keras_3_signature,
)
from graphferry.frontends.tensorflow.reading.meta_graphs import read_saved_model
from graphferry.frontends.tensorflow.reading.source import Signature, Source
from graphferry.support.errors import ConversionError, GraphferryError, InputError
from graphferry.support.silence import silenced

_SAFE_KERAS = (3, 12)  # earlier releases have ways around safe mode, in .h5 files above all
_KERAS_STARTS = (b"PK\x03\x04", b"\x89HDF")
_IN_A_KERAS_FILE = ("metadata.json", "config.json", "model.weights.h5", "assets")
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


def import_safe_keras() -> Any:
    import keras

    if tuple(map(int, re.findall("[0-9]+", keras.__version__)[:2])) < _SAFE_KERAS:
        raise InputError(f"Keras {keras.__version__} may run code from a file.", advice="pip install --upgrade keras")
    return keras


def _load_keras_3(path: Path) -> Any:
    return import_safe_keras().saving.load_model(path.absolute(), compile=False, safe_mode=True)


def import_keras_2(title: Path, version: str) -> Any:
    """Keras 3 would load most such files, and compute something else: it redefined hard_sigmoid, for one."""
    try:
        import tf_keras
    except ImportError as error:
        release = ".".join(import_tensorflow("reading a Keras file").__version__.split(".")[:2])
        raise InputError(
            f"{title} is a Keras 2 file (saved by {version}), and only tf-keras computes such a model as it was saved.",
            advice=f"install graphferry with its 'keras2' extra, or pip install 'tf-keras=={release}.*'",
        ) from error
    return tf_keras


def _load_keras_2(path: Path, title: Path, version: str) -> Any:
    tf_keras = import_keras_2(title, version)
    keras_2.refuse_code(path, title)
    return tf_keras.models.load_model(str(path.absolute()), compile=False, safe_mode=True)


@contextmanager
def loading(path: Path) -> Iterator[None]:
    import_tensorflow("reading a Keras file")
    try:
        with silenced():
            yield
    except GraphferryError:
        raise
    except Exception as error:
        raise InputError(
            f"Keras cannot load {path} in safe mode.",
            advice="if it has custom layers or a Lambda, load it in Python and pass the model to graphferry.convert",
            details=_what_keras_says(error),
        ) from error


def read_keras_folder(folder: Path) -> Source:
    """It holds what a .keras file holds."""
    files = [file for file in sorted(folder.rglob("*")) if file.relative_to(folder).parts[0] in _IN_A_KERAS_FILE]
    with tempfile.TemporaryDirectory() as temporary:
        with zipfile.ZipFile(archive := Path(temporary, "model.keras"), "w", strict_timestamps=False) as zipped:
            for file in files:
                zipped.write(file, file.relative_to(folder))
        with loading(folder):
            model = _load(archive, folder)
    source = read_keras_model(model)
    return replace(source, files=[*source.files, *files])


def _load(path: Path, title: Path) -> Any:
    version = keras_2.saved_version(path)
    return _load_keras_2(path, title, version) if version.startswith(("1.", "2.")) else _load_keras_3(path)


def read_keras_file(path: Path) -> Source:
    if not (head := messages.read_head(path)).startswith(_KERAS_STARTS):
        raise InputError(f"{path} is not a Keras file.", advice="save it with model.save, or copy it again")
    if path.name.lower().endswith(".weights.h5"):
        raise InputError(f"{path} holds weights only.", advice="save the whole model with model.save('model.keras')")
    with loading(path), tempfile.TemporaryDirectory() as folder:
        # Keras goes by the suffix, and knows only the lower-case one. Before 2.13, a .keras file was HDF5.
        suffix = ".keras" if head.startswith(b"PK") else ".hdf5" if path.suffix == ".hdf5" else ".h5"
        model = _load(path if path.suffix == suffix else shutil.copyfile(path, Path(folder, f"model{suffix}")), path)
    return read_keras_model(model)


def _export(model: Any, folder: str) -> list[str]:
    """Gives the names of the inputs, in the model's own order."""
    if any(base.__module__.startswith("tf_keras.") for base in type(model).__mro__):
        import tf_keras

        archive, signature = tf_keras.export.ExportArchive(), keras_2_signature(model)
    else:
        import keras

        archive, signature = keras.export.ExportArchive(), keras_3_signature(model)
    archive.track(model)
    # `model.export` leaves `training` unset, which the augmentation layers take for true.
    endpoint = archive.add_endpoint("serve", lambda *args: model(*args, training=False), signature)
    archive.write_out(folder)
    endpoint = endpoint or archive.serve  # tf-keras returns none
    return list(endpoint.get_concrete_function()._arg_keywords)


def _in_order(signature: Signature, names: list[str]) -> Signature:
    """A SavedModel keeps no order of its inputs."""
    inputs = {name: signature.inputs[name] for name in names if name in signature.inputs}
    return replace(signature, inputs=inputs | signature.inputs)


def read_keras_model(model: Any) -> Source:
    folder = tempfile.mkdtemp(prefix="graphferry-")
    try:
        try:
            with silenced():
                names = _export(model, folder)
        except GraphferryError:
            raise
        except Exception as error:
            advice = "build the model, or call it once, before converting"
            if getattr(model, "built", False):
                advice = GIVE_A_SIGNATURE
            raise ConversionError("Keras cannot export the model.", None, advice, _what_keras_says(error)) from error
        source = read_saved_model(Path(folder, "saved_model.pb"), None)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    # Every source that is made from this one shares its library.
    weakref.finalize(source.library, shutil.rmtree, folder, ignore_errors=True)
    return replace(source, signatures={key: _in_order(each, names) for key, each in source.signatures.items()})
