"""Whole models on encoded inputs: what `convert` prints, what `load` takes, and what `verify` makes."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
import tensorflow_text as text
from common.gates import nightly
from common.image_files import encoded
from common.scripts import WORDS

import graphferry
from graphferry import CheckError, ConversionError, InputError, RunError
from graphferry.formats.metadata import Metadata
from graphferry.host.steps import steps_of

pytestmark = pytest.mark.filterwarnings("ignore::graphferry.GraphferryWarning")
io = tf.io
KERNEL = np.random.default_rng(0).standard_normal((3, 3, 3, 4), np.float32)


def scores(images):
    return tf.nn.softmax(tf.reduce_mean(tf.nn.conv2d(images / 255, KERNEL, 1, "VALID"), (1, 2)))


def resized(file):
    return tf.image.resize(io.decode_image(file, 3, expand_animations=False), (8, 8))


def classify(files):
    return scores(tf.map_fn(resized, files, fn_output_signature=tf.float32))


def save(folder, function, shape=(None,), held=None):
    serve = tf.function(lambda x: {"y": function(x)}, [tf.TensorSpec(shape, tf.string, "x")], autograph=False)
    tf.saved_model.save(tf.train.Checkpoint(held=held or []), folder, serve)
    return folder


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    source = save(tmp_path_factory.mktemp("classifier") / "m", classify)
    graphferry.convert(source).save(source.with_suffix(".onnx"))
    return source


@pytest.fixture
def files(rng):
    return [encoded(rng, "JPEG", 20, 31), encoded(rng, "PNG", 7, 5, "RGBA")]


@pytest.mark.nightly
def test_a_classifier_converts_and_verifies(cli, classifier, files):
    printed = cli("convert", str(classifier), "-o", "m.xml", "--verify").stdout
    assert "in place of the encoded images 'x', the file takes their pixels" in printed
    assert "x/shapes" in printed
    Path("a.jpg").write_bytes(files[0])
    cli("verify", str(classifier), "m.xml", "--data", "a.jpg")


def test_load_takes_bytes_or_pixels(classifier, files):
    model, expected = graphferry.load(classifier.with_suffix(".onnx")), classify(tf.constant(files))
    images = [io.decode_image(file, 3).numpy() for file in files]
    own = {"x/pixels": np.concatenate(images, None), "x/shapes": np.int32([image.shape for image in images])}
    assert [port.name for port in model.inputs] == list(own)
    plain = onnxruntime.InferenceSession(classifier.with_suffix(".onnx")).run(None, own)[0]
    for result in (plain, *(model(feeds)["y"] for feeds in ({"x": files}, {"x": images}, own))):
        np.testing.assert_allclose(result, expected, 1e-5)
    np.testing.assert_allclose(model({"x": np.stack(images[:1] * 2)})["y"][1], expected[0], 1e-5)
    for feeds, kind, cause in [
        ({"x": [files[0], files[1][:40]]}, CheckError, "image 1 of 'x' is a PNG that is cut short"),
        ({"x": ["cat.jpg"]}, CheckError, "no JPEG, PNG, GIF or BMP"),
        ({"x": [images[0][..., :2]]}, InputError, r"not \[height, width, 3\]"),
        ({"x": [images[0] / 255]}, InputError, "uint8, which cannot hold"),
        ({"x": files, **own}, InputError, "both 'x' and its part"),
        ({}, InputError, "the input 'x' is missing"),
        ({**own, "x/shapes": own["x/shapes"] + np.int32([1, 0, 0])}, RunError, "do not add up"),
        ({**own, "x/shapes": own["x/shapes"][:, ::-1]}, RunError, "does not have 3 channels"),
    ]:
        with pytest.raises(kind, match=cause):
            model(feeds)


def test_one_image_keeps_its_shape_and_an_unknown_rank_must_be_given(tmp_path, files):
    source = save(tmp_path / "m", lambda x: io.decode_jpeg(x, 3)[::2], None)
    with pytest.raises(ConversionError, match=r"'x\[\]' for one"):
        graphferry.convert(source)
    graphferry.convert(source, inputs="x[]").save(tmp_path / "m.onnx")
    model, pixels = graphferry.load(tmp_path / "m.onnx"), io.decode_jpeg(files[0]).numpy()
    assert [(port.name, port.shape) for port in model.inputs] == [("x/pixels", [None, None, 3])]
    for feeds in ({"x": files[0]}, {"x": pixels}, {"x/pixels": pixels}):
        np.testing.assert_array_equal(model(feeds)["y"], pixels[::2])


@pytest.mark.nightly
def test_neither_converting_nor_loading_imports_a_framework(tmp_path, classifier, files):
    tokenizer = text.FastWordpieceTokenizer(WORDS)
    save(tmp_path / "words", lambda x: tokenizer.tokenize(x).flat_values)
    script = f"""import sys, graphferry
