"""Ops that put elements in another order, and those on diagonals."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly


def hidden(band):
    """TensorFlow's shape rule for MatrixSetDiag rejects a band of known rank unless the whole matrix is known."""
    return tf.compat.v1.placeholder_with_default(band, None)


def reordered(x, lengths, shift, axis):
    return [
        tf.raw_ops.ReverseV2(tensor=x, axis=[0, -1]),
        tf.reverse(x, [axis]),
        tf.raw_ops.ReverseSequence(input=x, seq_lengths=lengths, seq_dim=1, batch_dim=0),
        tf.reverse_sequence(tf.transpose(x), lengths, seq_axis=1, batch_axis=2),
        tf.raw_ops.Roll(input=x, shift=[1, -7, 2], axis=[0, -1, 2]),
        tf.roll(x, shift, axis),
    ]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    "dtype",
    [
        "float32",
        nightly("int8"),
        nightly("int64"),
        nightly("float16"),
        nightly("bool"),
        nightly("complex64"),
        nightly("string"),
    ],
)
def test_reverse_and_roll(check, rng, dtype):
    def build(x, **others):
        return reordered(x, **others), tf.raw_ops.Reverse(tensor=x, dims=[False, True, False])

    check(build, x=rng.tensor((3, 4, 2), dtype), lengths=np.int64([4, 0, 2]), shift=-5, axis=-2)


def test_the_old_reverse_needs_a_row(check, rng):
    check.raises("has no rows", lambda x: tf.raw_ops.Reverse(tensor=x, dims=[False, True]), x=rng.tensor((0, 2)))


@pytest.mark.nightly
def test_empty_batch(check, rng):
    check(reordered, x=rng.tensor((0, 4, 2)), lengths=np.int32([]), shift=3, axis=0)


@pytest.mark.nightly(target="onnx", shapes="static")
@pytest.mark.nightly(target="openvino", shapes="dynamic")
@pytest.mark.parametrize("batch", [2, nightly(0)])
def test_blocks_and_permutations(check, rng, batch):
    def build(x, order):
        return [
            tf.raw_ops.SpaceToDepth(input=x, block_size=3),
            tf.raw_ops.DepthToSpace(input=x, block_size=2),
            tf.raw_ops.InvertPermutation(x=order),
        ]

    check(build, x=rng.tensor((batch, 3, 6, 8)), order=rng.permutation(batch * 4))


AFTER_A_SHUFFLE = {
    "nothing": lambda y: y,
    "convolution": lambda y: tf.nn.relu(tf.nn.conv2d(y, np.full((3, 3, 2, 4), 0.25, "float32"), 1, "SAME")),
    "pool": lambda y: tf.nn.max_pool2d(y, 2, 2, "VALID"),
    "arithmetic": lambda y: tf.tanh(y * [2.0, -1.0] + [0.5, 3.0]),
    "sizes": lambda y: [tf.shape(y), tf.reduce_mean(y, [1, 2])],
    "inverse": lambda y: tf.nn.space_to_depth(y, 2),
}


