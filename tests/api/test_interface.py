"""What a converted file looks like from outside."""

import gc
import os
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import openvino
import pytest
import tensorflow as tf

import graphferry
from graphferry import ConversionError, InputError, RunError
from tests.graphs import write_foreign_lookup
from tests.sources import IDS, TABLE, assert_converts, contents, graph_def, ids_placeholder, lookup_graph, v1


def run_bare(model, folder, feeds):
    """The input names and the outputs, from each runtime with no help from graphferry."""
    for name in ("model.onnx", "model.xml"):
        model.save(folder / name)
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    names = [port.name for port in session.get_outputs()]
    yield [port.name for port in session.get_inputs()], dict(zip(names, session.run(names, feeds), strict=True))
    compiled = openvino.Core().compile_model(folder / "model.xml", "CPU")
    results = compiled({name: data.astype(str) if data.dtype == object else data for name, data in feeds.items()})
    assert all(len(port.names) == 1 for port in (*compiled.inputs, *compiled.outputs))
    yield [port.any_name for port in compiled.inputs], {p.any_name: results[p.any_name] for p in compiled.outputs}


def assert_bare(model, folder, feeds, expected):
    for inputs, outputs in run_bare(model, folder, feeds):
        assert (inputs, list(outputs)) == (list(feeds), list(expected))
        for name, want in expected.items():
            np.testing.assert_array_equal(outputs[name], want)


def save_function(folder, function, **feeds):
    specs = {name: tf.TensorSpec([None], tf.as_dtype(data.dtype), name) for name, data in feeds.items()}
    tf.saved_model.save(tf.Module(), folder / "saved", tf.function(function).get_concrete_function(**specs))
    return folder / "saved"


def test_twelve_outputs_and_inputs_in_natural_order(tmp_path):
    feeds = {f"in_{n}": np.array([n % 6], np.int32) for n in range(12)}
    saved = save_function(tmp_path, lambda **ids: [tf.gather(TABLE, ids[name]) for name in feeds], **feeds)
    assert_bare(graphferry.convert(saved), tmp_path, feeds, {f"output_{n}": TABLE[[n % 6]] for n in range(12)})


def test_unused_input_constant_output_and_shared_output(tmp_path):
    def function(ids, unused):
        rows = tf.gather(TABLE, ids)
        return {"a": rows, "b": rows, "c": tf.constant(TABLE), "d": tf.constant(TABLE), "e": ids, "f": ids}

    feeds = {"ids": IDS, "unused": IDS}
    expected = {"a": TABLE[IDS], "b": TABLE[IDS], "c": TABLE, "d": TABLE, "e": IDS, "f": IDS}
    saved = save_function(tmp_path, function, **feeds)
    assert_bare(graphferry.convert(saved), tmp_path, feeds, expected)
    assert_converts(saved, feeds, expected)


@pytest.mark.parametrize(
    "key", [IDS.astype(np.int64), TABLE[0], np.array(["a", "ß"], object)], ids=lambda a: str(a.dtype)
)
def test_input_that_is_passed_through_keeps_its_name(tmp_path, key):
    feeds = {"ids": IDS, "key": key}
    saved = save_function(tmp_path, lambda ids, key: {"copy": key, "key": key, "rows": tf.gather(TABLE, ids)}, **feeds)
    assert_bare(graphferry.convert(saved), tmp_path, feeds, {"copy": key, "key": key, "rows": TABLE[IDS]})


def test_wide_input_that_is_passed_through_is_exact_or_loud(tmp_path):
    feeds = {"key": np.array([2**40 + 1])}
    model = graphferry.convert(save_function(tmp_path, lambda key: {"key": key}, **feeds))
    model.save(tmp_path / "model.xml")
    with pytest.raises(RunError, match="--split64 key"):
        graphferry.load(tmp_path / "model.xml")(feeds)
    model.save(tmp_path / "model.xml", split64=["key"])
    assert graphferry.load(tmp_path / "model.xml")(feeds)["key"].tolist() == [2**40 + 1]


