"""Refuse a model whose subgraphs are nested more deeply than onnxruntime can read."""

from __future__ import annotations

from graphferry.support.errors import ConversionError

# Protobuf reads 100 nested messages. A level takes three, and the main graph and a tensor's shape take six.
MOST_LEVELS = 31


def refuse_level(level: int, origin: str) -> None:
    """`level` is 1 for the body of a branch or loop in the main graph."""
    if level > MOST_LEVELS:
        raise ConversionError(
            f"this node needs a branch or loop inside {MOST_LEVELS} others, which onnxruntime cannot read.",
            origin,
            "nest less deeply: merge two loops into one, or write a branch as tf.where",
        )
