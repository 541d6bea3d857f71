"""Numbers to strings and back."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.texts import random_texts, texts
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")
NOT_NUMBERS = ["", " ", "n/a", "1 2", "--1", "+-1", "+", "- 1", "1,5", "1_0", "٣", "1e", "e1", ".", "1.2.3", "1\0 "]


def each_alone(items):
    return [{"x": texts(["7", item])} for item in items]


@pytest.mark.nightly(target="openvino")
@dynamic
def test_printing(check, rng):
    def build(x, flag, y):
        return tf.as_string(x, width=6, fill="0"), tf.as_string(flag), tf.as_string(y, precision=2)

    floats = np.float32([0, -0.0, 0.125, 0.375, -0.004, 0.995, 99.999, 2**40, 1e-40, np.inf, -np.inf, np.nan])
    check(build, x=np.int32([0, -12, 345, 2**31 - 1, -(2**31)]), flag=[True, False], y=floats)


@dynamic
@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float32", "float16", "bool", "string"])
def test_widths_and_fills(check, rng, dtype):
    fills = ["", "0", "-", *([" ", "+", "#"] if "int" in dtype else [])]
    x = rng.tensor((30,), dtype)
    if x.dtype.kind == "f":
        x[:3] = np.nan, np.inf, -np.inf
    check(lambda x: [tf.as_string(x, width=width, fill=fill) for fill in fills for width in (-1, 11)], x=x)


@dynamic
@pytest.mark.nightly
@pytest.mark.parametrize("precision", [-1, 0, 1, 9])
def test_printing_floats(check, rng, precision):
    any_size = rng.standard_normal(3000) * 10.0 ** rng.integers(-12, 17, 3000)
    x = np.float32([*any_size, *np.arange(-200, 200) / 16, *np.arange(1, 300) / 128])
    check(lambda x: tf.as_string(x, precision=precision), x=x)


@dynamic
def test_formats_that_are_refused(check):
    check.refuses("'%e' is not supported", lambda x: tf.as_string(x, scientific=True), x=[1.5])
    check.refuses("'%f' is not supported for float64", tf.as_string, input=np.float64([1.5]))
    check.refuses("2..62 or more", lambda x: tf.strings.length(tf.as_string(x)), x=[1e30])


@dynamic
@pytest.mark.parametrize("dtype", ["int64", *map(nightly, ["int32", "uint32", "uint64"])])
def test_parsing_integers(check, rng, dtype):
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    drawn = rng.integers(least, greatest, 300, dtype) >> rng.integers(0, 30, 300).astype(dtype)
    odd = [least, least - 1, greatest, greatest + 1, 10**19, 10**20, 2**64 + 1, "+5", "-0", " 7\n", "0" * 40 + "12"]
    odd += [*NOT_NUMBERS, "1.0", "1e3", "0x10", "1-"]
    trials = [{"x": texts(list(map(str, drawn)))}, {"x": texts([])}, *each_alone(map(str, odd))]
    check = check.options(split64=True, bad_data=True, check_output=True)
    check_each(check, lambda x: tf.strings.to_number(x, dtype), *trials)


@dynamic
def test_parsing_floats(check, rng):
    floats = rng.integers(0, 2**32, 2000).astype(np.uint32).view(np.float32)
    good = [f"{x:.{digits}g}" for x, digits in zip(floats.tolist(), rng.integers(1, 10, 2000), strict=True)]
    odd = ["1e39", "-1e39", "1e-46", "3.4028235e38", "3.4028236e38", "1.4e-45", "1e999999999999", "-0", "0e99", ".5"]
    odd += ["5.", "+1E+2", " 1.5\t", "Inf", "-infinity", "NaN", "16777217", "16777219", "0." + "0" * 20 + "1e21"]
    odd += ["0" * 40 + "1", "1" * 31, "1" * 32, "1" + " " * 40, "infinit", "1e1.", "1e+", *NOT_NUMBERS]
    trials = [{"x": texts(good)}, {"x": texts([])}, *each_alone(odd)]
    check = check.options(exact=True, bad_data=True, check_output=True)  # OpenVINO compiles again after each raise
    check_each(check, lambda x: tf.strings.to_number(x), *trials)


@dynamic
@pytest.mark.parametrize("dtype", ["int32", nightly("int64"), nightly("float32")])
def test_parsing_random_strings(check, rng, dtype):
    """Most are no numbers. That is slow, since OpenVINO compiles again after each failure."""
    alphabet, count = {"int32": ("019+- ", 4), "int64": ("019+- ", 60), "float32": ("0159.e+-", 150)}[dtype]
    trials = each_alone(["1", *random_texts(rng, alphabet, count, 5)])
    check = check.options(split64=True, exact=True, bad_data=True)
    check_each(check, lambda x: tf.strings.to_number(x, dtype), *trials)


@dynamic
@pytest.mark.nightly
def test_floats_between_two_float32(check, rng):
    """As Python prints doubles, and those that lie on or beside the midpoint of two float32."""
    lower = rng.integers(0, 0x7F7FFFFF, 3000).astype(np.uint32)
    midpoints = (lower.view(np.float32).astype(float) + (lower + 1).view(np.float32)) / 2
    written = [*map(repr, rng.standard_normal(3000).tolist()), *(str(2**24 + n) for n in range(99))]
    written += [f"{x:.9g}" for x in midpoints.tolist()]
    check.options(tolerance=(0, 0))(lambda x: tf.strings.to_number(x), x=texts(written))


@dynamic
@pytest.mark.parametrize(
    ("text", "cause"), [("1.000000059604644775390625", "midpoint"), ("0x1p3", "no decimal number")]
)
def test_floats_that_cannot_be_read_fail(check, text, cause):
    check.refuses(cause, lambda x: tf.strings.to_number(x), x=[text])


@dynamic
@pytest.mark.nightly
def test_parsing_float64(check, rng):
    x = rng.standard_normal(500) * 10.0 ** rng.integers(-30, 30, 500)
    check(lambda x: tf.strings.to_number(x, tf.float64), x=texts(["0", "-1.5", "1e22", *map(repr, x.tolist())]))
