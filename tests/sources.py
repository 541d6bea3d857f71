"""What the tests of the readers share."""

import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

import graphferry
from graphferry.api.conversion import open_program
from graphferry.support.options import SourceOptions

v1 = tf.compat.v1
TABLE = np.arange(18, dtype=np.float32).reshape(6, 3) / 7
IDS = np.array([5, 0, 2, 2], np.int32)
SUFFIXES = (".onnx", ".xml")


def assert_converts(source, feeds, expected, *, tolerance=0.0, **flags):
    """Both targets, and our way of running the original, give `expected`, under its names and in its order."""
    program = open_program(source, SourceOptions(**flags))
    assert [port.name for port in program.declared_ports()[0]] == list(feeds)
    results = [program.oracle().run(feeds)]
    model = graphferry.convert(source, **flags)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in SUFFIXES:
            model.save(Path(folder, f"model{suffix}"))
            results.append(graphferry.load(Path(folder, f"model{suffix}"))(feeds))
    for result in results:
        assert list(result) == list(expected)
        for name, want in expected.items():
            if tolerance:
                np.testing.assert_allclose(result[name], np.asarray(want), tolerance, tolerance, strict=True)
            else:
                np.testing.assert_array_equal(result[name], np.asarray(want), strict=True)


def graph_def(build):
    with tf.Graph().as_default() as graph:
        build()
    return graph.as_graph_def()


def ids_placeholder(name="ids"):
    return v1.placeholder(tf.int32, [None], name)


def lookup_graph():
    """rows:0 = TABLE[ids:0]"""
    return graph_def(lambda: tf.gather(tf.constant(TABLE, name="table"), ids_placeholder(), name="rows"))


class Lookup(tf.Module):
    def __init__(self, table=TABLE):
        self.table = tf.Variable(table, name="table")

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def rows(self, ids):
        return {"rows": tf.gather(self.table, ids, name="lookup")}


def save_lookup(folder, table=TABLE):
    module = Lookup(table)
    tf.saved_model.save(module, str(folder), signatures=module.rows)
    return folder


def contents(folder):
    return {str(file.relative_to(folder)): file.is_file() and file.read_bytes() for file in folder.rglob("*")}
