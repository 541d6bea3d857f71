"""A damaged file can hold nodes that its framework would never have built, and that no translator expects."""

from __future__ import annotations

import traceback
from pathlib import Path

from graphferry.support.errors import GraphferryError

SURPRISES = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)


def unforeseen(op: str, node: str, error: Exception) -> GraphferryError:
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    return GraphferryError(
        f"{op} cannot be translated with these inputs and attributes.",
        node,
        "export the model again; if TensorFlow runs it, this is a fault of graphferry, so please report it",
        [f"{type(error).__name__} at {Path(frame.f_code.co_filename).name}:{line}: {str(error)[:300]}"],
    )
