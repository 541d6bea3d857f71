"""Small GraphDefs, and ways to damage what they convert to."""

import contextlib

import numpy as np
import onnx
import tensorflow as tf
from onnx import numpy_helper

import graphferry

TABLE = np.arange(12, dtype="float32").reshape(4, 3) / 7


def graph_of(function, **specs):
    """Each spec is a shape and a type. The function returns a dict of outputs."""
    with tf.Graph().as_default() as graph:
        inputs = {name: tf.compat.v1.placeholder(dtype, shape, name) for name, (shape, dtype) in specs.items()}
        for name, result in function(**inputs).items():
            tf.identity(result, name)
    return graph.as_graph_def()


def write_graph(path, function, **specs):
    path.write_bytes(graph_of(function, **specs).SerializeToString())
    return path


def verify_against(folder, right, *wrong, data=None, atol=None, record=None, **specs):
    """The report on both files of the function `right`, and then on the ONNX file of each wrong one."""
    graphs = [graph_of(lambda f=f, **inputs: {"out": f(**inputs)}, **specs) for f in (right, *wrong)]
    files = [folder / name for name in ("right.onnx", "right.xml", *(f"wrong{i}.onnx" for i in range(len(wrong))))]
    for graph, file in zip([graphs[0], *graphs], files, strict=True):
        graphferry.convert(graph, outputs="out").save(file)
    with contextlib.chdir(folder):
        return graphferry.verify(graphs[0], files, data, atol=atol, record=record, outputs="out")


def model_warnings(report):
    """Those that are the same on every machine."""
    return [text for text in report.to_dict()["warnings"] if "default settings" not in text]


def lookup_then_maths(ids):
    return {"scores": tf.tanh(tf.gather(tf.constant(TABLE), ids, name="embedding/lookup") * 2 + 1)}


def spoil_row(path, row):
    """Change one row of TABLE in a converted file."""
    spoilt = TABLE.copy()
    spoilt[row] += 0.25
    weights = path.with_suffix(".bin") if path.suffix == ".xml" else path
    assert TABLE.tobytes() in weights.read_bytes()
    weights.write_bytes(weights.read_bytes().replace(TABLE.tobytes(), spoilt.tobytes()))
    if path.suffix == ".xml":  # or else it would not load
        path.write_bytes(path.read_bytes().partition(b"<!-- graphferry weights")[0])


def write_foreign_lookup(path, table, output="rows"):
    """A gather as another converter would write it: no metadata, no checks and no ':0'."""
    make = onnx.helper
    graph = make.make_graph(
        [make.make_node("Gather", ["table", "ids"], [output])],
        "foreign",
        [make.make_tensor_value_info("ids", onnx.TensorProto.INT32, [None])],
        [make.make_tensor_value_info(output, onnx.TensorProto.FLOAT, [None, 3])],
        [numpy_helper.from_array(table, "table")],
    )
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 18)], ir_version=10), path)
    return path
