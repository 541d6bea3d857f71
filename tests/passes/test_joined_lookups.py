"""What joining the lookups of many features does to a file, under the plain runtimes."""

import subprocess
import sys
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
import openvino as ov
import pytest
import tensorflow as tf

import graphferry
from fixtures.models import save_function
from graphferry.passes.optimizing.lookups import placement
from tests.api.test_scale import PEAK_OF_CONVERSION, on_linux
from tests.graphs import graph_of
from tests.sources import SUFFIXES

TABLES = [np.random.default_rng(n).standard_normal((400 + n, 8), np.float32) for n in range(12)]
GOOD = {f"c{n}:0": np.int64([0, 399 + n, 7]) for n in range(12)}


def ranker(tables=TABLES):
    def build(**ids):
        pairs = enumerate(zip(tables, ids.values(), strict=True))
        return {"out": tf.concat([tf.gather(table, x, name=f"lookup{n}") for n, (table, x) in pairs], 1)}

    return graph_of(build, **{f"c{n}": ([None], tf.int64) for n in range(len(tables))})


def expected(feeds):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        tf.import_graph_def(ranker(), name="")
        return session.run("out:0", feeds)


def plain(model):
    """A function from feeds to the first output, for a file or for a model in memory."""
    if isinstance(model, onnx.ModelProto) or str(model).endswith(".onnx"):
        session = ort.InferenceSession(model.SerializeToString() if isinstance(model, onnx.ModelProto) else model)
        return lambda feeds: session.run(None, feeds)[0]
    request = ov.compile_model(
        model, "CPU", {"INFERENCE_PRECISION_HINT": "f32", "NUM_STREAMS": 0}
    ).create_infer_request()
    return lambda feeds: request.infer(feeds)[0]


def test_one_gather_and_no_operator_for_each_check():
    model = graphferry.convert(ranker(), outputs="out")
    graph = model.to_onnx().graph
    kinds, weights = Counter(node.op_type for node in graph.node), {tensor.name for tensor in graph.initializer}
    assert sum(node.op_type == "Gather" and node.input[0] in weights for node in graph.node) == 1
    assert {kind for kind, count in kinds.items() if count >= len(TABLES)} <= {"Unsqueeze"}
    kinds = Counter(node.get_type_name() for node in model.to_openvino().get_ops())
    assert kinds["Gather"] + kinds["GatherND"] == 1
    assert {kind for kind, count in kinds.items() if count >= len(TABLES)} <= {
        "Parameter", "Constant", "Convert", "Unsqueeze",
    }  # fmt: skip


@pytest.mark.parametrize(("batch", "branches"), [("3", 0), ("?", 1)])
def test_checks_as_data_branch_only_where_the_batches_may_differ(batch, branches):
    model = graphferry.convert(ranker(), [f"c{n}[{batch}]" for n in range(len(TABLES))], "out")
    assert [node.op_type for node in model.to_onnx(check_output=True).graph.node].count("If") == branches


def test_models_in_memory_hold_the_joined_table():
    model = graphferry.convert(ranker(), outputs="out")
    for each in (model.to_onnx(), model.to_openvino()):
        np.testing.assert_array_equal(plain(each)(GOOD), expected(GOOD))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("inputs", [None, [f"c{n}[3]" for n in range(12)]], ids=["dynamic", "static"])
def test_the_plain_runtime_names_the_feature_and_goes_on(tmp_path, suffix, inputs):
    graphferry.convert(ranker(), inputs, "out").save(tmp_path / f"model{suffix}")
    run = plain(tmp_path / f"model{suffix}")
    for n, number in [(0, 400), (5, -1), (11, 2**32 + 1), (10, 410)]:
        size = 3 if inputs else n % 3 + 1
        good = {name: ids[:size] for name, ids in GOOD.items()}
        with pytest.raises(Exception, match=rf"lookup{n}: an index is not in \[0, {400 + n}\)"):
            run({**good, f"c{n}:0": np.full(size, number)})
        np.testing.assert_array_equal(run(good), expected(good))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_without_checks_no_id_reads_a_neighbour(tmp_path, suffix):
    graphferry.convert(ranker(), outputs="out", index_checks=False).save(tmp_path / f"model{suffix}")
    run = plain(tmp_path / f"model{suffix}")
    np.testing.assert_array_equal(run(GOOD), expected(GOOD))
    np.testing.assert_array_equal(run({**GOOD, "c1:0": np.int64([0, -1, 7])}), expected(GOOD))
    for number in (401, -402, 2**31 - 1):
        feeds = {**GOOD, "c1:0": np.int64([0, number, 7])}
        if suffix == ".onnx":
            with pytest.raises(Exception, match="out of data bounds"):
                run(feeds)
        else:
            assert not run(feeds)[1, 8:16].any()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_tables_that_would_outgrow_32_bits_are_joined_in_several(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(placement, "MOST_ELEMENTS", 5 * 400 * 8)
    model = graphferry.convert(ranker(), outputs="out")
    sizes = [np.prod(tensor.dims) for tensor in model.to_onnx().graph.initializer if tensor.dims[1:] == [8]]
    assert len(sizes) == 3
    assert max(sizes) <= placement.MOST_ELEMENTS
    model.save(tmp_path / f"model{suffix}")
    np.testing.assert_array_equal(plain(tmp_path / f"model{suffix}")(GOOD), expected(GOOD))


def test_joined_tables_of_one_size_stay_apart_in_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(placement, "MOST_ELEMENTS", 6 * 400 * 8)
    tables, feeds = [table[:400] for table in TABLES], {name: np.int64([0, 399]) for name in GOOD}
    graphferry.convert(ranker(tables), outputs="out").save(tmp_path / "model.xml")
    np.testing.assert_array_equal(plain(tmp_path / "model.xml")(feeds), expected(feeds))


@pytest.mark.nightly
@on_linux
def test_joining_copies_no_table(tmp_path):
    def peaks(rows):
        tables = [tf.Variable(tf.fill([rows, 16], float(n))) for n in range(4)]
        specs = {f"c{n}": ([None], tf.int64) for n in range(4)}
        save_function(tmp_path / "model", lambda *ids: tf.concat(list(map(tf.gather, tables, ids)), 1), tables, **specs)
        command = [sys.executable, "-c", PEAK_OF_CONVERSION, tmp_path / "model"]
        return np.array([int(subprocess.check_output([*command, tmp_path / f"m{end}"])) for end in SUFFIXES]) * 1024

    assert (peaks(2**18) - peaks(8) < 1.3 * 4 * 2**18 * 16 * 4).all()
