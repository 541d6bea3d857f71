"""Models that write variables while they serve."""

import base64
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

import graphferry
from graphferry import ConversionError, InputError, RunError
from tests.sources import SUFFIXES, assert_converts, graph_def, v1

X = np.float32([1, 2, 3])
SPEC = tf.TensorSpec([3], tf.float32)


def serving(body):
    return tf.function(body, [SPEC])


def save(folder, body, *variables):
    module = tf.Module()
    module.kept = list(variables)
    tf.saved_model.save(module, folder, serving(body))
    return folder


def loaded(source, folder, **flags):
    model = graphferry.convert(source, state=True, **flags)
    for suffix in SUFFIXES:
        model.save(folder / f"model{suffix}")
        yield graphferry.load(folder / f"model{suffix}")


def assert_carries(source, original, folder, requests=(X, -X, 2 * X, X), **flags):
    with pytest.raises(ConversionError, match="--state"):
        graphferry.convert(source, **flags)
    models = list(loaded(source, folder, **flags))
    expected = [original(x).numpy() for x in requests]
    for run in models:
        for _ in range(2):
            for x, want in zip(requests, expected, strict=True):
                (got,) = run({"x": x}).values()
                np.testing.assert_allclose(got, want, 1e-5, 1e-6, strict=True)
            run.reset()


@pytest.fixture(scope="module")
def running_total(tmp_path_factory):
    total = tf.Variable([10.0, 20.0, 30.0], name="total")

    def serve(x):
        result = tf.add(total, x, name="sum")
        total.assign(result)
        return {"y": result * 2}

    return save(tmp_path_factory.mktemp("total"), serve, total)


def test_writes_that_no_result_reads_are_dropped_with_what_feeds_them():
    calls, log = tf.Variable(0), tf.Variable(tf.zeros([4, 3]))

    def serve(x):
        log.scatter_update(tf.IndexedSlices(tf.random.shuffle(x)[None], [calls % 4]))
        if calls.assign_add(1) > 2:
            log.assign(log * tf.numpy_function(np.mean, [x], tf.float32))
        while calls < 0:
            calls.assign_add(1)
        return x * tf.cast(tf.shape(log)[0], tf.float32)

    assert_converts(serving(serve), {"x": X}, {"output_0": 4 * X})
    assert calls.numpy() == 0


def test_branch_that_a_constant_rules_out():
    training, mean = tf.Variable(False), tf.Variable(X)

    def serve(x):
        if training:
            mean.assign(tf.random.shuffle(x))
        return x - 2 * mean

    assert_converts(serving(serve), {"x": X}, {"output_0": -X})


def test_op_that_is_there_for_its_effect_still_counts():
    calls = tf.Variable(0)

    def serve(x):
        calls.assign_add(1)
        tf.numpy_function(print, [x], [])
        return x

    with pytest.raises(ConversionError, match="PyFunc at node"):
        graphferry.convert(serving(serve))


def test_order_across_calls(tmp_path):
    scratch = tf.Variable(X)
    put, get = tf.function(lambda x: [scratch.assign(x), None][1]), tf.function(lambda: scratch + 0)

    def serve(x):
        put(x)
        first = get()
        put(x * 10)
        second = get()
        put(x * 100)
        return {"y": tf.subtract(second, first, name="gap")}

    folder = save(tmp_path, serve, scratch)
    assert_converts(folder, {"x": X}, {"y": 9 * X})
    assert graphferry.verify(folder, outputs="gap").ok


def test_state_in_a_saved_model(running_total, tmp_path):
    serve = tf.saved_model.load(running_total)
    assert_carries(running_total, lambda x: serve.signatures["serving_default"](x=x)["y"], tmp_path)


def test_state_that_only_steers_and_state_behind_state(tmp_path):
    step, older, old = tf.Variable(0, dtype=tf.int64), tf.Variable(X), tf.Variable(-X)

    @serving
    def serve(x):
        result = older + 0 if step % 2 == 0 else x
        for _ in tf.range(step):
            result += 1
        step.assign_add(1), older.assign(old), old.assign(x)
        return result

    assert_carries(serve, serve, tmp_path, [X * n for n in range(6)])


def test_state_that_grows(tmp_path):
    cache = tf.Variable(tf.zeros([0, 3]), shape=[None, 3])
    serve = serving(lambda x: cache.assign(tf.concat([cache, x[None]], 0)) * 2)
    assert_carries(serve, serve, tmp_path)


