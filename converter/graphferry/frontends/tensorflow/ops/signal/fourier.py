"""Fourier transforms over the last one, two or three dimensions."""

from __future__ import annotations

from functools import partial

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir.composites.fourier import dft, inverse_dft
from graphferry.oplib.fourier import complex_transform, inverse_real_transform, real_transform

for _count, _suffix in enumerate(["", "2D", "3D"], 1):
    translates(f"FFT{_suffix}")(partial(complex_transform, dft, _count))
    translates(f"IFFT{_suffix}")(partial(complex_transform, inverse_dft, _count))
    translates(f"RFFT{_suffix}", ignores=["Tcomplex"])(partial(real_transform, _count))
    translates(f"IRFFT{_suffix}", ignores=["Treal"])(partial(inverse_real_transform, _count))
