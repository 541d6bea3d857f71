"""The spectrogram and the cepstrum of tensorflow.python.ops.gen_audio_ops, which speech command models use."""

from __future__ import annotations

import math

import numpy as np

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.composites.formulas import log1p
from graphferry.ir.composites.fourier import real_dft
from graphferry.ir.dtypes import FLOAT32, FLOAT64
from graphferry.ir.primitives import functions as f
from graphferry.ir.primitives.products import matmul
from graphferry.ir.primitives.rearranging import pad
from graphferry.oplib.arguments import scalar
from graphferry.oplib.ranks import ranked, with_batch
from graphferry.support.errors import ConversionError, InvalidGraphError

_LEAST_ENERGY = 1e-12
_LONGEST_WINDOW, _MOST_BANDS = 2**24, 2**12  # the tables of larger ones would not fit in memory


@translates("AudioSpectrogram")
def audio_spectrogram(samples: Value, *, window_size: int, stride: int, magnitude_squared: bool) -> Value:
    """Frames under a periodic Hann window, padded to a power of two."""
    if window_size < 2 or stride < 1:
        raise InvalidGraphError("window_size must be at least 2, and stride at least 1.")
    if window_size > _LONGEST_WINDOW:
        raise ConversionError(f"the window is longer than {_LONGEST_WINDOW:,} samples.", advice="use a shorter one")
    channels = p.transpose(ranked(samples, 2, "the audio"), perm=[1, 0])
    count = p.maximum(p.dim(channels, 1) + (stride - window_size), 0) // stride
    frames = p.gather(channels, p.unsqueeze(p.arange(count) * stride, axes=[1]) + p.arange(window_size), axis=1)
    window = p.constant(0.5 - 0.5 * np.cos(2 * math.pi / window_size * np.arange(window_size)), FLOAT32)
    spare = 2 ** (window_size - 1).bit_length() - window_size
    real, imag = real_dft(pad(p.merge_leading(frames, 2) * window, [0, 0, 0, spare]))
    power = with_batch(real * real + imag * imag, p.dims(frames, 0, 2))
    return power if magnitude_squared else f.sqrt(power)


def _mel(hertz: Value) -> Value:
    return log1p(hertz / 700) * 1127


def _filterbank(bins: Value, rate: Value, lowest: float, highest: float, count: int) -> tuple[Value, Value]:
    """Which bins are read, and their weight in each of the triangular bands."""
    dtype = FLOAT32 if bins.const is None or rate.const is None else FLOAT64
    nyquist, steps = p.cast(rate, dtype) * 0.5, p.cast(bins - 1, dtype)
    width, numbers = nyquist / steps, p.cast(p.arange(bins), dtype)
    first, last = p.floor(1.5 + lowest / width), p.floor(highest / width)
    # TensorFlow then logs an error, and returns zeros.
    p.enforce((last <= steps) | (width <= 0), cause="upper_frequency_limit is above half the sample rate")
    low, high = (_mel(p.constant(limit, FLOAT64)) for limit in (lowest, highest))
    places = (_mel(numbers * width) - p.cast(low, dtype)) * p.cast((count + 1) / (high - low), dtype)
    weights = f.relu(1 - f.abs_(p.unsqueeze(places, axes=[1]) - p.constant(np.arange(1, count + 1), dtype)))
    return (numbers >= first) & (numbers <= last), p.cast(weights, FLOAT32)


@translates("Mfcc")
def mfcc(
    spectrogram: Value,
    sample_rate: Value,
    *,
    upper_frequency_limit: float,
    lower_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> Value:
    bands, limits = filterbank_channel_count, (lower_frequency_limit, upper_frequency_limit)
    if not (0 <= limits[0] < limits[1] and 0 < dct_coefficient_count <= bands):
        raise InvalidGraphError("the frequency limits must ascend, and each coefficient needs a filterbank channel.")
    if bands > _MOST_BANDS:
        raise ConversionError(f"the filterbank has more than {_MOST_BANDS:,} channels.", advice="use fewer")
    spectrogram, rate = ranked(spectrogram, 3, "the spectrogram"), scalar(sample_rate, "sample_rate", or_vector=False)
    p.check((rate > 0) & (p.dim(spectrogram, 2) > 1), "there must be a positive sample rate and two frequencies")
    used, weights = _filterbank(p.dim(spectrogram, 2), rate, *limits, bands)
    energies = matmul(f.sqrt(p.where(used, spectrogram, 0)), weights)
    angles = np.outer(np.arange(bands) + 0.5, np.arange(dct_coefficient_count)) * (math.pi / bands)
    return matmul(f.log(p.maximum(energies, _LEAST_ENERGY)), p.constant(np.cos(angles) * math.sqrt(2 / bands), FLOAT32))
