"""Serving graphs as users write them, with work that no result needs."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from benchmarks.workloads import Feeds, Workload, noise, rng
from fixtures import models

_VOCABULARY, _WIDTH, _HEADS, _LAYERS = 5000, 256, 4, 3
_ITEMS, _USER_WIDTH = 20_000, 384
_COLUMNS, _CATEGORIES = 8, 500


def _block(x: Any, *, causal: bool) -> Any:
    normal = layers.LayerNormalization()(x)
    x += layers.MultiHeadAttention(_HEADS, _WIDTH // _HEADS)(normal, normal, use_causal_mask=causal)
    inner = layers.Dense(4 * _WIDTH)(layers.LayerNormalization()(x))
    return x + layers.Dense(_WIDTH)(ops.gelu(inner, approximate=True))  # tf2onnx has no Erfc, for the exact one


def _save_transformer(path: Path, *, classes: int, position: int, causal: bool) -> None:
    """Its head is applied to every position, and one is returned."""
    ids = keras.Input((None,), dtype="int32", name="ids")
    x = layers.Embedding(_VOCABULARY, _WIDTH)(ids)
    for _ in range(_LAYERS):
        x = _block(x, causal=causal)
    logits = layers.Dense(classes)(layers.LayerNormalization()(x))
    keras.Model(ids, {"logits": logits[:, position]}).export(str(path), verbose=False)


def _save_candidates(path: Path) -> None:
    embedding = layers.Embedding(_ITEMS, 64)
    embedding.build()
    scorer = keras.Sequential([keras.Input((_USER_WIDTH + 64,)), layers.Dense(256, "relu"), layers.Dense(1)])

    def score(user: Any, items: Any) -> dict[str, Any]:
        users = tf.tile(user, [tf.size(items), 1])
        return {"scores": scorer(tf.concat([users, embedding(items)], 1))}

    weights = [variable.value for variable in (*embedding.weights, *scorer.weights)]
    models.save_function(path, score, weights, user=([1, _USER_WIDTH], tf.float32), items=([None], tf.int32))


def _save_one_hot_columns(path: Path) -> None:
    ids = keras.Input((_COLUMNS,), dtype="int32", name="ids")
    encoded = layers.Concatenate()([ops.one_hot(ids[:, column], _CATEGORIES) for column in range(_COLUMNS)])
    keras.Model(ids, {"score": layers.Dense(1)(layers.Dense(64, "relu")(encoded))}).export(str(path), verbose=False)


def _save_pretrained(class_name: str, repository: str, path: Path) -> None:
    """It needs the `nightly` extra, and downloads the weights."""
    import transformers

    model = getattr(transformers, class_name).from_pretrained(repository)

    def serve(input_ids: Any, attention_mask: Any) -> dict[str, Any]:
        logits = model(input_ids=input_ids, attention_mask=attention_mask).logits
        return {"logits": logits[:, -1] if logits.shape.rank == 3 else logits}

    tokens = ([None, None], tf.int32)
    models.save_function(path, serve, list(model.weights), input_ids=tokens, attention_mask=tokens)


def _tokens() -> Feeds:
    return {"ids": rng.integers(_VOCABULARY, size=(2, 128), dtype=np.int32)}


def _prompt() -> Feeds:
    ids = rng.integers(1000, 30_000, (1, 64), dtype=np.int32)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


SPARE_WORK = [
    Workload(
        "next_token",
        "next token of 16,000, 2x128 tokens",
        partial(_save_transformer, classes=16_000, position=-1, causal=True),
        _tokens,
    ),
    Workload(
        "first_token",
        "classifier on the first token, 2x128 tokens",
        partial(_save_transformer, classes=4, position=0, causal=False),
        _tokens,
    ),
    Workload(
        "candidates",
        "one user against 1,000 items",
        _save_candidates,
        lambda: {"user": noise(1, _USER_WIDTH), "items": rng.integers(_ITEMS, size=1000, dtype=np.int32)},
    ),
    Workload(
        "one_hot_columns",
        "8 one-hot columns of 500, batch 256",
        _save_one_hot_columns,
        lambda: {"ids": rng.integers(_CATEGORIES, size=(256, _COLUMNS), dtype=np.int32)},
    ),
    Workload(
        "distilgpt2",
        "distilgpt2's next token, 64 tokens",
        partial(_save_pretrained, "TFGPT2LMHeadModel", "distilbert/distilgpt2"),
        _prompt,
    ),
    Workload(
        "distilbert",
        "DistilBERT's SST-2 classifier, 64 tokens",
        partial(
            _save_pretrained,
            "TFDistilBertForSequenceClassification",
            "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        ),
        _prompt,
    ),
]
