"""What TensorFlow's own tools leave in a graph."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.numbers import kept_by_fp16
from programs.private_ops import ops

import graphferry
from graphferry.testing.tracing import trace

raw = tf.raw_ops
pytestmark = pytest.mark.nightly(shapes="static")
ACTIVATIONS = ["Relu6", "Elu", "LeakyRelu"]


def arguments_of(rng, fused_ops, shape):
    shapes = {"BiasAdd": [shape[-1:]], "FusedBatchNorm": [shape[-1:]] * 4, "Add": [shape]}
    return [rng.tensor(each, low=0.1, high=2) for op in fused_ops for each in shapes.get(op, [])]


@pytest.mark.parametrize(
    "fused_ops",
    [
        ["BiasAdd", "Relu"],
        nightly(["BiasAdd"]),
        *(nightly(["BiasAdd", op]) for op in (*ACTIVATIONS, "Tanh", "Sigmoid", "GeluExact", "GeluApproximate", "Add")),
    ],
    ids="+".join,
)
def test_fused_mat_mul(check, rng, fused_ops):
    weights, args = rng.tensor((5, 4)), arguments_of(rng, fused_ops, (3, 5))
    settings = {"transpose_b": True, "fused_ops": fused_ops, "leakyrelu_alpha": 0.3}
    check(lambda x: ops._FusedMatMul(a=x, b=weights, args=args, **settings), x=rng.tensor((3, 4)))


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_a_fused_product_with_an_inner_size_of_0_fails(rng, tmp_path, suffix):
    """TensorFlow cannot be asked, as oneDNN's kernel aborts. Unfused, the result is the bias."""
    bias, feeds = rng.tensor((3,)), {"a": rng.tensor((2, 0)), "b": rng.tensor((0, 3))}

    def loaded(function, inner=None):
        graph_def, outputs = trace(function, feeds, {"a": (None, None), "b": (inner, 3)}, may_be_invalid=False)
        graphferry.convert(graph_def, outputs=outputs).save(file := tmp_path / f"{function.__name__}{suffix}")
        return graphferry.load(file)

    def fused(a, b):
        return ops._FusedMatMul(a=a, b=b, args=[bias], fused_ops=["BiasAdd"])

    def unfused(a, b):
        return tf.nn.bias_add(tf.matmul(a, b), bias)

    with pytest.raises(graphferry.RunError, match=r"inner size is 0.*convert the graph unfused"):
        loaded(fused)(feeds)
    with pytest.raises(graphferry.ConversionError, match="convert the graph unfused") as refusal:
        loaded(fused, inner=0)
    assert "rejects it too" not in str(refusal.value)
    (result,) = loaded(unfused)(feeds).values()
    np.testing.assert_array_equal(result, unfused(**feeds))


def fused_convolution(op, x, filters, args, fused_ops):
    own = {"host_args": [], "num_args": len(args)} if op == "_FusedConv2D" else {}
    strides = [1, *[2] * (filters.ndim - 2), 1]
    return getattr(ops, op)(
        input=x, filter=filters, args=args, strides=strides, padding="SAME", fused_ops=fused_ops, **own
    )


@pytest.mark.parametrize(
    ("op", "fused_ops"),
    [
        ("_FusedConv2D", ["FusedBatchNorm", "Relu"]),
        *(nightly("_FusedConv2D", ["BiasAdd", op]) for op in (*ACTIVATIONS, "_FusedHardSwish", "_MklSwish")),
        nightly("_FusedConv2D", ["BiasAdd", "Add", "Relu"]),
        ("_FusedDepthwiseConv2dNative", ["BiasAdd", "Relu6"]),
        ("_FusedConv3D", ["BiasAdd", "Relu"]),
    ],
    ids=str,
)
def test_fused_convolutions(check, rng, op, fused_ops):
    depth = (2,) if "3D" in op else ()
    filters = kept_by_fp16(rng, (*depth, 3, 2, 3, 2 if "Depthwise" in op else 6))
    args = arguments_of(rng, fused_ops, (2, 3, 3, 6))
    check(lambda x: fused_convolution(op, x, filters, args, fused_ops), x=rng.tensor((2, *depth, 5, 6, 3)))


