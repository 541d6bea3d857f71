"""The user's functions for ops that we lack, or that TensorFlow's schema lacks too."""

import re
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from tensorflow.core.protobuf import saved_model_pb2

import graphferry
from graphferry import ConversionError, InputError
from tests.graphs import graph_of
from tests.sources import SUFFIXES, TABLE

MATRIX = ([None, 3], tf.float32)
X = TABLE - 1
pytestmark = pytest.mark.filterwarnings("ignore::graphferry.GraphferryWarning")


def disguised(graph_def, old, new):
    """TensorFlow cannot build a node of an op that it lacks, so one of its own ops gets another name."""
    for node in (*graph_def.node, *(node for function in graph_def.library.function for node in function.node_def)):
        node.op = new if node.op == old else node.op
    return graph_def


def with_leak(model=lambda leak, x: leak(x), op="Leak"):
    leak = partial(tf.nn.leaky_relu, alpha=0.25, name="leak")
    return disguised(graph_of(lambda x: {"y": model(leak, x)}, x=MATRIX), "LeakyRelu", op)


def Leak(x, *, alpha=0.2):
    return tf.where(x > 0, x, alpha * x)


def in_tensorflow(model):
    return model(partial(tf.nn.leaky_relu, alpha=0.25), tf.constant(X))


def assert_gives(folder, source, custom_ops, *expected, feeds=None):
    model = graphferry.convert(source, custom_ops=custom_ops)
    for suffix in SUFFIXES:
        model.save(folder / f"m{suffix}")
        results = graphferry.load(folder / f"m{suffix}")(feeds or {"x": X})
        for got, want in zip(results.values(), expected, strict=True):
            np.testing.assert_allclose(got, np.asarray(want), rtol=1e-6, strict=True)


def assert_verifies(folder, source, custom_ops):
    report = graphferry.verify(source, folder / "m.onnx", {"x": X}, custom_ops=custom_ops)
    assert report.ok, report
    assert "no kernel for" in str(report)


def in_a_branch(leak, x):
    return tf.cond(x[0, 0] < 0, lambda: leak(x), lambda: leak(-x) + 1)


def in_a_dead_branch(leak, x):
    return leak(tf.cond(tf.equal(tf.shape(x)[1], 3), lambda: x * 2, lambda: leak(x)))


def in_a_loop(leak, x):
    return tf.map_fn(leak, x)


def in_calls(leak, x):
    call = tf.function(leak, [tf.TensorSpec(None)])
    return call(x) + call(tf.constant([1.0, -2.0, -3.0]))


@pytest.mark.parametrize("model", [in_a_loop, nightly(in_a_branch), nightly(in_calls), nightly(in_a_dead_branch)])
@pytest.mark.parametrize("version", [2, nightly(1)])
def test_op_that_tensorflow_lacks(tmp_path, request, model, version):
    want = in_tensorflow(model)
    if version == 1:
        request.getfixturevalue("control_flow_v1")
    graph = with_leak(model)
    before = graph.SerializeToString(deterministic=True)
    assert_gives(tmp_path, graph, {"Leak": Leak}, want)
    assert_verifies(tmp_path, graph, {"Leak": Leak})
    assert graph.SerializeToString(deterministic=True) == before


def test_the_advice_and_the_documented_file(cli, tmp_path):
    (tmp_path / "m.pb").write_bytes(with_leak(op="Acme>Leak").SerializeToString())
    advice = cli("convert", "m.pb", "--json", status=1)["error"]["advice"]
    assert "function named Acme_Leak: --custom-ops FILE.py" in advice
    page = Path(__file__).parents[2].joinpath("docs", "custom-ops.md").read_text()
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "ops.py").write_bytes(b"\xef\xbb\xbf" + code.replace("\n", "\r\n").encode())
    assert cli("inspect", "m.pb", "--custom-ops", "ops.py", "--json")["unsupported"] == []
    cli("convert", "m.pb", "--custom-ops", "ops.py", "-o", "m.onnx")
    np.testing.assert_array_equal(graphferry.load("m.onnx")({"x": X})["y:0"], tf.nn.leaky_relu(X, 0.25))
    assert "no kernel for Acme>Leak" in cli("verify", "m.pb", "m.onnx", "--custom-ops", "ops.py").stdout
    assert "ops.py" in cli("verify", "m.pb", "--custom-ops", "ops.py", "--report", "ops.py", status=2).stderr


