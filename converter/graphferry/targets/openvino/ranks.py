"""OpenVINO's CPU plug-in compiles nothing of unknown rank. Fixing the inputs' sizes settles most ranks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import openvino as ov

from graphferry.support.diagnostics import warn
from graphferry.support.errors import ConversionError, printable
from graphferry.targets.openvino.bodies import bodies
from graphferry.targets.openvino.workarounds.empty_gathers import replace_empty_gathers

RANK_BY_DATA = "the rank of this result depends on the data, and OpenVINO needs to know it."
FIX_THE_RANK = "fix the length of its shape with tf.ensure_shape, give tf.squeeze an axis, or convert to ONNX"


def first_unranked(model: Any) -> str | None:
    """The source's node behind the first operator with a result of unknown rank."""
    for node in model.get_ordered_ops():
        if any(output.partial_shape.rank.is_dynamic for output in node.outputs()):
            return str(node.friendly_name.rpartition("/")[0] or node.friendly_name)
    return None


def _narrowed(declared: Any, sizes: Sequence[int]) -> Any:
    if declared.rank.is_dynamic:
        return ov.PartialShape(list(sizes))
    return ov.PartialShape(
        [dim.get_length() if dim.is_static else size for dim, size in zip(declared, sizes, strict=True)]
    )


def with_sizes(model: Any, shapes: Sequence[Sequence[int]]) -> Any:
    """A copy whose inputs have these sizes where they had none. -1 leaves one open."""
    copy = model.clone()
    copy.reshape({i: _narrowed(copy.input(i).partial_shape, shape) for i, shape in enumerate(shapes)})
    replace_empty_gathers(copy)
    return copy


def refuse_ranks_by_data(model: Any) -> None:
    """Try some sizes: a rank that none of them settles depends on the data."""
    if (unranked := first_unranked(model)) is None:
        # With all ranks around it known, nothing would be reshaped.
        if inner := next(filter(None, map(first_unranked, bodies(model))), None):
            cause = "in a branch or loop OpenVINO needs the rank of this tensor, which is unknown."
            raise ConversionError(cause, inner, "fix the sizes that it follows from with --inputs, or convert to ONNX")
        return
    ranks = [port.partial_shape.rank for port in model.inputs]
    left_open = []
    for size in (2, 1):
        shapes = [[size] * (rank.get_length() if rank.is_static else size) for rank in ranks]
        try:
            left_open.append(first_unranked(with_sizes(model, shapes)))
        except RuntimeError:  # the model does not take these sizes
            continue
    if left_open and all(left_open):
        raise ConversionError(RANK_BY_DATA, left_open[0], FIX_THE_RANK)
    text = (
        f"the rank of '{printable(unranked)}' is open, so plain OpenVINO compiles the IR only after a reshape; "
        "graphferry.load does that, or fix the shapes with --inputs"
    )
    warn(text)