@pytest.mark.nightly
def test_a_fused_convolution_from_before_its_types_were_listed(check, rng):
    feeds, filters, args = {"x": rng.tensor((2, 5, 6, 3))}, kept_by_fp16(rng, (3, 2, 3, 6)), [rng.tensor((6,))]
    model = lambda x: fused_convolution("_FusedConv2D", x, filters, args, ["BiasAdd"])  # noqa: E731
    graph_def, outputs = trace(model, feeds, {"x": (2, 5, 6, 3)}, may_be_invalid=False)
    for node in graph_def.node:
        node.attr.pop("TArgs", None)
    check.model(graph_def, feeds, outputs=outputs)


def test_fused_batch_norm_ex(check, rng):
    vectors = dict(
        zip(["scale", "offset", "mean", "variance"], arguments_of(rng, ["FusedBatchNorm"], (4,)), strict=True)
    )
    settings = {"side_input": [], "activation_mode": "Relu", "is_training": False}
    check(lambda x: ops._FusedBatchNormEx(x=x, **vectors, **settings)[0], x=rng.tensor((2, 4, 4, 4)))


@pytest.mark.parametrize(
    ("mode", "padding", "corners"), [("REFLECT", "VALID", False), nightly("SYMMETRIC", "SAME", True)]
)
def test_fused_padding_and_resizing(check, rng, mode, padding, corners):
    settings = {"paddings": [[0, 0], [2, 1], [1, 3], [0, 0]], "filter": kept_by_fp16(rng, (3, 2, 3, 4)), "mode": mode}
    settings |= {"strides": [1, 2, 1, 1], "padding": padding}

    def model(x):
        resized = raw.FusedResizeAndPadConv2D(input=x, size=[7, 9], resize_align_corners=corners, **settings)
        return raw.FusedPadConv2D(input=x, **settings), resized

    check(model, x=rng.tensor((1, 5, 6, 3)))
    check.refuses("mixes up the images", model, x=rng.tensor((2, 5, 6, 3)))
    check.raises("is empty", model, x=rng.tensor((0, 5, 6, 3)))


@pytest.mark.parametrize("scales", [True, nightly(False)])
def test_batch_norm_with_global_normalization(check, rng, scales):
    """TensorFlow runs it only in a graph of version 8 or earlier."""
    with tf.Graph().as_default() as graph:
        vectors = [tf.constant(x, name=f"v{i}") for i, x in enumerate(arguments_of(rng, ["FusedBatchNorm"], (3,)))]
        x = tf.compat.v1.placeholder(tf.float32, (None, 4, 4, 3), "x")
    graph_def = graph.as_graph_def()
    graph_def.versions.producer = 8
    inputs = [each.op.name for each in (x, *vectors)]
    attrs = graph_def.node.add(name="y", op="BatchNormWithGlobalNormalization", input=inputs).attr
    attrs["T"].type, attrs["variance_epsilon"].f, attrs["scale_after_normalization"].b = 1, 0.01, scales
    check.model(graph_def, {"x": rng.tensor((2, 4, 4, 3))})


@pytest.mark.usefixtures("control_flow_v1")
def test_a_moving_average_that_was_frozen(check, rng, tmp_path):
    """TensorFlow itself does not load such a graph, so the answer is that of the graph before freezing."""
    v1, x_value = tf.compat.v1, rng.tensor((4, 3))
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x, is_training = v1.placeholder(tf.float32, (None, 3), "x"), v1.placeholder(tf.bool, (), "is_training")
        average, mean = v1.Variable(rng.tensor((3,)), use_resource=False), tf.reduce_mean(x, 0)

        def updated():
            with tf.control_dependencies([v1.assign_sub(average, (average - mean) * 0.1)]):
                return tf.identity(mean)

        y = tf.subtract(x, tf.cond(is_training, updated, lambda: tf.identity(average)), "y")
        session.run(average.initializer)
        frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["y"])
        wanted = [session.run(y, {x: x_value, is_training: flag}) for flag in (False, True)]
    assert "AssignSub" in {node.op for node in frozen.node}
    check.model(frozen, *({"x": x_value, "is_training": flag} for flag in (False, True)))
    graphferry.convert(frozen).save(file := tmp_path / "model.onnx")
    for flag, want in zip((False, True), wanted, strict=True):
        got = graphferry.load(file)({"x": x_value, "is_training": flag})
        np.testing.assert_allclose(got["y:0"], want, atol=1e-6)
