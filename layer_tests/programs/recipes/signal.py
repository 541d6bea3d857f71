"""Fourier transforms, audio features and quantization."""

from ..draft import Unsuitable
from .table import ANY_RANK, COMPLEX, FLOAT32, MATRICES, MATRIX, Recipe


def real_transform(g, x):
    count = int(g.op_name[-2]) if g.op_name.endswith("D") else 1
    if count > x.rank:
        raise Unsuitable
    lengths = [g.dim(x, axis) for axis in range(-count, 0)]
    # TensorFlow crashes on a length of 0, and reads past the end of an empty input.
    padded = g.Pad(x, [[0, int(axis >= x.rank - count)] for axis in range(x.rank)])
    return g.op(padded, [length + 1 for length in lengths])


def mfcc(g, x):
    return g.op(g.Exp(g.tensor("float32", (1, 2, 64))), 16000, filterbank_channel_count=6, dct_coefficient_count=3)


def fake_quant(g, x):
    limits = g.pick((-1.3, 2.1), (0.0, 6.0))
    if g.op_name.endswith("Channel"):
        limits = [g.Fill([g.dim(x, -1)], limit) for limit in limits]
    return g.op(x, *limits, g.pick(4, 8), g.flip())


def quantize_and_dequantize(g, x):
    return g.op(x, -1.3, 2.1, num_bits=g.pick(4, 8), range_given=True, narrow_range=g.flip())


def round_trip(g, x):
    mode, dtype = g.pick("MIN_COMBINED", "SCALED"), g.pick("qint8", "quint8")
    call = f"ops.QuantizeV2(input={x}, min_range=-1.3, max_range=2.1, T=tf.{dtype}, mode={mode!r})"
    return g.let(f"ops.Dequantize(**dict(zip(['input', 'min_range', 'max_range'], {call})), mode={mode!r})")


RECIPES = [
    Recipe("FFT IFFT FFT2D IFFT2D FFT3D IFFT3D", COMPLEX, MATRICES, lambda g, x: g.op(x), 0.2),
    Recipe("RFFT RFFT2D RFFT3D", FLOAT32, MATRICES, real_transform, 0.3),
    Recipe("IRFFT IRFFT2D IRFFT3D", COMPLEX[:1], MATRICES, real_transform, 0.2),
    Recipe("AudioSpectrogram", FLOAT32, MATRIX, lambda g, x: g.op(x, g.between(2, 5), g.between(1, 3), g.flip()), 0.2),
    Recipe("Mfcc", FLOAT32, MATRIX, mfcc, 0.1),
    Recipe("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars", FLOAT32, ANY_RANK, fake_quant, 0.5),
    Recipe("FakeQuantWithMinMaxVarsPerChannel", FLOAT32, MATRICES, fake_quant, 0.3),
    Recipe(
        "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
        FLOAT32,
        ANY_RANK,
        quantize_and_dequantize,
        0.2,
    ),
    Recipe("QuantizeV2 Dequantize", FLOAT32, ANY_RANK, round_trip, 0.2),
]
