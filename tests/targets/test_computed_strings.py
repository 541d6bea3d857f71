"""What a file with computed strings needs, and that its cost follows the total bytes of a batch."""

import subprocess
import sys
import warnings

import numpy as np
import openvino as ov
import pytest
import tensorflow as tf

import graphferry
from graphferry.verification.recording.cases import read_case

_RUN = """
import sys
import numpy as np, graphferry
def peak():
    return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) / 1024
run, short = graphferry.load(sys.argv[1]), [f"Item {n}" for n in range(4096)]
run({"x": short})
before = peak()
results = run({"x": [*short[:2000], "Lông wôrd " * 8500, *short[2000:]]})
print(peak() - before)
np.savez(sys.argv[2], buckets=results["buckets"], joined=np.frombuffer(b"|".join(results["lower"]), np.uint8))
"""


@tf.function(input_signature=[tf.TensorSpec([None], tf.string, "x")])
def hash_and_lower(x):
    return {"buckets": tf.strings.to_hash_bucket_fast(x, 1009), "lower": tf.strings.lower(x)}


@pytest.mark.nightly
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_one_long_string_among_many(tmp_path, suffix):
    with warnings.catch_warnings(action="ignore", category=graphferry.GraphferryWarning):
        graphferry.convert(hash_and_lower).save(file := tmp_path / f"model{suffix}")
    printed = subprocess.check_output([sys.executable, "-c", _RUN, file, tmp_path / "results.npz"])
    megabytes = float(printed)
    # Padded to the longest, the strings alone would be 400 MB.
    assert megabytes < 150
    short = [f"Item {n}" for n in range(4096)]
    want, got = hash_and_lower([*short[:2000], "Lông wôrd " * 8500, *short[2000:]]), np.load(tmp_path / "results.npz")
    assert got["buckets"].tolist() == want["buckets"].numpy().tolist()
    assert got["joined"].tobytes() == b"|".join(want["lower"].numpy())


def test_the_onnx_file_says_what_it_needs(cli, tmp_path):
    tf.saved_model.save(tf.Module(), tmp_path / "m", hash_and_lower)
    said = cli("convert", tmp_path / "m", "-o", tmp_path / "m.onnx").stderr
    assert "needs onnxruntime" in said
    assert "needs ONNX opset 20" in said
    with pytest.raises(graphferry.ConversionError, match="--opset 20"):
        graphferry.convert(hash_and_lower).to_onnx(opset=19)
    assert "opset" not in cli("convert", tmp_path / "m", "-o", tmp_path / "m.onnx", "--opset", "20").stderr


def test_hashed_integers_need_only_standard_onnx():
    function = tf.function(lambda x: tf.strings.to_hash_bucket_fast(tf.as_string(x), 9))
    with warnings.catch_warnings(action="error", category=graphferry.GraphferryWarning):
        proto = graphferry.convert(function.get_concrete_function(tf.TensorSpec([None], tf.int64))).to_onnx()
    assert [(each.domain, each.version) for each in proto.opset_import] == [("", 18)]


@pytest.mark.nightly
def test_verify_makes_strings_that_the_model_can_use(tmp_path):
    module = tf.Module()
    module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["red", "fox"], [1, 2]), 0)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name) for name in ("price", "count", "text")])
    def serve(price, count, text):
        numbers = {"price": tf.strings.to_number(price), "count": tf.strings.to_number(count, tf.int32)}
        return numbers | {
            "ids": module.table.lookup(tf.strings.split(text)).to_tensor(),
            "size": tf.strings.length(text),
        }

    tf.saved_model.save(module, tmp_path / "m", serve)
    with warnings.catch_warnings(action="ignore", category=graphferry.GraphferryWarning):
        assert graphferry.verify(tmp_path / "m", record=tmp_path / "case").ok
    answers = [trial.expected for trial in read_case(tmp_path / "case").trials]
    assert any((answer["price"] % 1).any() for answer in answers)
    assert any((answer["ids"] > 0).sum(1).max() > 2 for answer in answers)
    assert max(answer["size"].max() for answer in answers) > 32


def test_an_openvino_that_damages_strings_writes_none(monkeypatch):
    spec = tf.TensorSpec([None], tf.int32, name="ids")
    source = tf.function(lambda ids: tf.gather(["a", "b", "a"], ids)).get_concrete_function(spec)
    monkeypatch.setattr(ov, "__version__", "2026.0.0-1")
    with pytest.raises(graphferry.ConversionError, match=r"openvino>=2026\.2"):
        graphferry.convert(source).to_openvino()
    monkeypatch.setattr(ov, "__version__", "2026.2.0-1")
    assert len(graphferry.convert(source).to_openvino().outputs) == 1
