"""SavedModels that hold StableHLO: what is refused, damaged modules, `inspect` and `verify`."""

import importlib.util
import os
import subprocess
import sys
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import pytest
import tensorflow as tf
from common.jax_models import bytecode_of, calling, exported
from jax import lax
from jax.experimental import jax2tf

import graphferry
from graphferry.frontends.stablehlo.reading import inlining

pytestmark = pytest.mark.usefixtures("cli")  # for an empty working folder

X = np.linspace(-2, 2, 12, dtype="float32").reshape(3, 4)


def converted(function, *arrays, **options):
    graph, outputs = exported(function, arrays, **options)
    return graphferry.convert(graph, outputs=outputs)


def save(path, function, weights):
    """As Keras does, it writes back the variable that the module has only handed on."""
    module, call = tf.Module(), jax2tf.convert(lambda w, x: (function(w, x), w), polymorphic_shapes=[None, "b, _"])
    module.weights = tf.Variable(weights, name="weights")

    def serve(x):
        y, same = call(module.weights, x)
        module.weights.assign(same)
        return {"y": y}

    signature = tf.function(serve, autograph=False).get_concrete_function(tf.TensorSpec([None, 4], name="x"))
    tf.saved_model.save(module, path, signature, tf.saved_model.SaveOptions(experimental_custom_gradients=False))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (jnp.linalg.svd, "the custom call @lapack_sgesdd_ffi is not supported"),
        (lambda x: x.astype(jnp.float8_e4m3fn).astype(x.dtype), r"stablehlo.convert on tensor<3x4xf8E4M3FN>"),
        (lambda x: lax.rng_uniform(x[0, 0], x[0, 1], (2,)), "stablehlo.rng is not supported"),
        (lambda x: lax.dot(x, x.T, precision="BF16_BF16_F32_X3"), "attribute 'algorithm' is not supported"),
    ],
)
def test_an_op_is_refused_with_its_source_line(function, message):
    with pytest.raises(graphferry.ConversionError, match=message) as refusal:
        converted(lambda x: function(x), X)
    assert f"traced at {__file__}:" in str(refusal.value)
    assert refusal.value.node.startswith("XlaCallModule/")


@pytest.mark.nightly
def test_a_window_of_open_size_that_is_no_running_total():
    def moving_sum(x):
        size = x.shape[0]
        return lax.reduce_window(x.ravel(), 0.0, lax.add, [size], [1], [(size - 1, 0)])

    graph, outputs = exported(moving_sum, [X], symbolic=["b, _"])
    graphferry.convert(graph, outputs=outputs).save("open.onnx")
    with pytest.raises(graphferry.RunError, match=r"shorter than its axis.*--inputs"):
        graphferry.load("open.onnx")({"x0": X})
    graphferry.convert(graph, inputs="x0[3,4]", outputs=outputs).save("fixed.onnx")
    (result,) = graphferry.load("fixed.onnx")({"x0": X}).values()
    np.testing.assert_allclose(result, moving_sum(jnp.asarray(X)), rtol=1e-4, atol=1e-5)


def test_without_jaxlib_it_names_the_extra(monkeypatch):
    graph, outputs = exported(lambda x: x * 0.123, [X])
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(graphferry.ConversionError, match="install graphferry with its 'jax' extra"):
        graphferry.convert(graph, outputs=outputs)


