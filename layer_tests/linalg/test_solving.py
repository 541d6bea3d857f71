"""Inverses, determinants and linear systems."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

ops = tf.raw_ops
CASES = [((2, 1, 7, 7), "float32"), nightly((2, 2), "complex64")]
CASES += [nightly(shape, "float32") for shape in [(2, 3, 3), (0, 5, 5), (1, 1), (2, 0, 0), (40, 40)]]
CASES += [nightly((2, 6, 6), dtype) for dtype in ("float64", "complex64", "complex128")]


def regular(rng, shape, dtype):
    """Well conditioned, and with its large entries off the diagonal, so that rows are swapped."""
    spread = 1 / max(shape[-1], 1)
    return rng.tensor(shape, dtype, -spread, spread) + 2 * np.roll(np.eye(shape[-1], dtype=dtype), 1, 0)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(("shape", "dtype"), CASES, ids=str)
def test_general(check, rng, shape, dtype):
    def results(a, b):
        solved = ops.MatrixSolve(matrix=a, rhs=b, adjoint=True)
        return ops.MatrixInverse(input=a), solved, ops.MatrixDeterminant(input=a), ops.LogMatrixDeterminant(input=a)

    check(results, a=regular(rng, shape, dtype), b=rng.tensor((*shape[:-1], 2), dtype))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(("shape", "dtype"), CASES, ids=str)
def test_triangular(check, rng, shape, dtype):
    """The other triangle holds NaN, and is never read."""

    def results(a, b):
        return [
            ops.Cholesky(input=a),
            ops.MatrixTriangularSolve(matrix=a, rhs=b),
            ops.MatrixTriangularSolve(matrix=a, rhs=b, adjoint=True),
            ops.MatrixTriangularSolve(matrix=tf.linalg.matrix_transpose(a), rhs=b, lower=False),
        ]

    a = regular(rng, shape, dtype)
    a = np.where(np.tri(shape[-1], dtype=bool), a @ a.conj().swapaxes(-1, -2), np.nan)
    check(results, a=a, b=rng.tensor((shape[-1], 2), dtype))


SINGULAR = [np.arange(1, 10).reshape(3, 3), np.outer([3, 6, 1, 0, 5], [1, 2, 3, 4, 7])]


@pytest.mark.parametrize("matrix", SINGULAR, ids=["3", "5"])
def test_singular(check, matrix):
    a = np.float32([np.eye(len(matrix)), matrix])
    check.raises("not invertible", lambda a: tf.linalg.inv(a), a=a)
    # TensorFlow leaves the upper triangle of a failed factor unset.
    check(lambda a: [tf.linalg.slogdet(a), tf.linalg.det(a), tf.linalg.band_part(tf.linalg.cholesky(a), -1, 0)], a=a)


def test_shapes_that_do_not_fit(check, rng):
    check.raises("not square", ops.MatrixInverse, input=rng.tensor((2, 3)))
    check.raises("their rows", ops.MatrixSolve, matrix=rng.tensor((2, 2)), rhs=rng.tensor((3, 1)))
    check.raises("their batch", ops.MatrixSolve, matrix=rng.tensor((2, 2, 2)), rhs=rng.tensor((1, 2, 1)))
    check.raises("must be 3", ops.Cross, a=rng.tensor((2, 4)), b=rng.tensor((2, 4)))


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["float32", nightly("int32")])
def test_cross(check, rng, dtype):
    check(ops.Cross, a=rng.tensor((2, 4, 3), dtype, -9, 9), b=rng.tensor((2, 4, 3), dtype, -9, 9))


@pytest.mark.nightly
@pytest.mark.parametrize("k", [-1, [1], [-1, 2]], ids=str)
def test_diagonals_chosen_at_run_time(check, rng, k):
    def results(x, k):
        band = tf.linalg.diag_part(x, k=k)
        return (
            band,
            tf.linalg.set_diag(x, -band, k=k),
            ops.MatrixDiagV3(diagonal=band, k=k, num_rows=3, num_cols=4, padding_value=9.0),
        )

    check.options(shapes={"k": np.shape(k)})(results, x=rng.tensor((2, 3, 4)), k=k)


def test_a_band_that_turns_out_to_be_one_diagonal(check, rng):
    def band(x, k):
        return tf.linalg.diag_part(x, k=k)

    check.options(shapes={"k": [2]}).refuses("changes a rank", band, x=rng.tensor((3, 4)), k=[1, 1])
    check.options(shapes={"k": [1]}).raises("outside the matrix", band, x=rng.tensor((3, 4)), k=[4])
