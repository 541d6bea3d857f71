"""A check raises whatever stands beside it, and its failure spoils nothing else."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each


@pytest.mark.grid(shapes="dynamic")
def test_a_check_that_fails_in_a_loop_spoils_no_later_request(check, rng):
    def build(x, updates, a, b):
        rows = tf.map_fn(lambda row: tf.tensor_scatter_nd_update(row, [[1]], updates), x)
        return rows, tf.reduce_prod(tf.matmul(a, b, transpose_b=True), keepdims=True)

    def request(size, width):
        shapes = {"x": (size, 3, 4), "updates": (1, width), "a": (size, size), "b": (1, size)}
        return {name: rng.tensor(shape, low=-1, high=1) for name, shape in shapes.items()}

    check_each(check.options(bad_data=True), build, request(3, 4), request(17, 5), request(3, 4))


@pytest.mark.grid(shapes="dynamic")
def test_a_failed_check_of_sizes_spoils_no_other_output(check, rng):
    def build(x, image):
        return tf.unstack(tf.argmax(x, 1), 5)[0], tf.nn.max_pool2d(image, [3, 2], 2, "VALID")

    def request(rows):
        return {"x": rng.tensor((rows, 3)), "image": rng.tensor((rows, 6, 8, 4))}

    check_each(check.options(bad_data=True), build, request(5), request(17), request(5))


@pytest.mark.grid(target="openvino", shapes="static")
def test_sizes_that_only_the_runtime_sees_cannot_fit(check, rng):
    def build(x, ids):
        return tf.math.unsorted_segment_prod(tf.gather_nd(x, tf.where(x > 0)), ids, 4)

    check.options(check_output=True).raises("OpenVINO rejects", build, x=rng.tensor((1, 2)), ids=rng.indices([15], 4))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("start", [-1, -2, -9])
def test_a_backward_stride_before_a_guarded_gather(check, rng, start):
    def model(x, at):
        rows = tf.concat([x[start::-2], x[:1]], 0)
        return x[start::-2], tf.gather_nd(rows, at), tf.gather_nd(x[::-2], at)

    check = check.options(shapes={"x": [None, 1], "at": [None, 2]}, check_output=True)
    check(model, x=rng.tensor((7, 1), "complex64"), at=np.zeros((2, 2), "int64"))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("rows", [(2, 1), (5, 1), (1, 5)])
def test_work_behind_a_reshape_waits_for_its_check(check, rows):
    def cross(words, ids):
        return tf.raw_ops.SparseCrossV2(indices=[], values=[], shapes=[], dense_inputs=[words, ids], sep="-")[1]

    inputs = {"words": np.full((rows[0], 2), b"a", object), "ids": np.ones((rows[1], 2), "int64")}
    check.options(shapes=dict.fromkeys(inputs, (None, 2))).raises("differ in batch size", cross, **inputs)


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("batch", [8, 6])
def test_a_check_of_sizes_that_are_fixed_on_loading(check, rng, batch):
    def model(x, at):
        blocks = tf.raw_ops.BatchToSpace(input=tf.transpose(x)[..., None, None], crops=[[1, 1], [1, 0]], block_size=2)
        return blocks, tf.gather_nd(tf.range(6.0), at)

    inputs = {"x": rng.tensor((3, batch)), "at": np.array([[1], [4]])}
    if batch % 4:
        check.raises("node: BatchToSpace", model, **inputs)
    else:
        check(model, **inputs)


STEPS_THAT_IGNORE_THEIR_OPERAND = {
    "quotient": lambda y: tf.raw_ops.DivNoNan(x=y, y=0.0),
    "product": lambda y: tf.raw_ops.MulNoNan(x=y, y=0.0),
    "logarithm": lambda y: tf.raw_ops.Xlogy(x=0.0, y=y),
    "integer product": lambda y: tf.cast(y, tf.int32) * 0,
    "float product": lambda y: y * 0,
    "power": lambda y: y**0,
    "and": lambda y: (y > 0) & False,
    "or": lambda y: (y > 0) | True,
    "mask": lambda y: tf.bitwise.bitwise_and(tf.cast(y, tf.int32), 0),
    "clip": lambda y: tf.clip_by_value(y, 1, 1),
    "choice by size": lambda y: tf.where(tf.size(y) > 0, 0.0, y),
    "part": lambda y: tf.concat([y, [1.0]], 0)[-1],
}


@pytest.mark.nightly(shapes="dynamic")
@pytest.mark.nightly(target="onnx")
@pytest.mark.parametrize("step", ["quotient", *map(nightly, list(STEPS_THAT_IGNORE_THEIR_OPERAND)[1:])])
def test_a_check_outlives_a_step_that_ignores_its_operand(check, step):
    def build(x, ids):
        return STEPS_THAT_IGNORE_THEIR_OPERAND[step](tf.gather(x, ids))

    check.raises("is not in", build, x=np.float32([1, 2]), ids=np.int32([0, 2, 1]))


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
def test_sizes_are_checked_behind_a_step_that_ignores_its_operand(check, rng):
    def build(a, b):
        return tf.raw_ops.Xdivy(x=0.0, y=tf.matmul(a, b, transpose_a=True))

    check = check.options(shapes={"a": [None, 2], "b": [None, 1]})
    check.raises("MatMul", build, a=rng.tensor((1, 2)), b=rng.tensor((2, 1)))


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("op", ["ReciprocalGrad", *map(nightly, ("SqrtGrad", "TanhGrad", "ReluGrad", "EluGrad"))])
@pytest.mark.parametrize("inner", [(), nightly((3,))], ids=str)
def test_a_check_of_sizes_before_a_reshape_that_is_removed(check, rng, op, inner):
    def build(first, second, lengths):
        function = getattr(tf.raw_ops, op)
        gradient = function(**dict(zip(inspect.signature(function).parameters, (first, second), strict=False)))
        return tf.reverse_sequence(gradient[..., None], lengths, seq_axis=1)

    def request(first, second):
        operands = {"first": rng.tensor((first, *inner), low=1), "second": rng.tensor((second, *inner))}
        return {**operands, "lengths": np.zeros(2, "int32")}

    shapes = {"first": [None, *inner], "second": [None, *inner], "lengths": [None]}
    specs = [tf.TensorSpec(shape, tf.int32 if name == "lengths" else tf.float32) for name, shape in shapes.items()]
    serve = tf.function(build, specs, autograph=False)
    check.options(bad_data=True, skip_pass="all").model(serve, request(2, 2), request(2, 1), request(1, 2))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_a_scatter_into_a_tensor_with_the_shape_of_another(check, rng):
    """The index is checked against one batch size and used on the other, which only a multiple shows to be equal."""

    def build(x, like, at):
        return tf.tensor_scatter_nd_update(tf.reshape(x, tf.shape(like)), at, tf.ones([1, 2, 2]))

    specs = [tf.TensorSpec([None, 2, 2]), tf.TensorSpec([None, 2, 2]), tf.TensorSpec([1, 1], tf.int32)]
    trials = [{"x": rng.tensor((2, 2, 2)), "like": rng.tensor((n, 2, 2)), "at": np.int32([[n - 1]])} for n in (2, 9)]
    check.options(bad_data=True).model(tf.function(build, specs, autograph=False), *trials)


@pytest.mark.parametrize("place", ["graph", "branch", "loop"])
def test_a_failing_check_of_constants_waits_for_a_request_that_reaches_it(check, place):
    """The converter does not fold a convolution, and OpenVINO does."""

    def bad_pick():
        sums = tf.nn.conv2d(tf.ones((1, 3, 1, 1)), tf.ones((3, 1, 1, 1)), 1, "SAME")
        return tf.reduce_sum(tf.gather([1.0, 2.0], tf.cast(sums, tf.int32)))

    def model(x):
        if place == "branch":
            return tf.cond(x[0] > 0, lambda: bad_pick() + x[0], lambda: x[1])
        return tf.map_fn(lambda each: bad_pick() + each, x[x > 0]) if place == "loop" else bad_pick() + x

    check.raises("is not in", model, x=np.float32([1, 0]))
    if place != "graph":
        check(model, x=np.float32([-1, 0]))
