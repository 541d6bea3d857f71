"""TensorFlow is optional and noisy: import it only when needed, and quietly."""

from __future__ import annotations

import os
import sys
from typing import Any

from graphferry.support.errors import InputError
from graphferry.support.silence import silenced


def import_tensorflow(purpose: str) -> Any:
    if sys.modules.get("tensorflow") is not None:
        return sys.modules["tensorflow"]
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        with silenced():
            import tensorflow
    except ImportError as error:
        advice = "install graphferry with its 'verify' extra, or pip install tensorflow"
        raise InputError(f"{purpose} needs TensorFlow, which is not installed.", advice=advice) from error
    tensorflow.get_logger().setLevel("ERROR")
    return tensorflow


def registered_definition(op: str) -> bytes | None:
    """An op's serialized OpDef, if TensorFlow is imported and knows the op, as it does those of a loaded library."""
    registry = sys.modules.get("tensorflow.python.framework.op_def_registry")
    definition = registry and registry.get(op)
    return None if definition is None else bytes(definition.SerializeToString())