def test_assertion_on_a_counter_is_state_and_a_failed_request_changes_nothing(tmp_path):
    total = tf.Variable(0.0)

    def serve(x):
        tf.debugging.assert_less(total.assign_add(x[0]), 3.0)
        return x

    for run in list(loaded(serving(serve), tmp_path)):
        run({"x": X})
        with pytest.raises(RunError, match="assertion"):
            run({"x": 2 * X})
        run({"x": X})
        with pytest.raises(RunError, match="assertion"):
            run({"x": X})


def test_cut_above_the_write(running_total, tmp_path):
    with pytest.raises(ConversionError, match=r"(?s)leaves to the next: total.*--state"):
        graphferry.convert(running_total, outputs="sum")
    for run in loaded(running_total, tmp_path, outputs="sum"):
        assert [run({"x": X})["sum:0"][0] for _ in range(2)] == [11, 12]
    assert graphferry.verify(running_total, outputs="sum", state=True).ok


@pytest.mark.parametrize("use_resource", [False, True])
def test_cut_above_the_write_without_a_signature(use_resource):
    def build():
        total = v1.Variable(X, name="total", use_resource=use_resource)
        result = tf.add(total, v1.placeholder(tf.float32, [3], "x"), name="sum")
        with tf.control_dependencies([total.assign(result + v1.placeholder(tf.float32, [3], "z"))]):
            tf.identity(result, "y")

    with pytest.raises(ConversionError, match="add z to --inputs"):
        graphferry.convert(graph_def(build), outputs="sum")
    with pytest.raises(ConversionError, match="--state"):
        graphferry.convert(graph_def(build), outputs="sum", inputs="z")
    assert graphferry.verify(graph_def(build), outputs="sum", state=True).ok


def test_cut_above_a_write_that_nothing_reads(tmp_path):
    seen = tf.Variable(0.0)
    serve = tf.function(lambda x, z: (tf.multiply(x, 2, "twice") + 1, seen.assign_add(z[0]))[0], [SPEC, SPEC])
    assert_converts(serve, {"x": X}, {"twice:0": 2 * X}, outputs="twice")


def test_verify_and_replay_compare_sequences(running_total, cli):
    assert "ok: every output" in cli("verify", running_total, "--state", "--record", "case").stdout
    assert cli("replay", "case", "--json")["ok"]
    first = tf.constant([10.0, 20.0, 30.0])
    graphferry.convert(serving(lambda x: {"y": (first + x) * 2})).save("forgetful.onnx")
    np.savez("one.npz", x=X)
    assert (
        "convert with --state" in cli("verify", running_total, "forgetful.onnx", "--data", "one.npz", status=1).stdout
    )
    cli("replay", "case", "forgetful.onnx", status=1)


def test_under_a_plain_runtime(running_total, tmp_path):
    graphferry.convert(running_total, state=True).save(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    stored = json.loads(session.get_modelmeta().custom_metadata_map["graphferry"])
    (entry,) = stored["state"]
    assert (stored["format"], entry["input"], entry["output"]) == (2, "total", "total_next")
    total = np.frombuffer(base64.b64decode(entry["data"]), np.float32).reshape(entry["shape"])
    for want in (22, 24):
        y, total = session.run(["y", "total_next"], {"x": X, "total": total})
        assert y[0] == want


def test_the_examples_in_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "state.md").read_text()
    loading, plain = re.findall(r"(?s)```python\n(.*?)```", page)
    exec(loading, {})
    seen = {}
    for runtime in plain.split("\n\nir = ")[0], plain:
        exec(runtime, seen)
        assert seen["results"]["y"].tolist() == [24, 48]


def test_threads_take_turns(running_total, tmp_path):
    for run in loaded(running_total, tmp_path):
        with ThreadPoolExecutor(4) as pool:
            seen = sorted(pool.map(lambda _, run=run: run({"x": X})["y"][0], range(40)))
        assert seen == [2 * (11 + n) for n in range(40)]
        assert [port.name for port in (*run.inputs, *run.outputs)] == ["x", "y"]
        with pytest.raises(InputError, match="is state"):
            run({"x": X, "total": X})


