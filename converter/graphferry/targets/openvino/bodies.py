"""The models inside an OpenVINO model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any


def bodies(model: Any) -> Iterator[Any]:
    """Those of its branches and loops, at any depth."""
    for node in model.get_ordered_ops():
        kind = node.get_type_name()
        own = [node.get_then_body(), node.get_else_body()] if kind == "If" else []
        for body in [node.get_function()] if kind == "Loop" else own:
            yield body
            yield from bodies(body)
