"""Whole SavedModels, exported as users export them, against TensorFlow at several batch sizes."""

import functools

import numpy as np
import onnxruntime
import pytest
from common.gates import nightly

import graphferry
from fixtures import models

SMALL = ["recommender", "transformer", "gnn"]
NAMES = [name if name in SMALL else nightly(name) for name in models.BUILDERS]
SENTENCES = ["A dog runs across the park.", "The puppy is running on the grass.", "Interest rates rose."]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """From a model's name to its folder and inputs for it. Each is built once."""

    @functools.cache
    def build(name):
        path = tmp_path_factory.mktemp(name)
        examples = models.build(name, path)
        return path, [examples(batch) for batch in (1, 3)]

    return build


@pytest.mark.grid(shapes="dynamic", precision="FP32")
@pytest.mark.parametrize("name", NAMES)
def test_model(check, saved, name):
    path, trials = saved(name)
    check.model(path, *trials)


@pytest.mark.parametrize("name", NAMES)
def test_plain_onnxruntime_loads_it_without_a_warning(saved, name, capfd):
    model = graphferry.convert(saved(name)[0]).to_onnx().SerializeToString()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 2
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    assert "onnxruntime" not in capfd.readouterr().err


@pytest.fixture(scope="module")
def minilm(tmp_path_factory):
    from fixtures import minilm

    path = tmp_path_factory.mktemp("minilm")
    minilm.build(path)
    return path, [minilm.tokenize(SENTENCES), minilm.tokenize(["Hello"])]


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic", precision="FP32")
def test_minilm(check, minilm):
    path, trials = minilm
    check.model(path, *trials)


@pytest.mark.nightly
def test_minilm_keeps_its_meaning(minilm, tmp_path):
    """Agreeing with TensorFlow would not show that the fixture has wired the weights up wrongly."""
    path, trials = minilm
    graphferry.convert(path).save(tmp_path / "minilm.onnx")
    vectors = graphferry.load(tmp_path / "minilm.onnx")(trials[0])["sentence_embedding"]
    _, alike, unrelated = np.dot(vectors, vectors[0])
    assert alike > 0.4
    assert abs(unrelated) < 0.15
