"""Tell a TensorFlow Lite file from other sources, without importing its reader."""

from __future__ import annotations

import os
from pathlib import Path

from graphferry.frontends.tensorflow.reading import messages


def has_mark(head: bytes) -> bool:
    return head[4:8] == b"TFL3"


def is_lite_file(source: object) -> bool:
    """Models are also published as .lite, .tfl and .bin, so the contents count as well as the name."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    return Path(source).suffix.lower() == ".tflite" or has_mark(messages.read_head(Path(source)))
