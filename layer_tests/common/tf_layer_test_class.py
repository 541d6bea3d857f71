"""The base class that OpenVINO's own TensorFlow layer tests derive from, on top of `check`."""

from __future__ import annotations

from collections import UserDict
from typing import Any

import numpy as np
import pytest
import tensorflow as tf

from graphferry.testing import Check, Rng

_UNKNOWN_SIZE = 2


def _tensor_name(name: str) -> str:
    return name if ":" in name else f"{name}:0"


class _ByTensorName(UserDict[str, Any]):
    """Older files say 'params' where newer ones say 'params:0'."""

    def __getitem__(self, name: str) -> Any:
        return self.data[_tensor_name(name)]

    def __setitem__(self, name: str, value: Any) -> None:
        self.data[_tensor_name(name)] = value

    def __delitem__(self, name: str) -> None:
        del self.data[_tensor_name(name)]

    def __contains__(self, name: object) -> bool:
        return _tensor_name(str(name)) in self.data


class CommonTFLayerTest:
    @pytest.fixture(autouse=True)
    def _use_harness(self, check: Check, rng: Rng) -> None:
        self.__check, self.__rng = check, rng
        # These files draw from NumPy's global generator, so --seed has to reach it.
        np.random.seed(rng.integers(2**32))

    def _prepare_input(self, inputs_info: Any, kwargs_to_prepare_input: Any = None) -> Any:
        def draw(dtype: tf.DType, shape: list[int]) -> Any:
            return self.__rng.tensor(shape, dtype.name, low=0 if dtype.is_unsigned else -10, high=10)

        return {name: draw(self.__types[name], shape) for name, shape in inputs_info.items()}

    def _test(
        self,
        graph_def: Any,
        ref_net: Any,
        ie_device: str,
        precision: str,
        ir_version: int,
        temp_dir: str | None = None,
        *_front_end_choices: Any,
        custom_eps: float | None = None,
        kwargs_to_prepare_input: Any = None,
        input_names: list[str] | None = None,
        input_shapes: list[list[int]] | None = None,
        infer_timeout: float | None = None,
        **_no_effect: Any,
    ) -> None:
        __tracebackhide__ = True
        graph_def = tf.compat.v1.GraphDef.FromString(graph_def.SerializeToString())
        inputs = _ByTensorName({node.name: node for node in graph_def.node if node.op == "Placeholder"})
        for name, shape in zip(input_names or inputs, input_shapes or (), strict=False):
            sizes = [None if size == -1 else size for size in shape]
            inputs[name].attr["shape"].shape.CopyFrom(tf.TensorShape(sizes).as_proto())
        self.__types = _ByTensorName({name: tf.as_dtype(node.attr["dtype"].type) for name, node in inputs.items()})
        info = _ByTensorName()
        for name, node in inputs.items():
            info[name] = [dim.size if dim.size >= 0 else _UNKNOWN_SIZE for dim in node.attr["shape"].shape.dim]
        data = _ByTensorName(self._prepare_input(info, *([kwargs_to_prepare_input] if kwargs_to_prepare_input else [])))
        # A session converts whatever it is fed to the placeholder's type, and these files count on that.
        feeds = {name: np.asarray(data[name], dtype.as_numpy_dtype) for name, dtype in self.__types.items()}
        tolerance = None if custom_eps is None else (custom_eps, custom_eps)
        self.__check.options(tolerance=tolerance, timeout=infer_timeout).model(graph_def, feeds)
