"""Which GPU is offered, with the runtimes' answers mocked: no test here needs a device."""

from types import SimpleNamespace

import numpy as np
import onnxruntime as ort
import pytest

import graphferry
from graphferry.runtime.backends import ort_gpus, ov
from graphferry.runtime.backends.ort_gpus import CUDA
from graphferry.support.errors import Crash
from graphferry.verification.execution import results_of


@pytest.fixture
def lists_cuda(monkeypatch):
    monkeypatch.setattr(ort, "get_available_providers", lambda: [CUDA, "CPUExecutionProvider"])
    monkeypatch.setattr(ort_gpus, "version", lambda package: "0.4.0")
    ort_gpus.find_gpu.cache_clear()
    yield
    ort_gpus.find_gpu.cache_clear()


def test_cuda_that_is_only_compiled_in_is_not_listed(lists_cuda, monkeypatch):
    monkeypatch.setattr(ort, "__version__", "1.30.0")
    monkeypatch.setattr(ort, "preload_dlls", lambda: None, raising=False)
    assert ort_gpus.find_gpu().name is None
    assert "CUDA does not start" in ort_gpus.find_gpu().advice


def test_cuda_with_a_wrong_scatter_is_refused(lists_cuda, monkeypatch, example, tmp_path):
    monkeypatch.setattr(ort, "__version__", "1.29.1")
    graphferry.convert(example).save(tmp_path / "m.onnx")
    with pytest.raises(graphferry.InputError, match=r"adds integers wrongly.*>=1\.30"):
        graphferry.load(tmp_path / "m.onnx", "gpu")


def test_cuda_is_asked_for_whole_products(lists_cuda, monkeypatch, example, tmp_path):
    asked = []
    monkeypatch.setattr(ort_gpus, "_cuda_starts", lambda: True)
    monkeypatch.setattr(ort, "__version__", "1.30.0")
    monkeypatch.setattr(ort, "InferenceSession", lambda path, options, providers, **_: asked.extend(providers))
    graphferry.convert(example).save(tmp_path / "m.onnx")
    with pytest.raises(graphferry.RunError):
        graphferry.load(tmp_path / "m.onnx", "gpu")
    assert asked == [(CUDA, {"use_tf32": "0", "user_compute_stream": "1"})]


def test_an_old_webgpu_plug_in_is_refused(lists_cuda, monkeypatch):
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CPUExecutionProvider"])
    assert ort_gpus.find_gpu().name is None
    assert "onnxruntime-ep-webgpu>=0.5" in ort_gpus.find_gpu().advice


@pytest.mark.parametrize(("broken", "chosen"), [([], "GPU.2"), (["GPU.2"], "GPU.0"), (["GPU.0", "GPU.2"], None)])
def test_openvino_takes_a_discrete_intel_gpu_that_starts(monkeypatch, broken, chosen):
    listed = {
        "GPU.0": {"FULL_DEVICE_NAME": "Intel(R) UHD Graphics (iGPU)", "DEVICE_TYPE": "Type.INTEGRATED"},
        "GPU.1": {"FULL_DEVICE_NAME": "NVIDIA H100 (dGPU)", "DEVICE_TYPE": "Type.DISCRETE"},
        "GPU.2": {"FULL_DEVICE_NAME": "Intel(R) Arc(TM) A770 (dGPU)", "DEVICE_TYPE": "Type.DISCRETE"},
    }
    core = SimpleNamespace(available_devices=["CPU", *listed], get_property=lambda name, key: listed[name][key])
    monkeypatch.setattr(ov, "_core", lambda: core)
    monkeypatch.setattr(ov, "_starts", lambda name: name not in broken)
    assert ov.devices()[1].name == chosen


def test_the_trial_of_an_openvino_device():
    assert ov._starts("CPU")
    assert not ov._starts("GPU.99")


def test_a_lost_cuda_context_is_no_rejection(example, tmp_path, monkeypatch):
    def lost(feeds):
        raise RuntimeError("CUDA failure 700: an illegal memory access was encountered ; GPU=0")

    graphferry.convert(example).save(tmp_path / "m.onnx")
    model = graphferry.load(tmp_path / "m.onnx")
    monkeypatch.setattr(model._session, "run", lost)
    request = {port.name: np.zeros([size or 1 for size in port.shape], port.dtype) for port in model.inputs}
    with pytest.raises(Crash, match="start a new process"):
        results_of(model, [request])


def test_webgpu_needs_a_release_that_places_operators(lists_cuda, monkeypatch):
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setattr(ort_gpus, "version", lambda package: "0.5.0")
    monkeypatch.setattr(ort, "__version__", "1.24.4")
    assert "onnxruntime>=1.30" in ort_gpus.find_gpu().advice
