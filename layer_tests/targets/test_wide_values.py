"""64-bit values, which OpenVINO has no arithmetic for: exact or loud. ONNX is held to the same answers."""

import numpy as np
import pytest
import tensorflow as tf
from common import numbers
from common.gates import nightly

ON_OPENVINO = pytest.mark.grid(target="openvino", shapes="dynamic")
DYNAMIC = pytest.mark.grid(shapes="dynamic")
BOTH_SIGNS = pytest.mark.parametrize("dtype", ["int64", nightly("uint64")])
ID = 268756944155
CATALOGUE = np.int64([3, ID, -ID, 7])


def wide(rng, dtype, count=200):
    """Of every magnitude."""
    random = rng.integers(0, 2**64, count, "uint64").view(dtype) >> rng.integers(0, 64, count).astype(dtype)
    return np.append(numbers.integers(dtype), random)


@pytest.mark.nightly
def test_small_ids_and_sentinels_need_no_flag(check, rng):
    def ops(ids):
        end, least = np.iinfo("int64").max, np.iinfo("int64").min
        return (
            tf.strided_slice(ids, np.int64([1]), np.int64([end])),
            tf.reduce_min(tf.where(ids > 0, ids, end)),
            tf.reduce_max(tf.where(ids < 0, ids, least)),
            tf.clip_by_value(ids, least, end),
            (ids * 3 - 7) // 2,
            tf.reduce_sum(ids),
            tf.cumsum(ids),
            ids < 2**40,
            tf.cast(ids, tf.float32),
            tf.size(tf.gather(CATALOGUE, ids % 4)),
        )

    check(ops, ids=np.append(rng.tensor((9,), "int64", -(10**8), 10**8), [5, -5]))


@ON_OPENVINO
@pytest.mark.parametrize(
    ("dtype", "value"),
    [*(("int64", n) for n in (2**31, -(2**31) - 1, 2**32 + 1, -(2**63))), ("uint64", 2**31), ("uint64", 2**64 - 1)],
)
def test_input_that_does_not_fit(check, dtype, value):
    check.refuses("--split64 ids", lambda ids: tf.cast(ids, tf.float32), ids=np.array([1, value], dtype))


@ON_OPENVINO
def test_input_check_survives_optimisation(check):
    for function in (tf.identity, lambda input: input > 0, lambda input: tf.cast(input % 7, tf.int32)):
        check.options(index_checks=False).refuses("--split64 input", function, input=np.int64([ID]))


@ON_OPENVINO
def test_constant_that_does_not_fit(check):
    ids = np.int64([0, 1])
    check.refuses(f"(?s)table holding {ID}.*--split64 ", lambda ids: tf.gather(CATALOGUE, ids), ids=ids)
    check.refuses(f"(?s)constant holding {ID}.*--split64 ", lambda ids: ids + ID, ids=ids)
    check.refuses(f"(?s){ID}.*--split64 ", lambda ids: (ids, tf.constant(CATALOGUE)), ids=ids)
    check.refuses("(?s)compared with.*--split64 ids", lambda ids: tf.equal(ids, ID), ids=ids)


@ON_OPENVINO
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + x,
        lambda x: -x - x,
        lambda x: x * x,
        lambda x: x**3,
        lambda x: tf.bitwise.left_shift(x, 34),
        lambda x: tf.reduce_sum(x),
        lambda x: tf.reduce_prod(x),
        lambda x: tf.cumsum(x),
        lambda x: tf.matmul(x[None], x[:, None]),
        lambda x: tf.reduce_max(x[:0]),
        lambda x: tf.cast(tf.cast(x, tf.float32) * 4, tf.int64),
        lambda x: tf.cast(-x, tf.uint64),
        lambda x: tf.shape(x, tf.int64)[0] * 10**9,
    ],
    ids=["add", "sub", "mul", "pow", "shift", "sum", "prod", "cumsum", "matmul", "empty", "float", "unsigned", "size"],
)
def test_result_that_does_not_fit(check, function):
    check.refuses("32 bits", function, x=np.int64([2**30 + 5] * 4))


@pytest.mark.nightly
def test_a_float_that_is_the_least_int32(check):
    check(lambda x: tf.cast(x, tf.int64), x=np.float32([-(2.0**31), 2.0**31 - 128]))


@DYNAMIC
def test_hash_of_small_ids_needs_no_flag(check, rng):
    def crossed(x, y):
        return (x * 1000003 + y) % 5000, tf.bitwise.bitwise_xor(x * 0x5851F42D4C957F2D, y) % 1024

    check(crossed, x=rng.tensor((50,), "int64"), y=rng.tensor((50,), "int64"))


@pytest.mark.nightly(target="onnx")
@pytest.mark.parametrize("dtype", ["int64", "uint64", "float64"])
@pytest.mark.grid(shapes="dynamic")
def test_split_ports_are_moved_and_compared_exactly(check, rng, dtype):
    table = wide(rng, "int64", 5).view(dtype)

    def ops(x, y, picks):
        moved = tf.gather(x, picks), tf.concat([x, table], 0), tf.reshape(x, [-1, 1]), x[::-2], tf.stack([x, y], 1)
        return moved, tf.where(picks[0] > 2, x, y), tf.gather(table, picks), tf.equal(x[:, None], y), x != table[3]

    x = wide(rng, "int64", 5).view(dtype)
    if dtype == "float64":
        x = np.append(x, [0.0, -0.0, np.nan, np.inf, 0.1, np.nextafter(0.1, 1)])
        x, table = (array[(array == 0) | ~(np.abs(array) < 1e-300)] for array in (x, np.append(table, x)))
    check.options(split64=True)(ops, x=x, y=rng.permutation(x), picks=rng.indices((6,), 5))


