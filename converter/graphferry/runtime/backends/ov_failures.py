"""Which errors leave a compiled model fit for the next request.

OpenVINO resizes a run of nodes before it executes them. After an error among those, the rest keep that request's sizes
and spoil the next. A check's shape depends on data, so it forms a run of its own and leaves none behind.

That leaves the tensors that were resized before the check, and are read after it. Some readers keep a handle on their
operand until its shape differs from the one that they last ran on, and would then read freed memory.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# The CPU plug-in's own names for its nodes. These look their operands up each time that they run.
_KEEP_NO_HANDLE = {
    "Broadcast", "Concatenation", "Convert", "CumSum", "Eltwise", "EmbeddingBagOffsetsSum", "Gather", "GatherElements",
    "GatherND", "If", "NonZero", "Output", "Range", "Reduce", "Reference", "Reshape", "ScatterElementsUpdate",
    "ScatterNDUpdate", "ScatterUpdate", "ShapeOf", "StridedSlice", "StringTensorUnpack", "Subgraph",
}  # fmt: skip
# The shapes of their results depend on no operand's elements.
_SIZED_BY_SHAPES = {"Concatenation", "Eltwise", "Gather", "GatherElements", "GatherND", "MatMul", "Subgraph"}
# These may depend on the elements of the first operand, and those of all other nodes only on the later ones.
_SIZED_BY_FIRST = {"If", "NonZero", "Range", "Reference", "StringTensorUnpack", "TensorIterator", "Unique"}
# The operators that read open shapes in the branch that names which of many features has failed. None keeps a handle.
_NAME_A_COLUMN = {"Concat", "ReduceLogicalAnd", "ReduceMax", "Reshape"}


@dataclass(frozen=True)
class _Handle:
    """On a tensor of open shape, from the step that resizes it to the step that reads it."""

    resized: int
    read: int
    is_sized_by_data: bool


def _kind(node: Any) -> str:
    return str(node.get_rt_info()["layerType"].astype(str))


def _step(node: Any) -> int:
    return -1 if _kind(node) == "Input" else int(node.get_rt_info()["execOrder"].astype(str))


def _check_id(node: Any) -> str | None:
    """The end of its name, if the node is a check that forms a run of its own."""
    _, is_check, number = node.get_friendly_name().rpartition(" (check ")
    return f"(check {number}" if is_check and node.output(0).partial_shape.is_dynamic else None


def _checks_in_plain_branches(model: Any) -> Iterator[tuple[str, str]]:
    """Each such check with its branch's name. The plug-in does not show its bodies, so they must have no handles."""
    for branch in (node for node in model.get_ops() if node.get_type_name() == "If"):
        nodes = [*branch.get_then_body().get_ops(), *branch.get_else_body().get_ops()]
        readers = {node.get_type_name() for node in nodes if _reads_an_open_shape(node)}
        if _reads_an_open_shape(branch) and readers <= _NAME_A_COLUMN:
            yield from ((check, branch.get_friendly_name()) for check in map(_check_id, nodes) if check)


def _reads_an_open_shape(node: Any) -> bool:
    return any(each.get_partial_shape().is_dynamic for each in node.inputs())


def _handles(nodes: list[Any]) -> Iterator[_Handle]:
    holds_data: set[str] = set()
    sized_by_data: set[str] = set()
    for node in nodes:
        name, kind = node.get_name(), _kind(node)
        sources = [each.get_node().get_name() for each in node.input_values()]
        for operand, source in zip(node.input_values(), sources, strict=True):
            if kind not in _KEEP_NO_HANDLE and operand.partial_shape.is_dynamic:
                yield _Handle(_step(operand.get_node()), _step(node), source in sized_by_data)
        if kind == "StridedSlice" and _check_id(node):
            continue  # its token never changes
        deciding = [] if kind in _SIZED_BY_SHAPES else sources if kind in _SIZED_BY_FIRST else sources[1:]
        reads_such_a_size = not sized_by_data.isdisjoint(sources)
        is_open = any(output.partial_shape.is_dynamic for output in node.outputs())
        if is_open and (reads_such_a_size or not holds_data.isdisjoint(deciding)):
            sized_by_data.add(name)
        if kind == "Input" or reads_such_a_size or (kind != "ShapeOf" and not holds_data.isdisjoint(sources)):
            holds_data.add(name)


class Failures:
    def __init__(self, model: Any, runtime_model: Any) -> None:
        """The CPU's graph must be from before the first request. Later it shows that request's sizes."""
        nodes = runtime_model.get_ordered_ops()
        has_bodies = any(_kind(node) in ("If", "TensorIterator") for node in nodes)
        outputs = (output for node in nodes for output in node.outputs())
        self._resizes = has_bodies or any(output.partial_shape.is_dynamic for output in outputs)
        self._steps = {
            check: _step(node) for node in nodes if _kind(node) == "StridedSlice" and (check := _check_id(node))
        }
        steps = {node.get_friendly_name(): _step(node) for node in nodes}
        self._steps |= {check: steps[name] for check, name in _checks_in_plain_branches(model) if name in steps}
        self._handles = list(_handles(nodes)) if self._steps else []

    def is_harmless(self, error: str, *, had_new_shapes: bool) -> bool:
        """`had_new_shapes` compares the failed request's inputs with those of the last one that ran to its end."""
        step = next((step for check, step in self._steps.items() if check in error), None)
        if step is None:
            return not self._resizes
        waiting = (each for each in self._handles if each.resized < step < each.read)
        return not any(had_new_shapes or each.is_sized_by_data for each in waiting)
