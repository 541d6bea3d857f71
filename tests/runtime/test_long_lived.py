"""A loaded model in a server: its errors, its cores, its forks and its copies."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry.runtime.backends import cores, ov
from tests.runtime.test_serving import request, rows_and_more, saved

SUFFIXES = [".onnx", ".xml"]


def assert_right(model, feeds):
    np.testing.assert_allclose(model(feeds)["out:0"], rows_and_more(**feeds)["out"], rtol=1e-6)


@pytest.mark.parametrize("check_output", [False, True])
def test_only_what_tensorflow_rejects_is_a_check_error(tmp_path, check_output):
    serve = tf.function(lambda ids: {"y": tf.gather([1.0, 2.0], ids % 3)}, [tf.TensorSpec([None], tf.int64)])
    for suffix in SUFFIXES:
        graphferry.convert(serve).save(tmp_path / f"model{suffix}", check_output=check_output)
        model = graphferry.load(tmp_path / f"model{suffix}")
        with pytest.raises(graphferry.CheckError, match="an index"):
            model({"ids": [2]})
    assert serve([3 * 2**32])["y"] == 1
    with pytest.raises(graphferry.RunError, match="32 bits") as raised:
        model({"ids": [3 * 2**32]})
    assert not isinstance(raised.value, graphferry.CheckError)


@pytest.mark.parametrize("threads", [None, 1])
def test_a_failed_check_costs_no_compiling(tmp_path, monkeypatch, threads):
    model = graphferry.load(saved(tmp_path / "model.xml"), threads=threads)
    monkeypatch.setattr(ov.OvSession, "_compile", None)
    for count in (4, 1, 3):
        assert_right(model, request(count))
        for bad_count in (count, 5):
            with pytest.raises(graphferry.CheckError):
                model(request(bad_count, first=9))
            assert_right(model, request(count, first=1))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_request_like_an_earlier_one(tmp_path, suffix):
    serve = tf.function(lambda a, b: {"y": a - b}, [tf.TensorSpec([None, 2])] * 2)
    graphferry.convert(serve).save(tmp_path / f"model{suffix}")
    model, (a, b) = graphferry.load(tmp_path / f"model{suffix}"), np.float32([[[1, 2], [3, 4]], [[5, 7], [9, 8]]])
    requests = [{"a": a, "b": a}, {"a": a, "b": b}, {"b": a, "a": b}, {"a": b.T, "b": a}, {"a": a.tolist(), "b": b}]
    answers = [model(feeds)["y"] for feeds in requests * 2]
    for feeds, answer in zip(requests * 2, answers, strict=True):
        np.testing.assert_array_equal(answer, serve(**feeds)["y"])
    with pytest.raises(graphferry.InputError, match="has the shape"):
        model({"a": a, "b": np.ones((2, 3), "float32")})


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_copy_goes_on_from_the_same_state(tmp_path, monkeypatch, suffix):
    total = tf.Variable(10.0)
    serve = tf.function(lambda x: {"y": total.assign_add(x) * 2}, [tf.TensorSpec([])])
    monkeypatch.chdir(tmp_path)
    graphferry.convert(serve, state=True).save(f"model{suffix}")
    model = graphferry.load(f"model{suffix}")
    assert model({"x": 1})["y"] == serve(1.0)["y"]
    monkeypatch.chdir(tmp_path.parent)
    assert pickle.loads(pickle.dumps(model))({"x": 1})["y"] == serve(1.0)["y"]


FORKING = """
import os, signal, sys
import numpy as np, graphferry

model, x = graphferry.load(sys.argv[1]), np.ones((256, 256), "float32")
assert model({"x": x})["y"][0, 0] == 256
for use in (lambda: model({"x": x}), lambda: graphferry.load(sys.argv[1])({"x": x}), lambda: {"y": x * 256}):
    if not (child := os.fork()):
        signal.alarm(30)
        sys.exit(int(use()["y"][0, 0] != 256))
    assert os.waitpid(child, 0)[1] == 0