@pytest.mark.nightly
def test_verify_without_the_file_says_what_is_missing(cli, tmp_path):
    (tmp_path / "m.pb").write_bytes(with_leak().SerializeToString())
    graphferry.convert("m.pb", custom_ops={"Leak": Leak}).save("m.onnx")
    assert "--custom-ops" in cli("verify", "m.pb", "m.onnx", status=1).stderr


def test_saved_model_has_the_definition(tmp_path):
    """It groups the inputs, orders the results, and has the default of a stripped attribute."""

    def serve(x):
        values, indices = tf.math.top_k(tf.add_n([x, x * x, module.bias + x]), 2)
        return {"a": indices, "b": values}

    module = tf.Module()
    module.bias, module.serve = tf.Variable([3.0, 0.0, -1.0]), tf.function(serve, [tf.TensorSpec([None, 3])])
    tf.saved_model.save(module, tmp_path / "m", module.serve)
    saved = saved_model_pb2.SavedModel.FromString((file := tmp_path / "m" / "saved_model.pb").read_bytes())
    for old, new in {"TopKV2": "Best", "AddN": "Total"}.items():
        disguised(saved.meta_graphs[0].graph_def, old, new)
        next(op for op in saved.meta_graphs[0].meta_info_def.stripped_op_list.op if op.name == old).name = new
    file.write_bytes(saved.SerializeToString())
    custom_ops = {"Best": lambda x, k, *, sorted: tuple(tf.math.top_k(x, k, sorted)), "Total": lambda terms: sum(terms)}
    assert_gives(tmp_path, tmp_path / "m", custom_ops, *serve(X).values())
    assert_verifies(tmp_path, tmp_path / "m", custom_ops)


def test_results_that_a_function_reads_by_name(tmp_path):
    def model(x):
        return {"y": tf.function(lambda x: (best := tf.math.top_k(x, 2)).indices + tf.cast(best.values, "int32"))(x)}

    graph = disguised(graph_of(model, x=MATRIX), "TopKV2", "Best")
    with pytest.raises(ConversionError, match="return a dict with the keys indices, values"):
        graphferry.convert(graph, custom_ops={"Best": lambda x, k, **attrs: tuple(tf.math.top_k(x, k))})
    custom_ops = {"Best": lambda x, k, **attrs: tf.math.top_k(x, k)._asdict()}
    assert_gives(tmp_path, graph, custom_ops, model(X)["y"])
    assert_verifies(tmp_path, graph, custom_ops)


def test_results_of_a_top_level_node_go_in_order(tmp_path):
    graph = graph_of(lambda x: dict(zip("ab", tf.unstack(x, axis=1)[::2], strict=True)), x=MATRIX)
    custom_ops = {"Columns": lambda x, *, num, axis: tf.unstack(x, num, axis)}
    assert_gives(tmp_path, disguised(graph, "Unpack", "Columns"), custom_ops, X[:, 0], X[:, 2])
    assert_verifies(tmp_path, graph, custom_ops)
    with pytest.raises(ConversionError, match="returns 1 results, but the model reads 3"):
        graphferry.convert(graph, custom_ops={"Columns": lambda x, **attrs: x})


def test_override_is_held_to_the_real_kernel(tmp_path):
    graph = graph_of(lambda x: {"y": tf.nn.relu(x, "relu") + 1}, x=MATRIX)
    wrong = {"Relu": lambda x: tf.nn.relu(x) * 2}  # in its own function, an op is ours again
    assert_gives(tmp_path, graph, wrong, tf.nn.relu(X) * 2 + 1)
    report = graphferry.verify(graph, tmp_path / "m.onnx", {"x": X}, custom_ops=wrong)
    assert not report.ok
    assert "no kernel" not in str(report)


