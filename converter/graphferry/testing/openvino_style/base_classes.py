"""The classes that OpenVINO's layer tests derive from, on top of `check`."""

from __future__ import annotations

from collections import UserDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pytest

from graphferry.formats.feeds import is_past_32_bits, key_for
from graphferry.frontends.tensorflow.frontend import TensorFlowFrontend
from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.ir import dtypes
from graphferry.support.options import SourceOptions
from graphferry.testing.checker import Check
from graphferry.testing.random_data import Rng

_UNKNOWN_SIZE = 2
_DEFAULT_EPS = {"FP32": 1e-4, "FP16": 5e-2}
_NO_RESULTS = {"Const", "Assign", "NoOp", "Placeholder", "Assert", "switch_t", "switch_f", "TensorArrayCloseV3"}


class _ByTensorName(UserDict[str, Any]):
    """Older files say 'params' where newer ones say 'params:0'."""

    def _key(self, name: object) -> str:
        return key_for(str(name), self.data) or str(name)

    def __getitem__(self, name: str) -> Any:
        return self.data[self._key(name)]

    def __setitem__(self, name: str, value: Any) -> None:
        self.data[self._key(name)] = value

    def __delitem__(self, name: str) -> None:
        del self.data[self._key(name)]

    def __contains__(self, name: object) -> bool:
        return self._key(name) in self.data


class _Input(NamedTuple):
    dtype: dtypes.DType
    shape: Sequence[object]


class CommonLayerTest:
    # Some files read the fixtures of these names from `self`.
    use_new_frontend, use_legacy_frontend, use_old_api, tflite = True, False, False, False

    @pytest.fixture(autouse=True)
    def _use_harness(self, check: Check, rng: Rng, monkeypatch: pytest.MonkeyPatch) -> None:
        self.__check, self.__rng = check, rng
        # These files draw from NumPy's global generator, so --seed has to reach it.
        np.random.seed(rng.integers(2**32))
        # Like the mark, the call stands for a fault of OpenVINO's.
        monkeypatch.setattr(pytest, "xfail", lambda *_, **__: None)

    def _prepare_input(self, inputs_info: Any, kwargs_to_prepare_input: Any = None) -> Any:
        """Small whole numbers, as the files that leave it to their base class expect."""
        drawn = {}
        for name, shape in inputs_info.items():
            dtype = self.__inputs[name].dtype
            if dtype == dtypes.STRING:
                drawn[name] = self.__rng.tensor(shape, "string")
            else:
                drawn[name] = self.__rng.integers(0 if dtype.kind == "u" else -10, 10, shape).astype(dtype)
        return drawn

    def _prepared(self, model: Any) -> tuple[Any, dict[str, _Input], list[str] | None]:
        """What is converted, its inputs, and the outputs to compare."""
        if not hasattr(model, "SerializeToString"):
            ports = TensorFlowFrontend().open(model, SourceOptions()).interface.inputs
            return model, {port.name: _Input(port.dtype, port.shape or ()) for port in ports}, None
        tf = import_tensorflow("a layer test")
        inputs = {}
        for node in (node for node in model.node if node.op == "Placeholder"):
            dtype = np.dtype(tf.as_dtype(node.attr["dtype"].type).as_numpy_dtype)
            inputs[f"{node.name}:0"] = _Input(dtype, [dim.size for dim in node.attr["shape"].shape.dim])
        # The first result of each node that nothing reads.
        read = {name.lstrip("^").partition(":")[0] for node in model.node for name in node.input}
        last = [node for node in model.node if node.name not in read]
        outputs = [f"{node.name}:0" for node in last if not {node.op, node.name.split("/")[-1]} & _NO_RESULTS]
        return model, inputs, outputs or list(inputs)

    def _test(
        self,
        framework_model: Any,
        ref_net: Any,
        ie_device: str,
        precision: str,
        *_without_effect: Any,
        custom_eps: float | None = None,
        kwargs_to_prepare_input: Any = None,
        input_names: list[str] | None = None,
        input_shapes: list[list[int]] | None = None,
        infer_timeout: float | None = None,
        **_also_without_effect: Any,
    ) -> None:
        __tracebackhide__ = True
        source, inputs, outputs = self._prepared(framework_model)
        self.__inputs = _ByTensorName(inputs)
        shapes = _ByTensorName({name: each.shape for name, each in inputs.items()})
        shapes.update(zip(input_names or inputs, input_shapes or (), strict=False))
        for name, shape in shapes.items():
            is_known = [isinstance(size, int | np.integer) and size >= 0 for size in shape]
            shapes[name] = [int(size) if known else _UNKNOWN_SIZE for size, known in zip(shape, is_known, strict=True)]
        arguments = [kwargs_to_prepare_input] if kwargs_to_prepare_input else []
        data = _ByTensorName(self._prepare_input(shapes, *arguments))
        # A session converts whatever it is fed to the placeholder's type, and these files count on that.
        feeds = {name: np.asarray(data[name]).astype(each.dtype) for name, each in inputs.items() if name in data}
        check = self.__check.options(timeout=infer_timeout, split64=any(map(is_past_32_bits, feeds.values())))
        if custom_eps is None:
            check = check.options(least_tolerance=_DEFAULT_EPS[self.__check.precision])
        else:
            check = check.options(tolerance=(custom_eps, custom_eps))
        check.model(source, feeds, outputs=outputs)


class CommonTFLayerTest(CommonLayerTest):
    """Its `_test` takes a GraphDef."""


class CommonTF2LayerTest(CommonLayerTest):
    """Its `_test` takes a Keras model."""
