"""StableHLO's element-wise ops, on the operands for which XLA has rules of its own."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from common.gates import nightly
from common.jax_models import check_jax
from jax import lax
from jax.scipy import special

pytestmark = pytest.mark.grid(shapes="static")

EDGES = np.array([0, -0.0, 1, -1, 0.5, -2.5, 1e-6, 3, -30, 100, 255.5, 2**31, -1e10, np.inf, -np.inf, np.nan], "f4")
FUNCTIONS = (
    "abs sign neg floor ceil round is_finite sqrt rsqrt cbrt exp expm1 log log1p tanh erf asin acos sinh cosh asinh "
    "acosh atanh"
)
ACTIVATIONS = (
    "relu relu6 sigmoid softplus soft_sign silu log_sigmoid leaky_relu hard_sigmoid hard_silu hard_tanh elu celu selu "
    "gelu mish squareplus"
)


def pairs_of(values):
    return [each.ravel() for each in np.meshgrid(values, values)]


@pytest.mark.nightly(target="openvino")
def test_floats(check):
    def functions(x, y):
        angle = lax.clamp(-3.0, x, 3.0)
        return (
            [getattr(lax, name)(x) for name in FUNCTIONS.split()],
            [lax.sin(angle), lax.cos(angle), lax.tan(angle), jnp.round(x), lax.reduce_precision(x, 5, 10)],
            [x + y, x - y, x * y, x / y, x**y, lax.max(x, y), lax.min(x, y), lax.atan2(x, y), lax.rem(angle, 0.7)],
            [x >= y, x != y, jnp.where(x < y, x, 2.0), x.astype(bool), x.astype("int32"), x.astype("uint8")],
            lax.bitcast_convert_type(lax.select(x == x, x, y * 0 + 1).astype("int32"), "uint8"),
        )

    check_jax(check, functions, *pairs_of(EDGES))


@pytest.mark.parametrize("dtype", ["int32", *map(nightly, ["int8", "uint8", "int16", "uint16", "uint32"])])
def test_integers_never_raise(check, dtype):
    """Division by zero, the least number by -1, and shifts past the width."""

    def arithmetic(x, y):
        shifts = lax.shift_left(x, y), lax.shift_right_logical(x, y), lax.shift_right_arithmetic(x, y)
        return lax.div(x, y), lax.rem(x, y), shifts, x & y, x | y, x ^ y, ~x, -x, lax.clz(x), lax.population_count(x)

    limits = np.iinfo(dtype)
    values = [0, 1, 3, 7, 8, 16, 31, 32, 100, limits.max, limits.min, *([-1, -7] if limits.min else [])]
    check_jax(check, arithmetic, *pairs_of(np.array(values, dtype)))


@pytest.mark.nightly
def test_floats_saturate(check):
    check_jax(check, lambda x: [x.astype(dtype) for dtype in ("int8", "int16", "uint16", "uint32")], EDGES)


@pytest.mark.nightly
def test_activations(check):
    def activations(x):
        return [getattr(jax.nn, name)(x) for name in ACTIVATIONS.split()], jax.nn.gelu(x, approximate=False)

    check_jax(check, activations, EDGES)


@pytest.mark.nightly
def test_formulas_that_are_nearly_activations(check, rng):
    def formulas(x, y):
        shifted = jnp.exp(x - y.max(-1, keepdims=True))
        variance = (x * x).mean(-1, keepdims=True) - jnp.square(y.mean(-1, keepdims=True))
        return (
            [2 / (1 + jnp.exp(-x)), 1 / (1 + jnp.exp(x)), jnp.where(x >= 0, x, 0.1 * y), jnp.where(x >= 0, x, -2 * x)],
            [jnp.minimum(jnp.maximum(x, 0), -1), jnp.maximum(x, 0.5), x.sum(1) / 3, x.sum(0, keepdims=True) / 4],
            [shifted / shifted.sum(-1, keepdims=True), jax.nn.softmax(x, 0), x * lax.rsqrt(variance + 9)],
        )

    check_jax(check, formulas, rng.tensor((3, 4), low=-2, high=2), rng.tensor((3, 4), low=-2, high=2))


@pytest.mark.nightly
@pytest.mark.parametrize("name", ["gammaln", "digamma", "ndtri", "log_ndtr", "i1", "zeta", "gammainc", "erfinv"])
def test_special_functions(check, rng, name):
    """JAX writes each as a long formula, and OpenVINO has too few registers to fuse some of them whole."""
    function, x = getattr(special, name), rng.tensor((12,), low=0.05, high=0.95)
    check_jax(check, lambda x: function(x + 2, x) if name in ("zeta", "gammainc") else function(x), x)


@pytest.mark.nightly
def test_random_numbers(check, rng):
    def draws(key, x):
        fixed = jax.random.PRNGKey(3)
        return [
            (jax.random.normal(each, x.shape), jax.random.permutation(each, x), jax.random.randint(each, (5,), 0, 9))
            for each in (key, fixed)
        ]

    check_jax(check, draws, np.array([4_000_000_000, 7], "uint32"), rng.tensor((6,)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_the_bits_of_a_constant_nan_of_open_size(check, rng):
    def neighbours(key, x):
        return (jnp.nextafter(x, 9.0) - x) * 2**24, jax.random.truncated_normal(key, -1.0, abs(x), x.shape)

    check_jax(check, neighbours, np.array([3, 7], "uint32"), rng.tensor((3, 4)), symbolic=["_", "b, _"])


@pytest.mark.nightly
def test_constants_that_are_read_as_text(check, rng):
    def scaled(x):
        half = x.astype(jnp.bfloat16)
        few, many = jnp.array([np.nan, -np.inf, 1e-3, 2], half.dtype), jnp.asarray(np.arange(120) / 7, half.dtype)
        return half * few, half[0] * many, x * np.array([1 + 2j, np.nan, -3e-5, 4j], "complex64"), x * 1j

    check_jax(check, scaled, rng.tensor((4,)))