@pytest.mark.nightly
def test_function_with_python_control_flow_captures_and_other_custom_ops(tmp_path):
    scale = tf.constant(np.linspace(1, 2, 3, dtype="float32"))

    def repeated(x, *, alpha):
        for _ in tf.range(tf.shape(x)[0]):
            x = x * scale if x[0, 0] < -0.5 else tf.math.lbeta(x) + x
        return tf.math.zeta(x, alpha)

    graph, custom_ops = with_leak(), {"Leak": repeated, "Zeta": lambda x, q: x + q}
    assert_gives(tmp_path, graph, custom_ops, X * scale * scale * scale * scale * scale * scale + 0.25)


def test_assertion_in_the_function_raises(tmp_path):
    def checked(x, *, alpha):
        tf.debugging.Assert(tf.reduce_all(x < 5), [x])
        return x * alpha

    assert_gives(tmp_path, with_leak(), {"Leak": checked}, X * 0.25)
    for suffix in SUFFIXES:
        with pytest.raises(graphferry.RunError, match="leak"):
            graphferry.load(tmp_path / f"m{suffix}")({"x": X + 9})


def test_attributes_arrive_as_python_values():
    graph, seen = with_leak(), {}
    attrs = next(node for node in graph.node if node.op == "Leak").attr
    attrs["mode"].s, attrs["flag"].b = "é".encode(), True
    attrs["sizes"].list.i.extend([1, 2])
    attrs["none"].list.SetInParent()
    attrs["shape"].shape.CopyFrom(tf.TensorShape([None, 2]).as_proto())
    attrs["table"].tensor.CopyFrom(tf.make_tensor_proto([1.5, 2]))
    graphferry.convert(graph, custom_ops={"Leak": lambda x, **attrs: seen.update(attrs) or x})
    assert (seen.pop("table").tolist(), seen.pop("shape").as_list()) == ([1.5, 2], [None, 2])
    assert seen == {"T": tf.float32, "alpha": 0.25, "flag": True, "mode": "é", "none": [], "sizes": [1, 2]}


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        (
            "def Leak(x, *, alpha):\n    y = x * alpha\n    return tf.lek(y)",
            1,
            r"line 4: return tf.lek.*node: leak",
        ),
        ("def Leak(x, *, alpha):\n    return tf.matmul(x, tf.eye(2))", 1, r"line 3: .*Dimensions must be equal"),
        ("def Leak(x, *, alpha):\n    if x[0, 0] > 0:\n        x = x + y\n    return x", 1, r"line 4: .*NameError"),
        ("def Leak(x, *, alpha):\n    raise SystemExit", 1, r"line 3: .*SystemExit"),
        ("def Leak(x):\n    return x", 1, r"does not take the attribute 'alpha'.*line 2"),
        ("def Leak(x, y, *, alpha):\n    return x", 1, r"take 1 inputs by position; the attributes are: T, alpha"),
        ("def Leak(x, *, alpha):\n    return 1.0", 1, r"returns a float"),
        ("def Leak(x, *, alpha):\n    x * alpha", 1, r"returns 0 results, but the model reads 1"),
        ("v = tf.Variable(1.0)\ndef Leak(x, *, alpha):\n    return x * v", 1, r"variable or table of its own"),
        ("def Leak(x, *, alpha):\n    return tf.math.zeta(x, alpha)", 1, r"Zeta at node leak/"),
        ("def Leak(x, *, alpha)\n    return x", 2, r"line 2: .*SyntaxError"),
        ("import no_such_module", 2, r"line 2: .*ModuleNotFoundError"),
        ("def leak(x):\n    return x", 2, r"no function that is named like an op"),
        ("def Identity(x):\n    return x", 2, r"Identity gives a graph its structure"),
    ],
)
def test_fault_in_the_file(cli, tmp_path, text, status, said):
    (tmp_path / "m.pb").write_bytes(with_leak().SerializeToString())
    (tmp_path / "ops.py").write_text(f"import tensorflow as tf\n{text}\n")
    error = cli("convert", "m.pb", "--custom-ops", "ops.py", status=status).stderr
    assert re.search(said, error, re.DOTALL), error


