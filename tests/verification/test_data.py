"""The requests that users have: REST bodies, TFRecords, warm-up logs and data for the inputs before a cut."""

import base64
import gzip
import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry import InputError
from graphferry.formats.metadata import Port
from graphferry.support.wire_format import field_start
from graphferry.verification.data.files import read_requests
from graphferry.verification.data.trials import Entrance, given_trials
from graphferry.verification.recording.cases import Trial
from tests.graphs import write_graph

TWO = [Port("x", "float32", [None, 2], ""), Port("ids:0", "int64", [None], "")]
TEXT = [Port("text", "string", [None], "")]
BOTH = {"x": [[0.5, 1.0], [2.0, -3.0]], "ids:0": [2**62 + 1, 7]}
ROWS = {"instances": [{"x": [0.5, 1], "ids": 2**62 + 1}, {"ids": 7, "x": [2, -3]}]}


def fed(path, ports, **keywords):
    """What the model would get, as lists."""
    trials = given_trials(read_requests([path]), [Entrance(ports, lambda feeds: Trial(feeds, {}), **keywords)])
    return [{name: array.tolist() for name, array in trial.inputs.items()} for trial in trials]


def written(path, content):
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def records(path, rows):
    path.parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for row in rows:
            writer.write(row)
    return path


def example(**features):
    message = tf.train.Example()
    for key, values in features.items():
        kind = {int: "int64_list", float: "float_list", bytes: "bytes_list"}[type(values[0])]
        getattr(message.features.feature[key], kind).value.extend(values)
    return message.SerializeToString()


def field(number, *parts):
    return field_start(number, len(b"".join(parts))) + b"".join(parts)


def spec(signature):
    return field(1, field(1, b"model"), field(3, signature.encode()))


def predict_log(signature="", **inputs):
    tensors = {name: tf.make_tensor_proto(array).SerializeToString() for name, array in inputs.items()}
    entries = (field(2, field(1, name.encode()), field(2, tensor)) for name, tensor in tensors.items())
    return field(6, field(1, spec(signature), *entries))


@pytest.mark.parametrize("body", [ROWS, {"signature_name": "serving_default", "inputs": BOTH}], ids=["rows", "columns"])
def test_a_body(tmp_path, body):
    assert fed(written(tmp_path / "body.json", body), TWO) == [BOTH]


@pytest.mark.parametrize("form", ["instances", "inputs"])
def test_a_lone_input_needs_no_name_and_bytes_stay_whole(tmp_path, form):
    body = {form: ["naïve\u2028", {"b64": base64.b64encode(b"\xff\0").decode()}]}
    assert fed(written(tmp_path / "body.json", body), TEXT) == [{"text": ["naïve\u2028".encode(), b"\xff\0"]}]


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n\r\n"), ("utf-16", "\r")])
def test_lines_as_they_are_saved(tmp_path, encoding, end):
    path = written(tmp_path / "LOG.JSONL", ((json.dumps(ROWS) + end) * 2).encode(encoding))
    assert fed(path, TWO) == [BOTH, BOTH]


BAD_TEXT = {
    b"": "holds no request",
    b" \n": "holds no request",
    b'{"instances": []}': "is empty",
    b'{"x": [[1, 2]], "ids": [1]}': 'exactly one of "instances"',
    b'{"instances": [[1, 2]]}': "names no inputs",
    b'{"instances": [{"x": [1, 2], "ids": 1}, {"x": [1, 2]}]}': "instance 2 does not name the same",
    b'{"inputs": {"x": [[1, 2]], "ids": [1], "ids": [2]}}': "'ids' twice",
    b'{"inputs": {"x": [[1, 2]], "ids": [1.5]}}': "cannot hold",
    b'{"inputs": {"x": [[1, null]], "ids": [1]}}': "cannot hold a missing value",
    b'{"inputs": {"x": [[1, "2"]], "ids": [1]}}': "cannot hold text",
    b'{"inputs": {"x": [[1, 2]], "ids": [1]}}\n\n{"inputs": {"x": [[1]], "ids": [1]}}': "line 3: the input 'x' has the",
    b'{"instances": [{"b64": "no base64!"}]}': "no base64",
    b'\n{"instances": [1,]}': "not JSON at line 2",
    b'{"instances": ["caf\xe9"]}': "not UTF-8",
    b"[" * 100_000: "nested too deeply",
}


@pytest.mark.parametrize(("text", "message"), BAD_TEXT.items(), ids=range(len(BAD_TEXT)))
def test_bad_text_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        fed(written(tmp_path / "body.jsonl", text), TWO)


def test_examples_go_to_a_string_input_or_by_their_features(tmp_path):
    rows = [example(x=[0.5, float(i)], ids=[i], label=[1]) for i in range(40)]
    path = records(tmp_path / "train.tfrecord-00000-of-00002", rows)
    assert [row for request in fed(path, TEXT) for row in request["text"]] == rows
    assert [row for request in fed(path, TWO) for row in request["x"]] == [[0.5, i] for i in range(40)]
    assert [len(request["text"]) for request in fed(path, [Port("text", "string", [32], "")])] == [32, 32]
    packed = written(tmp_path / "train.tfrecord.gz", gzip.compress(path.read_bytes()))
    assert fed(packed, TEXT) == fed(path, TEXT)


