"""onnxruntime."""

from __future__ import annotations

import ctypes
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from graphferry import metadata
from graphferry.ir import Array, dtypes
from graphferry.metadata import Metadata, Port
from graphferry.runtimes.session import Device, OldRuntime
from graphferry.targets import ONNX

VERSION: str = ort.__version__
OLDEST = "1.17"
CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_BFLOAT16_CODE = 16
_TAKES_BFLOAT16 = hasattr(ort.OrtValue, "tensor_size_in_bytes")
_SILENT = 4


@cache
def _webgpu_devices() -> list[Any]:
    try:
        import onnxruntime_ep_webgpu as plugin
    except ImportError:
        return []
    ort.set_default_logger_severity(_SILENT)
    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    return [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()]


def devices() -> list[Device]:
    gpu = _CUDA if _CUDA in ort.get_available_providers() else next((d.ep_name for d in _webgpu_devices()), None)
    advice = "pip install onnxruntime-gpu for CUDA, or onnxruntime-ep-webgpu and a Vulkan driver for WebGPU"
    return [Device(ONNX.name, "cpu", CPU), Device(ONNX.name, "gpu", gpu, "" if gpu else advice)]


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
    def __init__(self, path: Path, device: Device, *, profile: bool = False, half: bool = False) -> None:
        options, self._path, self._provider = ort.SessionOptions(), path, str(device.name)
        options.log_severity_level = _SILENT
        if profile:
            self._profile_folder = tempfile.TemporaryDirectory()
            options.enable_profiling, options.profile_file_prefix = (
                True,
                f"{self._profile_folder.name}/profile",
            )
        plugged_in = device.name not in (CPU, _CUDA)
        if plugged_in:
            from graphferry.runtimes.ort_placement import kept_on_cpu

            # Its enableInt64 option would keep more on the GPU, but only the low word of each number.
            options.add_provider_for_devices(_webgpu_devices()[:1], {"forceCpuNodeNames": "\n".join(kept_on_cpu(path))})
        providers = None if plugged_in else [device.name]
        self._session = ort.InferenceSession(path, options, providers, enable_fallback=False)
        if device.name not in self._session.get_providers():
            raise RuntimeError(f"{device.name} did not start")
        stored = self._session.get_modelmeta().custom_metadata_map.get(metadata.KEY)
        declared = [list(map(_declared, ports)) for ports in (self._session.get_inputs(), self._session.get_outputs())]
        self.is_ours = stored is not None
        self.metadata = Metadata.from_json(stored) if stored else Metadata(declared[0], declared[1])
        self._outputs = declared[1]
        if not _TAKES_BFLOAT16 and any(port.dtype == "bfloat16" for ports in declared for port in ports):
            cause = f"the Python binding of onnxruntime {VERSION} passes no bfloat16."
            raise OldRuntime(cause, advice="pip install 'onnxruntime>=1.23'")

    def run(self, feeds: dict[str, Array], names: Sequence[str] | None = None) -> dict[str, Array]:
        names, options = list(names or (port.port for port in self._outputs)), ort.RunOptions()
        options.log_severity_level = _SILENT
        values = {name: _to_value(array) for name, array in feeds.items()}
        if all(port.dtype != "bfloat16" for port in self._outputs):
            return dict(zip(names, self._session.run(names, values, options), strict=True))
        values = {n: ort.OrtValue.ortvalue_from_numpy(v) if isinstance(v, np.ndarray) else v for n, v in values.items()}
        results = self._session.run_with_ort_values(names, values, options)
        return dict(zip(names, map(_from_value, results), strict=True))

    def off_device(self) -> list[str]:
        from graphferry.runtimes.ort_placement import strays

        return strays(self._path, Path(self._session.end_profiling()), self._provider)


open_session = OrtSession
