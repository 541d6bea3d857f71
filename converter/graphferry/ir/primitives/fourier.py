"""The fast Fourier transform."""

from __future__ import annotations

import numpy as np

from graphferry.ir.builder import Spec, emit, primitive
from graphferry.ir.graph import Array, Value


def _fold_fft(x: Array) -> Array:
    spectrum = np.fft.fft(x[..., 0].astype(np.complex128) + 1j * x[..., 1])
    return np.stack([spectrum.real, spectrum.imag], -1)


@primitive(fold=_fold_fft)
def fft(x: Value) -> Value:
    """Of each row of [rows, length, 2], whose last axis holds the real and the imaginary part.

    The length is a power of two: at other lengths both runtimes lose most of their digits.
    """
    return emit(fft, [x], Spec(x.dtype, x.shape))
