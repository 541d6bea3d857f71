"""TensorFlow is optional and noisy: import it only when needed, and quietly."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any

from graphferry.support.errors import InputError


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Hide what is printed here. TensorFlow's C++ writes to the descriptor, past `sys.stderr`."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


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