@pytest.mark.parametrize(
    ("custom_ops", "said"), [("none.py", "is no file"), ([Leak], "is a list"), ({"Leak": 1}, "no name with a function")]
)
def test_wrong_request(custom_ops, said):
    with pytest.raises(InputError, match=said):
        graphferry.convert(with_leak(), custom_ops=custom_ops)


def test_results_must_have_the_types_of_the_definition():
    graph = graph_of(lambda x: {"y": tf.math.zeta(x, x)}, x=MATRIX)
    with pytest.raises(ConversionError, match=r"(?s)returns float64.*return float32"):
        graphferry.convert(graph, custom_ops={"Zeta": lambda x, q: tf.cast(x, tf.float64)})


def test_op_on_a_table_is_refused():
    def model(x):
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [2]), 0)
        return {"y": table.lookup(tf.cast(x, tf.int32))}

    with pytest.raises(ConversionError, match="a custom op takes tensors"):
        graphferry.convert(graph_of(model, x=MATRIX), custom_ops={"LookupTableFindV2": lambda table, keys, other: keys})


def test_write_to_a_reference_is_refused():
    def model(x):
        return {"y": tf.compat.v1.assign_add(tf.compat.v1.Variable(1.0, use_resource=False), x[0, 0])}

    with pytest.raises(ConversionError, match="a custom op takes tensors"):
        graphferry.convert(graph_of(model, x=MATRIX), custom_ops={"AssignAdd": lambda ref, value: ref + value})


_KERNEL = """
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

static void compute(void*, TF_OpKernelContext* context) {
    TF_Status* status = TF_NewStatus();
    TF_Tensor* x;
    TF_GetInput(context, 0, &x, status);
    int64_t dims[] = {TF_Dim(x, 0), TF_Dim(x, 1)};
    TF_Tensor* y = TF_AllocateOutput(context, 0, TF_FLOAT, dims, 2, TF_TensorByteSize(x), status);
    float *in = (float*)TF_TensorData(x), *out = (float*)TF_TensorData(y);
    for (int64_t i = 0; i < dims[0] * dims[1]; i++) out[i] = in[i] > 0 ? in[i] : in[i] / 4;
    TF_DeleteTensor(x), TF_DeleteTensor(y), TF_DeleteStatus(status);
}

__attribute__((constructor)) static void announce() {
    TF_Status* status = TF_NewStatus();
    TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder("Leak");
    TF_OpDefinitionBuilderAddInput(op, "features: T");
    TF_OpDefinitionBuilderAddOutput(op, "activations: T");
    TF_OpDefinitionBuilderAddAttr(op, "T: type");
    TF_OpDefinitionBuilderAddAttr(op, "alpha: float");
    TF_RegisterOpDefinition(op, status);
    TF_RegisterKernelBuilder("Leak", TF_NewKernelBuilder("Leak", "CPU", nullptr, compute, nullptr), status);
    TF_DeleteStatus(status);
}
"""


@pytest.mark.nightly
def test_verify_runs_the_kernel_that_the_file_loads(tmp_path):
    """In other processes, as a library cannot be unloaded."""
    (tmp_path / "leak.cc").write_text(_KERNEL)
    flags = [*tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags()]
    subprocess.run([*shlex.split("c++ -shared -fPIC leak.cc -o leak.so"), *flags], cwd=tmp_path, check=True)
    (tmp_path / "m.pb").write_bytes(with_leak(lambda leak, x: tf.function(leak)(x) + 1).SerializeToString())
    for slope, status in (("alpha", 0), ("0.3", 1)):
        (tmp_path / "ops.py").write_text(
            "import tensorflow as tf\ntf.load_op_library('./leak.so')\n"
            f"def Leak(x, *, alpha):\n    return tf.maximum(x, {slope} * x)\n"
        )
        command = [sys.executable, "-m", "graphferry", "verify", "m.pb", "--custom-ops", "ops.py"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        assert "no kernel" not in result.stdout
    assert "leak (Leak)" in result.stdout