@DYNAMIC
@BOTH_SIGNS
def test_arithmetic_on_split_ports(check, rng, dtype):
    def ops(x, y):
        extremes = tf.reduce_max(x), tf.reduce_min(y, keepdims=True), tf.argmax(x), tf.maximum(x, y), x < y, x >= y
        counts = tf.bitwise.bitwise_and(y, 63)
        return x + y, x - y, x * y, tf.bitwise.left_shift(x, counts), tf.bitwise.right_shift(x, counts), extremes

    x = wide(rng, dtype)
    check.options(split64=True)(ops, x=x, y=rng.permutation(x))


@pytest.mark.nightly(target="openvino")
@DYNAMIC
@pytest.mark.parametrize("base", [0, -(2**32), 400 * 2**32], ids=["small", "negative", "timestamps"])
def test_extremes_within_one_high_word(check, rng, base):
    def ops(x, y):
        reductions = [[reduce(x, axis) for axis in (None, 0, 1)] for reduce in (tf.reduce_max, tf.reduce_min)]
        singles = tf.maximum(x[0, 0], x[0, 1]), tf.minimum(x[0, :1], x[0, 1:2])
        return tf.maximum(x, y), tf.minimum(x, y), tf.clip_by_value(x, x[0, 0], x[0, 1]), reductions, singles

    x, y = base + rng.integers(2**32, size=(2, 5, 18))
    x[0, :2] = base + 1, base + 2**31
    check.options(split64=True)(ops, x=x, y=y)


@pytest.mark.nightly
@DYNAMIC
@BOTH_SIGNS
def test_buckets_of_a_split_id(check, rng, dtype):
    table = rng.tensor((1000, 2))

    def ops(ids, buckets):
        divisors = [1, 2, 7, 10**6 + 3, 2**31 - 1, 2**40, buckets]
        return [(ids % n, ids // n) for n in divisors], tf.gather(table, tf.cast(ids % 1000, tf.int64))

    ids = wide(rng, dtype, 2000)
    buckets = np.maximum(rng.integers(1, 2**31, ids.size) >> rng.integers(0, 31, ids.size), 1).astype(dtype)
    check.options(split64=True)(ops, ids=ids, buckets=buckets)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_lookup_by_bucket_splits_the_input_only(check, rng):
    def lookup(ids, table):
        return tf.gather(table, ids % tf.shape(table, tf.int64)[0]), ids % 10

    check.options(split64=["ids"])(lookup, ids=CATALOGUE, table=rng.tensor((11, 2)))


@pytest.mark.nightly
@DYNAMIC
def test_split_values_pass_through_branches_and_loops(check):
    def ops(ids, iterations):
        grown = tf.while_loop(lambda i, _: i < iterations, lambda i, x: (i + 1, x * 31 + ids), (0, tf.zeros_like(ids)))[
            1
        ]
        return grown, tf.cond(iterations > 1, lambda: ids, lambda: tf.ones_like(ids))

    check.options(split64=True)(ops, ids=CATALOGUE, iterations=np.int32(3))


@ON_OPENVINO
def test_other_arithmetic_on_split_ports_is_refused(check):
    split = check.options(split64=True)
    for function in (tf.reduce_sum, tf.reduce_prod, lambda x: x % (10**12), lambda x: tf.cast(x, tf.float64)):
        split.refuses("(?s)split input 'x.*node: ", lambda x, f=function: f(x), x=CATALOGUE)
    split.refuses("(?s)split input 'x.*node: ", lambda x: x * 2, x=np.float64([0.1]))
    for divisor in (-3, 2**32 + 3):
        split.refuses("is divided by", lambda x, y: x % y, x=CATALOGUE, y=np.int64(divisor))


@ON_OPENVINO
def test_split_index_past_32_bits_is_out_of_range(check, rng):
    check.options(split64=True).raises("an index", tf.gather, params=rng.tensor((3,)), indices=np.int64([2**32 + 1]))


@pytest.mark.grid(shapes="dynamic")
def test_int32_is_exact_over_its_whole_range(check, rng):
    def ops(x):
        divisors = [3, 7, -7, 1000, 4096, 2**24 + 1, 2**31 - 1, -(2**31)]
        rows = tf.stack([x, tf.bitwise.bitwise_xor(x, 1)], 1)
        return [(x // n, x % n) for n in divisors], tf.maximum(x, 2**30 + 1), tf.reduce_max(rows, 1)

    check(ops, x=np.append(numbers.integers("int32"), rng.tensor((5000,), "int32")))


@ON_OPENVINO
def test_float64_infinity(check):
    x = np.float64([1, np.inf, -np.inf, np.nan])
    check(lambda x: (tf.math.is_inf(x), 1 / x, tf.cast(x, tf.float32)), x=x)
    check.refuses("is infinite in float32", lambda x: -x, x=x)


@pytest.mark.grid(target="openvino", shapes="dynamic")
@pytest.mark.parametrize("check_output", [True, nightly(False)])
def test_a_wide_input_is_named_although_an_operator_fails_first(check, check_output):
    """Cut to 32 bits, the second is among the first, so fewer of those are left."""

    def build(x, y, count):
        left = tf.raw_ops.ListDiff(x=x, y=y)[0]
        return tf.while_loop(lambda i, _: i < count, lambda i, a: (i + 1, a + y), (0, left))[1]

    inputs = {"x": np.int64([1, 2, 3]), "y": np.int64([2**32 + 1, 7, 8]), "count": 2}
    check.options(check_output=check_output).refuses("needs --split64 y", build, **inputs)
