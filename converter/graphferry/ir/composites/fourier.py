"""Discrete Fourier transforms of any length, along the rows of a matrix. Complex numbers are pairs of real tensors.

A short row is multiplied by a matrix, a power of two goes to the runtime's transform, and any other length
becomes a convolution whose length is a power of two (Bluestein's algorithm).
"""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np

from graphferry.ir import Array, Value
from graphferry.ir import primitives as p
from graphferry.ir.dtypes import FLOAT64, INT64, DType
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.fourier import fft
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.rearranging import pad

Parts: TypeAlias = tuple[Value, Value]

# The lengths up to which a product with a matrix is the quicker way.
_SHORT, _SHORT_POWER_OF_TWO = 512, 128
_POWERS_OF_TWO = [2**power for power in range(1, 31)]
_QUARTER_TURNS = [1, 0, -1, 0], [0, -1, 0, 1]  # the real and imaginary parts of the powers of -i


def _short_length(length: Value) -> int | None:
    if length.const is None:
        return None
    known = int(length.const)
    return known if 0 < known <= (_SHORT_POWER_OF_TWO if known.bit_count() == 1 else _SHORT) else None


def _basis(length: int, count: int) -> tuple[Array, Array]:
    """The real and imaginary parts of the first `count` frequencies, as columns."""
    turns = np.outer(np.arange(length), np.arange(count)) % length
    angles = 2 * math.pi / length * turns
    # Exact zeros keep the spectrum of a real signal real where it has to be.
    return np.cos(angles), np.where(2 * turns % length == 0, 0, -np.sin(angles))


def _times(a: Parts, b: Parts) -> Parts:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def _by_runtime(real: Value, imag: Value) -> Parts:
    spectrum = fft(p.stack([real, imag], 2))
    return p.gather(spectrum, 0, axis=2), p.gather(spectrum, 1, axis=2)


def _by_matrix(real: Value, imag: Value, cosines: Value, sines: Value) -> Parts:
    return matmul(real, cosines) - matmul(imag, sines), matmul(real, sines) + matmul(imag, cosines)


def _roots(steps: Value, period: Value, dtype: DType) -> Parts:
    """exp(-2 i pi steps / period). Quarter turns are split off as integers, as a small angle rounds far less."""
    exact = FLOAT64 if period.const is not None else dtype
    fourfold = steps % period * 4
    quarters = (fourfold + period // 2) // period
    angles = p.cast(fourfold - quarters * period, exact) / p.cast(period, exact) * (-math.pi / 2)
    real, imag = (p.gather(p.constant(part, dtype), quarters % 4, axis=0) for part in _QUARTER_TURNS)
    return _times((p.cast(f.cos(angles), dtype), p.cast(f.sin(angles), dtype)), (real, imag))


def _chirp(steps: Value, length: Value, dtype: DType) -> Parts:
    """exp(-i pi steps**2 / length)."""
    return _roots(steps * steps, length * 2, dtype)


def _by_open_matrix(real: Value, imag: Value) -> Parts:
    length = p.dim(real, 1)
    steps, period = p.arange(length), p.maximum(length, 1)
    turns = p.unsqueeze(steps, axes=[1]) * steps % period
    cosines, sines = (p.gather(part, turns, axis=0) for part in _roots(steps, period, real.dtype))
    return _by_matrix(real, imag, cosines, sines)


def _bluestein(real: Value, imag: Value) -> Parts:
    dtype, length = real.dtype, p.dim(real, 1)
    period, powers = p.maximum(length, 1), p.constant(_POWERS_OF_TWO, INT64)
    padded = p.reduce(p.where(powers // 2 >= length, powers, _POWERS_OF_TWO[-1]), kind="min")
    chirp, steps = _chirp(p.arange(length), period, dtype), p.arange(padded)
    kernel = _chirp(p.unsqueeze(p.minimum(steps, padded - steps), axes=[0]), period, dtype)
    scale = p.cast(padded, dtype)
    response = _by_runtime(kernel[0] / scale, -kernel[1] / scale)
    signal = (pad(part, [0, 0, 0, p.maximum(padded - length, 0)]) for part in _times((real, imag), chirp))
    # With its parts swapped before and after, the transform is its own inverse.
    imag, real = (
        p.reshape(p.slice_(part, [0], [length], axes=[1]), p.shape_of(real))
        for part in _by_runtime(*_times(_by_runtime(*signal), response)[::-1])
    )
    return _times((real, imag), chirp)


def dft(real: Value, imag: Value) -> Parts:
    length = p.dim(real, 1)
    if real.is_empty:
        return real, imag
    if short := _short_length(length):
        cosines, sines = (p.constant(part, real.dtype) for part in _basis(short, short))
        return _by_matrix(real, imag, cosines, sines)
    if length.const is not None:
        return _by_runtime(real, imag) if int(length.const).bit_count() == 1 else _bluestein(real, imag)
    # Bluestein's three transforms round several times as much as a short product does.
    parts = p.cond(
        length <= _SHORT_POWER_OF_TWO, lambda: list(_by_open_matrix(real, imag)), lambda: list(_bluestein(real, imag))
    )
    return p.reshape(parts[0], p.shape_of(real)), p.reshape(parts[1], p.shape_of(real))


def inverse_dft(real: Value, imag: Value) -> Parts:
    length = p.cast(p.dim(real, 1), real.dtype)
    imag, real = dft(imag, real)
    return real / length, imag / length


def real_dft(x: Value) -> Parts:
    """The first half of the spectrum, and its middle. The rows are not empty."""
    length = p.dim(x, 1)
    if short := _short_length(length):
        cosines, sines = (p.constant(part, x.dtype) for part in _basis(short, short // 2 + 1))
        return matmul(x, cosines), matmul(x, sines)
    count = length // 2 + 1
    real, imag = (
        p.reshape(p.slice_(part, [0], [count], axes=[1]), [p.dim(x, 0), count])
        for part in dft(x, p.zeros(p.shape_of(x), x.dtype))
    )
    return real, p.where(p.equal(p.arange(count) * 2 % p.maximum(length, 1), 0), 0, imag)


def inverse_real_dft(real: Value, imag: Value, length: Value) -> Value:
    """From `length` // 2 + 1 frequencies. Those that have no mirror image count as real."""
    # Each of the others also stands for its conjugate, which has the same real part in the sum.
    alone = p.equal(p.arange(p.dim(real, 1)) * 2 % p.maximum(length, 1), 0)
    weights = p.where(alone, p.constant(1, real.dtype), 2) / p.cast(length, real.dtype)
    if short := _short_length(length):
        cosines, sines = (p.constant(part.T, real.dtype) for part in _basis(short, short // 2 + 1))
        weights = p.unsqueeze(weights, axes=[1])
        return matmul(real, cosines * weights) + matmul(imag, sines * weights)
    widths, shape = p.vector([0, 0, 0, p.maximum(length - p.dim(real, 1), 0)]), [p.dim(real, 0), length]
    real, imag = (p.reshape(pad(part * weights, widths), shape) for part in (real, p.where(alone, 0, imag)))
    return dft(imag, real)[1]
