"""TensorFlow knows tensorflow-text's ops only once that is imported."""

from __future__ import annotations

from graphferry.frontends.tensorflow.reading import schema
from graphferry.frontends.tensorflow.reading.source import Source
from graphferry.support.errors import InputError
from graphferry.support.silence import silenced


def import_text_ops(source: Source) -> None:
    """If the model has one anywhere, as TensorFlow loads it whole."""
    ops = {node.op for node in source.graph.nodes.values()}
    ops.update(node.op for function in source.library.proto.function for node in function.node_def)
    others = (op for op in ops if op.startswith("TFText>") and op not in source.custom_ops)
    if ops.isdisjoint(schema.text_definitions()) and not any(others):
        return
    try:
        with silenced():
            import tensorflow_text  # noqa: F401
    except ImportError as error:
        cause = "running the original model needs tensorflow-text, which is not installed."
        raise InputError(cause, advice="install graphferry with its 'text' extra") from error
