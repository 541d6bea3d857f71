"""--check-output under the plain runtimes: nothing raises, and one output names the check that `load` reports."""

import json

import numpy as np
import onnx
import onnxruntime as ort
import openvino as ov
import pytest
import tensorflow as tf

import graphferry

TABLE = np.arange(12, dtype="float32").reshape(4, 3)
I32, I64 = np.int32, np.int64


def ragged_rows(values, splits, rows):
    return tf.gather(tf.RaggedTensor.from_row_splits(values, splits, validate=False), rows).flat_values


def hops(start):
    """It would never end if a bad index were only replaced."""
    links = tf.constant([0, 3, 7, -1])
    return tf.while_loop(lambda at: at >= 0, lambda at: [tf.gather(links, at)], [start])[0]


def lookup_if(take, ids):
    return tf.cond(take, lambda: tf.gather(TABLE, ids), lambda: tf.zeros([1, 3]))


def asserted(x):
    with tf.control_dependencies([tf.debugging.assert_positive(x)]):
        return x * 2


def chain(x, first, second):
    return tf.gather(tf.gather(x, first), second)


# Each function, inputs that TensorFlow takes, and changes to them that it rejects.
CASES = {
    "lookup": (
        lambda ids: tf.gather(TABLE, ids),
        {"ids": I64([3, 0])},
        [{"ids": I64([i])} for i in (-1, 4, 2**32 + 1)],
    ),
    "fed table": (
        lambda x, ids: tf.gather(x, ids, batch_dims=1),
        {"x": TABLE, "ids": I32([[0], [1], [2], [1]])},
        [{"x": TABLE[:, :0]}, {"x": TABLE[:2]}, {"ids": I32([[0], [1], [3], [1]])}],
    ),
    "chain": (
        chain,
        {"x": TABLE, "first": I32([1, 2]), "second": I32([1])},
        [{"first": I32([9, 1])}, {"second": I32([2])}, {"first": I32([])}],
    ),
    "ragged": (
        ragged_rows,
        {"values": TABLE[0], "splits": I64([0, 1, 3]), "rows": I32([1, 0])},
        [{"splits": I64([0, 2, 1])}, {"splits": I64([0, 1, 2**30])}, {"splits": I64([])}, {"rows": I32([2])}],
    ),
    "sizes from a table": (
        lambda x, i: tf.reshape(x, tf.gather([[4, 3], [2, 6], [5, 5]], i)),
        {"x": TABLE, "i": I32(1)},
        [{"i": I32(3)}, {"i": I32(2)}],
    ),
    "strings": (
        lambda names, ids: tf.gather(names, ids),
        {"names": np.array(["a", "bc"], object), "ids": I32([1])},
        [{"ids": I32([2])}, {"names": np.array([], object)}],
    ),
    "loop": (hops, {"start": I32(1)}, [{"start": I32(2)}]),
    "map": (
        lambda x, ids: tf.map_fn(lambda i: tf.gather(x, i), ids, fn_output_signature=tf.float32),
        {"x": TABLE, "ids": I32([0, 3, 1])},
        [{"ids": I32([0, 4, 1])}, {"ids": I32([-1, 0])}],
    ),
    "branch": (lookup_if, {"take": np.bool_(False), "ids": I32([9])}, [{"take": np.bool_(True)}]),
    "assertion": (asserted, {"x": TABLE + 1}, [{"x": TABLE}]),
    "division": (lambda x, y: x // y, {"x": I32([7]), "y": I32([2])}, [{"y": I32([0])}]),
}


def traced(function, feeds):
    specs = {name: tf.TensorSpec([None] * a.ndim, tf.as_dtype(a.dtype)) for name, a in feeds.items()}
    return tf.function(function, autograph=False).get_concrete_function(**specs)


def plain(path):
    """On one thread, where OpenVINO would swallow an error."""
    if path.endswith(".onnx"):
        session = ort.InferenceSession(path)
        stored = session.get_modelmeta().custom_metadata_map["graphferry"]
        return lambda feeds: session.run(None, {k: np.asarray(v) for k, v in feeds.items()}), json.loads(stored)
    model = ov.Core().read_model(path)
    run = ov.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"})

    def in_openvino(feeds):
        return run({k: v.astype(str) if v.dtype == object else v for k, v in feeds.items()}).to_tuple()

    return in_openvino, json.loads(model.get_rt_info("graphferry").astype(str))


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize("case", CASES)
def test_bad_requests_among_good_ones(cli, case, suffix):
    function, good, changes = CASES[case]
    source = traced(function, good)
    model = graphferry.convert(source)
    model.save(f"data{suffix}", check_output=True)
    model.save(f"raising{suffix}")
    run, metadata = plain(f"data{suffix}")
    loaded, raising = graphferry.load(f"data{suffix}"), graphferry.load(f"raising{suffix}")
    want = source(**good).numpy()
    for bad in (good | change for change in changes):
        with pytest.raises(tf.errors.InvalidArgumentError):
            source(**bad)
        *_, failed = run(bad)
        assert (failed.dtype, failed.shape) == (I32, ())
        assert failed > 0
        with pytest.raises(graphferry.RunError) as reported:
            loaded(bad)
        with pytest.raises(graphferry.RunError) as raised:
            raising(bad)
        check = metadata["checks"][failed - 1]
        assert (reported.value.node, reported.value.cause) == (check["node"], f"{check['cause']}.")
        assert reported.value.node == raised.value.node
        got, failed = run(good)
        assert failed == 0
        assert got.astype(str).tolist() == want.astype(str).tolist()
        assert list(loaded(good)) == ["output_0"]


def test_an_embedding_model_gets_no_control_flow():
    source = traced(lambda ids: tf.nn.relu(tf.gather(TABLE, ids) @ TABLE.T), {"ids": I64([1])})
    proto = graphferry.convert(source).to_onnx(check_output=True)
    onnx.checker.check_model(proto, full_check=True)
    assert not {node.op_type for node in proto.graph.node} & {"If", "Loop"}
    assert [port.name for port in proto.graph.output] == ["output_0", "graphferry_check"]


def test_only_such_a_file_gets_the_new_format(cli, example):
    cli("convert", example, "-o", "old.onnx")
    cli("convert", example, "-o", "new.onnx", "--check-output", "--verify")
    old, new = (plain(name)[1] for name in ("old.onnx", "new.onnx"))
    assert (old["format"], new["format"]) == (1, 2)
    assert new.keys() - old.keys() == {"check_output"}


def test_a_port_of_that_name_is_refused():
    source = traced(lambda graphferry_check: -graphferry_check, {"graphferry_check": TABLE})
    with pytest.raises(graphferry.InputError, match="leave out --check-output"):
        graphferry.convert(source).to_onnx(check_output=True)
    assert graphferry.convert(source).to_onnx().graph.input[0].name == "graphferry_check"


def test_openvino_asks_for_ranks_and_takes_them():
    specs = tf.TensorSpec(None, name="x"), tf.TensorSpec([None], tf.int32, name="ids")
    source = tf.function(lambda x, ids: tf.gather(x, ids)).get_concrete_function(*specs)
    with pytest.raises(graphferry.ConversionError, match="--inputs"):
        graphferry.convert(source).to_openvino(check_output=True)
    assert len(graphferry.convert(source, inputs="x[?,?],ids").to_openvino(check_output=True).outputs) == 2
