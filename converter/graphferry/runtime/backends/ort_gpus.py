"""Which GPU provider of onnxruntime starts here, in a release that is not known to answer wrongly; and its sessions."""

from __future__ import annotations

from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import onnxruntime as ort

from graphferry.runtime.backends.base import Device, is_older
from graphferry.targets import ONNX

CUDA = "CUDAExecutionProvider"
CUDA_OPTIONS = {
    "use_tf32": "0",  # TF32 leaves a product three digits
    # The default stream. Copies into and out of a branch or loop are made on it, and wait for no other.
    "user_compute_stream": "1",
}
SILENT = 4
_OLDEST = "1.30"  # on CUDA, earlier releases add the integers of a scatter as if they were floats
_OLDEST_WEBGPU = "0.5"  # earlier plug-ins corrupt results when two models run on two threads
_CUDA_WHEEL = f"pip install 'onnxruntime-gpu[cuda,cudnn]>={_OLDEST}'"
_WEBGPU_WHEEL = f"pip install 'onnxruntime-ep-webgpu>={_OLDEST_WEBGPU}'"


def _cuda_starts() -> bool:
    """onnxruntime lists a provider that is merely compiled in."""
    import numpy as np
    from onnx import parser

    model = parser.parse_model('<ir_version: 8, opset_import: ["": 18]> g (float[1] x) => (float[1] y) { y = Neg(x) }')
    options = ort.SessionOptions()
    options.log_severity_level = SILENT
    try:
        ort.preload_dlls()
        session = ort.InferenceSession(model.SerializeToString(), options, [CUDA], enable_fallback=False)
        session.run(None, {"x": np.ones(1, np.float32)})
    except Exception:  # onnxruntime's have no common base
        return False
    return CUDA in session.get_providers()


@cache
def webgpu_devices() -> list[Any]:
    import onnxruntime_ep_webgpu as plugin

    ort.set_default_logger_severity(SILENT)
    ort.register_execution_provider_library("webgpu", plugin.get_library_path())
    return [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()]


def _cuda() -> Device:
    if is_older(ort.__version__, _OLDEST):
        advice = f"onnxruntime {ort.__version__} adds integers wrongly on CUDA; {_CUDA_WHEEL}"
        return Device(ONNX.name, "gpu", None, advice)
    if not _cuda_starts():
        return Device(ONNX.name, "gpu", None, f"CUDA does not start; check the NVIDIA driver, and {_CUDA_WHEEL}")
    return Device(ONNX.name, "gpu", CUDA)


def _webgpu() -> Device:
    try:
        release = version("onnxruntime-ep-webgpu")
    except ImportError:
        return Device(ONNX.name, "gpu", None, f"for CUDA, {_CUDA_WHEEL}; for WebGPU, {_WEBGPU_WHEEL}")
    if is_older(release, _OLDEST_WEBGPU):
        return Device(ONNX.name, "gpu", None, f"the WebGPU plug-in {release} is not safe on threads; {_WEBGPU_WHEEL}")
    if is_older(ort.__version__, _OLDEST):  # it may not read where an operator is to run
        return Device(ONNX.name, "gpu", None, f"for WebGPU, pip install 'onnxruntime>={_OLDEST}'")
    if not webgpu_devices():
        return Device(ONNX.name, "gpu", None, f"install a Vulkan driver for WebGPU; or, for CUDA, {_CUDA_WHEEL}")
    return Device(ONNX.name, "gpu", webgpu_devices()[0].ep_name)


@cache
def find_gpu() -> Device:
    if CUDA not in ort.get_available_providers():
        return _webgpu()
    cuda = _cuda()
    if cuda.name is None and (webgpu := _webgpu()).name:
        return webgpu
    return cuda


def gpu_session(path: Path, options: Any, provider: str) -> Any:
    from graphferry.targets.onnx.gpus import cuda, marks, webgpu

    for key, setting in marks.SESSION_SETTINGS.items():
        options.add_session_config_entry(key, setting)
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(path.parent))
    if provider == CUDA:
        others = {"enable_fallback": False, "disabled_optimizers": cuda.DISABLED_OPTIMIZERS}
        return ort.InferenceSession(cuda.for_cuda(path), options, [(CUDA, CUDA_OPTIONS)], **others)
    # Its enableInt64 option would keep more on the GPU, but only the low word of each number.
    options.add_provider_for_devices(webgpu_devices()[:1], {})
    return ort.InferenceSession(webgpu.for_webgpu(path), options, enable_fallback=False)
