"""Sizes that do not fit, and sizes of nothing, between ops that a runtime merges or reasons about."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each

DYNAMIC = pytest.mark.grid(shapes="dynamic")


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def of(x):
    return tf.shape(x)


MISFITS = {
    "reshaped again": ("be reshaped|node: Reshape", lambda x, y: tf.reshape(tf.reshape(x, [-1, 4]), [-1]) + y[0, 0]),
    "reshaped back": ("be reshaped", lambda x, y: tf.reshape(tf.reshape(x, of(y)), of(x))),
    "a constant shape": ("be reshaped|node: Reshape", lambda x, y: tf.reshape(tf.reshape(x, [2, 2]), [-1]) + y[0, 0]),
    "only its shape is read": ("be reshaped", lambda x, y: of(tf.reshape(x, of(y)))),
    "after a broadcast": ("be reshaped", lambda x, y: tf.reshape(x + y, of(y))),
    "before a product": (
        "be reshaped|node: Reshape",
        lambda x, y: tf.reshape(tf.reshape(x, [-1, 4]) @ ones(4, 2), [1, -1, 2]) + y,
    ),
    "beside an open size": ("be reshaped", lambda x, y: tf.reshape(tf.reshape(x, [of(y)[0] * 4, -1]), [-1])),
    "squeezed": ("to be squeezed", lambda x, y: tf.reshape(tf.squeeze(x, 0), [-1]) + y[0, 0]),
    "a scalar": (
        "must be a scalar|node: TopKV2",
        lambda x, y: tf.raw_ops.TopKV2(input=y, k=unranked(tf.cast(x[:, 0], tf.int32)))[0],
    ),
    "terms": ("differ in shape", lambda x, y: tf.add_n([x, y])),
    "choices": ("differ in shape", lambda x, y: tf.raw_ops.Select(condition=x > 0, x=x, y=y)),
    "a bias": ("differ in length", lambda x, y: tf.nn.bias_add(x, y[:, 0])),
    "a batch": ("batch dimensions", lambda x, y: tf.gather(x, tf.cast(y, tf.int32), batch_dims=1)),
    "segments": ("does not start", lambda x, y: tf.math.unsorted_segment_sum(x, tf.cast(y[:, 0], tf.int32), 2)),
    "partitions": ("does not start", lambda x, y: tf.dynamic_partition(x, tf.cast(y[:, 0], tf.int32), 2)),
    "a stitch": ("is not that of", lambda x, y: tf.dynamic_stitch([tf.cast(y[:, 0], tf.int32)], [x])),
    "updates": ("is not that of", lambda x, y: tf.tensor_scatter_nd_add(x, tf.cast(y[:, :1], tf.int32), x)),
    "labels": ("one label", lambda x, y: tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(y[:, 0], tf.int32), x)),
    "an einsum": ("differ|node: einsum", lambda x, y: tf.einsum("ij,ij->j", x, y)),
    "an assertion": ("assertion", lambda x, y: asserted(x, y)),
}


def unranked(x):
    return tf.compat.v1.placeholder_with_default(x, None)


def asserted(x, y):
    with tf.control_dependencies([tf.debugging.assert_equal(of(x)[0], of(y)[0])]):
        return tf.identity(x)


@DYNAMIC
@pytest.mark.parametrize("kind", MISFITS)
def test_a_check_of_sizes_is_never_lost(check, kind):
    """The product's reshape fits, but a runtime would conclude from its form that both have as many rows."""
    match, build = MISFITS[kind]
    check = check.options(shapes={"x": [None, 2], "y": [None, 2]})
    check.raises(match, build, x=ones(3, 2), y=ones(1, 2))
    match = f"{match}|be reshaped"
    check.raises(match, lambda x, y: [build(x, y), of(tf.reshape(x * y, of(y)))], x=ones(3, 2), y=ones(1, 2))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("known", [[None, None], [None, 0]], ids=str)
def test_an_open_size_beside_nothing(check, known):
    def build(x):
        return tf.reshape(x, [of(x)[0], -1]), tf.reshape(x, [-1, of(x)[0]]), tf.reshape(x, [of(x)[0] * 2, -1])

    for rows in (0, 3):
        check.options(shapes={"x": known})(build, x=ones(rows, 0))


@DYNAMIC
def test_an_open_size_beside_an_empty_product(check):
    check = check.options(shapes={"x": [None, None, 6]})
    for shape in [(0, 5, 6), (2, 5, 6), (0, 0, 6)]:
        check(lambda x: tf.reshape(x, [of(x)[0] * of(x)[1], -1]), x=ones(*shape))
    check(lambda x: tf.reshape(x, [of(x)[0], -1, 2, 3]), x=ones(0, 5, 6))
    check.refuses("in place of the -1", lambda x: tf.reshape(x, [of(x)[0], -1, 2, 3]), x=ones(0, 0, 6))
    check(lambda x: tf.reshape(x, [of(x)[0], of(x)[1], 2, 3]), x=ones(0, 0, 6))


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_a_constant_of_one_element_keeps_its_rank(check, dtype):
    one = ones(1, dtype=dtype)
    check(lambda x: [x[1] + one, one + x[0] + 6, x[::-1] * (one + one)[None], x[1] < one], x=np.array([4, 3], dtype))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", [tf.int64, tf.int32, tf.float32], ids=lambda dtype: dtype.name)