def test_a_sequence_example_is_not_taken_for_a_log(tmp_path):
    message = tf.train.SequenceExample()
    message.feature_lists.feature_list["clicks"].feature.add().int64_list.value.append(3)
    row = message.SerializeToString()
    assert fed(records(tmp_path / "a.tfrecord", [row]), TEXT) == [{"text": [row]}]


def test_logs_of_examples(tmp_path):
    context, rows = example(city=[b"Rome"]), [example(age=[3]), example(age=[0])]
    listed = [field(1, row) for row in rows]
    classify = field(2, field(1, spec("a"), field(2, field(1, *listed))))
    regress = field(3, field(1, spec("b"), field(2, field(2, *listed, field(2, context)))))
    first, second = read_requests([records(tmp_path / "logs", [classify, regress])])
    assert (first.signature, first.content.rows) == ("a", rows)
    assert (second.signature, second.content.rows) == ("b", [context + row for row in rows])


@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: data[:-6] + b"!" + data[-5:]])
def test_a_damaged_record_is_named(tmp_path, damage):
    path = records(tmp_path / "a.tfrecord", [example(ids=[1]), example(ids=[2])])
    with pytest.raises(InputError, match="damaged or cut short at record 2"):
        fed(written(path, damage(path.read_bytes())), TEXT)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("graphferry.verification.data.files.MOST_BYTES", 1000)
    with pytest.raises(InputError, match="larger than"):
        fed(written(tmp_path / "a.json.gz", gzip.compress(b" " * 2000)), TEXT)


def test_an_example_that_ends_in_a_zero_byte(cli, tmp_path):
    def serve(examples):
        return {"y": tf.io.parse_example(examples, {"n": tf.io.FixedLenFeature([], tf.int64)})["n"] + 1}

    write_graph(tmp_path / "m.pb", serve, examples=([None], tf.string))
    rows = [example(n=[0]), example(n=[5])]
    np.savez("cut.npz", examples=np.array(rows))
    records(tmp_path / "whole.tfrecord", rows)
    written(tmp_path / "classify.json", {"examples": [{"n": 0}]})
    assert ".tfrecord" in cli("convert", "m.pb", "-o", "m.onnx", "--verify", "--data", "cut.npz", status=2).stderr
    given = ["--data", "whole.tfrecord", "--data", "classify.json"]
    assert len(cli("convert", "m.pb", "-o", "m.onnx", "--verify", *given, "--json")["verification"]["trials"]) == 3
    assert "add --verify" in cli("convert", "m.pb", *given, status=2).stderr


def test_a_cut_file_needs_no_flags_and_takes_the_original_inputs(cli, tmp_path):
    def model(text, scale, spare):
        length = tf.cast(tf.strings.length(text), tf.float32, "length")
        return {"y": length * scale, "z": -spare}

    write_graph(tmp_path / "m.pb", model, text=([None], tf.string), scale=([], tf.float32), spare=([], tf.float32))
    cli("convert", "m.pb", "-o", "m.onnx", "--inputs", "length[batch]", "--outputs", "y", "--freeze", "scale=2")
    written(tmp_path / "original.json", {"inputs": {"text": ["a", "bcd"], "spare": 1}})
    written(tmp_path / "cut.json", {"inputs": {"length": [1, 2, 3]}})
    found = cli("verify", "m.pb", "m.onnx", "--data", "original.json", "--data", "cut.json", "--json")
    assert found["trials"] == [{"length:0": [2]}, {"length:0": [3]}]

    flags = {"inputs": {"length": ["batch"]}, "outputs": ["y"], "freeze": {"scale": np.float32(2)}}
    graphferry.convert("m.pb", **flags).save("same.onnx")
    assert graphferry.verify("m.pb", "same.onnx", "cut.json").ok
    cli("convert", "m.pb", "-o", "other.onnx", "--outputs", "z")
    assert "one at a time" in cli("verify", "m.pb", "m.onnx", "other.onnx", status=2).stderr


def test_warm_up_requests_are_used(cli):
    def serve(x):
        tf.debugging.assert_equal(x[:, 0], 1234.5)
        return {"y": x * 2}

    module, good = tf.Module(), np.float32([[1234.5, 1]])
    module.serve = tf.function(serve, [tf.TensorSpec([None, 2])])
    tf.saved_model.save(module, "m", {"serving_default": module.serve})
    path = records(Path("m/assets.extra/tf_serving_warmup_requests"), [predict_log(x=good), predict_log("b", x=good)])
    cli("convert", "m", "-o", "m.onnx")
    assert "(1 trial, 1 from the model's warm-up requests" in cli("verify", "m", "m.onnx").stdout
    assert "signature 'b' were left out" in cli("verify", "m", "m.onnx", "--data", path).stdout
    other = records(Path("other.tfrecord"), [predict_log("b", x=good)])
    assert "--signature b" in cli("verify", "m", "m.onnx", "--data", other, status=2).stderr
