"""Keras's preprocessing layers and TensorFlow's feature columns, exported as users export them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.texts import ASCII, MIXED, random_texts, texts
from keras import layers

pytestmark = pytest.mark.grid(shapes="dynamic")
WORDS = ["the", "The", "FOX", "owl's", "straße", "École", "日本", "red", "!", "(a)", " ", " ", " ", "\t", "\n", "\xa0"]


def check_keras(check, folder, inputs, outputs, *trials):
    outputs = {f"y{i}": output for i, output in enumerate(outputs)}
    keras.Model(inputs, outputs).export(str(folder), verbose=False)
    check.model(folder, *trials)


def column(dtype, name, width=1):
    return keras.Input((width,), dtype=dtype, name=name)


@pytest.mark.nightly
def test_hashing_and_lookups(check, rng, tmp_path):
    word, number = column("string", "word", 3), column("int64", "number", 3)
    outputs = [
        layers.Hashing(1000, mask_value="")(word),
        layers.Hashing(7, salt=[1, 2], output_mode="multi_hot")(word),
        layers.Hashing(5, output_mode="count")(word),
        layers.Hashing(99, mask_value=0, salt=3)(number),
        layers.StringLookup(vocabulary=["a", "é"], num_oov_indices=5, mask_token="")(word),
    ]
    feeds = {"word": random_texts(rng, "aé", 60, 3).reshape(20, 3), "number": rng.integers(-(2**63), 2**63, (20, 3))}
    feeds["number"][0] = 0, -1, 1
    check = check.options(split64=["number"])
    check_keras(check, tmp_path, [word, number], outputs, feeds, {name: x[:1] for name, x in feeds.items()})


@pytest.mark.nightly
def test_feature_space(check, rng, tmp_path):
    space = keras.utils.FeatureSpace(
        {
            "city": "string_categorical",
            "query": keras.utils.FeatureSpace.string_hashed(16),
            "user": keras.utils.FeatureSpace.integer_hashed(16),
            "hour": "integer_categorical",
            "age": keras.utils.FeatureSpace.float_discretized(4),
            "price": "float_normalized",
        },
        crosses=[("city", "query"), ("hour", "age")],
        crossing_dim=8,
    )

    def rows(count):
        words = {name: random_texts(rng, "abé", count, 2) for name in ("city", "query")}
        floats = {name: rng.tensor((count,)) for name in ("age", "price")}
        numbers = {"user": rng.integers(10**9, size=count), "hour": rng.integers(24, size=count)}
        return {name: x.reshape(-1, 1) for name, x in (words | floats | numbers).items()}

    space.adapt(tf.data.Dataset.from_tensor_slices(rows(20)).batch(10))
    inputs = space.get_inputs()
    trials = [
        {name: x.astype(inputs[name].dtype.replace("string", "O")) for name, x in rows(n).items()} for n in (30, 1)
    ]
    check_keras(check, tmp_path, inputs, [space.get_encoded_features()], *trials)


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize(
    "options",
    [
        {"output_sequence_length": 6},
        nightly({}),
        nightly({"ngrams": (1, 3), "output_mode": "multi_hot", "max_tokens": 40, "pad_to_max_tokens": True}),
        nightly({"ngrams": 2, "output_mode": "tf_idf", "standardize": "strip_punctuation"}),
        nightly({"split": "character", "ngrams": 2, "output_mode": "count", "standardize": None}),
        nightly({"split": "character", "standardize": "lower"}),
        nightly({"split": None}),
        nightly({"split": None, "output_mode": "one_hot", "standardize": "lower"}),
        nightly({"output_mode": "one_hot"}),
        nightly({"standardize": lambda x: tf.strings.regex_replace(tf.strings.lower(x, "utf-8"), r"<b>|[^\w ]", " ")}),
    ],
)
def test_text_vectorization(check, rng, tmp_path, options):
    sentence, vectorize = column("string", "sentence"), layers.TextVectorization(**options)
    vectorize.adapt(random_texts(rng, WORDS, 30).tolist())
    batches = [random_texts(rng, each, 40, 20) for each in (WORDS, ASCII, MIXED)] + [texts([""]), texts(["the"])]
    trials = ({"sentence": batch.reshape(-1, 1)} for batch in batches)
    check_keras(check, tmp_path, [sentence], [vectorize(sentence)], *trials)


@pytest.mark.nightly
@pytest.mark.parametrize("mode", ["count", "multi_hot"])
def test_sparse_text_vectorization(check, rng, tmp_path, mode):
    vectorize, archive = layers.TextVectorization(output_mode=mode, ngrams=2, sparse=True), keras.export.ExportArchive()
    vectorize.adapt(random_texts(rng, WORDS, 30).tolist())
    vectorize(["the"])

    def serve(x):
        found = vectorize(x)
        return {"indices": found.indices, "values": found.values, "shape": found.dense_shape}

    archive.track(vectorize)
    archive.add_endpoint("serve", serve, [tf.TensorSpec([None], tf.string, "x")])
    archive.write_out(str(tmp_path), verbose=False)
    check.model(tmp_path, {"x": random_texts(rng, WORDS, 40, 20)}, {"x": texts([""])})


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["string", "int64"])
def test_vocabulary_table(check, rng, tmp_path, dtype):
    keys = rng.tensor((50,), dtype)
    module, known = tf.Module(), np.unique(keys[:9])
    contents = tf.lookup.KeyValueTensorInitializer(known, np.arange(len(known)))
    module.table = tf.lookup.StaticVocabularyTable(contents, num_oov_buckets=11)
    serve = tf.function(lambda x: {"id": module.table.lookup(x)}, input_signature=[tf.TensorSpec([None], dtype, "x")])
    tf.saved_model.save(module, tmp_path, serve)
    check.model(tmp_path, {"x": keys}, {"x": keys[:0]})


@pytest.mark.nightly
def test_feature_columns(check, rng, tmp_path):
    v1, columns = tf.compat.v1, tf.compat.v1.feature_column
    with tf.Graph().as_default(), v1.Session() as session:
        dtypes = {"tags": tf.string, "city": tf.string, "user": tf.int64, "age": tf.float32}
        inputs = {name: v1.placeholder(dtype, [None, 2], name) for name, dtype in dtypes.items()}
        tags = columns.categorical_column_with_hash_bucket("tags", 50)
        user = columns.categorical_column_with_hash_bucket("user", 20, tf.int64)
        city = columns.categorical_column_with_vocabulary_list("city", ["a", "b"], num_oov_buckets=3)
        age = columns.bucketized_column(columns.numeric_column("age", (2,)), [-1.0, 1.0])
        crossed = columns.crossed_column(["tags", city, age], 30)
        deep = [columns.embedding_column(tags, 4), columns.embedding_column(crossed, 3), columns.indicator_column(user)]
        outputs = {"deep": columns.input_layer(inputs, deep), "wide": columns.linear_model(inputs, [crossed, city])}
        session.run([v1.assign(x, rng.tensor(x.shape)) for x in v1.global_variables()])
        v1.saved_model.simple_save(session, str(tmp_path / "m"), inputs, outputs, v1.tables_initializer())

    def rows(count):
        words = {name: random_texts(rng, "abé", 2 * count, 2).reshape(-1, 2) for name in ("tags", "city")}
        return words | {"user": rng.integers(-1, 5, (count, 2)), "age": rng.tensor((count, 2))}

    check.model(tmp_path / "m", rows(30), rows(1))
