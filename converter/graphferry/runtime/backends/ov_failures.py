"""Which errors leave a compiled model fit for the next request.

OpenVINO resizes a run of nodes before it executes them. After an error among those, the rest keep that request's sizes
and spoil the next. A node whose shape depends on data forms a run of its own, so its failure leaves none behind.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any


def is_static(model: Any) -> bool:
    """Such a model resizes nothing."""
    return not any(node.get_type_name() in ("If", "Loop") for node in model.get_ops()) and all(
        output.partial_shape.is_static for node in model.get_ops() for output in node.outputs()
    )


def harmless_checks(model: Any) -> Iterator[str]:
    """The end of the name of each check that is such a node, as is every branch around it."""
    for node in model.get_ops():
        kind = node.get_type_name()
        if kind == "Slice" and node.output(0).partial_shape.is_dynamic:
            _, is_check, number = node.get_friendly_name().rpartition(" (check ")
            if is_check:
                yield f"(check {number}"
        elif kind == "If" and any(each.get_partial_shape().is_dynamic for each in node.inputs()):
            yield from harmless_checks(node.get_then_body())
            yield from harmless_checks(node.get_else_body())
