"""Ops that are right alone, and went wrong beside each other in a random program."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each


@pytest.mark.nightly
def test_batched_gathers_of_one_element_are_joined(check, rng):
    def build(x, i, j):
        return tf.concat([tf.gather(x, each, batch_dims=1) for each in (i, j, j)], 0)

    check(build, x=rng.tensor((4, 4)), i=rng.indices((4,), 4), j=rng.indices((4,), 4))


@pytest.mark.nightly
def test_a_bias_after_a_product_with_open_columns(check, rng):
    bias = rng.tensor((3,))
    check(
        lambda x, y: [tf.nn.bias_add(x @ y, bias), tf.nn.relu(x @ -y) * bias],
        x=rng.tensor((2, 4)),
        y=rng.tensor((4, 3)),
    )


@pytest.mark.nightly
def test_products_with_one_number(check, rng):
    weight = rng.tensor((1, 1))
    check(lambda x: tf.matmul(x @ weight, weight, transpose_b=True), x=rng.tensor((4, 1)))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_suppression_of_constants(check, rng):
    boxes, scores = rng.tensor((5, 4)), rng.tensor((5,))
    check(lambda x: tf.gather(x, tf.image.non_max_suppression(boxes, scores, 3)), x=rng.tensor((5,)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_slices_of_an_axis_with_a_greatest_size(check, rng):
    ends = [(0, -3), (2, -3), (9, None), (-3, 0), (-2, 1), (-1, -3), (1, 3)]

    def build(x):
        return [x[:4][start:stop:step] * 2 for start, stop in ends for step in (-2, 1)]

    check_each(check, build, *({"x": rng.tensor((size,))} for size in range(6)))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cross_entropy_of_infinity(check, dtype):
    def build(x, labels):
        return tf.raw_ops.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=labels)

    check(build, x=np.array([[-1, 1], [np.inf, 1], [2, np.nan]], dtype), labels=[1, 1, 0])


@pytest.mark.grid(shapes="dynamic")
def test_a_check_that_fails_in_a_loop_spoils_no_later_request(check, rng):
    def build(x, updates, a, b):
        rows = tf.map_fn(lambda row: tf.tensor_scatter_nd_update(row, [[1]], updates), x)
        return rows, tf.reduce_prod(tf.matmul(a, b, transpose_b=True), keepdims=True)

    def request(size, width):
        shapes = {"x": (size, 3, 4), "updates": (1, width), "a": (size, size), "b": (1, size)}
        return {name: rng.tensor(shape, low=-1, high=1) for name, shape in shapes.items()}

    check_each(check.options(bad_data=True), build, request(3, 4), request(17, 5), request(3, 4))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_nested_loops_over_constants(check, rng):
    def inner(row):
        return tf.while_loop(lambda j, _: j < 4, lambda j, y: (j + 1, tf.roll(y, -9, -1)), (0, row))[1]

    def build(x):
        first = tf.constant([1, 2, 3, 4], tf.int64)
        return x + tf.while_loop(lambda i, _: i < 2, lambda i, row: (i + 1, inner(row)), (0, first))[1]

    check(build, x=rng.tensor((4,), "int64"))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("skipped", [None, "all"])
def test_the_shape_of_a_cast_of_an_output(check, rng, skipped):
    def build(x):
        y = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, tf.floor(y)), (0, x))[1]
        return y, tf.shape(tf.cast(y, tf.bool))

    check.options(skip_pass=skipped)(build, x=rng.tensor((2, 3)))


UNFOLDED = {
    "xor": lambda sizes: tf.bitwise.bitwise_xor(sizes[0], 1),
    "cumsum": lambda sizes: tf.cumsum(sizes - 1)[1],
    "unique": lambda sizes: tf.unique(sizes)[0][1],
    "bucket": lambda sizes: tf.raw_ops.Bucketize(input=tf.cast(sizes, tf.float32), boundaries=[0, 1, 2.5])[0],
    "is_nan": lambda sizes: tf.cast(tf.math.is_nan(tf.sqrt(2.5 - tf.cast(sizes, tf.float32))), tf.int32)[0],
}


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("shaped", [tf.range, lambda n: tf.constant([4, 5, 6])[:n]])
@pytest.mark.parametrize("unfolded", UNFOLDED)
def test_steps_on_a_size_that_only_the_runtime_knows(check, rng, unfolded, shaped):
    def build(x):
        def step(i, y):
            return i + 1, tf.ensure_shape(tf.raw_ops.Select(condition=np.eye(3, 2) > 0, x=y, y=x), x.shape)

        y = tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]
        return y, shaped(UNFOLDED[unfolded](tf.shape(y))) + y[0, 0]

    check.options(shapes={"x": [None, 2]})(build, x=rng.tensor((3, 2), "int32", -9, 9))


@pytest.mark.nightly
@pytest.mark.parametrize("check_output", [False, True])
def test_a_guarded_scan_over_constants(check, rng, check_output):
    def build(x, weights):
        shape = tf.raw_ops.DenseCountSparseOutput(values=x, weights=weights, binary_output=False, maxlength=2)[2]
        return tf.scan(lambda total, size: tf.raw_ops.Div(x=total, y=np.int64(2)) + size, shape)

    check.options(check_output=check_output)(build, x=rng.indices((2, 2), 4), weights=rng.tensor((2, 2), "int64"))


@pytest.mark.grid(shapes="dynamic")
def test_a_failed_check_of_sizes_spoils_no_other_output(check, rng):
    def build(x, image):
        return tf.unstack(tf.argmax(x, 1), 5)[0], tf.nn.max_pool2d(image, [3, 2], 2, "VALID")

    def request(rows):
        return {"x": rng.tensor((rows, 3)), "image": rng.tensor((rows, 6, 8, 4))}

    check_each(check.options(bad_data=True), build, request(5), request(17), request(5))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="dynamic")
@pytest.mark.parametrize("step", [lambda y: y + 1.5, tf.nn.leaky_relu], ids=["bias", "activation"])
def test_a_step_after_a_product_over_nothing(check, step):
    check(lambda x: step(tf.matmul(x, x, transpose_a=True)), x=np.zeros((0, 2), "float32"))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_a_product_with_one_number_after_a_product_over_nothing(check):
    check(lambda x, y: x @ y @ np.float32([[0.5]]), x=np.zeros((2, 0), "float32"), y=np.zeros((0, 1), "float32"))


@pytest.mark.grid(target="openvino", shapes="static")
def test_sizes_that_only_the_runtime_sees_cannot_fit(check, rng):
    def build(x, ids):
        return tf.math.unsorted_segment_prod(tf.gather_nd(x, tf.where(x > 0)), ids, 4)

    check.options(check_output=True).raises("OpenVINO rejects", build, x=rng.tensor((1, 2)), ids=rng.indices([15], 4))


@pytest.mark.grid(shapes="dynamic")
def test_a_padded_image_without_rows(check, rng):
    weights = rng.tensor((3, 1, 1, 4))
    check.options(shapes={"x": [None, None, 1, 1]}).refuses(
        "has no rows",
        lambda x: tf.nn.depthwise_conv2d(x, weights, [1, 2, 2, 1], "SAME"),
        x=np.zeros((2, 0, 1, 1), "float32"),
    )


@pytest.mark.nightly
def test_a_long_chain_with_many_broadcast_operands(check, rng):
    def polynomial(x, columns):
        total = x
        for number in range(2, 20):
            total = total * x + columns * float(number)
        return total

    check(polynomial, x=rng.tensor((3, 10), low=0, high=1), columns=rng.tensor((3, 1), low=0, high=1))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("start", [-1, -2, -9])
def test_a_backward_stride_before_a_guarded_gather(check, rng, start):
    def model(x, at):
        rows = tf.concat([x[start::-2], x[:1]], 0)
        return x[start::-2], tf.gather_nd(rows, at), tf.gather_nd(x[::-2], at)

    check = check.options(shapes={"x": [None, 1], "at": [None, 2]}, check_output=True)
    check(model, x=rng.tensor((7, 1), "complex64"), at=np.zeros((2, 2), "int64"))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_a_sum_that_is_larger_than_its_convolution(check, rng):
    weights = rng.tensor((1, 1, 1, 1))
    check = check.options(shapes={"x": [1, None], "pixel": [1, 1, 1, 1]})
    check(lambda x, pixel: x + tf.nn.conv2d(pixel, weights, 1, "VALID"), x=rng.tensor((1, 2)), pixel=weights * 2)


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize(
    ("image", "term"),
    [
        ([None, 3, 3, 4], [1, 3, 3, 4]),
        nightly([None, 3, 3, 4], [1, None, 3, 4]),
        nightly([None] * 3 + [4], [2, 3, 3, 4]),
    ],
    ids=str,
)
def test_a_sum_that_is_broadcast_against_its_convolution(check, rng, image, term):
    weights = rng.tensor((1, 1, 4, 4))

    def request(*sizes):
        return {"x": rng.tensor([*sizes, 4]), "y": rng.tensor([size or 1 for size in term])}

    requests = [request(2, 3, 3), request(1, 3, 3), *([request(1, 1, 1)] if image[1] is None else [])]
    check = check.options(shapes={"x": image, "y": term})
    check_each(check, lambda x, y: y + tf.nn.conv2d(x, weights, 1, "VALID"), *requests)


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_an_empty_batch_of_single_pixels_is_rearranged(check, rng):
    requests = [{"x": rng.tensor((count, 1, 1, 1))} for count in (4, 0)]
    check = check.options(shapes={"x": [None, 1, 1, 1]})
    check_each(check, lambda x: tf.batch_to_space(x, [2, 2], [[0, 1], [1, 0]]), *requests)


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


@pytest.mark.grid(shapes="dynamic")
def test_an_open_batch_times_a_stack_of_weights(check, rng):
    weights = rng.tensor((2, 64, 5))
    serve = tf.function(lambda x: x @ weights, [tf.TensorSpec([None, 3, 64])], autograph=False)
    check.options(bad_data=True).model(serve, *({"x": rng.tensor((batch, 3, 64))} for batch in (1, 2, 3, 1)))


@pytest.mark.nightly
def test_a_long_formula_on_a_scalar_that_gains_an_axis(check):
    check(lambda x: [tf.math.digamma(x)[None], tf.math.lgamma(x + 1)[None, None]], x=np.float32(0.375))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("skipped", [None, "all"])
def test_a_size_of_0_that_only_the_runtime_knows(check, rng, skipped):
    def build(x):
        nothing = tf.reduce_prod(x, 0, keepdims=True)[:1:-2]
        return nothing[None], tf.squeeze(nothing[:, None], 1)

    check.options(skip_pass=skipped)(build, x=rng.tensor((2, 3), "complex64"))


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.filterwarnings("ignore:the rank of")
def test_empty_inputs_beside_a_tensor_of_unknown_rank(check, rng):
    def build(ids, others):
        scattered = tf.tensor_scatter_nd_update(tf.zeros([6, 6], others.dtype), tf.stack([others] * 2, -1), others)
        return tf.gather_nd(np.arange(6, dtype="float32"), ids)[..., 1], tf.unique(others)[0], scattered

    counts = [(3, 3), (0, 0), (2, 0)]
    requests = [{"ids": rng.indices((rows, 1), 6), "others": rng.indices((others,), 6)} for rows, others in counts]
    check_each(check.options(bad_data=True), build, *requests)


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
def test_a_flattened_tensor_without_rows_has_lost_its_other_sizes(check, rng):
    def build(x):
        return tf.reshape(tf.tanh(tf.reshape(x, [-1, 3])), [-1, 2, tf.shape(x)[2], 3])

    check = check.options(shapes={"x": [2, 2, None, 3]})
    check(build, x=rng.tensor((2, 2, 5, 3)))
    check.refuses("a -1 beside a size of 0", build, x=rng.tensor((2, 2, 0, 3)))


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


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_a_check_behind_a_gather_that_only_the_runtime_knows_to_be_empty(check):
    def build(x, n):
        samples = tf.cast(tf.raw_ops.UniqueV2(x=x, axis=[0])[0], tf.float32)
        return tf.raw_ops.NthElement(input=tf.raw_ops.AudioSpectrogram(input=samples, window_size=5, stride=3), n=n)

    check(build, x=np.int64([[6, 1], [0, 4]]), n=np.int32(0))


@pytest.mark.nightly(target="onnx")
@pytest.mark.grid(shapes="dynamic")
def test_sizes_are_checked_behind_a_step_that_ignores_its_operand(check, rng):
    def build(a, b):
        return tf.raw_ops.Xdivy(x=0.0, y=tf.matmul(a, b, transpose_a=True))

    check = check.options(shapes={"a": [None, 2], "b": [None, 1]})
    check.raises("MatMul", build, a=rng.tensor((1, 2)), b=rng.tensor((2, 1)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="static")
def test_a_branch_on_the_true_positions_of_a_loop_over_constants(check, rng):
    first = np.float32([[1, -1, 1], [1, 1, 1], [-1, -1, 1]])

    def build(x):
        y = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.ensure_shape(-y, [3, 3])), (0, first))[1]
        sparse = tf.SparseTensor(tf.where(y > 0), tf.gather_nd(y, tf.where(y > 0)), [3, 3])
        return tf.sparse.fill_empty_rows(sparse, 0.75)[0].values + x[0]

    check(build, x=rng.tensor((6,)))


@pytest.mark.nightly
@pytest.mark.parametrize("filler", [lambda i: 2, lambda i: i], ids=["constant", "counter"])
def test_sizes_from_a_loop_that_overwrites_its_input(check, filler):
    def build(x):
        y = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.fill(tf.shape(y), filler(i))), (0, x))[1]
        return tf.range(tf.cumsum(y)[-1])

    check(build, x=np.int32([5, 6, 7]))
