"""Signatures that parse tf.Examples: the file takes the features, and `load` parses as TensorFlow does."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from graphferry import InputError, RunError

pytestmark = pytest.mark.filterwarnings("ignore::graphferry.GraphferryWarning")
io = tf.io
SPEC = {
    "age": io.FixedLenFeature([], tf.float32),
    "city": io.FixedLenFeature([1], tf.string, ["ümeå"]),
    "box": io.FixedLenFeature([2, 2], tf.float32, [[np.inf, 0], [np.nan, 0.1]]),
    "steps": io.FixedLenSequenceFeature([2], tf.int64, True, -1),
    "tags": io.VarLenFeature(tf.string),
    "clicks": io.RaggedFeature(tf.int64, row_splits_dtype=tf.int32),
}


def example(**features):
    def feature(values):
        kind = type(values[0]) if values else int
        field = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[kind]
        return {field: {"value": values}}

    stored = {key: {} if values is None else feature(values) for key, values in features.items()}
    return tf.train.Example(features={"feature": stored}).SerializeToString(deterministic=True)


FULL = example(age=[3.5], city=[b"Oslo"], box=[1.0, 2, 3, 4], steps=[1, 2, -3, 4], tags=[b"a", b""], clicks=[7, 0])
BATCH = [FULL, example(age=[0.0]), example(age=[1.0], city=None, clicks=[], tags=[b"x"], other=[b"\xff"])]


def flat(parsed):
    return {f"out{i}": part for i, part in enumerate(tf.nest.flatten(parsed, expand_composites=True))}


def serving(function, shape=(None,), **others):
    specs = [
        tf.TensorSpec(shape, tf.string, "examples"),
        *(tf.TensorSpec(*spec, name) for name, spec in others.items()),
    ]
    return tf.function(function, input_signature=specs).get_concrete_function()


def loaded(function, folder, suffix=".onnx"):
    graphferry.convert(function).save(folder / f"model{suffix}")
    return graphferry.load(folder / f"model{suffix}")


def assert_same(got, want):
    assert got.keys() == want.keys()
    for name, tensor in want.items():
        expected = np.array(tensor.numpy(), object if tensor.dtype == tf.string else None)
        np.testing.assert_array_equal(got[name], expected, strict=True, err_msg=name)


@pytest.fixture(scope="module")
def parser(tmp_path_factory):
    function = serving(lambda examples: flat(io.parse_example(examples, SPEC)))
    return function, loaded(function, tmp_path_factory.mktemp("parser"))


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_dense_sparse_and_ragged_features(parser, tmp_path, suffix):
    function, run = parser[0], loaded(parser[0], tmp_path, suffix)
    for batch in (BATCH, BATCH[1:2], [], [FULL + example(age=[9.0], tags=[b"last"])]):
        assert_same(run({"examples": batch}), function(tf.constant(batch, tf.string)))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (example(city=[b"a"]), "'age' of Example 1 of 'examples' is required, but missing"),
        (b"", "'age' of Example 1 of 'examples' is required"),
        (example(age=[1]), "'age' .* is int64, but the model parses it as float32"),
        (example(age=[1.0], tags=[]), "'tags' .* is int64"),
        (example(age=[1.0, 2.0]), "has 2 values, but the model takes 1"),
        (example(age=[1.0], steps=[1, 2, 3]), "no multiple of 2"),
        (FULL[:-3], "Example 1 of 'examples' is damaged"),
        (b"not an example", "is damaged"),
    ],
)
def test_bad_examples_raise_as_in_tensorflow(parser, bad, cause):
    function, run = parser
    # TensorFlow quotes a damaged record, and Python may then fail to decode the message.
    with pytest.raises((tf.errors.InvalidArgumentError, UnicodeDecodeError)):
        function(tf.constant([FULL, bad]))
    with pytest.raises(RunError, match=cause):
        run({"examples": [FULL, bad]})


@pytest.mark.parametrize("count", [400, nightly(10_000)])
def test_mutated_examples_give_tensorflows_answer_or_an_error(parser, count):
    (function, run), rng, answered = parser, np.random.default_rng(0), 0
    for _ in range(count):
        data, at = bytearray(FULL), rng.integers(len(FULL))
        data[at : at + rng.integers(2)] = rng.choice([0, 1, 2, 8, 10, 13, 18, 26, 65, 128], rng.integers(2)).tolist()
        try:
            got = run({"examples": [bytes(data)]})
        except RunError:
            continue
        assert_same(got, function(tf.constant([bytes(data)])))
        answered += 1
    assert count / 10 < answered < count


def test_unpacked_numbers(parser):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    age, clicks = field(2, b"\x0d" + np.float32(2.5).tobytes()), field(3, b"\x08\x05\x08\x06")
    entries = (field(1, field(1, key) + field(2, value)) for key, value in ((b"age", age), (b"clicks", clicks)))
    batch = [field(1, b"".join(entries))]
    assert_same(parser[1]({"examples": batch}), parser[0](tf.constant(batch)))


def old_parser(examples):
    return tf.raw_ops.ParseExample(
        serialized=examples, names=tf.constant([], tf.string), sparse_keys=["tags"], dense_keys=["age", "steps"],
        dense_defaults=[tf.constant([], tf.float32), tf.constant(5, tf.int64)], sparse_types=[tf.string],
        dense_shapes=[[], [None]],
    )  # fmt: skip


def old_single_parser(examples):
    return tf.raw_ops.ParseSingleExample(
        serialized=examples, dense_defaults=[tf.zeros([4]), tf.constant(5, tf.int64)], num_sparse=1,
        sparse_keys=["tags"], dense_keys=["box", "steps"], sparse_types=[tf.string], dense_shapes=[[4], [None]],
    )  # fmt: skip


@pytest.mark.parametrize(
    ("parse", "shape"),
    [
        (old_parser, [None]),
        (old_parser, None),
        (old_single_parser, []),
        (lambda examples: io.parse_single_example(examples, SPEC), []),
        (lambda examples: io.parse_example([examples], SPEC), []),
        (lambda examples: io.parse_example(tf.squeeze(examples, 1), SPEC), [None, 1]),
        (lambda examples: (io.parse_example(examples, SPEC)["age"], tf.shape(examples)[0]), [None]),
        (lambda examples: [io.parse_example(examples, {"age": SPEC["age"]}), old_parser(examples)], [3]),
    ],
)
def test_other_ways_to_parse(tmp_path, parse, shape):
    function = serving(lambda examples: flat(parse(examples)), shape)
    run = loaded(function, tmp_path)
    for given in BATCH if shape == [] else [[[each] for each in BATCH] if shape == [None, 1] else BATCH]:
        assert_same(run({"examples": given}), function(tf.constant(given)))


def ranker(folder):
    module, spec = tf.Module(), {**SPEC, "item": io.FixedLenFeature([], tf.int64), "label": SPEC["age"]}
    module.rows = tf.Variable(np.random.default_rng(0).standard_normal((40, 3), np.float32))
    module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "Oslo"], [1, 2]), 0)

    def serve(examples, boost):
        parsed = io.parse_example(examples, spec)
        tags = parsed["tags"].with_values(tf.cast(module.table.lookup(parsed["tags"].values), tf.int64))
        rows = [
            tf.nn.safe_embedding_lookup_sparse(module.rows, tags),
            tf.reduce_sum(tf.gather(module.rows, parsed["clicks"]), 1),
            tf.gather(module.rows, parsed["item"]),
            tf.gather(module.rows, module.table.lookup(parsed["city"][:, 0])),
        ]
        return {"score": tf.reduce_sum(tf.add_n(rows), 1) * parsed["age"] + boost}

    tf.saved_model.save(module, folder, function := serving(serve, boost=([], tf.float32)))
    return module, function


def test_convert_prints_the_features_and_plain_runtimes_take_them(cli):
    _, function = ranker("ranker")
    printed = [line.split() for line in cli("convert", "ranker").stdout.splitlines()]
    assert ["age", "float32", "[?]", "required"] in printed
    assert ["city", "string", "[?,", "1]", "default", "'ümeå'"] in printed
    assert ["tags/indices", "int64", "[?,", "2]", "sparse"] in printed
    features = {
        "age": np.float32([2]), "item": np.int64([3]), "clicks/values": np.int64([4, 5]), "boost": np.array(1, "f"),
        "clicks/row_splits": np.int32([0, 2]), "tags/indices": np.int64([[0, 0]]), "tags/values": np.array(["a"]),
        "tags/dense_shape": np.int64([1, 1]),
    }  # fmt: skip
    serialized = [example(age=[2.0], item=[3], clicks=[4, 5], tags=[b"a"], label=[0.0])]
    want = function(tf.constant(serialized), tf.constant(1.0))["score"].numpy()
    session, run = onnxruntime.InferenceSession("ranker.onnx"), graphferry.load("ranker.xml")
    assert {each.name for each in session.get_inputs()} == {*features, "city"}
    np.testing.assert_allclose(session.run(None, features | {"city": np.array([["ümeå"]])})[0], want, rtol=1e-5)
    # `load` fills in a default, and drops a feature that the model does not read.
    for given in (features | {"label": [0]}, {"examples": serialized, "boost": 1}):
        np.testing.assert_allclose(run(given)["score"], want, rtol=1e-5)
    with pytest.raises(RunError, match=r"'label' .* is required"):
        run({"examples": [example(age=[2.0], item=[3])], "boost": 1})
    with pytest.raises(InputError, match="both 'examples' and its part"):
        run(features | {"examples": serialized})
    with pytest.raises(InputError, match="give the serialized Examples 'examples', or their features"):
        run({"boost": 1})
    assert "converts" in cli("inspect", "ranker").stdout


@pytest.mark.nightly
def test_verify_builds_examples_and_finds_a_wrong_default(cli):
    ranker("ranker")
    cli("convert", "ranker", "--verify")
    model = onnx.load("ranker.onnx")
    stored = json.loads(model.metadata_props[0].value)
    assert stored["format"] == 2
    next(each for each in stored["examples"][0]["features"] if each["key"] == "city")["default"] = ["Oslo"]
    model.metadata_props[0].value = json.dumps(stored)
    onnx.save(model, "ranker.onnx")
    cli("verify", "ranker", "ranker.onnx", status=1)


def test_verify_takes_examples_or_features(tmp_path):
    function = serving(lambda examples: {"y": io.parse_example(examples, SPEC)["age"] * 2})
    for data in ({"examples": BATCH}, {"age": [1.5, 2]}):
        assert graphferry.verify(function, data=data).ok


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [[], [4], [None, 1]])
def test_verify_builds_examples_of_other_shapes(shape):
    def serve(examples):
        parsed = io.parse_example(tf.reshape(examples, [-1]) if shape else examples, {**SPEC, "box": SPEC["steps"]})
        return flat([parsed, tf.shape(examples)])

    assert graphferry.verify(serving(serve, shape)).ok


def test_loading_parses_without_tensorflow():
    stored = Path(__file__).parents[2] / "fixtures" / "formats" / "2-examples" / "model.onnx"
    script = f"import sys, graphferry; print(graphferry.load({str(stored)!r})({{'examples': [{BATCH[1]!r}]}})['y'])"
    printed = subprocess.check_output(
        [sys.executable, "-c", f"{script}; print('tensorflow' in sys.modules)"], text=True
    )
    assert printed.split() == ["[2.]", "False"]


def test_examples_whose_bytes_are_read_too(tmp_path):
    def measured(examples):
        return flat((io.parse_example(examples, SPEC)["age"], tf.strings.length(examples)))

    graphferry.convert(function := serving(measured)).save(tmp_path / "m.onnx")
    model = graphferry.load(tmp_path / "m.onnx")
    assert [port.name for port in model.inputs] == ["examples/age", "examples/bytes", "examples/lengths"]
    np.testing.assert_equal(model({"examples": BATCH}), {k: v.numpy() for k, v in function(tf.constant(BATCH)).items()})


@pytest.mark.parametrize("batched", [True, False])
def test_a_last_copy_without_a_type(tmp_path, batched):
    parse = io.parse_example if batched else io.parse_single_example
    function = serving(lambda examples: flat(parse(examples, SPEC)), [None] * batched)
    joined = FULL + example(**dict.fromkeys(SPEC))
    data = [joined, FULL] if batched else joined
    assert_same(loaded(function, tmp_path)({"examples": data}), function(tf.constant(data)))
