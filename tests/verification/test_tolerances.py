"""verify's default comparison: what rounding explains passes, and nothing else does."""

import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from fixtures import models
from tests.graphs import graph_of, verify_against


def weights(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype("float32")


def rows(width):
    return [None, width], tf.float32


def outputs(report):
    return [output for model in report.to_dict()["models"] for output in model["outputs"]]


@pytest.mark.parametrize(
    "tiny",
    [
        nightly(lambda x, seed: tf.nn.softmax(x @ (weights(4, 250_000, seed=seed) / 50))),
        lambda x, seed: x @ (weights(4, 3, seed=seed) * 1e-12),
    ],
    ids=["softmax", "product"],
)
def test_tiny_outputs_are_still_tested(tmp_path, tiny):
    data = {"x": weights(2, 4)}
    report = verify_against(tmp_path, lambda x: tiny(x, 0), lambda x: tiny(x, 1), data=data, x=rows(4))
    assert [model["ok"] for model in report.to_dict()["models"]] == [True, True, False]
    assert verify_against(tmp_path, lambda x: tiny(x, 0), lambda x: tiny(x, 1), data=data, atol=1e-5, x=rows(4)).ok


@pytest.mark.parametrize("shift", [0.05, nightly(0.005)])
def test_cancellation_in_a_long_sum_passes_and_a_shift_does_not(tmp_path, shift):
    w = weights(1024, 256)
    report = verify_against(tmp_path, lambda x: x @ w, lambda x: x @ w + shift, x=rows(1024))
    assert [model["ok"] for model in report.to_dict()["models"]] == [True, True, False]
    assert outputs(report)[0]["margin"] > 0


def test_the_users_tolerances_are_taken_as_they_are():
    graph = graph_of(lambda x: {"y": x @ weights(1024, 256)}, x=rows(1024))
    assert not graphferry.verify(graph, data={"x": weights(64, 1024, seed=1)}, rtol=1e-4, atol=1e-6).ok


@pytest.mark.nightly
@pytest.mark.parametrize("policy", ["mixed_float16", nightly("mixed_bfloat16")])
def test_mixed_precision_is_held_to_its_lowest_type(tmp_path, policy):
    def network(seed):
        keras.utils.set_random_seed(seed)
        hidden = [keras.layers.Dense(width, "relu", dtype=policy) for width in (64, 32)]
        return keras.Sequential([keras.Input((20,), name="x"), *hidden, keras.layers.Dense(5, "softmax")])

    assert graphferry.verify(network(0)).ok
    graphferry.convert(network(1)).save(tmp_path / "other.onnx")
    assert not graphferry.verify(network(0), tmp_path / "other.onnx").ok


@pytest.mark.nightly
def test_the_recommender_with_half_weights(tmp_path):
    models.build("recommender", tmp_path / "m")
    report = graphferry.verify(tmp_path / "m", fp16=True)
    assert report.ok, report
    for items in outputs(report)[::2]:
        assert items["verdict"] == "near tie"
        assert 0.98 < items["overlap"] <= 1
    assert "the rankings overlap by" in str(report)


# Items 0 and 1 score within a few ulps of each other, far above the rest.
SCORES, SWAPPED = np.float32([5, 5.000002, 3, 1]), np.float32([5.000002, 5, 3, 1])
IDS = np.array([b"a", b"b", b"c", b"d"], object)
CHOICES = {
    "top_k": lambda scores: tf.math.top_k(scores, 3).indices,
    "ids": lambda scores: tf.gather(IDS, tf.math.top_k(scores, 3).indices),
    "argmax": lambda scores: tf.argmax(scores, 1),
    "argmin": lambda scores: tf.argmin(tf.transpose(-scores), 0),
    "rows": lambda scores: tf.gather(weights(4, 3), tf.argmax(scores, 1)),
    "threshold": lambda scores: scores / scores[:, :1] > 1.0,
    "bucket": lambda scores: tf.raw_ops.Bucketize(input=scores / scores[:, :1], boundaries=[0.9, 1.0, 1.2]),
    "cast": lambda scores: tf.cast(scores / scores[:, :1] * [[0.5, 2, 4, 50.5]], tf.int32),
}


@pytest.mark.parametrize("choice", [name if name in ("ids", "argmax") else nightly(name) for name in CHOICES])
def test_only_near_ties_may_change_places(tmp_path, choice):
    def model(scores):
        return lambda x: CHOICES[choice](x * scores)

    wrong = [model(scores) for scores in (SWAPPED, np.float32([5, 5.1, 7, 1]))]
    report = verify_against(tmp_path, model(SCORES), *wrong, data={"x": [[1.1], [0.7]]}, x=rows(1))
    assert [output["verdict"] for output in outputs(report)] == ["bit-exact", "bit-exact", "near tie", "different"]


def reranked(scores, boost):
    """The best two by `scores`, ranked again by a second score. Items 1 and 2 nearly tie for the shortlist."""

    def model(x):
        shortlist = tf.math.top_k(x * np.float32(scores), 2).indices
        second = tf.gather(np.float32(boost), shortlist) * x
        return tf.reduce_sum(second * tf.cast(tf.argmax(second, 1)[:, None] + 1, tf.float32))

    return model


@pytest.mark.nightly
def test_what_follows_from_several_near_ties_passes_and_is_recorded(cli, tmp_path):
    """The output sums over both rows, so it does not show which choices were made."""
    right, tied, far = [9, 5.000002, 5, 1], [9, 5, 5.000002, 1], [9, 5, 1, 5.1]
    boost = (1, 2, 3, 4)
    wrong = [reranked(tied, boost), reranked(far, boost), reranked(tied, (1, 2, 3.1, 4))]
    data = {"x": [[1.1], [0.7]]}
    report = verify_against(tmp_path, reranked(right, boost), *wrong, data=data, record="case", x=rows(1))
    assert [output["verdict"] for output in outputs(report)[2:]] == ["near tie", "different", "different"], report
    assert [model["ok"] for model in cli("replay", "case", "--json", status=1)["models"]] == [True] * 3 + [False] * 2


@pytest.mark.parametrize(
    ("compare", "other"),
    [(tf.equal, tf.greater), nightly(tf.greater_equal, tf.greater), nightly(tf.less, tf.less_equal)],
)
def test_a_comparison_with_the_best_score_is_a_choice(tmp_path, compare, other):
    def model(scores, compare):
        return lambda x: compare(own := x * np.float32(scores), tf.reduce_max(own, 1, keepdims=True))

    data = {"x": [[1.1] * 4, [1.3, 0.7, 0.7, 0.7]]}  # only the first row has a near tie
    wrong = model(SWAPPED, compare), model(SCORES, other)
    report = verify_against(tmp_path, model(SCORES, compare), *wrong, data=data, x=rows(4))
    assert [output["verdict"] for output in outputs(report)] == ["bit-exact", "bit-exact", "near tie", "different"]


@pytest.mark.nightly
def test_fake_quantisation_may_take_the_next_step_at_a_near_tie(tmp_path):
    def model(top):
        quantised = tf.quantization.fake_quant_with_min_max_args
        return lambda x: quantised(x @ (weights(16, 32) / 4), -3, top) @ (weights(32, 32) / 6)

    assert graphferry.verify(graph_of(lambda x: {"y": model(3)(x)}, x=rows(16)), fp16=True).ok
    report = verify_against(tmp_path, model(3), model(3.01), x=rows(16))
    assert [model["ok"] for model in report.to_dict()["models"]] == [True, True, False]


def test_a_near_tie_inside_a_loop_fails_with_advice_that_works(tmp_path):
    def model(scores):
        return lambda x: tf.map_fn(lambda row: tf.argmax(row * scores), x, fn_output_signature=tf.int64)

    tied = verify_against(tmp_path, model(SCORES), model(SWAPPED), data={"x": [[1.1] * 4]}, x=rows(4))
    assert not tied.ok
    assert re.search(r"--data that has clear winners: \S+ \(ArgMax\) is inside a branch or loop", str(tied))
    assert verify_against(tmp_path, model(SCORES), model(SWAPPED), data={"x": [[1.1, 2, 1, 1]]}, x=rows(4)).ok


def test_a_tie_excuses_no_repeated_item_and_no_other_order_of_equal_inputs(tmp_path):
    def ranking(x):
        return tf.math.top_k(x * SCORES, 2).indices

    twice = verify_against(tmp_path, ranking, lambda x: ranking(x) * 0, data={"x": [[1.1]]}, x=rows(1))
    assert (outputs(twice)[-1]["verdict"], outputs(twice)[-1]["overlap"]) == ("different", 0.5)
    last = verify_against(
        tmp_path, lambda x: tf.argmax(x, 1), lambda x: 1 - tf.argmax(x, 1), data={"x": [[2.0, 2.0]]}, x=rows(2)
    )
    assert outputs(last)[-1]["verdict"] == "different"


def test_values_that_are_on_a_threshold_by_design_are_no_near_tie(tmp_path):
    def model(compare):
        return lambda x: compare(tf.nn.relu(x * 1.5), 0.0)

    report = verify_against(tmp_path, model(tf.greater), model(tf.greater_equal), data={"x": [[-1, 0.3]]}, x=rows(2))
    assert outputs(report)[-1]["verdict"] == "different"


def test_one_element_at_a_threshold_does_not_excuse_the_others(tmp_path):
    data = {"x": [[1 / 3, 0.41, 0.72, 0.55]]}
    report = verify_against(tmp_path, lambda x: tf.floor(x * 3.0000002), lambda x: x * 0, data=data, x=rows(4))
    assert outputs(report)[-1]["differing"] == 3


def test_an_output_that_drowns_in_rounding_gets_a_warning(tmp_path):
    report = verify_against(tmp_path, lambda x: (x + 1000.1) - 1000.1, lambda x: x, data={"x": [[2e-5]]}, x=rows(1))
    assert report.ok
    assert "about as large as its values" in str(report)


def test_the_counts_agree(tmp_path):
    report = verify_against(tmp_path, lambda x: x * 2, lambda x: x * [2, 2, 3], x=rows(3))
    output = outputs(report)[-1]
    differing, size = map(int, re.search(r"(\d+) of (\d+) elements differ", str(report)).groups())
    assert differing == output["differing"] == sum(output["differing_histogram"]) > 1
    assert size == output["size"] == sum(output["histogram"])