graphferry.convert({str(tmp_path / "words")!r})
graphferry.load({str(classifier.with_suffix(".onnx"))!r})({{"x": {files!r}}})
print(*(name for name in sys.modules if name.startswith("tensorflow")))"""
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()


def in_examples(x):
    return classify(io.parse_example(x, {"image": io.FixedLenFeature([], tf.string)})["image"])


def in_examples_one_by_one(x):
    def decode(one):
        parsed = io.parse_single_example(
            one, {"image": io.FixedLenFeature([], tf.string), "w": io.VarLenFeature(tf.float32)}
        )
        return resized(parsed["image"]) + tf.reduce_sum(parsed["w"].values)

    return scores(tf.map_fn(decode, x, fn_output_signature=tf.float32))


def of_one_size(x):
    return tf.map_fn(lambda one: tf.reshape(io.decode_png(io.decode_base64(one), 1), (12, 10, 1)), x, tf.uint8)


def raw_numbers(x):
    return tf.reshape(io.decode_raw(x, tf.float32), (-1, 5, 7)) * 2


def sequences(x):
    lists = {"ids": io.FixedLenSequenceFeature([], tf.int64), "tags": io.VarLenFeature(tf.string)}
    context, steps, _ = io.parse_sequence_example(x, {"age": io.FixedLenFeature([1], tf.float32, [3])}, lists)
    return context["age"] + tf.reduce_sum(tf.gather(KERNEL[0, 0, :, 0], steps["ids"]), 1, keepdims=True)


@pytest.mark.parametrize(
    "function", [of_one_size, *map(nightly, [in_examples, in_examples_one_by_one, sequences, raw_numbers])]
)
def test_verify_makes_inputs(cli, tmp_path, function):
    save(tmp_path / "m", function)
    cli("convert", "m", "-o", "m.onnx")
    assert cli("verify", "m", "m.onnx", "--json")["ok"]


@pytest.mark.nightly
def test_verify_imports_tensorflow_text_and_takes_images_in_json(tmp_path, classifier, files):
    table = tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(WORDS, np.arange(len(WORDS))), 1)
    tokenizer = text.BertTokenizer(table, lower_case=True)
    save(tmp_path / "m", lambda x: tokenizer.tokenize(x).merge_dims(1, 2).to_tensor(), held=[table])
    request = {"instances": [{"b64": base64.b64encode(file).decode()} for file in files]}
    (tmp_path / "request.json").write_text(json.dumps(request))
    for arguments in (["m"], [str(classifier), "--data", "request.json"]):
        subprocess.run([sys.executable, "-m", "graphferry", "verify", *arguments], cwd=tmp_path, check=True)


def test_the_stored_sample_keeps_its_rules():
    stored = Path(__file__).parents[2] / "fixtures" / "formats" / "3-decoded" / "model.onnx"
    (entry,) = (each.value for each in onnx.load(stored).metadata_props if each.key == "graphferry")
    metadata = Metadata.from_json(entry)
    assert metadata.flags == {"outputs": ["corners,numbers,age,ids,pieces"]}
    assert [step.readings[0].reader.KIND for step in steps_of(metadata)] == [
        "images",
        "numbers",
        "records",
        "sentencepiece",
    ]


@pytest.mark.parametrize("options", [{}, {"method": "area"}, {"antialias": True}], ids=str)
def test_the_loop_stacks_its_images_and_copies_none_again(options):
    """Without their size, it would carry all earlier images through each iteration."""

    def resize_each(files):
        return tf.map_fn(lambda x: tf.image.resize(io.decode_png(x, 3), (8, 6), **options), files, tf.float32)

    model = graphferry.convert(tf.function(resize_each, [tf.TensorSpec([None], tf.string)]))
    assert model.outputs[0].shape[1:] == [8, 6, 3]
    (loop,) = (node for node in model.to_onnx().graph.node if node.op_type == "Loop")
    assert all(len(each.type.tensor_type.shape.dim) < 4 for each in loop.attribute[0].g.input)
