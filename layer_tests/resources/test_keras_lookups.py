"""Keras's preprocessing layers, exported as users export them."""

import keras
import numpy as np
import pytest
from keras import layers

pytestmark = pytest.mark.grid(shapes="dynamic")
WORDS, IDS = ["drama", "comédie", "horror", "sci-fi"], [12, 36, 1138, -42]
ENCODINGS = ["one_hot", "multi_hot", "count"]


def check_layers(check, folder, each, data):
    raw = keras.Input(data.shape[1:], dtype="string" if data.dtype.kind == "U" else data.dtype.name, name="raw")
    keras.Model([raw], {f"y{i}": layer(raw) for i, layer in enumerate(each)}).export(str(folder), verbose=False)
    check.model(folder, {"raw": data}, {"raw": data[:1]})


@pytest.mark.nightly
def test_string_lookup(check, tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(WORDS), encoding="utf-8")
    adapted = layers.StringLookup(max_tokens=4)
    adapted.adapt(WORDS + WORDS[:3])
    each = [
        adapted,
        layers.StringLookup(vocabulary=WORDS, mask_token=""),
        layers.StringLookup(vocabulary=str(tmp_path / "words.txt")),
        layers.StringLookup(vocabulary=WORDS, output_mode="tf_idf", idf_weights=[0.25, 0.75, 0.6, 0.4]),
        *(layers.StringLookup(vocabulary=WORDS, output_mode=mode) for mode in ENCODINGS),
    ]
    check_layers(check, tmp_path / "model", each, np.array([["comédie", "", "unseen"], ["drama", "sci-fi", "drama"]]))


@pytest.mark.nightly
def test_integer_lookup(check, tmp_path):
    each = [
        layers.IntegerLookup(vocabulary=IDS, mask_token=0, num_oov_indices=3),
        layers.IntegerLookup(vocabulary=IDS, invert=True),
        layers.StringLookup(vocabulary=WORDS, invert=True),
        *(layers.IntegerLookup(vocabulary=IDS, output_mode=mode) for mode in ENCODINGS),
    ]
    check_layers(check, tmp_path, each, np.int64([[12, 0, -7, 2], [1138, -42, 1138, 4]]))


@pytest.mark.nightly
def test_lookups_that_allow_no_unknown_value(check, tmp_path):
    check_layers(check, tmp_path, [layers.StringLookup(vocabulary=WORDS, num_oov_indices=0)], np.array([WORDS] * 2))


@pytest.mark.nightly
def test_discretization(check, tmp_path):
    each = [layers.Discretization([-1.0, 0.1, 2.0], output_mode=mode) for mode in ["int", *ENCODINGS]]
    check_layers(check, tmp_path, each, np.float32([[-1.5, 0.1, 3.4], [0.0, 0.05, -1.0]]))


@pytest.mark.nightly
def test_category_encoding(check, tmp_path):
    each = [layers.CategoryEncoding(4, output_mode=mode) for mode in ENCODINGS]
    check_layers(check, tmp_path, each, np.int32([[0, 1, 1], [3, 2, 0]]))