@pytest.mark.parametrize("after", [name if name == "convolution" else nightly(name) for name in AFTER_A_SHUFFLE])
@pytest.mark.parametrize(("batch", "block"), [(2, 2), nightly(1, 3)])
def test_pixels_that_a_convolution_shuffles(check, rng, after, batch, block):
    weights = (rng.integers(-4, 5, (3, 3, 3, 2 * block**2)) / 4).astype("float32")

    def build(x):
        features = tf.nn.relu(tf.nn.conv2d(x, weights, 1, "SAME") + 0.5)
        return AFTER_A_SHUFFLE[after](tf.nn.depth_to_space(features, block))

    check(build, x=rng.tensor((batch, 4, 6, 3)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    "case", [(2, "float32"), nightly((0, "float32")), nightly((2, "int64")), nightly((1, "complex64"))], ids=str
)
def test_diagonals(check, rng, case):
    def build(x, lower, fill):
        main = tf.raw_ops.MatrixDiagPart(input=x)
        band = tf.raw_ops.MatrixDiagPartV2(input=x, k=[-1, 2], padding_value=fill)
        return [
            tf.raw_ops.MatrixBandPart(input=x, num_lower=lower, num_upper=-1),
            tf.linalg.band_part(x, -1, 0),
            main,
            band,
            tf.raw_ops.MatrixDiag(diagonal=main),
            tf.raw_ops.MatrixSetDiag(input=x, diagonal=main[:, ::-1]),
            tf.raw_ops.MatrixDiagV2(diagonal=band, k=[-1, 2], num_rows=-1, num_cols=lower + 3, padding_value=fill),
            tf.raw_ops.MatrixSetDiagV2(input=x, diagonal=hidden(band[:, ::-1]), k=[-1, 2]),
            tf.raw_ops.Diag(diagonal=main),
            tf.raw_ops.DiagPart(input=tf.raw_ops.Diag(diagonal=main)),
        ]

    batch, dtype = case
    check = check.options(shapes={"x": (None, 3, 4)} if check.shapes == "dynamic" else {})
    check(build, x=rng.tensor((batch, 3, 4), dtype), lower=1, fill=rng.tensor((), dtype))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("align", ["RIGHT_LEFT", nightly("LEFT_RIGHT"), nightly("LEFT_LEFT"), nightly("RIGHT_RIGHT")])
def test_bands(check, rng, align):
    def build(x, y):
        for k in (1, (-2, 1), (1, 2), (-3, -2)):
            band = tf.raw_ops.MatrixDiagPartV3(input=y, k=k, padding_value=9.0, align=align)
            yield band
            yield tf.raw_ops.MatrixSetDiagV3(input=x, diagonal=hidden(band), k=k, align=align)
            yield tf.raw_ops.MatrixDiagV3(diagonal=band, k=k, num_rows=-1, num_cols=-1, padding_value=7.0, align=align)
        yield tf.linalg.diag(x, k=-1, num_cols=5, align=align)

    # TensorFlow's own shape rules for these ops fail on matrices of unknown size.
    check = check.options(shapes=dict.fromkeys("xy", (None, 4, 3)) if check.shapes == "dynamic" else {})
    check(lambda x, y: list(build(x, y)), x=rng.tensor((2, 4, 3)), y=rng.tensor((2, 4, 3)))


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [(2, 4, 3), (3, 3), (0, 2, 5)], ids=str)
def test_diagonals_of_any_size(check, rng, shape):
    def build(x):
        main = tf.linalg.diag_part(x)
        return main, tf.linalg.diag_part(x, k=(-1, 1)), tf.linalg.set_diag(x, -main), tf.linalg.diag(main)

    check(build, x=rng.tensor(shape))


BAD = {
    "long_sequence": ("length", lambda x, n: tf.reverse_sequence(x, [1, n], seq_axis=1, batch_axis=0)),
    "negative_length": ("length", lambda x, n: tf.reverse_sequence(x, [1, -n], seq_axis=1, batch_axis=0)),
    "axis_twice": ("twice", lambda x, n: tf.reverse(x, [1, 3 - n])),
    "roll_axis": ("an axis", lambda x, n: tf.roll(x, 1, n)),
    "repeated_element": ("twice", lambda x, n: tf.math.invert_permutation([0, n - 4])),
    "large_element": ("permutation", lambda x, n: tf.math.invert_permutation([0, n])),
    "band": ("wider", lambda x, n: tf.linalg.band_part(x, n, 0)),
    "diagonal": ("outside the matrix", lambda x, n: tf.linalg.diag_part(x, k=3)),
    "blocks": ("multiple of 2", lambda x, n: tf.nn.space_to_depth(x[None, :, :, None], 2)),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_arguments(check, rng, case):
    check.raises(*BAD[case], x=rng.tensor((2, 3)), n=4)
