"""The fast Fourier transform."""

from __future__ import annotations

from graphferry.ir.primitives import fourier
from graphferry.targets.onnx.builder import Builder
from graphferry.targets.onnx.registry import lowers


@lowers(fourier.fft)
def fft(b: Builder, x: str) -> str:
    # Axis 1 is the default in every opset: up to 19 as such, and later as the last but one.
    return b.op("DFT", x)
