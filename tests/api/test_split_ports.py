"""--split64 auto, and what is said of an IR that takes only 32 bits."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import graph_of, write_graph

IDS = ([None], tf.int64)
ROWS = np.arange(20, dtype="float32").reshape(10, 2)
REQUEST = {"user": [2**40 + 3, 5], "item": [7, 2**62 + 1], "shop": [2**33, 1], "hour": [3, 9]}


def ranking(user, item, shop, hour):
    score = tf.gather(ROWS, user % 10) + tf.gather(ROWS, item % 9) + tf.gather(ROWS, hour)
    return {"score": score, "best": tf.argmax(score, 1), "shop_again": shop + 0 * hour, "slot": user % 7}


def split_by_auto(tmp_path, body, **specs):
    graphferry.convert(graph_of(body, **specs)).save(tmp_path / "m.xml", split64="auto")
    metadata = graphferry.load(tmp_path / "m.xml")._session.metadata
    return {port.name.removesuffix(":0") for port in (*metadata.inputs, *metadata.outputs) if port.split64}


def test_convert_says_it_once_and_auto_mends_it(cli, tmp_path):
    write_graph(tmp_path / "m.pb", ranking, user=IDS, item=IDS, shop=IDS, hour=IDS)
    note = "m.xml takes only 32-bit values in user:0, item:0, shop:0; for larger ones, convert with --split64 auto"
    assert cli("convert", "m.pb", "-o", "m.xml", "--verify").output.count(note) == 1
    with pytest.raises(graphferry.RunError, match=r"(?s)'user:0', 'item:0', 'shop:0' hold values past.*--split64 auto"):
        graphferry.load("m.xml")(REQUEST)

    assert "32-bit" not in cli("convert", "m.pb", "-o", "m.xml", "--split64", "auto").output
    assert graphferry.verify("m.pb", "m.xml", REQUEST).ok
    ports = graphferry.load("m.xml")._session.metadata
    split = [port.name for port in (*ports.inputs, *ports.outputs) if port.split64]
    assert split == ["user:0", "item:0", "shop:0", "shop_again:0"]


CHOICES = {
    "an index with a mask": (lambda x: tf.gather(ROWS, x) * tf.cast(tf.not_equal(x, 0), tf.float32)[:, None], set()),
    "an index in int32": (lambda x: tf.gather(ROWS, tf.cast(x, tf.int32)), set()),
    "a clipped index": (lambda x: tf.gather(ROWS, tf.clip_by_value(x, 0, 9)), {"x"}),
    "an index beside an id": (lambda x: tf.gather(ROWS, x[0]) + tf.gather(ROWS, x[1] % 10), {"x"}),
    "an index into a partitioned table": (lambda x: tf.nn.embedding_lookup([ROWS[:5], ROWS[5:]], x), set()),
    "a threshold": (lambda x: x > 5, {"x"}),
    "a wide table": (lambda x: tf.gather(np.array([1, 2**40]), x), {"y"}),
    "only its size": (lambda x: tf.size(x, tf.int64), set()),
}


@pytest.mark.parametrize("case", CHOICES)
def test_what_auto_splits(tmp_path, case):
    body, split = CHOICES[case]
    assert split_by_auto(tmp_path, lambda x: {"y": body(x)}, x=IDS) == split


def test_float64_is_split_where_it_is_only_moved(tmp_path):
    def body(a, b):
        return {"y": a[::-1], "z": tf.cast(b, tf.float32)}

    assert split_by_auto(tmp_path, body, a=([None], tf.float64), b=([None], tf.float64)) == {"a", "y"}


def test_an_input_that_cannot_be_split_keeps_its_guard(tmp_path):
    def body(a, b):
        return {"y": a % 5, "z": tf.cast(tf.reduce_prod(b), tf.float32)}

    assert split_by_auto(tmp_path, body, a=IDS, b=IDS) == {"a"}


def test_a_split_input_is_verified_with_wide_ids(tmp_path):
    source, wrong = (graph_of(body, x=IDS) for body in (lambda x: {"y": x % 10}, lambda x: {"y": (x % 2**32) % 10}))
    for graph in (source, wrong):
        graphferry.convert(graph).save(tmp_path / "m.xml", split64="auto")
        assert graphferry.verify(source, tmp_path / "m.xml").ok == (graph is source)
