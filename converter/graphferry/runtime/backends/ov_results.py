"""A large result is a view of its request's memory. While the caller holds it, another request takes the turn."""

from __future__ import annotations

import weakref
from typing import Any

import openvino as ov

from graphferry.ir import Array, dtypes
from graphferry.runtime.backends.ov_strings import strings_of

LARGE = 2**20  # bytes from which a tensor is worth sharing
_MOST_LENT = 2  # a caller's last result is often still there during the next request
# These look their result up each time that they run, so they never write to another request's.
_WRITERS = {"Gather", "GatherElements", "GatherND"}


def array_in(tensor: Any) -> Array:
    array: Array = tensor.data
    return array.view(dtypes.BFLOAT16) if tensor.element_type == ov.Type.bf16 else array


def from_tensor(tensor: Any) -> Array:
    return strings_of(tensor) if tensor.element_type == ov.Type.string else array_in(tensor).copy()


def has_kernel(node: Any, kinds: set[str]) -> bool:
    """For a node of the CPU plug-in's graph. One without a kernel is a view of its operand."""
    kind, kernel = (node.get_rt_info()[key].astype(str) for key in ("layerType", "primitiveType"))
    return kind in kinds and not kernel.startswith("unknown")


def can_be_lent(result: Any) -> bool:
    """Whether one of those kernels writes this output of the plug-in's graph, and nothing else reads it."""
    source = result.input_value(0)
    while len(source.get_target_inputs()) == 1:
        node = source.get_node()
        if node.get_rt_info()["layerType"].astype(str) != "Reshape":
            return has_kernel(node, _WRITERS) and source.element_type not in (ov.Type.string, ov.Type.bf16)
        source = node.input_value(0)
    return False


class Loans:
    """The requests of one compiled model whose results a caller may still hold."""

    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled
        self._arrays: dict[Any, list[weakref.ref[Array]]] = {}

    def is_lent(self, request: Any) -> bool:
        # A view keeps the array that it was taken from alive.
        return any(array() is not None for array in self._arrays.get(request, ()))

    def lend(self, request: Any, tensor: Any) -> Array:
        """A copy, if too many are out."""
        if sum(self.is_lent(other) for other in self._arrays if other is not request) >= _MOST_LENT:
            return from_tensor(tensor)
        array: Array = tensor.data
        if not self.is_lent(request):
            self._arrays[request] = []
        self._arrays[request].append(weakref.ref(array))
        return array

    def free_request(self) -> Any:
        request = next((each for each in self._arrays if not self.is_lent(each)), None)
        request = self._compiled.create_infer_request() if request is None else request
        self._arrays[request] = []
        return request
