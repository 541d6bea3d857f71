"""If, Case and their stateless forms."""

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")


def traced(function, *like):
    return tf.function(function).get_concrete_function(*(tf.TensorSpec(x.shape, x.dtype) for x in like))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="dynamic")
@pytest.mark.parametrize("op", ["If", "StatelessIf"])
def test_if(check, rng, op):
    def build(flag, x, y):
        then, otherwise = traced(lambda x, y: (x + y, x, x), x, y), traced(lambda x, y: (x * y, y[:1], x), x, y)
        branch = getattr(tf.raw_ops, op)
        return branch(cond=flag, input=[x, y], Tout=[tf.float32] * 3, then_branch=then, else_branch=otherwise)

    check_each(
        check, build, *({"flag": f, "x": rng.tensor((3, 2)), "y": rng.tensor((3, 2))} for f in (True, False, True))
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("op", ["Case", "StatelessCase"])
def test_case_takes_the_last_branch_out_of_range(check, rng, op):
    def build(index, x):
        branches = [traced(lambda x, k=k: x * k, x) for k in (2.0, 3.0, 4.0, 5.0, 6.0)]
        return getattr(tf.raw_ops, op)(branch_index=index, input=[x], Tout=[tf.float32], branches=branches)

    check_each(check, build, *({"index": index, "x": rng.tensor((3,))} for index in range(-2, 7)))


@dynamic
def test_truth_of_other_types(check):
    def build(**feeds):
        return [tf.raw_ops.ToBool(input=x) for x in feeds.values()]

    true = {"number": 2, "real": np.nan, "vector": np.int32([0])}
    check_each(check, build, true, {"number": 0, "real": 0.0, "vector": np.int32([])})


@pytest.mark.nightly
def test_nested_with_constants_and_empty_results(check, rng):
    def build(a, b, x):
        def inner():
            return tf.cond(b, lambda: (x[:0], 1), lambda: (tf.constant([[1.0, 2.0]]), 2))

        return tf.cond(a, inner, lambda: (tf.concat([x, x], 0), 3))

    check_each(check, build, *({"a": a, "b": b, "x": rng.tensor((3, 2))} for a in (True, False) for b in (True, False)))


@pytest.mark.nightly
@dynamic
def test_two_branches_feed_two_concats(check, rng):
    def build(a, b, x, y):
        first = tf.cond(a, lambda: (x + 1, y * 2), lambda: (x[:1], y[1:]))
        second = tf.cond(b, lambda: (y - 1, x * 3), lambda: (y[:2], x[2:]))
        return [tf.concat(pair, 0) for pair in zip(first, second, strict=True)]

    flags = [(True, True), (False, True), (True, False), (False, False), (True, True)]
    trials = [{"a": a, "b": b, "x": rng.tensor((3 + n,)), "y": rng.tensor((9 - n,))} for n, (a, b) in enumerate(flags)]
    check_each(check, build, *trials)


@pytest.mark.nightly
def test_one_value_for_several_results(check, rng):
    def build(flag, x, y):
        a, b, c = tf.cond(flag, lambda: [x + y] * 3, lambda: [x, y, tf.reshape(x, tf.shape(y))])
        return a, b + 1, c, tf.concat([a, b], 0)

    check_each(check, build, *({"flag": f, "x": rng.tensor((3,)), "y": rng.tensor((3,))} for f in (True, False, True)))


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize(
    "dtype",
    [t if t in ("string", "complex64", "int64") else nightly(t) for t in ALL_TYPES],
)
def test_types(check, rng, dtype):
    def build(flag, x, y):
        return tf.cond(flag, lambda: tf.gather(x, [1, 0]), lambda: tf.concat([y, x], 0))

    feeds = {"x": rng.tensor((2,), dtype), "y": rng.tensor((3,), dtype)}
    check_each(check, build, {"flag": True, **feeds}, {"flag": False, **feeds})


@pytest.mark.nightly
@dynamic
def test_split64(check):
    def build(flag, ids):
        return tf.cond(flag, lambda: ids, lambda: tf.constant([7], tf.int64))

    check_each(check.options(split64=True), build, *({"flag": f, "ids": np.int64([2**40, -3])} for f in (True, False)))


def guarded_gather(flag, x, index):
    return tf.cond(flag, lambda: tf.gather(x, index), lambda: x[0])


def guarded_assertion(flag, x, index):
    def checked():
        with tf.control_dependencies([tf.debugging.assert_less(index, 3)]):
            return tf.identity(x)

    return tf.cond(flag, checked, lambda: x)


def always_wrong(flag, x, index):
    return tf.cond(flag, lambda: tf.gather([1.0, 2.0], tf.size(x) * 0 + 5), lambda: x[0])


@pytest.mark.parametrize(
    ("build", "message"), [(guarded_gather, "not in"), (guarded_assertion, "assertion"), (always_wrong, "not in")]
)
def test_checks_fire_only_when_reached(check, rng, build, message):
    check(build, flag=False, x=rng.tensor((3,)), index=5)
    check.raises(message, build, flag=True, x=rng.tensor((3,)), index=5)


@dynamic
def test_assert(check, rng):
    def build(x):
        with tf.control_dependencies([tf.Assert(tf.reduce_all(x > 0), ["not positive:", x])]):
            return x + 1

    check(build, x=[1.0, 2.0])
    check.raises("assertion", build, x=[1.0, -2.0])


@dynamic
def test_fake_param(check, rng):
    def build(flag, x):
        return tf.cond(flag, lambda: (x, x + 1), lambda: (-x, tf.raw_ops.FakeParam(dtype=tf.float32, shape=[None])))[0]

    check_each(check, build, *({"flag": f, "x": rng.tensor((3,))} for f in (True, False)))


@dynamic
def test_switch_and_merge(check, rng):
    def build(flag, x):
        otherwise, then = tf.raw_ops.Switch(data=x, pred=flag)
        return tf.raw_ops.Merge(inputs=[otherwise + 1, then * 2])[0]

    check(build, flag=True, x=rng.tensor((3,)))


@dynamic
def test_results_of_different_ranks(check, rng):
    def build(flag, x):
        return tf.cond(flag, lambda: x, lambda: x[None])

    if check.target == "openvino":
        check.refuses("rank", build, flag=False, x=rng.tensor((3,)))
    else:
        check(build, flag=False, x=rng.tensor((3,)))


@dynamic
def test_unknown_ranks(check, rng):
    def build(flag, x):
        return tf.cond(flag, lambda: x + 1, lambda: x * 2)

    check.options(shapes={"x": None, "flag": None})(build, flag=False, x=rng.tensor((3, 2)))


@dynamic
@pytest.mark.parametrize(
    "build",
    [lambda x: tf.cond(x > 0, lambda: x, lambda: -x), lambda x: tf.while_loop(lambda y: y > 0, lambda y: [y - 1], [x])],
    ids=["cond", "while_loop"],
)
def test_a_condition_has_one_element(check, build):
    trials = [{"x": np.int32(x)} for x in ([2], [-1, 1], [-2], [])]
    check_each(check.options(bad_data=True), build, *trials)
