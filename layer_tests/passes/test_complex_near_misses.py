"""Uses of complex numbers where treating both parts alike would be wrong."""

import numpy as np
import pytest
import tensorflow as tf


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_near_misses(check, rng):
    def build(z, x):
        pairs = tf.stack([x, -x], -1)
        return [
            tf.transpose(tf.math.conj(z)),
            tf.matmul(z, z, adjoint_a=True),
            tf.matmul(z, z, transpose_a=True),
            tf.pad(z, [[1, 0], [0, 1]], constant_values=1 - 2j),
            tf.reverse(z, [-1]),
            tf.reduce_sum(z, -1),
            tf.gather(z, [1, 0], axis=-1),
            tf.shape(z),
            tf.ones_like(z),
            tf.cast(x, tf.complex64) + 1j,
            tf.equal(z, tf.math.conj(z)),
            tf.equal(z, tf.complex(x, tf.math.imag(z))),
            tf.where(x > 0, z, 2j),
            tf.complex(x[:1], x[:, :1]),
            tf.complex(pairs[..., 1], pairs[..., 0]),
        ]

    z = rng.tensor((2, 2), "complex64")
    z[0, 0] = z[0, 0].real
    check(build, z=z, x=rng.tensor((2, 2)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_a_cast_to_bool_and_to_real(check):
    check(
        lambda z: (tf.cast(z, tf.bool), tf.cast(z, tf.float32), tf.cast(z, tf.int32)),
        z=np.complex64([0, 2j, -1.5, 3 + 1j]),
    )


def test_a_product_is_not_taken_part_by_part(check, rng):
    z = rng.tensor((3,), "complex64")
    check(lambda z: (tf.reduce_prod(z), tf.math.cumprod(z)), z=z)
    check.refuses("complex", lambda z: tf.math.unsorted_segment_prod(z, [0, 1, 0], 2), z=z)
