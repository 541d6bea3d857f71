"""The fast Fourier transform."""

from __future__ import annotations

from graphferry.ir.primitives import fourier
from graphferry.targets.openvino.builder import Builder
from graphferry.targets.openvino.operators import Output
from graphferry.targets.openvino.registry import lowers


@lowers(fourier.fft)
def fft(b: Builder, x: Output) -> Output:
    return b.op("DFT", x, b.constant([1]))
