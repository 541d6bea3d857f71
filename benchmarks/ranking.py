"""Ranking models as they are served: many features with a table each, and small batches."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from benchmarks.workloads import Feeds, Workload, rng

_WIDTHS, _BAGS = (8, 16, 32), 6


def _rows(feature: int) -> int:
    return 1000 + 37 * feature


def _top() -> Any:
    hidden = [layers.Dense(units, activation="relu") for units in (64, 32)]
    return keras.Sequential([*hidden, layers.Dense(1, activation="sigmoid")])


def _save_features(count: int, path: Path) -> None:
    inputs = {f"c{n}": keras.Input((), dtype="int64", name=f"c{n}") for n in range(count)}
    vectors = [layers.Embedding(_rows(n), 16)(ids) for n, ids in enumerate(inputs.values())]
    keras.Model(inputs, {"click": _top()(layers.Concatenate()(vectors))}).export(str(path), verbose=False)


def _ids(count: int, batch: int) -> Feeds:
    return {f"c{n}": rng.integers(_rows(n), size=batch) for n in range(count)}


class _Bag(layers.Layer):
    """The sum of each row's vectors. A signature takes a ragged tensor as its values and row splits."""

    def call(self, vectors: Any, splits: Any) -> Any:
        return tf.reduce_sum(tf.RaggedTensor.from_row_splits(vectors, splits, validate=False), axis=1)

    def compute_output_shape(self, vectors_shape: Any, splits_shape: Any) -> Any:
        return vectors_shape


def _save_mixed(path: Path) -> None:
    inputs = {name: keras.Input((), dtype="int64", name=name) for name in _mixed_feeds(1)}
    vectors = [layers.Embedding(_rows(n), _WIDTHS[n % 3])(inputs[f"c{n}"]) for n in range(26)]
    for n in range(_BAGS):
        vectors.append(_Bag()(layers.Embedding(_rows(n), 16)(inputs[f"bag{n}"]), inputs[f"bag{n}_splits"]))
    inputs["numeric"] = keras.Input((13,), name="numeric")
    joined = layers.Concatenate()([*vectors, inputs["numeric"]])
    keras.Model(inputs, {"click": _top()(joined)}).export(str(path), verbose=False)


def _mixed_feeds(batch: int) -> Feeds:
    feeds = _ids(26, batch)
    for n in range(_BAGS):
        splits = np.cumsum([0, *rng.integers(1, 10, batch)])
        feeds |= {f"bag{n}": rng.integers(_rows(n), size=splits[-1]), f"bag{n}_splits": splits}
    return feeds


def _with_numbers(batch: int) -> Feeds:
    return {**_mixed_feeds(batch), "numeric": rng.standard_normal((batch, 13), np.float32)}


RANKING = [
    *(
        Workload(f"features_{n}", f"{n} features, batch {batch}", partial(_save_features, n), partial(_ids, n, batch))
        for n in (26, 200)
        for batch in (1, 256)
    ),
    *(
        Workload("mixed", f"26 features of 3 widths and 6 bags, batch {n}", _save_mixed, partial(_with_numbers, n))
        for n in (1, 256)
    ),
]
