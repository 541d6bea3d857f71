"""The schema that stands in for TensorFlow is TensorFlow's."""

import runpy
from pathlib import Path

import pytest
import tensorflow as tf
import tensorflow_text  # noqa: F401 (it registers its ops)

from graphferry.frontends.tensorflow.reading import schema


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(Path(__file__).parents[2] / "ci" / "generate_schema.py"))


def test_descriptors(generator):
    stored = Path(schema.__file__).with_name("tensorflow_protos.pb").read_bytes()
    assert stored == generator["descriptors"](), "run python ci/generate_schema.py"


def test_op_definitions(generator):
    installed = schema.message_type("OpList").FromString(generator["op_definitions"]()).op
    ours = schema.op_definitions()
    changed = [op.name for op in installed if ours.get(op.name, op) != op]
    removed = ours.keys() - {op.name for op in installed}
    # Other imports may have registered more ops, so only those of TensorFlow's own API have to be there.
    added = {op.name for op in installed if hasattr(tf.raw_ops, op.name)} - ours.keys()
    assert not {*changed, *removed, *added}, "run python ci/generate_schema.py"
