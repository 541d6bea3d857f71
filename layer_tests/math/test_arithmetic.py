"""Casts, arithmetic, comparisons, logic and bits."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common import COMPLEX_TYPES, FLOAT_TYPES, INTEGER_TYPES, numbers
from common.gates import nightly

COMPARISONS = ["Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual", "Maximum", "Minimum"]
FLOAT_OPS = ["Add", "AddV2", "Sub", "Mul", "Div", "RealDiv", "DivNoNan", "MulNoNan", "SquaredDifference", "Pow"]
FLOAT_OPS += ["Xdivy", "Xlogy", "Xlog1py", "Atan2", *COMPARISONS]
BITS = ["BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"]
DIVISIONS = ["FloorDiv", "FloorMod", "TruncateDiv", "Div"]


def each(names):
    return lambda x, y: {name: getattr(tf.raw_ops, name)(x=x, y=y) for name in names}


def xnnpack_log(x):
    from ai_edge_litert.interpreter import Interpreter
    from common.lite_files import Fed, one_op

    contents, _ = one_op("LOG", [Fed(np.float32([x]))])
    interpreter = Interpreter(model_content=contents)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.float32([x]))
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).item()


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_float_edge_values(check, request):
    sizes = [0, 1e-10, 0.5, 1, 2, 3, 7.3, 1e10, np.inf]
    pairs = numbers.every_pair(np.float32([*sizes, *np.negative(sizes), -0.0, np.nan]))
    check(each([name for name in FLOAT_OPS if name != "Xlog1py"]), **pairs)
    # The reference kernels clip 1 + infinity, so only XNNPACK can have the answer.
    if request.config.getoption("lite") and np.isfinite(xnnpack_log(np.inf)):
        request.applymarker(pytest.mark.xfail(reason="without AVX-512, XNNPACK's logarithm of infinity is finite"))
    check(each(["Xlog1py"]), **pairs)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_float_types(check, rng, dtype):
    x, y = ((rng.integers(-8, 8, shape) / 2 + 0.25).astype(dtype) for shape in [(3, 1, 4), (5, 4)])
    check(each([*FLOAT_OPS, "FloorDiv", "FloorMod"]), x=x, y=y)


@pytest.mark.nightly
@pytest.mark.parametrize("shapes", [((), ()), ((0, 3), (3,)), ((2, 1), (0,))], ids=str)
def test_scalars_and_empty_tensors(check, rng, shapes):
    def both(x, y, i, j):
        return each([*FLOAT_OPS, "FloorMod"])(x, y), each([*DIVISIONS, "Pow", *BITS])(i, j)

    floats, integers = ([rng.tensor(s, dtype, 1, 9) for s in shapes] for dtype in ("float32", "int32"))
    check(both, x=floats[0], y=floats[1], i=integers[0], j=integers[1])


def test_shapes_that_do_not_broadcast(check, rng):
    check.raises(
        "(?i)broadcast|Eltwise shape infer.*mismatch", tf.raw_ops.AddV2, x=rng.tensor((2, 3)), y=rng.tensor((2,))
    )


@pytest.mark.nightly
def test_nan_beside_a_constant(check):
    def bounded(x):
        return tf.maximum(x, 1.0), tf.minimum(1.0, x), tf.minimum(tf.maximum(x, 0.0), 6.0), tf.maximum(x, np.nan)

    check(bounded, x=numbers.floats())


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_whole_quotients_stay_whole(check):
    def steps(x, y):
        quotient = x / y
        rounded = tf.floor(quotient), tf.math.ceil(x / 41), tf.cast(quotient, tf.int32), tf.round(x / (y * 2))
        return each(["FloorDiv", "TruncateDiv"])(x, y), rounded, quotient >= 7, tf.equal(y / y, 1)

    divisors = np.arange(1, 130, dtype="float32")
    check(steps, x=np.arange(-40, 40, dtype="float32")[:, None] * divisors, y=divisors)


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_float_remainders(check, rng):
    def remainders(x, y):
        return each(["FloorMod", "Mod", "TruncateMod"])(x, y), x % 0.1, x % 60, x % -2, x % 1

    x = np.float32(
        [0, 1, -1, 0.3, 6, 1.7e9, -1.7e9, np.inf, np.nan, *rng.normal(size=40) * 10 ** rng.uniform(0, 9, 40)]
    )
    y = np.float32([0, 0.1, -0.1, 3, 60, 2 * np.pi, 1e30, np.inf, -np.inf, np.nan, *rng.uniform(0.1, 100, 20)])
    check.options(exact=True)(remainders, **numbers.every_pair(x, y))


@pytest.mark.grid(target="openvino", shapes="dynamic")
def test_float_remainder_of_a_huge_quotient_is_loud(check):
    check.refuses("quotient past 2", tf.raw_ops.FloorMod, x=np.float32([1e30]), y=np.float32([7]))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", [t if t in ("int8", "uint32", "int64") else nightly(t) for t in INTEGER_TYPES])
def test_integers_wrap(check, dtype):
    def ops(x, y):
        signed = [-x, tf.abs(x), tf.sign(x)] if dtype.startswith("int") else []
        return each(["AddV2", "Sub", "Mul", *COMPARISONS, *BITS])(x, y), tf.raw_ops.Invert(x=x), tf.square(x), signed

    check.options(split64=True)(ops, **numbers.every_pair(numbers.integers(dtype)))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", [t if t in ("int32", "uint32") else nightly(t) for t in INTEGER_TYPES])
def test_integer_division(check, rng, dtype):
    values = np.append(numbers.integers(dtype, 32 if "64" in dtype else None), rng.tensor((60,), dtype))
    names = [*DIVISIONS, "Mod", "TruncateMod"] if dtype in ("int32", "int64") else DIVISIONS
    x, y = numbers.every_pair(values, values[values != 0]).values()
    overflows = (x == values.min()) & (y.astype("int64") == -1)
    check(each(names), x=x[~overflows], y=y[~overflows])


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("op", ["FloorDiv", "FloorMod", "TruncateDiv", "TruncateMod"])
def test_integer_division_by_zero(check, op):
    check.raises("division by zero", each([op]), x=np.int32([4, 5]), y=np.int32([2, 0]))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_integer_power(check, dtype):
    def powers(x, y):
        return tf.raw_ops.Pow(x=x, y=y), x**0, x**1, x**5, 2**y

    exponents = [0, 1, 2, 3, 7] if dtype == "int64" else [0, 1, 2, 3, 7, 31, 100]
    check(powers, **numbers.every_pair(np.arange(-9, 10, dtype=dtype), np.array(exponents, dtype)))


@pytest.mark.grid(shapes="dynamic")
def test_negative_integer_power(check):
    check.raises("negative power", tf.raw_ops.Pow, x=np.int32([2, 2]), y=np.int32([1, -1]))


@pytest.mark.grid(shapes="dynamic")
def test_logic(check):
    def ops(x, y):
        return each(["LogicalAnd", "LogicalOr", "Equal", "NotEqual"])(x, y), tf.raw_ops.LogicalNot(x=x)

    check(ops, **numbers.every_pair(np.array([False, True])))


@pytest.mark.grid(shapes="static")
def test_incompatible_shapes_may_be_unequal(check, rng):
    def ops(x, y):
        return [op(x=x, y=y, incompatible_shape_error=False) for op in (tf.raw_ops.Equal, tf.raw_ops.NotEqual)]

    check(ops, x=rng.tensor((2,)), y=rng.tensor((3,)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
def test_add_n_clip_and_approximate_equal(check, rng):
    def ops(x, low, high):
        bounds = [(low, high), (low[0], high[0]), (low, 2.0), (-1.0, high), (0.0, 6.0), (-np.inf, 1.0)]
        return (
            [tf.raw_ops.AddN(inputs=terms) for terms in ([x], [x, low, high])],
            [tf.raw_ops.ClipByValue(t=x, clip_value_min=a, clip_value_max=b) for a, b in bounds],
            tf.raw_ops.ClipByValue(t=tf.cast(low, tf.int32), clip_value_min=-1, clip_value_max=2),
            tf.raw_ops.ApproximateEqual(x=x, y=low, tolerance=1.5),
        )

    x = numbers.floats()
    check(ops, x=x, low=rng.tensor(x.shape), high=rng.tensor(x.shape))


@pytest.mark.grid(shapes="dynamic")
def test_add_n_does_not_broadcast(check, rng):
    check.raises("differ in shape", lambda x, y: tf.raw_ops.AddN(inputs=[x, y]), x=rng.tensor((3,)), y=rng.tensor((1,)))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("op", ["CheckNumerics", "CheckNumericsV2"])
def test_check_numerics(check, op):
    checked = partial(getattr(tf.raw_ops, op), message="logits")
    check(checked, tensor=np.float32([1, -3e38]))
    for bad in (np.nan, -np.inf):
        check.raises("NaN or infinity .logits", checked, tensor=np.float32([1, bad]))


CASTS = ["bool", *INTEGER_TYPES, *FLOAT_TYPES, *COMPLEX_TYPES]


def casts(targets):
    return lambda x: {dtype: tf.raw_ops.Cast(x=x, DstT=dtype) for dtype in targets}


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", [t if t in ("int64", "float32") else nightly(t) for t in CASTS])
def test_cast(check, rng, dtype):
    check(casts(CASTS), x=np.append(rng.tensor((20,), dtype, 0, 100), np.zeros(1, dtype)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("dtype", [t if t == "int32" else nightly(t) for t in INTEGER_TYPES])
def test_cast_wraps_integers(check, dtype):
    check.options(split64=True)(casts(["bool", *INTEGER_TYPES, "float32"]), x=numbers.integers(dtype))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_cast_rounds_towards_zero(check):
    check(casts(["bool", "int8", "int16", "int32", "int64"]), x=np.float32([0, -0.0, 0.5, -0.5, 1.9, -1.9, -127.5]))
    check(casts(["bool"]), x=numbers.floats())


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_cast_there_and_back(check, rng, dtype):
    ties = np.arange(2048, 2100) + 0.0
    x = np.float32([*numbers.floats(), *ties, 65519, 65520, 1e-6, 3e-8, *rng.normal(size=100)])
    check.options(exact=True)(lambda x: tf.cast(tf.cast(x, dtype), tf.float32), x=x)


@pytest.mark.grid(shapes="static")
def test_truncating_cast_is_refused(check, rng):
    check.refuses("truncates", partial(tf.raw_ops.Cast, DstT=tf.bfloat16, Truncate=True), x=rng.tensor((2,)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_a_reciprocal_beside_a_step_that_changes_nothing(check, rng):
    def products(x, y):
        ones = tf.ones([1, 1])
        return [-((-x * ones) * (1 / tf.exp(y))), -((1 / tf.cosh(y)) * (tf.sin(x) + 0 * ones)), x[0] * (ones / y[0])]

    check(products, x=rng.tensor((4, 8)), y=rng.tensor((4, 8), low=1, high=2))


@pytest.mark.nightly
def test_the_floor_of_a_product_with_a_reciprocal(check):
    """41 times the reciprocal of 41 is just below 1."""
    whole = np.arange(1, 200, dtype="float32")
    check(lambda x, y: tf.floor(x * (1 / y)), x=whole, y=whole)
