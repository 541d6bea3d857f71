"""Large inputs and results of an IR are not copied, and are the caller's all the same."""

import gc

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import graph_of

ROWS = 5000


def stitched(x, y, ids):
    rows = tf.concat([x, y], 0)
    return {"rows": tf.gather(rows, ids), "flat": tf.reshape(tf.gather(rows, ids[::-1]), [-1])}


def request(number, rows=ROWS):
    rng = np.random.default_rng(number)
    x, y = rng.random((2, rows, 64), np.float32)
    return {"x": x, "y": y, "ids": rng.integers(2 * rows, size=rows, dtype=np.int32)}


def loaded(path, rows):
    specs = {"x": ([rows, 64], tf.float32), "y": ([rows, 64], tf.float32), "ids": ([rows], tf.int32)}
    graphferry.convert(graph_of(stitched, **specs)).save(path)
    return graphferry.load(path, threads=1)


@pytest.mark.parametrize("rows", [None, ROWS], ids=["open", "fixed"])
def test_results_outlive_later_requests_and_the_model(tmp_path, rows):
    model, kept = loaded(tmp_path / "model.xml", rows), []
    for number, size in enumerate([ROWS] * 8 if rows else [ROWS, ROWS, 0, 4 * ROWS, 3, ROWS, 2 * ROWS, ROWS]):
        feeds = request(number, size)
        results, expected = model(feeds), stitched(**feeds)
        np.testing.assert_array_equal(feeds["x"], request(number, size)["x"])
        name = "rows" if number % 2 else "flat"
        kept.append((results[f"{name}:0"][1:], expected[name][1:]))  # only a view is left
        if number == 3:
            del kept[0]
        with pytest.raises(graphferry.CheckError):
            model(request(9) | {"ids": np.full(ROWS, -1, np.int32)})
    del model, results
    gc.collect()
    for result, expected in kept:
        np.testing.assert_array_equal(result, expected)


def test_a_result_may_be_changed_and_fed_back(tmp_path):
    model, feeds = loaded(tmp_path / "model.xml", None), request(0)
    for _ in range(5):
        expected, rows = stitched(**feeds)["rows"], model(feeds)["rows:0"]
        np.testing.assert_array_equal(rows, expected)
        assert not rows.flags.owndata
        rows += 1
        feeds["x"] = rows
