"""An OpenVINO request with input tensors of its own. Filling those is five times as quick as passing a dict."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import openvino as ov

from graphferry.ir import Array, dtypes
from graphferry.runtime.backends.ov_failures import Failures
from graphferry.runtime.backends.ov_results import LARGE, Loans, array_in, can_be_lent, from_tensor, has_kernel
from graphferry.runtime.backends.ov_strings import string_tensor

_READERS = {
    "Concatenation", "Convolution", "FullyConnected", "Gather", "GatherElements", "GatherND", "MatMul", "Reduce",
    "ShapeOf",
}  # fmt: skip


class Request:
    def __init__(self, compiled: Any, names: list[str], *, on_cpu: bool) -> None:
        """`names` are those of the inputs, in order."""
        self.runtime_model = compiled.get_runtime_model()
        self.failures: Failures | None = None  # worked out at the first error
        self._compiled, self._on_cpu, self._loans = compiled, on_cpu, Loans(compiled)
        self.native = self._loans.free_request()
        self._positions = {name: position for position, name in enumerate(names)}
        self._tensors: dict[str, list[Any]] = {}
        self._capacities: dict[str, int] = {}  # of each input's last tensor, in elements
        self._buffers: dict[str, Array] = {}  # that tensor's memory, in the last request's shape
        self._string_shapes: dict[str, tuple[int, ...]] = {}
        self.has_new_shapes = True  # since the last request that every node has seen

    def _new_buffer(self, name: str, like: Array) -> Array:
        # OpenVINO may go on writing to an earlier tensor, so none is freed. Doubling keeps them few.
        tensors = self._tensors.setdefault(name, [])
        if not tensors or like.size > self._capacities[name]:
            kind = ov.Type.bf16 if like.dtype == dtypes.BFLOAT16 else ov.Type(np.dtype(like.dtype))
            self._capacities[name] = max(like.size, 2 * self._capacities.get(name, 0), 1)
            tensors.append(ov.Tensor(kind, ov.Shape([self._capacities[name]])))
        tensor = tensors[-1]
        tensor.shape = ov.Shape(like.shape)
        self.native.set_input_tensor(self._positions[name], tensor)
        self._buffers[name] = array_in(tensor) if like.size else np.empty_like(like)
        return self._buffers[name]

    @cached_property
    def _only_read(self) -> set[int]:
        """The inputs that no kernel writes over. A node without a kernel is a view, whose own readers might."""
        nodes = {node.get_friendly_name(): node for node in self.runtime_model.get_parameters()}
        return {
            position
            for position, port in enumerate(self._compiled.inputs)
            if (node := nodes.get(port.get_node().get_friendly_name())) is not None
            and all(has_kernel(reader.get_node(), _READERS) for reader in node.output(0).get_target_inputs())
        }

    def _share(self, name: str, array: Array) -> bool:
        """Hand a large array over as it is, if that is safe."""
        flags, position = array.flags, self._positions[name]
        is_plain = array.dtype.kind in "fiu" and flags.c_contiguous and flags.writeable and flags.aligned
        if not is_plain or position not in self._only_read:
            return False
        self.native.set_input_tensor(position, ov.Tensor(array, shared_memory=True))
        self._buffers.pop(name, None)
        self.has_new_shapes = True  # its memory is new
        return True

    def feed(self, feeds: dict[str, Array]) -> None:
        """Most are copied, as some kernels write over their operand."""
        buffers = self._buffers
        if self._loans.is_lent(self.native):
            self.native = self._loans.free_request()
            buffers.clear()  # so that it is given the input tensors
        for name, array in feeds.items():
            if array.nbytes > LARGE and self._share(name, array):
                continue
            buffer = buffers.get(name)
            if buffer is None or buffer.shape != array.shape:
                if array.dtype == dtypes.STRING:
                    self.has_new_shapes |= self._string_shapes.get(name) != array.shape
                    self._string_shapes[name] = array.shape
                    self.native.set_input_tensor(self._positions[name], string_tensor(array))
                    continue
                buffer, self.has_new_shapes = self._new_buffer(name, array), True
            buffer[...] = array

    @cached_property
    def _can_be_lent(self) -> list[bool]:
        nodes = {node.get_friendly_name(): node for node in self.runtime_model.get_results() if self._on_cpu}
        results = (nodes.get(port.get_node().get_friendly_name()) for port in self._compiled.outputs)
        return [node is not None and can_be_lent(node) for node in results]

    def result(self, position: int) -> Array:
        tensor = self.native.get_output_tensor(position)
        if tensor.byte_size > LARGE and self._can_be_lent[position]:
            return self._loans.lend(self.native, tensor)
        return from_tensor(tensor)
