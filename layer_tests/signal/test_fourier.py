"""Fourier transforms, and what tf.signal and Keras build from them.

The inputs are scaled so that the spectra are near 1: a transform's error goes with its largest value.

Reached through TensorFlow's functions: FFT2D, FFT3D, IFFT2D, IFFT3D, IRFFT2D, IRFFT3D, RFFT2D, RFFT3D.
"""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each

ops = tf.raw_ops


def signal(rng, shape, dtype="float32", axes=1):
    size = max(np.prod(shape[-axes:]), 1) ** -0.5
    return rng.tensor(shape, dtype, -size, size)


def transforms(x, z, lengths):
    suffix = {1: "", 2: "2D", 3: "3D"}[len(lengths)]
    return [
        getattr(ops, f"FFT{suffix}")(input=z),
        getattr(ops, f"IFFT{suffix}")(input=z),
        getattr(ops, f"RFFT{suffix}")(input=x, fft_length=lengths, Tcomplex=z.dtype),
        getattr(ops, f"IRFFT{suffix}")(input=z, fft_length=lengths, Treal=x.dtype),
    ]


@pytest.mark.nightly
@pytest.mark.parametrize("length", [1, 2, 15, 16, 256, 400, 601, 4096, 16000, 100003])
def test_one_dimension(check, rng, length):
    x, z = signal(rng, (2, length)), signal(rng, (2, length), "complex64")
    check(lambda x, z: transforms(x, z, [length]), x=x, z=z)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("lengths", [[4, 5], [2, 3, 4], nightly([256, 3]), nightly([0, 2])], ids=str)
def test_more_dimensions(check, rng, lengths):
    """The real transforms crop their input."""
    shape = (2, *(length + 1 for length in lengths))
    x, z = (signal(rng, shape, dtype, len(lengths)) for dtype in ("float32", "complex64"))
    check(lambda x, z: transforms(x, z, lengths), x=x, z=z)


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("length", [nightly(6), nightly(512), nightly(700)])
def test_double_precision(check, rng, length):
    x, z = signal(rng, (length,), "float64"), signal(rng, (length,), "complex128")
    check(lambda x, z: transforms(x, z, [length]), x=x, z=z)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_lengths_that_change(check, rng):
    shapes = [(2, 9), (1, 64), (0, 5), (3, 1), (2, 0), (1, 128), (2, 129), (0, 200), (2, 9)]
    check_each(check, lambda z: tf.signal.fft(z), *({"z": signal(rng, shape, "complex64")} for shape in shapes))
    trials = ({"x": signal(rng, (2, 12)), "n": [n]} for n in (12, 5, 1, 20, 300))
    check_each(check, lambda x, n: [tf.signal.rfft(x, n), tf.signal.irfft(tf.complex(x, -x), n)], *trials)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic", precision="FP32")
def test_short_open_lengths_beside_a_large_mean(check):
    """All but the first frequency cancel, so any error in the basis shows."""
    check(lambda z: tf.signal.fft2d(z), z=np.full((3, 4, 4), 100, "complex64"))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("length", [nightly(6), 256])
def test_empty_batch(check, rng, length):
    check(lambda x, z: transforms(x, z, [length]), x=signal(rng, (0, length)), z=signal(rng, (0, length), "complex64"))


@pytest.mark.grid(shapes="dynamic")
def test_unknown_rank(check, rng):
    check.options(shapes={"x": None})(lambda x: ops.RFFT(input=x, fft_length=[4]), x=signal(rng, (2, 3, 5)))


def test_bad_lengths(check, rng):
    def rfft(x, n):
        return ops.RFFT(input=x, fft_length=n)

    check.raises("shorter than fft_length", rfft, x=signal(rng, (2, 3)), n=[4])
    check.raises("must be positive", rfft, x=signal(rng, (2, 3)), n=[-1])


@pytest.mark.nightly
@pytest.mark.parametrize("length", [nightly(100), 256])
def test_stft_and_back(check, rng, length):
    def features(x):
        spectra = tf.signal.stft(x, 100, 50, length, pad_end=True)
        return spectra, tf.signal.inverse_stft(spectra, 100, 50, length)

    check(features, x=rng.tensor((2, 420), low=-0.1, high=0.1))


@pytest.mark.nightly
def test_cosine_transforms_and_mel_features(check, rng):
    def features(x):
        return [
            [tf.signal.dct(x, kind, norm="ortho" if kind > 1 else None) for kind in (1, 2, 3, 4)],
            tf.signal.idct(x, n=30),
            tf.signal.mfccs_from_log_mel_spectrograms(x),
            keras.layers.MelSpectrogram(128, 32, num_mel_bins=8, power_to_db=False)(x),
        ]

    check.options(shapes={"x": [None, 300]} if check.shapes == "dynamic" else {})(features, x=signal(rng, (2, 300)))


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("samples", [700, nightly(100)])
def test_audio_spectrogram(check, rng, samples):
    def spectrograms(x):
        return [
            ops.AudioSpectrogram(input=x, window_size=size, stride=stride, magnitude_squared=squared)
            for size, stride, squared in [(200, 160, True), (5, 7, False)]
        ]

    check(spectrograms, x=rng.tensor((samples, 2), low=-0.1, high=0.1))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_mfcc(check, rng):
    def cepstra(x, rate):
        return [
            ops.Mfcc(spectrogram=x, sample_rate=16000),
            ops.Mfcc(
                spectrogram=x,
                sample_rate=rate,
                lower_frequency_limit=300,
                upper_frequency_limit=11025,
                filterbank_channel_count=9,
                dct_coefficient_count=9,
            ),
        ]

    check(cepstra, x=rng.tensor((2, 3, 257), low=0), rate=22050)


def test_bad_mfcc(check, rng):
    def mfcc(x, rate):
        return ops.Mfcc(spectrogram=x, sample_rate=rate)

    check.raises("positive sample rate", mfcc, x=rng.tensor((1, 2, 9), low=0), rate=0)
    check.refuses("above half the sample rate", mfcc, x=rng.tensor((1, 2, 9), low=0), rate=4000)