assert model({"x": x})["y"][0, 0] == 256
"""


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_child_of_fork(tmp_path, suffix):
    graphferry.convert(tf.function(lambda x: {"y": x @ x}, [tf.TensorSpec([None, None])])).save(tmp_path / f"m{suffix}")
    subprocess.run([sys.executable, "-c", FORKING, tmp_path / f"m{suffix}"], check=True, timeout=120)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 6),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 6),
        ({}, 6),
    ],
)
def test_threads_keep_within_the_mask_and_the_quota(tmp_path, monkeypatch, files, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    model = graphferry.load(saved(tmp_path / "model.onnx"))
    assert model._session._session.get_session_options().intra_op_num_threads == expected


def test_a_number_of_threads_that_is_none(tmp_path):
    with pytest.raises(graphferry.InputError, match="1 or more"):
        graphferry.load(saved(tmp_path / "model.onnx"), threads=0)


def test_a_bad_id_among_many_features_costs_no_compiling(tmp_path, monkeypatch):
    tables = [tf.constant(np.arange(20 + 2 * n, dtype="float32").reshape(-1, 2)) for n in range(12)]
    specs = {f"c{n}": tf.TensorSpec([None], tf.int64, f"c{n}") for n in range(12)}
    serve = tf.function(lambda **ids: {"y": tf.concat(list(map(tf.gather, tables, map(ids.get, specs))), 1)})
    graphferry.convert(serve.get_concrete_function(**specs)).save(tmp_path / "model.xml")
    model, good = graphferry.load(tmp_path / "model.xml"), {name: np.int64([1, 9]) for name in specs}
    monkeypatch.setattr(ov.OvSession, "_compile", None)
    for batch in (2, 5):
        with pytest.raises(graphferry.CheckError, match=r"not in \[0, 13\)"):
            model({name: np.full(batch, 13 * (name == "c3")) for name in specs})
        np.testing.assert_array_equal(model(good)["y"], serve(**good)["y"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_strings_like_earlier_ones(tmp_path, suffix):
    serve = tf.function(lambda s: {"y": tf.gather(s, [1, 0])}, [tf.TensorSpec([None], tf.string)])
    graphferry.convert(serve).save(tmp_path / f"model{suffix}")
    model = graphferry.load(tmp_path / f"model{suffix}")
    for pair in (["a", "b"], ["é", ""], [b"a", "é".encode()], [b"a", "é"], ["a", b"b"], ["a\0b", "c"]):
        np.testing.assert_array_equal(model({"s": np.array(pair, object)})["y"], serve(pair)["y"])
    for pair, cause in ((["a", 1], "cannot hold"), (["a", "\ud800"], "surrogate"), ([b"\xff", b""], "not UTF-8")):
        with pytest.raises(graphferry.GraphferryError, match=cause):
            model({"s": np.array(pair, object)})


EVER_NEW_SHAPES = """
import resource, sys
import numpy as np, graphferry

model = graphferry.load(sys.argv[1])
for rows in range(8, 68):
    for columns in range(8, 38):
        model({"x": np.zeros((1, rows, columns, 3), "float32")})
    print(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize())
"""


@pytest.mark.nightly
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_memory_levels_off(tmp_path, suffix):
    def network(x):
        for width in (8, 8, 16, 16):
            x = tf.nn.relu(tf.nn.conv2d(x, tf.ones((3, 3, x.shape[-1], width)), 1, "SAME"))
        return {"y": x}

    graphferry.convert(tf.function(network, [tf.TensorSpec([None, None, None, 3])])).save(tmp_path / f"m{suffix}")
    printed = subprocess.check_output([sys.executable, "-c", EVER_NEW_SHAPES, tmp_path / f"m{suffix}"], timeout=600)
    sizes = list(map(int, printed.split()))
    assert sizes[-1] < sizes[len(sizes) // 3] * 1.25


LARGE_INPUTS = {
    "gathered": lambda x: tf.gather(x, tf.shape(x)[:1] - 1) * 2,
    "scattered into": lambda x: tf.tensor_scatter_nd_add(x, [[0, 0]], [5.0]),
    "through a view": lambda x: tf.tensor_scatter_nd_add(x[0], [[0]], [5.0]),
    "returned": lambda x: x,
}


@pytest.mark.parametrize("use", LARGE_INPUTS)
def test_a_large_input_is_neither_changed_nor_kept(tmp_path, use):
    serve = tf.function(lambda x: {"y": LARGE_INPUTS[use](x)}, [tf.TensorSpec([None, 2**18])], autograph=False)
    graphferry.convert(serve).save(tmp_path / "model.xml")
    model = graphferry.load(tmp_path / "model.xml")
    requests = [np.full((rows, 2**18), number, "float32") for number, rows in enumerate((2, 2, 1, 2, 1))]
    answers = [model({"x": x})["y"] for x in requests]
    for number, (x, answer) in enumerate(zip(requests, answers, strict=True)):
        assert (x == number).all()
        np.testing.assert_array_equal(answer, serve(x)["y"])