def test_a_product_of_a_shape(check, dtype):
    def build(x):
        total = tf.tensordot(tf.cast(tf.shape(x, tf.int64), dtype), tf.constant([[0], [1], [0]], dtype), 1)
        return total, tf.gather(np.arange(9), tf.cast(total, tf.int32))

    check.options(shapes={"x": [None, 5, 4]})(build, x=ones(3, 5, 4))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_an_empty_diagonal(check):
    check_each(check, lambda x: [tf.linalg.diag(x, k=k) for k in (-2, 0, 1)], {"x": ones(0)}, {"x": ones(2)})


def pools(x):
    return [pool(x, 2, 2, "SAME") for pool in (tf.nn.avg_pool2d, tf.nn.max_pool2d)]


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("shape", [(1, 3, 3, 0), (1, 0, 3, 2)], ids=str)
def test_an_image_that_is_known_to_be_empty(check, shape):
    check.options(shapes={"x": [None, *shape[1:]]})(pools, x=ones(*shape))


@DYNAMIC
@pytest.mark.parametrize("shape", [(1, 3, 3, 0), (1, 0, 3, 2)], ids=str)
def test_an_image_that_turns_out_empty(check, shape):
    check.refuses("no rows, columns or channels", pools, x=ones(*shape))


@DYNAMIC
def test_an_empty_image_that_is_padded_before_pooling(check):
    check.refuses("no rows, columns or channels", lambda x: tf.nn.max_pool2d(x, [3, 1], 2, "SAME"), x=ones(1, 0, 3, 2))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
def test_a_growing_loop_over_constants(check):
    def build(x):
        doubled = lambda a: [tf.concat([a, a], 0)]  # noqa: E731
        (grown,) = tf.while_loop(lambda a: tf.size(a) < 3, doubled, [tf.ones([1])], [tf.TensorShape([None])])
        return tf.concat([x, grown], 0)

    check(build, x=ones(2))


@pytest.mark.nightly
def test_a_tile_of_one_channel(check, rng):
    check.options(shapes={"x": [None, 1, 3, 3]})(lambda x: tf.tile(x, [1, 3, 2, 1]), x=rng.tensor((3, 1, 3, 3)))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("rank", [4, nightly(5), nightly(7)])
def test_open_counts_along_many_axes(check, rng, rank):
    trials = [[1] + [2] * (rank - 1), [2] * rank, [3, 1] + [2] * (rank - 2), [2, 0] + [2] * (rank - 2)]
    feeds = [{"x": rng.tensor((2,) * rank), "counts": np.int32(counts)} for counts in trials]
    check_each(check, lambda x, counts: tf.tile(x, counts), *feeds)
    check.options(shapes={"x": None})(lambda x, counts: tf.tile(x, counts), **feeds[0])


@DYNAMIC
@pytest.mark.parametrize("shapes", [[(2, 0), (3, 3)], [(0, 2), (3, 3)], [(2, 3), (0, 0)]], ids=str)
def test_an_empty_operand_has_to_fit_too(check, shapes):
    x, y = (ones(*shape) for shape in shapes)
    check.raises("inner dimensions|node: matmul", lambda x, y: x @ y, x=x, y=y)
    check.raises("inner dimensions|node: matmul", lambda x: x @ y, x=x)
    check.raises("differ in shape|node: concat", lambda x, y: tf.concat([x, x, y], 1), x=x, y=y)
    check.raises("differ in shape|node: stack", lambda x, y: tf.stack([x, y]), x=x, y=y)


@DYNAMIC
def test_a_part_without_elements_adds_its_length(check):
    def joined(x, y):
        return tf.concat([ones(1, 0, 2), x], 0), tf.concat([y, x, y], 0)

    check = check.options(shapes={"x": [None, None, None], "y": [None, 0, None]})
    check(joined, x=ones(3, 0, 2), y=ones(2, 0, 2))
    for x, y in [(ones(3, 1, 2), ones(2, 0, 2)), (ones(3, 0, 2), ones(2, 0, 5))]:
        check.raises("differ in shape|do not fit|node: concat", joined, x=x, y=y)


@DYNAMIC
@pytest.mark.parametrize("op", [tf.add, tf.math.squared_difference])
def test_a_broadcast_that_is_needed_only_for_its_shape(check, op):
    def shape(x, count):
        return tf.raw_ops.Shape(input=tf.exp(op(x[:count], [1.0, 2.0, 3.0])))

    check(shape, x=np.ones(3, "float32"), count=1)
    check.raises("do not broadcast", shape, x=np.ones(3, "float32"), count=2)


@DYNAMIC
def test_a_stack_that_is_needed_only_for_its_shape(check):
    check.raises("differ in shape", lambda x, y: tf.shape(tf.stack([x, y], 1))[0], x=ones(2, 3), y=ones(4, 3))


BESIDE_AN_EMPTY_TENSOR = {
    "joined beside it": lambda x: tf.reduce_max(tf.concat([x, tf.zeros([0, 1])], 1)),
    "joined below it": lambda x: tf.concat([tf.zeros([0, 1]), x], 0),
    "stacked": lambda x: tf.stack([x, tf.zeros([0, 1])]),
    "added": lambda x: tf.reduce_sum(x + tf.zeros([0, 1])),
}


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("kind", BESIDE_AN_EMPTY_TENSOR)
def test_sizes_must_fit_a_tensor_that_is_known_to_be_empty(check, rng, kind):
    trials = [{"x": rng.tensor(shape)} for shape in [(0, 1), (3, 2), (1, 1)]]
    check_each(check.options(bad_data=True), BESIDE_AN_EMPTY_TENSOR[kind], *trials)
