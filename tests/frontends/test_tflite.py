"""TensorFlow Lite files as sources: ports, state, ops that are not builtin, and the commands."""

import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.lite_files import Fed, LiteFile, one_op, options, schema

import graphferry
from graphferry import ConversionError, GraphferryWarning, InputError
from graphferry.testing.lite import to_lite

pytestmark = pytest.mark.usefixtures("cli")
X = np.float32([[1, -2, 3], [0.5, 4, -1]])


def results(source, feeds, suffix=".onnx", **flags):
    graphferry.convert(source, **flags).save(f"model{suffix}")
    return graphferry.load(f"model{suffix}")(feeds)


def two_layers(seed=0, *, wrong=False):
    """In int8, between float ports."""
    rng, file = np.random.default_rng(seed), LiteFile()
    y = file.op("QUANTIZE", [file.input("x", "float32", (None, 64))], file.tensor("int8", (None, 64), (0.03, 2), "q"))
    for name in ("first", "second"):
        weights = rng.integers(-127, 128, (64, 64)).astype(np.int8)
        operands = [y, file.constant(-weights if wrong and name == "second" else weights, (0.002, 0)), -1]
        y = file.op(
            "FULLY_CONNECTED", operands, file.tensor("int8", (None, 64), (0.03, 2), name), options("FullyConnected")
        )
    return file.returns(file.op("DEQUANTIZE", [y], file.tensor(shape=(None, 64), name="y")))


@pytest.fixture
def layers(tmp_path):
    return two_layers().save(tmp_path / "layers.tflite")


def test_converting_needs_neither_framework(layers):
    script = "import sys, graphferry; graphferry.convert(sys.argv[1])\n"
    script += "print({'tensorflow', 'ai_edge_litert'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script, layers], text=True).strip() == "set()"


@pytest.mark.parametrize("name", ["MODEL.TFLITE", "model.lite"])
def test_a_file_is_known_by_its_contents(layers, name):
    assert graphferry.convert(layers.rename(name)).inputs == [("x", np.float32, [None, 64])]


def test_weights_stay_in_bytes(layers, tmp_path):
    for name in ("model.onnx", "model.xml"):
        graphferry.convert(layers).save(name)
    assert max((tmp_path / name).stat().st_size for name in ("model.onnx", "model.bin")) < 1.4 * layers.stat().st_size


def test_inspect(cli, layers):
    found = cli("inspect", layers, "--nodes", "--json")
    assert found["ops"] == {"FULLY_CONNECTED": 2, "DEQUANTIZE": 1, "QUANTIZE": 1}
    assert [node["name"] for node in found["nodes"]] == ["q", "first", "second", "y"]
    assert [(weight["dtype"], weight["bytes"]) for weight in found["weights"]] == [("int8", 4096)] * 2
    assert set(found["signatures"][0]["targets"].values()) == {"converts"}


def test_verify_record_and_replay(cli, layers):
    assert "every output matches LiteRT" in cli("verify", layers, "--record", "case").output
    cli("replay", "case")


@pytest.mark.parametrize("suffix", [".onnx", nightly(".xml")])
def test_verify_names_the_first_wrong_node(layers, tmp_path, suffix):
    graphferry.convert(two_layers(wrong=True).save(tmp_path / "wrong.tflite")).save(f"wrong{suffix}")
    (model,) = graphferry.verify(layers, f"wrong{suffix}").to_dict()["models"]
    assert (model["divergence"]["node"], model["divergence"]["op"]) == ("second", "FULLY_CONNECTED")


@pytest.mark.nightly
def test_a_cut_verifies(layers):
    flags = {"inputs": "q[batch,64]", "outputs": "first"}
    model = graphferry.convert(layers, **flags)
    assert (model.inputs, model.outputs) == ([("q", np.int8, ["batch", 64])], [("first", np.int8, ["batch", 64])])
    assert graphferry.verify(layers, **flags).ok


def test_a_frozen_input(tmp_path):
    (file := tmp_path / "add.tflite").write_bytes(one_op("ADD", [Fed(X), Fed(np.float32(0))])[0])
    np.testing.assert_array_equal(*results(file, {"x0": X}, freeze="x1=2").values(), X + 2)
    with pytest.raises(InputError, match="no input 'x2'"):
        graphferry.convert(file, freeze="x2=2")


def test_signatures(tmp_path):
    main = LiteFile()
    main.model.signatureDefs = []
    for key, op, each in (("serving_default", "NEG", main), ("size", "ABS", main.subgraph())):
        each.returns(each.op(op, [each.input(f"{key}_x:0", "float32", (2, 3))]))
        ports = [schema.TensorMapT("x", 0)], [schema.TensorMapT("y", 1)]
        main.model.signatureDefs.append(schema.SignatureDefT(*ports, key, each.position))
    file = main.save(tmp_path / "two.tflite")
    with pytest.warns(GraphferryWarning, match="--signature chooses size"):
        np.testing.assert_array_equal(results(file, {"x": X})["y"], -X)
    np.testing.assert_array_equal(results(file, {"x": X}, signature="size")["y"], abs(X))


