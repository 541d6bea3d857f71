"""Fourier transforms over the last one, two or three dimensions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.fourier import dft, inverse_dft, inverse_real_dft, real_dft
from graphferry.oplib.arguments import entries, once
from graphferry.oplib.ranks import with_batch, with_one_batch


def _along(axis: int, transform: Callable[..., Sequence[Value]], parts: Sequence[Value]) -> list[Value]:
    """Apply a transform of the rows of matrices along any axis."""
    perm = list(range(parts[0].rank))
    perm[axis], perm[-1] = perm[-1], perm[axis]
    moved = [p.transpose(part, perm=perm) for part in parts]
    results = transform(*(p.merge_leading(part, part.rank - 1) for part in moved))
    return [p.transpose(with_batch(result, p.dims(moved[0], 0, -1)), perm=perm) for result in results]


def complex_transform(transform: Callable[..., Sequence[Value]], count: int, x: Value) -> Value:
    x, batch = with_one_batch(x, count, "the input")
    parts = [p.real(x), p.imag(x)]
    for axis in range(1, count + 1):
        parts = _along(axis, transform, parts)
    return with_batch(p.complex_(*parts), batch)


def _lengths(fft_length: Value, count: int) -> list[Value]:
    lengths = entries(fft_length, "fft_length", count)
    # TensorFlow takes 0 for the outer axes, and crashes on it for the innermost.
    token = p.check(p.all_(p.vector(lengths) >= 0) & (lengths[-1] > 0), "fft_length must be positive")
    return [p.after(length, token) for length in lengths]


def _cropped(x: Value, sizes: Sequence[Value]) -> Value:
    """tf.signal pads the input first. The op itself only crops."""
    token = p.check(p.dims(x, 1) >= p.vector(sizes), "the input is shorter than fft_length")
    cropped = p.slice_(x, [0] * len(sizes), sizes, axes=range(1, x.rank))
    return p.reshape(cropped, once(p.vector([p.dim(x, 0), *sizes]), token))


def real_transform(count: int, x: Value, fft_length: Value) -> Value:
    x, batch = with_one_batch(x, count, "the input")
    parts = _along(count, real_dft, [_cropped(x, _lengths(fft_length, count))])
    for axis in range(1, count):
        parts = _along(axis, dft, parts)
    return with_batch(p.complex_(*parts), batch)


def inverse_real_transform(count: int, x: Value, fft_length: Value) -> Value:
    (x, batch), (*outer, length) = with_one_batch(x, count, "the input"), _lengths(fft_length, count)
    x = _cropped(x, [*outer, length // 2 + 1])
    parts = [p.real(x), p.imag(x)]
    for axis in range(1, count):
        parts = _along(axis, inverse_dft, parts)
    (signal,) = _along(count, lambda real, imag: [inverse_real_dft(real, imag, length)], parts)
    return with_batch(signal, batch)
