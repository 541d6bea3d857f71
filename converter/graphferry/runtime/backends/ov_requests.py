"""An OpenVINO request with input tensors of its own. Filling those is five times as quick as passing a dict."""

from __future__ import annotations

from typing import Any

import numpy as np
import openvino as ov

from graphferry.ir import Array, dtypes
from graphferry.runtime.backends.ov_failures import Failures
from graphferry.runtime.backends.ov_strings import string_tensor, strings_of


def _array_in(tensor: Any) -> Array:
    array: Array = tensor.data
    return array.view(dtypes.BFLOAT16) if tensor.element_type == ov.Type.bf16 else array


def from_tensor(tensor: Any) -> Array:
    return strings_of(tensor) if tensor.element_type == ov.Type.string else _array_in(tensor).copy()


class Request:
    def __init__(self, compiled: Any, names: list[str]) -> None:
        """`names` are those of the inputs, in order."""
        self.runtime_model = compiled.get_runtime_model()
        self.failures: Failures | None = None  # worked out at the first error
        self.native = compiled.create_infer_request()
        self._positions = {name: position for position, name in enumerate(names)}
        self._buffers: dict[str, Array] = {}
        self._string_shapes: dict[str, tuple[int, ...]] = {}
        self.has_new_shapes = True  # since the last request that every node has seen

    def _new_buffer(self, name: str, like: Array) -> Array:
        kind = ov.Type.bf16 if like.dtype == dtypes.BFLOAT16 else ov.Type(np.dtype(like.dtype))
        tensor = ov.Tensor(kind, ov.Shape(like.shape))
        self.native.set_input_tensor(self._positions[name], tensor)
        self._buffers[name] = _array_in(tensor) if like.size else np.empty_like(like)
        return self._buffers[name]

    def feed(self, feeds: dict[str, Array]) -> None:
        """They are copied, as some kernels write over their operand."""
        buffers = self._buffers
        for name, array in feeds.items():
            buffer = buffers.get(name)
            if buffer is None or buffer.shape != array.shape:
                if array.dtype == dtypes.STRING:
                    self.has_new_shapes |= self._string_shapes.get(name) != array.shape
                    self._string_shapes[name] = array.shape
                    self.native.set_input_tensor(self._positions[name], string_tensor(array))
                    continue
                buffer, self.has_new_shapes = self._new_buffer(name, array), True
            buffer[...] = array
