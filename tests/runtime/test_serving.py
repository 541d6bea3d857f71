"""A converted model as a server uses it: many requests, some of them bad, and settings of the server's own."""

import os
import subprocess
import sys

import numpy as np
import openvino as ov
import pytest
import tensorflow as tf

import graphferry
from graphferry.support.errors import RunError
from tests.graphs import TABLE, graph_of


def rows_and_more(ids, more):
    rows = tf.gather(tf.constant(TABLE), ids)
    return {"out": tf.concat([tf.transpose(rows * 2), tf.transpose(tf.cumsum(more))], 1) + tf.cumsum(rows)[-1][:, None]}


def request(count, first=0, width=3):
    return {"ids": np.int32([first, *range(count - 1)]), "more": np.ones((count, width), "float32")}


def saved(path):
    graph = graph_of(rows_and_more, ids=([None], tf.int32), more=([None, None], tf.float32))
    graphferry.convert(graph).save(path)
    return path


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize("bad", [request(4, first=-1), request(4, width=5)], ids=["index", "shape"])
def test_an_error_leaves_no_trace_in_the_next_request(tmp_path, suffix, bad):
    model, good = graphferry.load(saved(tmp_path / f"model{suffix}")), request(2)
    for _ in range(2):
        np.testing.assert_allclose(model(good)["out:0"], rows_and_more(**good)["out"], rtol=1e-6)
        for _ in range(2):
            with pytest.raises(RunError):
                model(bad)


def test_a_failed_check_leaves_no_trace_under_plain_openvino(tmp_path):
    compiled = ov.compile_model(saved(tmp_path / "model.xml"), "CPU", {"NUM_STREAMS": 0})
    good, bad = list(request(2).values()), list(request(4, first=9).values())
    for _ in range(2):
        np.testing.assert_allclose(compiled(good)[0], rows_and_more(*good)["out"], rtol=1e-6)
        with pytest.raises(RuntimeError, match=r"GatherV2: an index is not in \[0, 4\)"):
            compiled(bad)


def test_openvino_compiles_checks_on_sizes_that_are_fixed_later():
    def picked(rows, ids):
        return {"out": tf.fill(tf.shape(ids), 1.0) + tf.gather(rows, ids, batch_dims=1)}

    model = graphferry.convert(graph_of(picked, rows=([None, 3], tf.float32), ids=([None, 2], tf.int32))).to_openvino()
    model.reshape({"rows:0": [4, 3], "ids:0": [4, 2]})
    compiled, ids = ov.compile_model(model, "CPU", {"NUM_STREAMS": 0}), np.arange(8, dtype="int32").reshape(4, 2) % 3
    np.testing.assert_array_equal(compiled({"rows:0": TABLE, "ids:0": ids})[0], picked(TABLE, ids)["out"])
    with pytest.raises(RuntimeError, match="an index"):
        compiled({"rows:0": TABLE, "ids:0": ids - 1})


def test_nan_is_replaced_on_a_cpu_without_avx512(tmp_path):
    def cleaned(x):
        return {"out": tf.where(tf.math.is_nan(shifted := x + 1), 0.0, shifted)}

    x = np.float32([1, np.nan, 3] * 9)
    graphferry.convert(graph_of(cleaned, x=(x.shape, tf.float32))).save(tmp_path / "model.xml")
    np.save(tmp_path / "x.npy", x)
    script = "import graphferry, numpy as n; n.save('y', graphferry.load('model.xml')({'x': n.load('x.npy')})['out:0'])"
    environment = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), cleaned(x)["out"])


def doubled(path, shape, **flags):
    graph = graph_of(lambda x: {"out": x * 2}, x=(shape, tf.float32))
    graphferry.convert(graph, **flags).save(path)
    return graphferry.load(path)


@pytest.mark.parametrize("declared", [[None, None], None], ids=["open", "unranked"])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((2**15, 2**15), "float32"), ((2**40, 4), "int64"), ((2**31, 0), "float32")], ids=str
)
def test_an_input_too_large_for_32_bits_is_refused_before_it_is_copied(tmp_path, declared, shape, dtype):
    with pytest.raises(graphferry.InputError, match=r"(?s)'x:0' is too large.*1,073,741,823 elements.*ONNX.*--inputs"):
        doubled(tmp_path / "model.xml", declared)({"x": np.broadcast_to(np.ones((), dtype), shape)})


def test_the_advice_on_a_large_input_works(tmp_path, monkeypatch):
    monkeypatch.setattr("graphferry.formats.feeds.MOST_ELEMENTS_IN_32_BITS", 9)
    model = doubled(tmp_path / "model.xml", [None, 3])
    np.testing.assert_array_equal(model({"x": TABLE[:3]})["out:0"], tf.multiply(TABLE[:3], 2))
    with pytest.raises(graphferry.InputError, match="too large") as refusal:
        model({"x": TABLE})
    fixed = doubled(tmp_path / "fixed.xml", [None, 3], inputs=refusal.value.advice.split("'")[1])
    for advised in (fixed, doubled(tmp_path / "model.onnx", [None, 3])):
        np.testing.assert_array_equal(advised({"x": TABLE})["out:0"], tf.multiply(TABLE, 2))


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_a_scatter_leaves_the_callers_arrays_alone(tmp_path, dtype):
    def raised(x, at):
        return {"out": tf.tensor_scatter_nd_max(x, at, tf.fill(tf.shape(at)[:1], tf.constant(7, dtype)))}

    graphferry.convert(graph_of(raised, x=([3, None], dtype), at=([None, 2], tf.int32))).save(tmp_path / "model.xml")
    plain = ov.compile_model(tmp_path / "model.xml", "CPU", {"NUM_STREAMS": 0})
    loaded, sizes = graphferry.load(tmp_path / "model.xml"), (0, 5, 1, 5, 0, 9, 2)
    requests = [{"x": np.full((3, size), size, dtype), "at": np.zeros((min(size, 1), 2), "int32")} for size in sizes]
    for feeds in requests:
        expected = raised(**feeds)["out"]
        np.testing.assert_array_equal(plain(list(feeds.values()), share_inputs=True)[0], expected)
        np.testing.assert_array_equal(loaded(feeds)["out:0"], expected)
    assert all((feeds["x"] == size).all() for feeds, size in zip(requests, sizes, strict=True))
