"""SentencePiece, in the file for unigram models and on the host for others."""

import io
from functools import cache

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
import tensorflow_text as text
from common.gates import nightly
from common.scripts import random_text, sentences

import graphferry

pytestmark = pytest.mark.grid(shapes="dynamic")
BPE = (("byte_fallback", True), ("model_type", "bpe"))
PLAIN = (("remove_extra_whitespaces", False), ("normalization_rule_name", "identity"))
LIKE_T5 = (("pad_id", 0), ("eos_id", 1), ("unk_id", 2), ("bos_id", -1))


@cache
def trained(settings=()):
    rng = np.random.default_rng(0)
    lines = [random_text(rng).replace("\0", "") for _ in range(500)]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=(file := io.BytesIO()), vocab_size=2600, hard_vocab_limit=False,
        required_chars="abcde", character_coverage=0.98, minloglevel=2, num_threads=1,
        **dict(settings),
    )  # fmt: skip
    return file.getvalue()


def saved(folder, function, settings=(), **options):
    module = tf.Module()
    module.tokenizer = text.SentencepieceTokenizer(trained(settings), **options)
    serve = tf.function(lambda x: {"y": function(module.tokenizer, x)}, [tf.TensorSpec([None], tf.string, "x")])
    tf.saved_model.save(module, folder, serve)
    return folder


def padded(tokenizer, x):
    return tokenizer.tokenize(x).to_tensor()


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize(
    ("settings", "options"),
    [
        (PLAIN, {}),
        nightly(LIKE_T5, {"add_eos": True}),
        nightly((), {"add_bos": True, "add_eos": True, "reverse": True}),
        nightly(BPE, {"add_bos": True}),
        nightly((("user_defined_symbols", "[UNK],ab"),), {"add_bos": True, "out_type": tf.string}),
        nightly((("byte_fallback", True), ("add_dummy_prefix", False)), {"out_type": tf.string}),
    ],
    ids=["plain", "t5", "reversed", "bpe", "strings", "bytes"],
)
def test_pieces(check, rng, tmp_path, settings, options):
    texts = sentences(rng, 600)
    # Rounding decides how a run of one letter is cut.
    texts[::3] += np.array([b"a" * rng.integers(3, 12) + " \u2581 ".encode() for _ in texts[::3]], object)
    if options.get("out_type") == tf.string:  # OpenVINO cannot return one that ends in a zero byte
        texts = np.array([each.replace(b"\0", b"") for each in texts], object)
    batches = texts, texts[:1], texts[2:3]
    check.model(saved(tmp_path / "m", padded, settings, **options), *({"x": batch} for batch in batches))


@pytest.mark.nightly
@pytest.mark.parametrize("settings", [(), BPE], ids=["unigram", "bpe"])
def test_in_a_loop_and_beside_other_uses_of_the_text(check, rng, tmp_path, settings):
    def function(tokenizer, x):
        counts = tf.map_fn(lambda one: tf.size(tokenizer.tokenize(one)), x, fn_output_signature=tf.int32)
        return counts * 1000 + tf.strings.length(tf.strings.strip(x))

    check.model(saved(tmp_path / "m", function, settings), {"x": sentences(rng, 5)})


@pytest.mark.nightly
@pytest.mark.filterwarnings("ignore:--int8-tables changes nothing")
def test_scores_are_not_rounded_as_weights_are(rng, tmp_path):
    texts = sentences(rng, 600) + b"aaaaaaa"
    graphferry.convert(saved(tmp_path / "m", padded)).save(tmp_path / "m.xml", fp16=True, int8_tables=True)
    expected = padded(text.SentencepieceTokenizer(trained()), texts)
    np.testing.assert_array_equal(graphferry.load(tmp_path / "m.xml")({"x": texts})["y"], expected)


def test_what_cannot_be_matched_is_refused(tmp_path):
    with pytest.raises(graphferry.ConversionError, match="at random"):
        graphferry.convert(saved(tmp_path / "drawn", padded, PLAIN, nbest_size=-1))
    lowered = saved(tmp_path / "m", lambda tokenizer, x: padded(tokenizer, tf.strings.lower(x, name="lower")), BPE)
    with pytest.raises(graphferry.ConversionError, match=r"(?s)no input of the model.*--inputs"):
        graphferry.convert(lowered)
    graphferry.convert(lowered, inputs="lower[?]").save(tmp_path / "m.onnx")
    expected = padded(text.SentencepieceTokenizer(trained(BPE)), ["ab c"])
    np.testing.assert_array_equal(graphferry.load(tmp_path / "m.onnx")({"lower": ["ab c"]})["y"], expected)
