"""onnxruntime."""

from __future__ import annotations

import ctypes
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from graphferry.formats import metadata
from graphferry.formats.metadata import Metadata, Port
from graphferry.ir import Array, dtypes
from graphferry.runtime.backends.base import Device, OldRuntime, SessionOptions
from graphferry.runtime.backends.ort_gpus import SILENT, find_gpu, gpu_session
from graphferry.targets import ONNX

VERSION: str = ort.__version__
OLDEST = "1.17"
CPU = "CPUExecutionProvider"
_BFLOAT16_CODE = 16
_TAKES_BFLOAT16 = hasattr(ort.OrtValue, "tensor_size_in_bytes")


def devices() -> list[Device]:
    return [Device(ONNX.name, "cpu", CPU), find_gpu()]


def _declared(argument: Any) -> Port:
    dtype = argument.type.removeprefix("tensor(").removesuffix(")")
    return Port(
        argument.name,
        {"float": "float32", "double": "float64"}.get(dtype, dtype),
        argument.shape,
        argument.name,
    )


def _to_value(array: Array) -> Any:
    """NumPy's own types do not include bfloat16, so the bindings take it only as raw words."""
    if array.dtype != dtypes.BFLOAT16:
        return array
    return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(array.copy().view(np.uint16), _BFLOAT16_CODE)


def _from_value(value: Any) -> Array:
    if value.element_type() != _BFLOAT16_CODE:
        return np.array(value.numpy())
    raw = ctypes.string_at(value.data_ptr(), size) if (size := value.tensor_size_in_bytes()) else b""
    return np.frombuffer(raw, dtypes.BFLOAT16).reshape(value.shape())


class OrtSession:
    def __init__(self, path: Path, device: Device, wanted: SessionOptions) -> None:
        options, self._path, self._provider = ort.SessionOptions(), path, str(device.name)
        options.log_severity_level = SILENT
        options.intra_op_num_threads = wanted.threads or 0
        self._run_options = ort.RunOptions()
        self._run_options.log_severity_level = SILENT
        self._weights = None
        if (weights := ONNX.weights_file(path)).is_file():
            from graphferry.runtime.backends.ort_weights import MappedWeights

            self._weights = MappedWeights(path, weights)
        if wanted.profile:
            self._profile_folder = tempfile.TemporaryDirectory()
            options.enable_profiling, options.profile_file_prefix = (
                True,
                f"{self._profile_folder.name}/profile",
            )
        if device.name == CPU:
            self._session = ort.InferenceSession(path, options, [CPU], enable_fallback=False)
        else:
            self._session = gpu_session(path, options, str(device.name))
        self._session.disable_fallback()  # before 1.19, the argument is not read
        if device.name not in self._session.get_providers():
            raise RuntimeError(f"{device.name} did not start")
        stored = self._session.get_modelmeta().custom_metadata_map.get(metadata.KEY)
        declared = [list(map(_declared, ports)) for ports in (self._session.get_inputs(), self._session.get_outputs())]
        self.is_ours = stored is not None
        self.metadata = Metadata.from_json(stored) if stored else Metadata(declared[0], declared[1])
        # The Python wrapper looks each input up in a list of all, although `load` has checked the names.
        self._native = getattr(self._session, "_sess", self._session)
        self._output_names = [port.port for port in declared[1]]
        self._takes_bfloat16, self._gives_bfloat16 = (any(p.dtype == "bfloat16" for p in ports) for ports in declared)
        if not _TAKES_BFLOAT16 and (self._takes_bfloat16 or self._gives_bfloat16):
            cause = f"the Python binding of onnxruntime {VERSION} passes no bfloat16."
            raise OldRuntime(cause, advice="pip install 'onnxruntime>=1.23'")

    def run(self, feeds: dict[str, Array], names: Sequence[str] | None = None) -> dict[str, Array]:
        if self._weights is None:
            return self._run(feeds, names)
        self._weights.refuse_changes()
        results = self._run(feeds, names)
        self._weights.refuse_changes()
        return results

    def _run(self, feeds: dict[str, Array], names: Sequence[str] | None) -> dict[str, Array]:
        names, options = names or self._output_names, self._run_options
        values = {name: _to_value(array) for name, array in feeds.items()} if self._takes_bfloat16 else feeds
        if not self._gives_bfloat16:
            return dict(zip(names, self._native.run(names, values, options), strict=True))
        values = {n: ort.OrtValue.ortvalue_from_numpy(v) if isinstance(v, np.ndarray) else v for n, v in values.items()}
        results = self._session.run_with_ort_values(names, values, options)
        return dict(zip(names, map(_from_value, results), strict=True))

    def off_device(self) -> list[str]:
        from graphferry.runtime.backends.ort_placement import strays

        return strays(self._path, Path(self._session.end_profiling()), self._provider)


open_session = OrtSession
