"""Pooling with its argmax, dilation, patches of volumes, and greedy CTC decoding.

Reached through TensorFlow's functions: ExtractVolumePatches.
"""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.images import each

ops = tf.raw_ops
CASES = [(2, "float32"), (0, "float32"), *map(nightly, (1, 1, 1), ("int32", "uint8", "float64"))]


def tied(rng, shape, dtype="float32"):
    x = rng.tensor(shape, "int32", 0, 4).astype(dtype)
    if dtype == "float32":
        x = rng.choice(np.float32([-2, -1, 0, 1, 1, np.nan, -np.inf]), shape)
    return x


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(("batch", "dtype"), CASES)
def test_argmax_and_dilation(check, rng, batch, dtype):
    def results(x, filters):
        same, valid = {"strides": each([2, 2]), "padding": "SAME"}, {"strides": each([1, 3]), "padding": "VALID"}
        return [
            ops.MaxPoolWithArgmax(input=x, ksize=each([3, 3]), **same),
            ops.MaxPoolWithArgmax(input=x, ksize=each([2, 2]), include_batch_in_index=True, **valid),
            ops.Dilation2D(input=x, filter=filters, rates=each([2, 1]), **same),
            ops.Dilation2D(input=x, filter=filters, rates=each([1, 1]), **valid),
        ][0 if batch else 2 :]  # TensorFlow pools no empty batch

    check(results, x=tied(rng, (batch, 5, 6, 2), dtype), filters=rng.tensor((3, 2, 2), dtype, 0, 3))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(("batch", "dtype"), CASES)
def test_volume_patches(check, rng, batch, dtype):
    check(
        lambda x: [tf.extract_volume_patches(x, each([2, 3, 2]), each([1, 2, 3]), pads) for pads in ("SAME", "VALID")],
        x=rng.tensor((batch, 3, 4, 5, 2), dtype),
    )


def test_what_does_not_fit(check, rng):
    def dilated(x, filters):
        return ops.Dilation2D(input=x, filter=filters, rates=each([1, 1]), strides=each([1, 1]), padding="VALID")

    check.raises("larger than the image", dilated, x=rng.tensor((1, 1, 4, 2)), filters=rng.tensor((3, 1, 2)))
    check.raises("wrong shape", dilated, x=rng.tensor((1, 4, 4, 2)), filters=rng.tensor((3, 1, 1)))


def greedy(x, lengths, **attrs):
    return ops.CTCGreedyDecoder(inputs=x, sequence_length=lengths, **attrs)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("lengths", [[9, 4, 0], [0, 0, 0]], ids=str)
def test_ctc_greedy_decoder(check, rng, lengths):
    def decoded(x, lengths):
        return [greedy(x, lengths, merge_repeated=True), greedy(x, lengths, blank_index=1)]

    check(decoded, x=np.floor(rng.tensor((9, 3, 4), low=0, high=3)), lengths=lengths)


def test_bad_ctc_data(check, rng):
    check.raises("longer than", greedy, x=rng.tensor((2, 1, 3)), lengths=[3])
    check.raises("wrong shape", greedy, x=rng.tensor((2, 2, 3)), lengths=[1])
    check.raises("blank_index", lambda **inputs: greedy(**inputs, blank_index=3), x=rng.tensor((2, 1, 3)), lengths=[1])
