"""Products, convolutions, poolings, Fourier transforms and linear algebra."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from common.gates import nightly
from common.jax_models import check_jax
from jax import lax
from jax.scipy import linalg

convolve = partial(lax.conv_general_dilated, dimension_numbers=("NHWC", "HWIO", "NHWC"))


def check_on_images(check, rng, function):
    more = [(rng.tensor((1, 8, 9, 4)),)]
    check_jax(check, function, rng.tensor((2, 7, 6, 4)), symbolic=["b, h + 5, w + 3, _"], more=more)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_a_form_of_each(check, rng):
    kernel = rng.tensor((3, 2, 4, 6), "float16").astype("float32")  # which --fp16 does not round

    def layers(x):
        patch = x[:1, :4, :4]
        spectrum = jnp.fft.fft(lax.complex(patch, patch * 2))
        return (
            [convolve(x, kernel, (2, 2), "SAME"), lax.conv_transpose(x, kernel, (2, 2), "SAME")],
            [jnp.einsum("bhwc,bhvc->bvw", x, x), spectrum.real, spectrum.imag],
            jax.grad(lambda y: lax.reduce_window(y, -np.inf, lax.max, (1, 2, 2, 1), (1, 1, 2, 1), "SAME").sum())(patch),
        )

    check_on_images(check, rng, layers)


@pytest.mark.nightly
def test_convolutions(check, rng):
    kernel = rng.tensor((3, 2, 4, 6), "float16").astype("float32")  # which --fp16 does not round
    grouped = partial(convolve, rhs=kernel[:, :, :2], window_strides=(1, 1), feature_group_count=2)

    def convolutions(x):
        return (
            convolve(x, kernel, (1, 2), "VALID", rhs_dilation=(2, 1)),
            convolve(x, kernel, (2, 1), [(1, 1), (0, 2)], lhs_dilation=(2, 3)),
            grouped(x, padding=[(-1, 3), (4, 0)]),
            grouped(x, padding=[(1, 3), (0, 1)], lhs_dilation=(2, 3)),
            lax.conv_transpose(x, kernel[:1, :1], (2, 2), "SAME"),
            lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("HNWC", "WHIO", "CWNH")),
            convolve(jnp.concatenate([x, x * 2]), kernel, (1, 1), "SAME", batch_group_count=2),
        )

    check_on_images(check, rng, convolutions)


@pytest.mark.nightly
@pytest.mark.parametrize("heads", [1, 2, 4])
def test_attention(check, rng, heads):
    def attention(x):
        x = x[:, :, :4] / 9
        return [jax.nn.dot_product_attention(x, x[:, :, :heads], -x[:, :, :heads], is_causal=c) for c in (False, True)]

    check_jax(check, attention, rng.tensor((2, 5, 4, 3)), symbolic=["b, t, _, _"], more=[(rng.tensor((1, 1, 4, 3)),)])


@pytest.mark.nightly
def test_poolings(check, rng):
    def poolings(x):
        return (
            lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME"),
            lax.reduce_window(x, 0.0, lax.add, (1, 2, 3, 1), (1, 1, 2, 1), "SAME"),
            lax.reduce_window(x, np.inf, lax.min, (1, 2, 1, 2), (1, 1, 1, 1), "VALID"),
            lax.reduce_window((x * 9).astype("int32"), 0, lax.add, (1, 2, 2, 1), (1, 1, 1, 1), "SAME"),
            lax.reduce_window(x, 1.0, lax.mul, (1, 2, 2, 1), (1,) * 4, "VALID", (1, 2, 1, 1), (1, 1, 2, 1)),
        )

    check_on_images(check, rng, poolings)


@pytest.mark.nightly
def test_products_of_other_types_and_transforms(check, rng):
    def products(x):
        levels, half = x.astype("int8"), x.astype(jnp.bfloat16)
        return (
            jnp.matmul(levels, levels.mT, preferred_element_type="int32"),
            jnp.matmul(half, half.mT, preferred_element_type=half.dtype),
            (x > 0) @ (x > 0).mT,
            jnp.fft.irfft(jnp.fft.rfft(x) * 2),
            jnp.fft.ifft2(x[:, :4, :4] * 1j),
        )

    check_on_images(check, rng, products)


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("size", [2, nightly(6)])
def test_linear_algebra(check, rng, size):
    """TensorFlow cannot run these calls of LAPACK."""

    def factors(matrices, sides):
        return [
            (lax.linalg.lu(a)[:2], jnp.linalg.cholesky(a @ a.mT), linalg.solve_triangular(a, b, trans=1, lower=True))
            for a, b in [(matrices, sides), (matrices.astype("float64"), sides.astype("float64"))]
        ]

    def in_float32(*arrays):
        return jax.tree.map(lambda x: x.astype("float32"), factors(*arrays))

    matrices = (rng.tensor((2, size, size), low=-1, high=1) + 4 * np.eye(size)).astype("float32")
    with jax.enable_x64(True):
        check_jax(check, in_float32, matrices, rng.tensor((2, size, 3)))


@pytest.mark.nightly
def test_inverses_and_determinants(check, rng):
    def solved(a):
        return jnp.linalg.inv(a), jnp.linalg.slogdet(a), jnp.linalg.cholesky(-a), linalg.lu(a[0, :, :3])

    matrices = (rng.tensor((2, 5, 5), low=-1, high=1) + 4 * np.eye(5)[::-1]).astype("float32")
    check_jax(check, solved, matrices, symbolic=["b, ..."])