def test_another_tensor_under_the_name_of_an_input(tmp_path):
    saved = save_function(tmp_path, lambda ids: {"ids": tf.gather(TABLE, ids), "ids_output": ids}, ids=IDS)
    expected = {"ids_output_output": TABLE[IDS], "ids_output": IDS}
    assert_bare(graphferry.convert(saved), tmp_path, {"ids": IDS}, expected)
    assert_converts(saved, {"ids": IDS}, {"ids": TABLE[IDS], "ids_output": IDS})


def test_placeholder_and_constant_as_outputs(tmp_path):
    model = graphferry.convert(lookup_graph(), outputs="rows,ids:0,table")
    assert_bare(model, tmp_path, {"ids:0": IDS}, {"rows:0": TABLE[IDS], "ids:0": IDS, "table:0": TABLE})


def test_known_and_named_dimensions():
    def build():
        v1.placeholder(tf.int32, None, "unranked")
        tf.gather(TABLE, v1.placeholder(tf.int32, [None, None, 2], "ids"), name="rows")

    for inputs in ("ids[batch, 26, ?],unranked[]", {"ids:0": ["batch", 26, None], "unranked": []}):
        model = graphferry.convert(graph_def(build), inputs=inputs)
        graph = model.to_onnx().graph
        dims = [
            [d.dim_param or d.dim_value for d in v.type.tensor_type.shape.dim] for v in (*graph.input, *graph.output)
        ]
        assert dims == [[], ["batch", 26, 2], ["batch", 26, 2, 3]]
        ir = model.to_openvino()
        assert [str(port.partial_shape) for port in (*ir.inputs, *ir.outputs)] == ["[]", "[?,26,2]", "[?,26,2,3]"]


def two_steps():
    middle = tf.gather(IDS, ids_placeholder(), name="middle")
    tf.gather(TABLE, middle, name="rows")
    tf.identity(ids_placeholder("other"), "copy")


@pytest.mark.parametrize("suffix", ["", ":0"])
def test_cuts(suffix):
    graph, picks = graph_def(two_steps), np.array([3, 0], np.int32)
    assert_converts(graph, {"ids:0": picks}, {"middle:0": IDS[picks]}, outputs=f"middle{suffix}")
    assert_converts(graph, {"middle:0": IDS}, {"rows:0": TABLE[IDS]}, inputs=f"middle{suffix}[n]", outputs=["rows"])
    feeds = {"other:0": picks, "middle:0": IDS}
    assert_converts(graph, feeds, {"rows:0": TABLE[IDS], "copy:0": picks}, inputs=[f"middle{suffix}"])


def test_placeholder_with_a_default_is_an_input_only_when_named():
    graph = graph_def(lambda: tf.gather(TABLE, v1.placeholder_with_default(IDS, [None], "ids"), name="rows"))
    assert_converts(graph, {}, {"rows:0": TABLE[IDS]})
    assert_converts(graph, {"ids:0": IDS[:1]}, {"rows:0": TABLE[IDS[:1]]}, inputs="ids")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"outputs": "rwos"}, r"no output 'rwos'.\n  try:  rows"),
        ({"inputs": "idz[4]"}, r"no input 'idz'.\n  try:  ids"),
        ({"outputs": "rows:1"}, "GatherV2 has 1 results"),
        ({"inputs": "ids[4,4]"}, r"has the shape \[\?\]"),
        ({"inputs": "ids[1.5]"}, "'1.5' is not a dimension"),
        ({"inputs": "ids[4"}, "cannot read the inputs"),
        ({"signature": "predict"}, "leave out --signature"),
        ({"tags": "serve"}, "leave out --tags"),
    ],
    ids=str,
)
def test_wrong_flags(flags, message):
    with pytest.raises(InputError, match=message):
        graphferry.convert(graph_def(two_steps), **flags)