def test_damaged_bytecode():
    graph, outputs = exported(jnp.sort, [X])
    (module,) = (node.attr["module"] for node in graph.node if node.op == "XlaCallModule")
    whole = module.s
    for module.s in (b"", b"not a module", whole[: len(whole) // 2], whole[:40] + b"\xff" * 40 + whole[80:]):
        with pytest.raises(graphferry.InputError, match="StableHLO module"):
            graphferry.convert(graph, outputs=outputs)


def test_calls_without_end(monkeypatch):
    def calls(name, callee):
        first, second = (f"%{result} = func.call @{callee}(%{x}) : (!t) -> !t" for result, x in ("yx", "zy"))
        return f"func.func @{name}(%x: !t) -> !t {{ {first} \n {second} \n return %z : !t }}"

    doubling = [calls("main", "f0"), *(calls(f"f{i}", f"f{i + 1}") for i in range(40))]
    doubling.append("func.func @f40(%x: !t) -> !t { return %x : !t }")
    monkeypatch.setattr(inlining, "MOST_OPS", 1000)
    for functions, message in [([calls("main", "main")], "nested more than"), (doubling, "more than 1,000 ops")]:
        graph, outputs = calling(bytecode_of("\n".join(["!t = tensor<3x4xf32>", *functions])), [X], [X])
        with pytest.raises(graphferry.InputError, match=message):
            graphferry.convert(graph, outputs=outputs)


@pytest.mark.parametrize("is_read", [False, True])
def test_a_variable_is_state_only_if_an_output_reads_it(is_read):
    count = tf.Variable(1.0, name="count")
    call = jax2tf.convert(lambda count, x: (x * count if is_read else x * 2, count + 1), with_gradient=False)

    @tf.function(autograph=False, input_signature=[tf.TensorSpec(X.shape, name="x")])
    def serve(x):
        y, following = call(count, x)
        count.assign(following)
        return {"y": y}

    if is_read:
        with pytest.raises(graphferry.ConversionError, match="--state"):
            graphferry.convert(serve)
    graphferry.convert(serve, state=is_read).save("model.onnx")
    model = graphferry.load("model.onnx")
    for _ in range(2):
        np.testing.assert_array_equal(model({"x": X})["y"], serve(X)["y"])


def test_inspect_lists_the_ops_and_weights_inside(cli):
    save("model", lambda w, x: jnp.tanh(x @ w) * X[0], X.T @ X)
    report = cli("inspect", "model", "--json")
    assert report["ops"]["stablehlo.tanh"] == report["ops"]["XlaCallModule"] == 1
    assert [weight["shape"] for weight in report["weights"]] == [[4, 4], [4]]


@pytest.mark.nightly
def test_verify_names_the_first_wrong_op_inside():
    def model(shift):
        return lambda w, x: jnp.tanh(jax.jit(lambda y: jnp.sin(y) + shift)(x @ w)).sum(1)

    for name, shift in [("right", 1.0), ("wrong", 1.5)]:
        save(name, model(shift), X.T @ X / 9)
        for suffix in (".onnx", ".xml"):
            graphferry.convert(name).save(name + suffix)
    found = graphferry.verify("right", ["right.onnx", "right.xml", "wrong.onnx", "wrong.xml"]).to_dict()["models"]
    assert [each["divergence"] for each in found[:2]] == [None, None]
    for each in found[2:]:
        assert "XlaCallModule/add." in each["divergence"]["node"]
        assert each["divergence"]["op"].startswith(f"stablehlo.add, traced at {__file__}:")


def operators_of(model):
    model.save("model.onnx")
    return Counter(node.op_type for node in onnx.load("model.onnx").graph.node)


def test_layer_norm_gelu_and_softmax_are_fused():
    wide = np.ones((4, 16), "float32")

    def block(x):
        hidden = jax.nn.gelu((jax.nn.standardize(x) * X[0] + X[1]) @ wide, approximate=False)
        return jax.nn.softmax(hidden @ wide.T @ wide)

    found = operators_of(converted(block, X, symbolic=["b, _"]))
    assert (found["LayerNormalization"], found["Erf"], found["Softmax"], found["Exp"]) == (1, 1, 1, 0)


def test_the_softmax_of_attention_is_fused():
    found = operators_of(converted(lambda x: jax.nn.dot_product_attention(x, x, x), X.reshape(1, 3, 2, 2)))
    assert (found["Softmax"], found["Exp"]) == (1, 0)


def test_a_lookup_is_one_gather():
    found = operators_of(converted(lambda ids: jnp.asarray(X)[ids], np.zeros((2, 5), "int32")))
    assert found.keys() <= {"Less", "Add", "Where", "Min", "Max", "Gather", "Identity"}
    assert found["Gather"] == 1


KERAS = """
import keras
from keras import layers
keras.utils.set_random_seed(0)
ids, image = keras.Input((None,), dtype="int32", name="ids"), keras.Input((12, 12, 3), name="image")
text = layers.Embedding(50, 16, mask_zero=True)(ids)
text = layers.Bidirectional(layers.LSTM(8))(text), layers.GRU(8)(layers.Embedding(50, 16)(ids))
x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(8, 3, padding="same")(image)))
x = layers.Conv2DTranspose(4, 3, 2)(layers.DepthwiseConv2D(3)(layers.MaxPooling2D()(x)))
joined = layers.Dropout(0.5)(layers.Concatenate()([*text, layers.GlobalAveragePooling2D()(x)]))
keras.Model([ids, image], layers.Dense(3)(joined)).export("model", verbose=False)
"""


@pytest.mark.nightly
def test_keras_on_jax():
    subprocess.run([sys.executable, "-c", KERAS], check=True, env=os.environ | {"KERAS_BACKEND": "jax"})
    model = graphferry.convert("model")
    model.save("model.xml")
    assert operators_of(model)["Loop"] == 0, "the recurrent layers are the runtimes' own"
    assert graphferry.verify("model", ["model.onnx", "model.xml"]).ok
