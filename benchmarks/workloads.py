"""The SavedModels that are measured, and the inputs that they are timed on."""

from __future__ import annotations

import random
import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from benchmarks.runners import Feeds
from fixtures import models

rng = np.random.default_rng(0)


@dataclass
class Workload:
    name: str
    title: str
    save: Callable[[Path], Any]
    feeds: Callable[[], Feeds]


def noise(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def _kernel(name: str, title: str, function: Callable[..., Any], feeds: Callable[[], Feeds], *table: int) -> Workload:
    """A function of the feeds, each with a dynamic first dimension, and of a table of this shape if there is one."""

    def save(path: Path) -> None:
        weights = [tf.Variable(noise(*table))] if table else []
        specs = {key: ([None, *array.shape[1:]], array.dtype) for key, array in feeds().items()}
        models.save_function(path, lambda *x: {"result": function(*weights, *x)}, weights, **specs)

    return Workload(name, title, save, feeds)


def _splits(rows: int, longest: int) -> np.ndarray:
    return np.cumsum([0, *rng.integers(1, longest + 1, rows)])


def _ragged_rows() -> Feeds:
    splits = _splits(50_000, 39)
    return {"values": noise(splits[-1]), "splits": splits, "rows": rng.integers(50_000, size=8192)}


def _gather_ragged(values: Any, splits: Any, rows: Any) -> Any:
    return tf.gather(tf.RaggedTensor.from_row_splits(values, splits, validate=False), rows).values


def _halves() -> Feeds:
    first, second = np.split(rng.permutation(50_000).astype(np.int32), 2)
    return {"first": first, "second": second, "first_rows": noise(25_000, 64), "second_rows": noise(25_000, 64)}


def _bags() -> Feeds:
    splits = _splits(4096, 19)
    return {"ids": rng.integers(200_000, size=splits[-1]), "splits": splits}


def _sum_bags(table: Any, ids: Any, splits: Any) -> Any:
    return tf.reduce_sum(tf.gather(table, tf.RaggedTensor.from_row_splits(ids, splits, validate=False)), axis=1)


def _edges() -> Feeds:
    senders, receivers = rng.integers(5000, size=(2, 50_000), dtype=np.int32)
    return {"nodes": noise(5000, 64), "senders": senders, "receivers": receivers}


def _pass_messages(nodes: Any, senders: Any, receivers: Any) -> Any:
    return tf.math.unsorted_segment_sum(tf.gather(nodes, senders), receivers, tf.shape(nodes)[0])


def _picks(shape: tuple[int, ...], axis: int, count: int) -> Feeds:
    return {"params": noise(*shape), "picks": rng.integers(shape[axis], size=(shape[0], count), dtype=np.int32)}


def table(name: str, megabytes: float) -> Workload:
    rows = int(megabytes * 2**20 / 256)
    return _kernel(name, f"one {megabytes} MB table", tf.gather, lambda: {"ids": rng.integers(rows, size=8)}, rows, 64)


def chain(nodes: int) -> Workload:
    def steps(x: Any) -> Any:
        for step in range(nodes):
            x = tf.raw_ops.Sin(x=x) if step % 2 else tf.raw_ops.AddV2(x=x, y=x)
        return x

    return _kernel(f"chain_{nodes}", f"a chain of {nodes:,} nodes", steps, lambda: {"x": np.zeros((1, 4), np.float32)})


KERNELS = [
    _kernel("lookup", "4096x26 int64 ids into a 200,000x64 table", tf.gather,
            lambda: {"ids": rng.integers(200_000, size=(4096, 26))}, 200_000, 64),
    _kernel("batched", "[32,512,256] by [32,80], batch_dims 1", lambda x, i: tf.gather(x, i, batch_dims=1),
            partial(_picks, (32, 512, 256), 1, 80)),
    _kernel("last_axis", "[32,64,2048] by [32,256], axis 2, batch_dims 1",
            lambda x, i: tf.gather(x, i, axis=2, batch_dims=1), partial(_picks, (32, 64, 2048), 2, 256)),
    _kernel("ragged", "8192 of 50,000 ragged rows, 1 to 39 long", _gather_ragged, _ragged_rows),
    _kernel("stitch", "stitch 50,000 rows of 64", lambda i, j, x, y: tf.dynamic_stitch([i, j], [x, y]), _halves),
    _kernel("bags", "4096 ragged bags of 1 to 19 ids, summed", _sum_bags, _bags, 200_000, 64),
    _kernel("edges", "50,000 edges gathered and summed into 5000x64", _pass_messages, _edges),
]  # fmt: skip

_FEATURES = {"ad": 2000, "site": 300, "device": 20, "hour": 24}


def _save_dlrm(path: Path) -> None:
    inputs = {name: keras.Input((), dtype="int64", name=name) for name in _FEATURES}
    vectors = [layers.Embedding(rows, 8)(inputs[name]) for name, rows in _FEATURES.items()]
    inputs["numeric"] = keras.Input((13,), name="numeric")
    vectors.append(layers.Dense(8, activation="relu")(inputs["numeric"]))
    stacked = keras.ops.stack(vectors, 1)
    products = layers.Reshape((-1,))(stacked @ keras.ops.swapaxes(stacked, 1, 2))
    above = [row * len(vectors) + column for row, column in zip(*np.triu_indices(len(vectors), 1), strict=True)]
    joined = keras.ops.concatenate([keras.ops.take(products, above, 1), vectors[-1]], 1)
    top = keras.Sequential([layers.Dense(16, activation="relu"), layers.Dense(1, activation="sigmoid")])
    keras.Model(inputs, {"click": top(joined)}).export(str(path), verbose=False)


def _save_lstm_classifier(path: Path) -> None:
    stack = [layers.Embedding(500, 16, mask_zero=True), layers.LSTM(16), layers.Dense(3, activation="softmax")]
    keras.Sequential([keras.Input((None,), dtype="int32", name="tokens"), *stack]).export(str(path), verbose=False)


def _save_minilm(path: Path) -> None:
    from fixtures import minilm

    minilm.build(path)


def _sentences(*shape: int) -> Feeds:
    ids = rng.integers(1000, 30_000, shape, dtype=np.int32)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


DLRM = Workload(
    "dlrm",
    "dlrm, batch 256",
    _save_dlrm,
    lambda: {"numeric": noise(256, 13), **{name: rng.integers(rows, size=256) for name, rows in _FEATURES.items()}},
)
MOBILENET = Workload(
    "mobilenet_v2",
    "mobilenet_v2, 8x96x96",
    partial(models.build, "mobilenet_v2"),
    lambda: {"image": noise(8, 96, 96, 3)},
)
MODELS = [
    Workload("minilm", "MiniLM, 8x64 tokens", _save_minilm, partial(_sentences, 8, 64)),
    Workload("minilm", "MiniLM, 1x16 tokens", _save_minilm, partial(_sentences, 1, 16)),
    MOBILENET,
    DLRM,
    Workload(
        "lstm_classifier",
        "lstm_classifier, 32x50 tokens",
        _save_lstm_classifier,
        lambda: {"tokens": rng.integers(1, 500, (32, 50), dtype=np.int32)},
    ),
]
_HASHED = [f"c{number}" for number in range(26)]
_VOCABULARY = sorted({"".join(random.Random(n).choices(string.ascii_lowercase, k=2 + n % 8)) for n in range(13_000)})


def _save_ranker(path: Path) -> None:
    inputs = {name: keras.Input((1,), dtype="string", name=name) for name in _HASHED}
    rows = [layers.Embedding(10_007, 16)(layers.Hashing(10_007)(each)) for each in inputs.values()]
    top = [layers.Flatten(), layers.Dense(64, activation="relu"), layers.Dense(1, activation="sigmoid")]
    keras.Model(inputs, {"click": keras.Sequential(top)(layers.Concatenate()(rows))}).export(str(path), verbose=False)


def _raw_ids() -> Feeds:
    """12 to 16 bytes each."""
    numbers = rng.integers(10**5, 10**10, (len(_HASHED), 256, 1)) // 10 ** rng.integers(0, 5, (len(_HASHED), 256, 1))
    return {name: np.char.mod("item: %06d", each).astype(object) for name, each in zip(_HASHED, numbers, strict=True)}


def _save_text_classifier(path: Path) -> None:
    stack = [
        layers.TextVectorization(vocabulary=_VOCABULARY[:10_000], output_sequence_length=32),
        layers.Embedding(10_002, 32),
        layers.GlobalAveragePooling1D(),
        layers.Dense(3, activation="softmax"),
    ]
    keras.Sequential([keras.Input((1,), dtype="string", name="text"), *stack]).export(str(path), verbose=False)


def _reviews() -> Feeds:
    sentences = (" ".join(rng.choice(_VOCABULARY, rng.integers(5, 36))) for _ in range(256))
    return {"text": np.array([[f"{each.capitalize()}, really!"] for each in sentences], object)}


FEATURES = [
    Workload("hashed_ranker", "26 hashed strings of about 14 bytes, batch 256", _save_ranker, _raw_ids),
    Workload("text_classifier", "TextVectorization of about 20 words, batch 256", _save_text_classifier, _reviews),
]
CONVERSIONS = [DLRM, MOBILENET, table("table_100", 100)]
SCALING = [(chain(2000), chain(20_000)), (table("table_100", 100), table("table_1000", 1000))]
