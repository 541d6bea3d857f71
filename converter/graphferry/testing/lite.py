"""Send a test's function through TensorFlow's Lite converter."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.ir import Array
from graphferry.support.silence import silenced

# How the converter stores and computes. The last three are calibrated on the test's own inputs.
MODES = ("float", "select_ops", "float16", "sparse", "int8_weights", "int8", "uint8_ports", "int16")


class NotLite(Exception):
    """TensorFlow's Lite converter refuses the function."""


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


def to_lite(concrete: Any, feeds: Mapping[str, Array], mode: str = "float") -> bytes:
    """The contents of a .tflite file."""
    if mode not in MODES:
        raise ValueError(f"'{mode}' is none of {', '.join(MODES)}")
    tf = import_tensorflow("a layer test")
    holder = tf.Module()
    holder.variables_used = list(concrete.variables)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], holder)
    _configure(converter, mode, feeds)
    logging.disable(logging.WARNING)
    try:
        with silenced(), warnings.catch_warnings(action="ignore"):
            return bytes(converter.convert())
    except Exception as error:  # it has many kinds, with no common base
        raise NotLite(str(error).strip().partition("\n")[0][-200:]) from None
    finally:
        logging.disable(logging.NOTSET)