def test_handle_is_no_input():
    graph = graph_def(lambda: tf.gather(tf.Variable(TABLE, name="table"), ids_placeholder()))
    with pytest.raises(ConversionError, match=r"(?s)type resource.*node: table"):
        graphferry.convert(graph, inputs="table")


_CONVERT = """
import sys, graphferry
model = graphferry.convert(sys.argv[1])
model.save("model.onnx"), model.save("model.xml")
assert not {"tensorflow", "keras", "onnxruntime"} & sys.modules.keys()
"""


def test_same_bytes_in_every_process_and_without_tensorflow(tmp_path):
    module = tf.Module()
    module.tables = {name: tf.Variable(TABLE + n) for n, name in enumerate("abcdefgh")}

    def function(ids, words):
        rows = {name: tf.gather(table, ids) for name, table in module.tables.items()}
        return rows | {"words": tf.gather(words, ids), "sum": tf.nn.softmax(sum(rows.values()) @ TABLE.T)}

    specs = [tf.TensorSpec([None], tf.int64), tf.TensorSpec([None], tf.string)]
    tf.saved_model.save(module, tmp_path / "saved", tf.function(function, specs))
    for seed in "12":
        (tmp_path / seed).mkdir()
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        environment = {**os.environ, "PYTHONHASHSEED": seed, "PYTHONPATH": path}
        subprocess.run([sys.executable, "-c", _CONVERT, "../saved"], cwd=tmp_path / seed, env=environment, check=True)
    model = graphferry.convert(tmp_path / "saved")
    for name in ("model.xml", "model.onnx") * 2:
        model.save(tmp_path / "here" / name)
    assert contents(tmp_path / "1") == contents(tmp_path / "2") == contents(tmp_path / "here")


def test_same_bytes_when_sizes_are_multiplied():
    specs = tf.TensorSpec([None] * 6, tf.float32), tf.TensorSpec([None, 3], tf.int32)
    function = tf.function(lambda params, indices: tf.gather(params, indices, axis=4)).get_concrete_function(*specs)
    assert len({graphferry.convert(function).to_onnx().SerializeToString() for _ in range(8)}) == 1


def test_models_list_their_inputs_and_outputs(tmp_path):
    model = graphferry.convert(lookup_graph(), inputs="ids[batch]")
    loaded = []
    for name in ("model.onnx", "model.xml"):
        model.save(tmp_path / name, check_output=True)
        loaded.append(graphferry.load(tmp_path / name))
    for each in (model, *loaded):
        assert each.inputs == [("ids:0", np.int32, ["batch"])]
        assert [(port.name, port.dtype, port.shape) for port in each.outputs] == [("rows:0", np.float32, ["batch", 3])]
    foreign = graphferry.load(write_foreign_lookup(tmp_path / "foreign.onnx", TABLE))
    assert foreign.inputs == [("ids", np.int32, [None])]


@pytest.mark.parametrize(("op", "imports_images"), [("GatherV2", False), ("RGBToHSV", True)])
def test_rare_op_families_are_imported_on_demand(op, imports_images):
    script = f"""
import sys
from graphferry.frontends.tensorflow.registry import OPS
assert OPS.find({op!r})
assert ("graphferry.frontends.tensorflow.ops.image.colour" in sys.modules) == {imports_images}
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("threshold", [0, 700, 10**6])
def test_the_callers_garbage_collection_is_put_back(example, tmp_path, threshold):
    before = gc.get_threshold()
    try:
        gc.set_threshold(threshold)
        graphferry.convert(example).save(tmp_path / "m.onnx")
        with pytest.raises(graphferry.GraphferryError):
            graphferry.convert(tmp_path / "missing.pb")
        assert gc.get_threshold() == (threshold, *before[1:])
    finally:
        gc.set_threshold(*before)
