"""Networks of many kinds, each on a small and a large input. Their weights are random."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers

from benchmarks.workloads import Workload, noise, rng
from fixtures.models import export_image_model

Shape = tuple[int, ...]


def _network(name: str, body: Callable[[Any], Any], shape: tuple[int | None, ...], *requests: Shape) -> list[Workload]:
    """`shape` is that of one example, with None where it is open. Each request's shape includes the batch."""

    def save(path: Path) -> None:
        keras.utils.set_random_seed(0)
        given = keras.Input(shape, name="x")
        export_image_model(path, rng, given, body(given), requests[0][1:])

    def feeds(request: Shape) -> dict[str, np.ndarray]:
        return {"x": noise(*request)}

    return [Workload(name, f"{name}, {'x'.join(map(str, each))}", save, partial(feeds, each)) for each in requests]


def _application(name: str) -> list[Workload]:
    """One of Keras Applications, with a classifier that takes images of any size."""

    def body(image: Any) -> Any:
        network = getattr(keras.applications, name)(weights=None, include_top=False, input_tensor=image, pooling="avg")
        return layers.Dense(10)(network.output)

    return _network(name, body, (None, None, 3), (1, 96, 96, 3), (2, 224, 224, 3))


def _normalized(x: Any) -> Any:
    return layers.ReLU()(layers.BatchNormalization()(x))


def _unet(x: Any) -> Any:
    skips = []
    for width in (16, 32, 64):
        x = layers.Conv2D(width, 3, padding="same", activation="relu")(x)
        skips.append(layers.Conv2D(width, 3, padding="same", activation="relu")(x))
        x = layers.MaxPooling2D()(skips[-1])
    for skip in reversed(skips):
        x = layers.Conv2DTranspose(skip.shape[-1], 2, strides=2)(x)
        x = layers.Conv2D(skip.shape[-1], 3, padding="same", activation="relu")(layers.Concatenate()([x, skip]))
    return layers.Conv2D(1, 1, activation="sigmoid")(x)


def _generator(x: Any) -> Any:
    x = layers.Reshape((4, 4, 128))(layers.Dense(4 * 4 * 128)(x))
    for width in (128, 64, 32):
        x = layers.Conv2DTranspose(width, 4, strides=2, padding="same")(x)
        x = layers.LeakyReLU(0.2)(layers.BatchNormalization()(x))
    return layers.Conv2DTranspose(3, 5, strides=2, padding="same", activation="tanh")(x)


def _atrous_pyramid(x: Any) -> Any:
    for width in (32, 64):
        x = _normalized(layers.Conv2D(width, 3, strides=2, padding="same")(x))
    branches = [_normalized(layers.Conv2D(64, 3, dilation_rate=rate, padding="same")(x)) for rate in (1, 6, 12, 18)]
    return layers.UpSampling2D(4, interpolation="bilinear")(layers.Conv2D(8, 1)(layers.Concatenate()(branches)))


def _resnext(x: Any) -> Any:
    x = layers.MaxPooling2D(3, 2, "same")(_normalized(layers.Conv2D(128, 7, strides=2, padding="same")(x)))
    for _ in range(3):
        inner = _normalized(layers.Conv2D(64, 1)(x))
        inner = _normalized(layers.Conv2D(64, 3, padding="same", groups=16)(inner))
        x = layers.ReLU()(x + layers.BatchNormalization()(layers.Conv2D(128, 1)(inner)))
    return layers.Dense(10)(layers.GlobalAveragePooling2D()(x))


def _wavenet(x: Any) -> Any:
    x = layers.Conv1D(32, 1)(x)
    for rate in (1, 2, 4, 8, 16, 32, 64, 128):
        causal = partial(layers.Conv1D, 32, 2, padding="causal", dilation_rate=rate)
        x = x + layers.Conv1D(32, 1)(causal(activation="tanh")(x) * causal(activation="sigmoid")(x))
    return layers.Conv1D(16, 1, activation="softmax")(x)


def _text_cnn(x: Any) -> Any:
    pooled = [layers.GlobalMaxPooling1D()(layers.Conv1D(100, size, activation="relu")(x)) for size in (3, 4, 5)]
    return layers.Dense(4, activation="softmax")(layers.Concatenate()(pooled))


def _video_cnn(x: Any) -> Any:
    for width in (16, 32, 64):
        x = layers.MaxPooling3D()(layers.Conv3D(width, 3, padding="same", activation="relu")(x))
    return layers.Dense(10)(layers.GlobalAveragePooling3D()(x))


def _tagger(x: Any) -> Any:
    x = layers.Bidirectional(layers.GRU(64, return_sequences=True))(x)
    return layers.Dense(12, activation="softmax")(layers.LSTM(64, return_sequences=True)(x))


def _vision_transformer(x: Any) -> Any:
    x = layers.Reshape((-1, 128))(layers.Conv2D(128, 16, strides=16)(x))
    for _ in range(4):
        normal = layers.LayerNormalization()(x)
        x = x + layers.MultiHeadAttention(4, 32)(normal, normal)
        x = x + layers.Dense(128)(layers.Dense(512, activation="gelu")(layers.LayerNormalization()(x)))
    return layers.Dense(10)(layers.GlobalAveragePooling1D()(x))


_APPLICATIONS = ("ResNet50", "DenseNet121", "Xception", "EfficientNetB0", "MobileNetV3Small", "ConvNeXtTiny")
_IMAGES = (None, None, 3), (1, 64, 64, 3), (2, 256, 256, 3)

ARCHITECTURES = [
    *(workload for name in _APPLICATIONS for workload in _application(name)),
    *_network("unet", _unet, *_IMAGES),
    *_network("generator", _generator, (64,), (1, 64), (16, 64)),
    *_network("atrous_pyramid", _atrous_pyramid, *_IMAGES),
    *_network("resnext", _resnext, *_IMAGES),
    *_network("wavenet", _wavenet, (None, 1), (1, 500, 1), (2, 16_000, 1)),
    *_network("text_cnn", _text_cnn, (None, 64), (1, 30, 64), (32, 400, 64)),
    *_network("video_cnn", _video_cnn, (None, None, None, 3), (1, 8, 32, 32, 3), (1, 16, 112, 112, 3)),
    *_network("tagger", _tagger, (None, 32), (1, 20, 32), (32, 200, 32)),
    *_network("vision_transformer", _vision_transformer, (224, 224, 3), (1, 224, 224, 3), (8, 224, 224, 3)),
]