def test_state_that_an_earlier_release_wrote():
    for suffix in SUFFIXES:
        run = graphferry.load(Path(__file__).parents[2] / "fixtures" / "formats" / "2-state" / f"model{suffix}")
        assert [run({"x": X})["y"].tolist() for _ in range(2)] == [[22, 44, 66], [24, 48, 72]]


def test_table_that_is_written(tmp_path):
    module = tf.Module()
    module.seen = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0)

    def serve(x, *, reads):
        module.seen.insert(keys := tf.cast(x, tf.int64), x)
        return {"y": module.seen.lookup(keys + 1) if reads else x}

    signatures = {"writes": serving(lambda x: serve(x, reads=False)), "reads": serving(lambda x: serve(x, reads=True))}
    tf.saved_model.save(module, tmp_path, signatures)
    assert_converts(tmp_path, {"x": X}, {"y": X}, signature="writes")
    with pytest.raises(ConversionError, match=r"LookupTableInsertV2 at node .*changes a table"):
        graphferry.convert(tmp_path, signature="reads", state=True)


@pytest.mark.nightly
def test_stateful_lstm_with_dropout_in_a_keras_file(tmp_path):
    model = keras.Sequential([keras.Input((2, 3), 1, name="x"), keras.layers.LSTM(2, stateful=True, dropout=0.1)])
    model.save(tmp_path / "model.keras")
    requests = np.random.default_rng(0).standard_normal((3, 1, 2, 3), np.float32)
    assert_carries(tmp_path / "model.keras", model, tmp_path, requests)


def test_shape_that_a_write_changes_is_state(tmp_path):
    kept = tf.Variable([1.0, 2.0])

    def serve(x):
        count = tf.raw_ops.VariableShape(input=kept.handle)
        tf.raw_ops.AssignVariableOp(resource=kept.handle, value=x[x > 0])
        return count

    source = save(tmp_path / "saved", serve, kept)
    with pytest.raises(ConversionError, match="--state"):
        graphferry.convert(source)
    for run in loaded(source, tmp_path):
        with pytest.raises(RunError, match="another shape"):
            run({"x": X})


def test_variable_that_only_the_first_request_finds_empty(tmp_path):
    def serve(x):
        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[3], shared_name="last")
        is_later = tf.raw_ops.VarIsInitializedOp(resource=handle)
        tf.raw_ops.AssignVariableOp(resource=handle, value=x)
        return is_later

    for state in (False, True):
        with pytest.raises(ConversionError, match="no stored value"):
            graphferry.convert(serving(serve), state=state)


def test_variable_that_a_branch_chooses():
    first, second = tf.Variable(X), tf.Variable(-X)

    def chosen(x):
        handle = tf.cond(x[0] > 0, lambda: first.handle, lambda: second.handle)
        tf.raw_ops.AssignAddVariableOp(resource=handle, value=x)
        return first + 2 * second

    with pytest.raises(ConversionError, match="write it by name") as caught:
        graphferry.convert(serving(chosen), state=True)
    assert "--custom-ops" not in caught.value.advice

    def by_name(x):
        tf.cond(x[0] > 0, lambda: first.assign_add(x), lambda: second.assign_add(x))
        return first + 2 * second

    assert graphferry.verify(serving(by_name), state=True).ok


def test_counter_that_passes_32_bits(tmp_path):
    count = tf.Variable(2**31 - 2, dtype=tf.int64, name="count")
    model = graphferry.convert(serving(lambda x: tf.cast(count.assign_add(1) > 2**31, tf.float32) * x), state=True)
    model.save(tmp_path / "model.xml")
    run = graphferry.load(tmp_path / "model.xml")
    with pytest.raises(RunError, match="32 bits"):
        [run({"x": X}) for _ in range(2)]
    model.save(tmp_path / "model.xml", split64=["count_next"])
    run = graphferry.load(tmp_path / "model.xml")
    assert [run({"x": X})["output_0"][0] for _ in range(4)] == [0, 0, 1, 1]


def test_both_ports_of_a_state_have_one_layout():
    image = tf.Variable(tf.zeros([1, 2, 4, 3]), name="image")
    model = graphferry.convert(serving(lambda x: image.assign_add(tf.broadcast_to(x, image.shape)) * 2), state=True)
    session = onnxruntime.InferenceSession(model.to_onnx(channels_first=["image"]).SerializeToString())
    assert session.get_inputs()[-1].shape == session.get_outputs()[-1].shape == [1, 3, 2, 4]
