"""The inputs that verify makes reach the model's decisions, and it says which they do not."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from tests.graphs import graph_of, model_warnings, verify_against

ROWS, ONE_ROW, INTS = ([None, 4], tf.float32), ([1, 4], tf.float32), ([None], tf.int64)
SEQUENCE = ([None, None], tf.float32)
W = np.random.default_rng(0).standard_normal((4, 4)).astype("float32")
TABLE = np.random.default_rng(1).standard_normal((3000, 2)).astype("float32")
MEANS = np.float32([10, 5000, -3, 0.01])


def buckets(x, boundaries):
    return tf.raw_ops.Bucketize(input=x, boundaries=boundaries)


def looped(function, x):
    return tf.map_fn(function, x)


def with_row(row):
    return np.where(np.arange(len(TABLE))[:, None] == row, 0, TABLE)


def nested(x, bound):
    def inner():
        return tf.cond(x[0, 1] < bound, lambda: x * 2, lambda: x * 3)

    return tf.cond(x[0, 0] > 40, inner, lambda: x)


def padded(x, width):
    return tf.reduce_sum(tf.RaggedTensor.from_tensor(x).to_tensor(shape=[None, width]), 1)


# For each: a function of the input and a setting, the right setting, a wrong one, and the input's shape and type.
CASES = {
    "relu6": (lambda x, f: f(x), tf.nn.relu6, tf.nn.relu, ROWS),
    "buckets": (buckets, [0, 18, 30, 65], [0, 21, 40, 50], ROWS),
    "slice": (lambda x, n: x[:, :n], 128, 64, SEQUENCE),
    "integer-comparison": (lambda x, n: x >= n, 100_000, 100_001, INTS),
    "branch": (lambda x, n: tf.cond(tf.reduce_mean(x) > 500, lambda: x * n, lambda: x), 2.0, 3.0, ONE_ROW),
    "clip-in-a-loop": (lambda x, n: looped(lambda row: tf.minimum(row, n), x), 7000.0, 7100.0, ROWS),
    "table-row": (lambda x, table: tf.gather(table, x), TABLE, with_row(1234), INTS),
}
MORE = {
    "relu6-behind-small-weights": (lambda x, f: f(x @ (W / 5000)), tf.nn.relu6, tf.nn.relu, ONE_ROW),
    "clip-only-in-the-file": (lambda x, f: f(x @ W), tf.nn.relu, tf.nn.relu6, ROWS),
    "cut-only-in-the-file": (lambda x, n: x[:, :n], None, 200, SEQUENCE),
    "buckets-of-integers": (buckets, [0, 18, 30, 65], [0, 18, 30, 66], INTS),
    "buckets-of-one-column": (lambda x, b: buckets(x[:, 2], b), [0.1, 18, 1e6], [0.1, 18.001, 1e6], ONE_ROW),
    "buckets-of-a-logarithm": (lambda x, b: buckets(tf.math.log(x), b), [2, 9, 12], [2, 9.02, 12], ROWS),
    "buckets-of-a-cast": (lambda x, b: buckets(tf.cast(x, tf.float32) / 365, b), [18, 65], [18, 65.05], INTS),
    "searchsorted": (lambda x, b: tf.searchsorted(b, x), np.int64([5, 900]), np.int64([5, 901]), INTS),
    "strictness": (lambda x, f: f(x, 21.5), tf.greater, tf.greater_equal, ROWS),
    "normalised": (lambda x, n: (x - MEANS) / MEANS > [1, n, 2, 3], 2.0, 2.05, ONE_ROW),
    "window": (lambda x, n: tf.abs(x - 5000) < n, 2.0, 30.0, ROWS),
    "narrow-clip": (lambda x, n: tf.clip_by_value(x, 1000, n), 1002.0, 1003.0, ROWS),
    "clipped-ids": (lambda x, t: tf.gather(t, tf.clip_by_value(x, 0, 99)), TABLE, with_row(57), INTS),
    "equal": (lambda x, n: tf.where(tf.equal(x, n), x * 0, x), 777, 778, INTS),
    "equal-string": (lambda x, text: tf.equal(x, text), "premium", "Premium", ([None], tf.string)),
    "both-at-once": (lambda x, n: tf.where((x[:, 0] > 300) & (x[:, 1] < -900), n, 0.0), 1.0, 2.0, ONE_ROW),
    "nested-branches": (nested, -3000.0, -3010.0, ONE_ROW),
    "case": (lambda x, n: tf.switch_case(x, [lambda i=i: i * (n if i == 8 else 1.0) for i in range(10)]), 1.0, 2.0,
             ([], tf.int32)),
    "deep-threshold": (lambda x, n: tf.sigmoid(x @ W) > n, 0.5, 0.51, ONE_ROW),
    "lead-of-one-score": (lambda x, n: (x @ W)[:, 0] > (x @ W)[:, 1] * 40 + n, 0.5, 0.525, ONE_ROW),
    "lead-of-one-input": (lambda x, n: x[:, 0] > x[:, 1] + n, 300.0, 305.0, ONE_ROW),
    "lead-of-one-integer": (lambda x, n: x[:, 0] > x[:, 1] + n, 3600, 3601, ([1, 2], tf.int64)),
    "strictness-between-inputs": (lambda x, f: f(x[:, 0], x[:, 1]), tf.greater, tf.greater_equal, ONE_ROW),
    "longer-slice": (lambda x, n: x[..., :n], 1000, 1001, SEQUENCE),
    "slice-from-the-end": (lambda x, n: x[:, None, -n:], 512, 511, SEQUENCE),
    "slice-after-a-stride": (lambda x, n: x[:, ::4][:, :n], 300, 290, SEQUENCE),
    "minimum-of-a-size": (lambda x, n: x[:, : tf.minimum(tf.shape(x)[1], n)], 600, 500, SEQUENCE),
    "branch-on-a-size": (lambda x, n: tf.cond(tf.shape(x)[0] > n, lambda: x, lambda: -x), 2000, 2001, ROWS),
    "ragged-width": (padded, 400, 390, SEQUENCE),
    "floor": (lambda x, n: tf.floor(x / n), 5000.0, 5100.0, ONE_ROW),
    "cast": (lambda x, n: tf.cast(x / n, tf.int32), 5000.0, 5100.0, ONE_ROW),
    "quotient": (lambda x, n: x // n, 86_400, 86_401, INTS),
    "remainder": (lambda x, n: x % n, 36_000.0, 36_500.0, ONE_ROW),
    "fake-quantisation": (lambda x, n: tf.quantization.fake_quant_with_min_max_args(x, 0, n), 9000, 9500, ONE_ROW),
    "beside-a-logarithm": (lambda x, n: tf.math.log(x[:, 0]) + tf.maximum(x[:, 1], n), -50.0, -60.0, ROWS),
}  # fmt: skip


@pytest.mark.parametrize("case", [*CASES, *map(nightly, MORE)])
def test_a_wrong_decision_is_caught(tmp_path, case):
    function, right, wrong, spec = (CASES | MORE)[case]
    report = verify_against(tmp_path, lambda x: function(x, right), lambda x: function(x, wrong), x=spec)
    facts = report.to_dict()
    assert [model["ok"] for model in facts["models"]] == [True, True, False], report
    assert facts["coverage"]["gaps"] == []


def verified(function, data=None, fp16=False, **specs):
    return graphferry.verify(graph_of(lambda **inputs: {"out": function(**inputs)}, **specs), data=data, fp16=fp16)


def test_nan_is_kept_out_of_a_ranking():
    report = verified(lambda x: tf.math.top_k(tf.math.log1p(x), 3).indices, x=([None, 20], tf.float32))
    assert report.ok, report
    assert model_warnings(report) == []


@pytest.mark.nightly
def test_each_input_finds_its_own_domain(tmp_path):
    def function(a, b, c, d, last=tf.nn.relu):
        return tf.math.log(a - 50) + tf.asin(b) + tf.sqrt(-c) + last(d)

    specs = dict.fromkeys("abcd", ROWS)
    report = verify_against(tmp_path, function, lambda **x: function(**x, last=tf.abs), **specs)
    assert [model["ok"] for model in report.to_dict()["models"]] == [True, True, False]
    assert model_warnings(report) == []


def test_nan_that_no_input_avoids_gets_a_warning():
    assert "'out:0' holds NaN" in str(verified(lambda x: tf.sqrt(tf.concat([x, -1 - x * x], 1)), x=ROWS))


@pytest.mark.nightly
def test_half_weights_are_not_failed_at_boundaries_that_they_round():
    report = verified(lambda x: buckets(x, np.linspace(0.1, 7, 20).tolist()), fp16=True, x=ROWS)
    assert report.ok, report


def test_images_are_not_made_so_small_that_nothing_is_left():
    def model(x):
        return tf.nn.conv2d(x[:, 1:-1, 1:-1], tf.ones([1, 1, 1, 2]), 1, "SAME")

    assert verified(model, x=([None, None, None, 1], tf.float32)).ok


def test_what_cannot_be_reached_gets_a_warning():
    report = verified(lambda x: tf.nn.relu6(tf.tanh(x), name="cap") + tf.nn.relu(x), x=ROWS)
    assert report.ok
    assert "covered: each side of 1 of 2 decisions" in str(report)
    assert "warning: not covered: cap (Relu6) was never above 6; give such inputs with --data" in str(report)


def test_the_users_data_is_measured_too():
    def cap(x):
        return tf.nn.relu6(x, name="cap")

    gaps = verified(cap, {"x": [[1, 2, 3, 4]]}, x=ROWS).to_dict()["coverage"]["gaps"]
    assert gaps == [{"node": "cap", "op": "Relu6", "never": ["below 0", "above 6"]}]
    assert model_warnings(verified(cap, {"x": [[-1, 2, 3, 7]]}, x=ROWS)) == []
