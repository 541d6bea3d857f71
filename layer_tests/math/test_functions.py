"""Functions of real and complex numbers, and activations."""

import numpy as np
import pytest
import tensorflow as tf
from common import numbers
from common.gates import nightly

UNARY = [
    "Abs", "Neg", "Sign", "Square", "Reciprocal", "Inv", "Floor", "Ceil", "Round", "Rint", "IsNan", "IsInf", "IsFinite",
    "Sqrt", "Rsqrt", "Exp", "Expm1", "Log", "Log1p", "Erf", "Erfc", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan",
    "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Sigmoid",
]  # fmt: skip
ACTIVATIONS = ["Relu", "Relu6", "Elu", "Selu", "LeakyRelu", "Softplus", "Softsign"]
COMPLEX = [
    "Neg", "Sign", "Square", "Reciprocal", "Sqrt", "Rsqrt", "Exp", "Expm1", "Log", "Log1p", "Sin", "Cos", "Tan",
    "Sinh", "Cosh", "Tanh", "Sigmoid",
]  # fmt: skip


def named(names, **inputs):
    return {name: getattr(tf.raw_ops, name)(**inputs) for name in names}


def all_functions(x):
    names = [name for name in UNARY if name != "Rint" or x.dtype.size > 2]
    return named(names, x=x) | named(ACTIVATIONS, features=x)


@pytest.mark.nightly(target="onnx", shapes="dynamic")
@pytest.mark.nightly(target="openvino", shapes="static")
def test_edge_values(check):
    check(all_functions, x=numbers.floats())


@pytest.mark.grid(target="onnx", shapes="dynamic")
def test_edge_values_in_float64(check):
    def functions(x):
        # TensorFlow's own float64 Erf gives NaN once x * x overflows.
        return all_functions(x) | {"Erf": tf.math.erf(tf.clip_by_value(x, -1e100, 1e100))}

    check(functions, x=np.append(numbers.floats("float64"), [710.0, -710.0, 1e200, -1e200, 1e-200]))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_types(check, rng, dtype):
    # Eighths are the same numbers in every type.
    check(all_functions, x=(rng.integers(-16, 16, (3, 7)) / 4 + 0.125).astype(dtype))


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (5, 67)], ids=str)
def test_shapes(check, rng, shape):
    check(all_functions, x=rng.tensor(shape))


@pytest.mark.nightly
def test_unknown_rank(check, rng):
    check.options(shapes={"x": None})(all_functions, x=rng.tensor((2, 3)))


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_small_results_keep_their_digits(check, dtype):
    """The logarithm turns a relative error into an absolute one, which the tolerance sees."""

    def logarithms(tiny, large):
        near_zero = named(["Expm1", "Log1p", "Erf", "Tanh", "Sinh", "Asinh", "Atanh", "Atan", "Asin"], x=tiny)
        tails = {"Erfc": tf.math.erfc(large / 8), "Softplus": tf.nn.softplus(-large), "Sigmoid": tf.sigmoid(-large)}
        return {name: tf.math.log(y) for name, y in (near_zero | tails).items()}

    check(logarithms, tiny=np.geomspace(1e-20, 0.5, 200).astype(dtype), large=np.linspace(0, 70, 200).astype(dtype))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_leaky_relu_slopes(check):
    check(lambda x: [tf.raw_ops.LeakyRelu(features=x, alpha=alpha) for alpha in (0.0, 2.0, -1.0)], x=numbers.floats())


@pytest.mark.nightly
def test_constants_are_folded_as_tensorflow_computes_them(check):
    check(
        lambda x: {n: tf.cast(y, x.dtype) + x for n, y in all_functions(tf.constant(numbers.floats())).items()},
        x=np.float32(0),
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["complex64", nightly("complex128")])
def test_complex(check, rng, dtype):
    def functions(x, y):
        part = x.dtype.real_dtype
        binary = ["AddV2", "Sub", "Mul", "RealDiv", "Div", "DivNoNan", "MulNoNan", "Pow", "SquaredDifference", "Equal"]
        return {
            **named(COMPLEX, x=x),
            **named([*binary, "Xdivy", "Xlogy"], x=x, y=y),
            **named(["Real", "Imag", "Angle"], input=x, Tout=part),
            "Conj": tf.raw_ops.Conj(input=x),
            "ComplexAbs": tf.raw_ops.ComplexAbs(x=x, Tout=part),
            "Complex": tf.raw_ops.Complex(real=tf.math.imag(x), imag=tf.math.real(y)[0], Tout=x.dtype),
        }

    check(functions, x=rng.tensor((3, 5), dtype, -1.4, 1.4), y=rng.tensor((5,), dtype, -1.4, 1.4))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_complex_edges(check):
    def functions(x):
        finite = tf.math.divide_no_nan(x, x)
        return tf.abs(x), tf.math.angle(x), tf.sqrt(x), tf.sign(x), finite, tf.cast(x, tf.float32), tf.cast(x, tf.bool)

    parts = numbers.every_pair(np.float32([0, -0.0, 1, -4, 1e-15, 1e15]))
    check(functions, x=np.stack([parts["x"], parts["y"]], -1).view(np.complex64)[..., 0])


@pytest.mark.grid(shapes="static")
def test_unsupported_complex_function_is_refused(check, rng):
    check.refuses("'asin' of complex numbers", tf.raw_ops.Asin, x=rng.tensor((2,), "complex64"))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_a_fine_sweep(check):
    """Random values seldom meet the places where an approximation is worst."""
    names = ["Asin", "Acos", "Atan", "Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Asinh", "Atanh", "Erf", "Exp"]
    check(lambda x: named(names, x=x), x=np.linspace(-0.999, 0.999, 4001, dtype="float32"))
