"""Send a test's function through TensorFlow's Lite converter."""

from __future__ import annotations

import logging
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.ir import Array
from graphferry.support.errors import Crash, GraphferryError
from graphferry.support.isolation import Worker
from graphferry.support.silence import silenced

# How the converter stores and computes. The last three are calibrated on the test's own inputs.
MODES = ("float", "select_ops", "float16", "sparse", "int8_weights", "int8", "uint8_ports", "int16")


class NotLite(GraphferryError):
    """TensorFlow's Lite converter refuses the function."""


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with silenced(), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _configure(converter: Any, mode: str, feeds: Mapping[str, Array]) -> None:
    tf = import_tensorflow("a layer test")
    sets, spec = tf.lite.OpsSet, converter.target_spec

    def samples() -> Iterator[dict[str, Array]]:
        yield dict(feeds)

    if mode == "select_ops":
        spec.supported_ops = [sets.TFLITE_BUILTINS, sets.SELECT_TF_OPS]
    elif mode != "float":
        optimize = tf.lite.Optimize
        converter.optimizations = [optimize.EXPERIMENTAL_SPARSITY if mode == "sparse" else optimize.DEFAULT]
    if mode == "float16":
        spec.supported_types = [tf.float16]
    if mode in ("int8", "uint8_ports", "int16"):
        converter.representative_dataset = samples
    if mode == "uint8_ports":
        converter.inference_input_type = converter.inference_output_type = tf.uint8
    if mode == "int16":
        spec.supported_ops = [sets.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8, sets.TFLITE_BUILTINS]


def _convert(folder: str, feeds: Mapping[str, Array], mode: str) -> bytes:
    converter = import_tensorflow("a layer test").lite.TFLiteConverter.from_saved_model(folder)
    _configure(converter, mode, feeds)
    try:
        with _quiet():
            return bytes(converter.convert())
    except Exception as error:  # it has many kinds, with no common base
        raise NotLite(str(error).strip().partition("\n")[0][-200:]) from None


def to_lite(concrete: Any, feeds: Mapping[str, Array], mode: str = "float", worker: Worker | None = None) -> bytes:
    """The contents of a .tflite file. The converter crashes on some graphs, so give it a `worker` to run in."""
    if mode not in MODES:
        raise ValueError(f"'{mode}' is none of {', '.join(MODES)}")
    tf = import_tensorflow("a layer test")
    holder = tf.Module()
    holder.used = list(concrete.variables)
    with tempfile.TemporaryDirectory(prefix="graphferry-") as folder:
        try:
            with _quiet():
                tf.saved_model.save(holder, folder, concrete)
            return worker.call(_convert, folder, feeds, mode) if worker else _convert(folder, feeds, mode)
        except (AssertionError, ValueError, Crash) as error:
            raise NotLite(str(error)[:200]) from None