def running_total(path):
    main, variable = LiteFile(), options("VarHandle", sharedName="total")
    setup = main.subgraph()
    setup.op("ASSIGN_VARIABLE", [setup.op("VAR_HANDLE", [], setup.tensor("resource"), variable), setup.constant(X)], [])
    main.op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    handle = main.op("VAR_HANDLE", [], main.tensor("resource"), variable)
    total = main.op("ADD", [main.op("READ_VARIABLE", [handle]), main.input("x", "float32", (2, 3))])
    main.op("ASSIGN_VARIABLE", [handle, total], [])
    return main.returns(total).save(path)


def recurrent(path):
    file, rng = LiteFile(), np.random.default_rng(0)
    weights = [file.constant(rng.standard_normal(shape, np.float32) / 2) for shape in ((4, 3), (4, 4), (4,))]
    inputs = [file.input("x", "float32", (1, 2, 3)), *weights, file.tensor(shape=(1, 4), isVariable=True)]
    settings = options("SequenceRNN", fusedActivationFunction=4)
    return file.returns(file.op("UNIDIRECTIONAL_SEQUENCE_RNN", inputs, None, settings)).save(path)


def test_a_variable_that_carries_needs_state(tmp_path):
    file = running_total(tmp_path / "total.tflite")
    with pytest.raises(ConversionError, match="--state"):
        graphferry.convert(file)
    graphferry.convert(file, state=True).save("model.onnx")
    model = graphferry.load("model.onnx")
    for times in (2, 3):
        np.testing.assert_array_equal(*model({"x": X}).values(), times * X)


@pytest.mark.nightly
@pytest.mark.parametrize("write", [running_total, recurrent])
def test_state_verifies(tmp_path, write):
    report = graphferry.verify(write(tmp_path / "state.tflite"), state=True)
    assert report.ok, report


@pytest.mark.parametrize("suffix", [".onnx", nightly(".xml")])
def test_select_ops_go_to_tensorflows_front_end(tmp_path, suffix):
    function = tf.function(lambda x: tf.math.erf(tf.roll(x, 1, 1)) + 1, autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec([None, 3], name="x"))
    (file := tmp_path / "select.tflite").write_bytes(to_lite(concrete, {}, "select_ops"))
    assert b"FlexRoll" in file.read_bytes()
    np.testing.assert_allclose(*results(file, {"x": X}, suffix).values(), function(X), atol=1e-6)


@pytest.mark.parametrize(
    ("custom", "function"),
    [
        ({"factor": 2.5, "axes": [0], "label": "a"}, lambda x, *, factor, axes, label: tf.reverse(x, axes) * factor),
        (np.float32(2.5).tobytes(), lambda x, *, options: x[::-1] * options.view(np.float32)[0]),
    ],
    ids=["flexbuffer", "struct"],
)
def test_a_custom_op_is_refused_by_name_and_can_be_given(cli, tmp_path, custom, function):
    (file := tmp_path / "custom.tflite").write_bytes(one_op("FlipAndScale", [Fed(X)], custom=custom)[0])
    with pytest.raises(ConversionError, match=r"a function named FlipAndScale: --custom-ops"):
        graphferry.convert(file)
    assert cli("inspect", file, "--json")["unsupported"] == ["FlipAndScale"]
    np.testing.assert_array_equal(
        *results(file, {"x0": X}, custom_ops={"FlipAndScale": function}).values(), X[::-1] * 2.5
    )


def test_a_file_for_an_accelerator_points_to_the_one_that_was_compiled(tmp_path):
    (file := tmp_path / "model_edgetpu.tflite").write_bytes(one_op("edgetpu-custom-op", [Fed(X)], custom=b"code")[0])
    with pytest.raises(ConversionError, match=r"compiled for the Edge TPU; convert the \.tflite file"):
        graphferry.convert(file)


def test_an_option_that_is_not_known_is_refused(tmp_path):
    settings = options("FullyConnected", weightsFormat=1)
    (file := tmp_path / "shuffled.tflite").write_bytes(one_op("FULLY_CONNECTED", [Fed(X), X], "float32", settings)[0])
    with pytest.raises(ConversionError, match="option 'weights_format'"):
        graphferry.convert(file)


def test_an_old_file_has_its_op_in_one_byte_only(tmp_path):
    file = LiteFile()
    file.returns(file.op("NEG", [file.input("x", "float32", (2, 3))])).model.operatorCodes[0].builtinCode = 0
    np.testing.assert_array_equal(*results(file.save(tmp_path / "old.tflite"), {"x": X}).values(), -X)


def test_a_buffer_past_2_gb(tmp_path):
    """The file has a hole, and takes no room."""
    file, offset = LiteFile(), 2**31 + 16
    file.returns(file.op("ADD", [file.input("x", "float32", (2, 3)), file.constant(X)]))
    file.model.buffers[1] = schema.BufferT(None, offset, X.nbytes)
    with pytest.raises(InputError, match="a buffer lies outside the file"):
        graphferry.convert(path := file.save(tmp_path / "large.tflite"))
    with path.open("r+b") as opened:
        opened.seek(offset)
        opened.write(X.tobytes())
    np.testing.assert_array_equal(*results(path, {"x": X}).values(), 2 * X)
