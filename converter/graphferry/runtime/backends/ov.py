"""OpenVINO."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov

from graphferry.formats import metadata
from graphferry.formats.metadata import Metadata, Port
from graphferry.formats.weights_files import refuse_other_weights
from graphferry.ir import Array
from graphferry.runtime.backends import forks
from graphferry.runtime.backends.base import Device, SessionOptions
from graphferry.runtime.backends.cores import usable_cores
from graphferry.runtime.backends.ov_failures import Failures
from graphferry.runtime.backends.ov_requests import Request
from graphferry.runtime.backends.ov_results import from_tensor
from graphferry.runtime.backends.pool import Pool
from graphferry.support.errors import InputError, RunError
from graphferry.targets import OPENVINO
from graphferry.targets.openvino.ranks import FIX_THE_RANK, RANK_BY_DATA, first_unranked, with_sizes
from graphferry.targets.openvino.writing import stored_fingerprint

VERSION: str = ov.__version__.partition("-")[0]
OLDEST = "2025.4"
CPU = "CPU"
_SHAPES_KEPT = 32

_Sizes = tuple[tuple[int, ...], ...]  # of each input; -1 leaves one open
# What one caller at a time runs on: a request for each set of fixed sizes, compiled when it is first needed.
# Lanes share no compiled model, which would run their requests in turn and pass one's failure on to the next.
_Lane = dict[_Sizes, Any]


@cache
def _core() -> Any:
    return ov.Core()


def _starts(name: str) -> bool:
    x = ov.op.Parameter(ov.Type.f32, ov.Shape([1]))
    try:
        _core().compile_model(ov.Model([x + x], [x]), name)(np.ones(1, np.float32))
    except RuntimeError:
        return False
    return True


def _best_gpu() -> str | None:
    """The plug-in lists any vendor's OpenCL device, integrated ones first, but is made for Intel's."""
    listed = [name for name in _core().available_devices if name.startswith("GPU")]
    intel = [name for name in listed if "intel" in _core().get_property(name, "FULL_DEVICE_NAME").lower()]
    intel.sort(key=lambda name: "DISCRETE" not in str(_core().get_property(name, "DEVICE_TYPE")))
    return next(filter(_starts, intel), None)


def devices() -> list[Device]:
    gpu = _best_gpu()
    advice = "OpenVINO's GPU plug-in needs an Intel GPU and its compute runtime (intel-opencl-icd)"
    return [Device(OPENVINO.name, "cpu", CPU), Device(OPENVINO.name, "gpu", gpu, "" if gpu else advice)]


def _declared(port: Any, position: int) -> Port:
    kind, shape = port.element_type, port.partial_shape
    dtype = "bfloat16" if kind == ov.Type.bf16 else "string" if kind == ov.Type.string else kind.to_dtype().name
    dims = None if shape.rank.is_dynamic else [dim.get_length() if dim.is_static else None for dim in shape]
    # Other converters give a port several names; the signature's key is the one without a colon.
    name = min(port.names, key=lambda name: (":" in name, len(name), name), default=f"output_{position}")
    return Port(name, dtype, dims, name)


def _has_strings(model: Any) -> bool:
    return any(output.element_type == ov.Type.string for node in model.get_ops() for output in node.outputs())


def _greatest_rank(model: Any) -> int:
    ranks = (output.partial_shape.rank for node in model.get_ops() for output in node.outputs())
    return max((rank.get_length() for rank in ranks if rank.is_static), default=0)


def _kernels_to_keep(model: Any) -> int:
    """Enough for a few dozen shapes. Its own 5,000 of each kind take gigabytes under ever new image sizes."""
    layers = sum("Convolution" in kind or kind == "MatMul" for kind in (op.get_type_name() for op in model.get_ops()))
    return min(max(layers * _SHAPES_KEPT, 200), 5000)


class OvSession:
    def __init__(self, path: Path, device: Device, wanted: SessionOptions) -> None:
        weights = OPENVINO.weights_file(path)
        refuse_other_weights(path, weights, stored_fingerprint(path))
        # A mapped file would show whatever is copied over it later.
        self._model = _core().read_model(path, weights if weights.exists() else "", {"ENABLE_MMAP": False})
        self._device = str(device.name)
        self._precision = "f16" if wanted.half and device.kind == "gpu" else "f32"
        declared = [
            [_declared(p, i) for i, p in enumerate(ports)] for ports in (self._model.inputs, self._model.outputs)
        ]
        self.is_ours = self._model.has_rt_info(metadata.KEY)
        stored = self._model.get_rt_info(metadata.KEY).astype(str) if self.is_ours else None
        self.metadata = Metadata.from_json(stored) if stored else Metadata(declared[0], declared[1])
        self._ranked, self._threads = first_unranked(self._model) is None, wanted.threads
        if device.kind == "gpu" and _has_strings(self._model):
            raise InputError("OpenVINO's GPU plug-in has no operators for strings.", advice="load it on the cpu")
        self._returns_strings = any(port.dtype == "string" for port in declared[1])
        self._single_threaded = self._swallows_errors = False
        self._output_names = [port.port for port in self.metadata.file_outputs]
        self._make_lanes()
        if self._ranked:
            self._request_for(self._all_lanes[0], {})

    def _make_lanes(self) -> None:
        self._compiling = threading.Lock()  # the lanes are compiled from one model
        self._all_lanes: list[_Lane] = [{} for _ in range(max(usable_cores(), 2))]
        self._lanes, self._process = Pool(self._all_lanes), os.getpid()

    def _compile(self, model: Any) -> Any:
        # Left alone, OpenVINO computes in bfloat16 or float16 where the hardware has them.
        settings = {"INFERENCE_PRECISION_HINT": self._precision}
        if self._device == CPU:
            # The cache confuses kernels of more than six dimensions, and the converter did not know the ranks.
            is_confused = not self._ranked and _greatest_rank(model) > 6
            settings["CPU_RUNTIME_CACHE_CAPACITY"] = str(0 if is_confused else _kernels_to_keep(model))
            # Every compiled model would pin its caller to the first core, where requests would take turns.
            settings["ENABLE_CPU_PINNING"] = "NO"
            if self._threads:
                settings["INFERENCE_NUM_THREADS"] = str(self._threads)
            if self._threads == 1 or forks.is_child:
                settings["NUM_STREAMS"] = "0"  # on the caller's own thread
        self._compiled = _core().compile_model(model, self._device, settings)
        self._single_threaded = self._device == CPU and self._compiled.get_property("INFERENCE_NUM_THREADS") <= 1
        self._swallows_errors = self._single_threaded and "NUM_STREAMS" not in settings
        return Request(self._compiled, [port.port for port in self.metadata.inputs], on_cpu=self._device == CPU)

    def _request_for(self, lane: _Lane, feeds: dict[str, Array]) -> Any:
        """The CPU plug-in compiles nothing of unknown rank, so as much of the fed shapes is fixed as that takes."""
        if self._ranked:
            if not lane:
                with self._compiling:
                    lane[()] = self._compile(self._model)
            return lane[()]
        shapes = [feeds[port.port].shape for port in self.metadata.inputs]
        ranks = tuple((-1,) * len(shape) for shape in shapes)
        # Much that is known to be empty does not compile, so a size of 0 is the last to be fixed.
        sizes = tuple(tuple(size or -1 for size in shape) for shape in shapes)
        last_sizes, last_zeros = (
            tuple((*rank[1:], *shape[-1:]) for rank, shape in zip(ranks, each, strict=True)) for each in (sizes, shapes)
        )
        for fixed in (ranks, last_sizes, sizes, last_zeros):
            if fixed not in lane:
                if len(lane) >= _SHAPES_KEPT:
                    del lane[next(iter(lane))]  # the oldest
                with self._compiling:
                    model = with_sizes(self._model, fixed)
                    lane[fixed] = self._compile(model) if first_unranked(model) is None else None
            if lane[fixed] is not None:
                return lane[fixed]
        raise RunError(RANK_BY_DATA, first_unranked(with_sizes(self._model, sizes)), FIX_THE_RANK)

    def _infer(self, request: Any) -> None:
        if self._swallows_errors or self._returns_strings:
            # On one thread, the synchronous call swallows every error and returns whatever the outputs hold.
            # It also pads each string that it returns to the longest.
            request.start_async()
            request.wait()
        else:
            request.infer(share_outputs=True, decode_strings=False)

    def run(self, feeds: dict[str, Array], names: Sequence[str] | None = None) -> dict[str, Array]:
        if forks.is_child and self._process != os.getpid():
            self._leave_the_parents_lanes()
        lanes = self._lanes
        lane = lanes.take()
        try:
            return self._run_on(lane, feeds, names)
        finally:
            lanes.give_back(lane)

    def _leave_the_parents_lanes(self) -> None:
        """Their threads are not in this process, so using or freeing them would wait for ever."""
        forks.never_free([self._all_lanes, getattr(self, "_compiled", None)])
        self._make_lanes()

    def _is_fit_after(self, request: Request, error: BaseException) -> bool:
        if self._device != CPU or not isinstance(error, RuntimeError):
            return False
        with self._compiling:
            request.failures = request.failures or Failures(self._model, request.runtime_model)
        return request.failures.is_harmless(str(error), had_new_shapes=request.has_new_shapes)

    def _run_on(self, lane: _Lane, feeds: dict[str, Array], names: Sequence[str] | None) -> dict[str, Array]:
        request = self._request_for(lane, feeds)
        try:
            request.feed(feeds)
            self._infer(request.native)
        except BaseException as error:
            if not self._is_fit_after(request, error):
                lane.clear()
            raise
        request.has_new_shapes = False
        if names:
            return {name: from_tensor(request.native.get_tensor(name)) for name in names}
        return {name: request.result(i) for i, name in enumerate(self._output_names)}

    def use_default_precision(self) -> tuple[str, bool]:
        """Compute as plain OpenVINO does from now on. Gives that precision, and whether it would run on one thread."""
        default = _core().get_property(self._device, "INFERENCE_PRECISION_HINT").get_type_name()
        if default != self._precision:
            self._precision, self._lanes = default, Pool([{}])
        return default, self._device == CPU and self._single_threaded

    def off_device(self) -> list[str]:
        used = self._compiled.get_property("EXECUTION_DEVICES")
        return [f"the model ran on {name}" for name in used if not name.startswith(self._device[:3])]


open_session = OvSession
