"""TensorFlow 1's Switch, Merge, Enter, Exit and NextIteration, as it builds them and as freezing lowers to them."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.ops import control_flow_ops

v1 = tf.compat.v1
pytestmark = pytest.mark.usefixtures("control_flow_v1")


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_branches(check, rng):
    def model(x, flag):
        shared = lambda h: (h + 1, h * 2, tf.constant(3))  # noqa: E731
        first = tf.cond(flag, lambda: shared(tf.tanh(x)), lambda: (x, -x, tf.constant(4)))
        assert first[0].op.type == "Merge"
        return first, tf.cond(flag, lambda: first[0][:1], lambda: first[1])

    for flag in (True, False):
        check(model, x=rng.tensor((2, 3)), flag=flag)


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
def test_nested_branches_on_the_same_and_other_predicates(check, rng):
    def model(x, a, b):
        def inner():
            again = tf.cond(a, lambda: x + 1, lambda: x + 100)
            return tf.cond(b, lambda: again * 2, lambda: tf.cond(x[0] > 0, lambda: again, lambda: -again))

        return tf.cond(a, inner, lambda: tf.case([(b, lambda: x * 5), (x[1] > 0, lambda: x * 6)], lambda: x * 7))

    for a, b in ((True, True), (True, False), (False, True), (False, False)):
        check(model, x=rng.tensor((3,)), a=a, b=b)


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="static")
def test_switch_and_merge_by_hand(check, rng):
    def model(x, a, b):
        no, yes = control_flow_ops.switch(x, a)
        neither, only_b = control_flow_ops.switch(no, b)
        return control_flow_ops.merge([yes + 1, no - 1]), control_flow_ops.merge([only_b * 2, yes, neither * 3])[0]

    for a, b in ((True, False), (False, True), (False, False)):
        check(model, x=rng.tensor((3,)), a=a, b=b)


@pytest.mark.grid(shapes="static")
def test_switch_without_a_merge_is_refused(check):
    check.refuses("no plain branch or loop", lambda x, a: control_flow_ops.merge(
        [control_flow_ops.switch(x, a)[1], control_flow_ops.switch(x, x > 5)[1]])[0], x=1.0, a=True)  # fmt: skip


@pytest.mark.nightly
@pytest.mark.parametrize("steps", [0, 3])
def test_loops_with_branches_and_loops_inside(check, rng, steps):
    weights = rng.tensor((3, 3))

    def model(x, steps):
        def step(i, h, grown):
            h = tf.cond(h[0, 0] > 0, lambda: -h, lambda: tf.tanh(h @ weights))
            return (
                i + 1,
                tf.while_loop(lambda j, g: j < i, lambda j, g: (j + 1, g + x), (0, h))[1],
                tf.concat([grown, [i]], 0),
            )

        shapes = (tf.TensorShape([]), tf.TensorShape([None, None]), tf.TensorShape([None]))
        loop = lambda: tf.while_loop(lambda i, *_: i < steps, step, (0, x, tf.constant([7])), shapes)[1:]  # noqa: E731
        return tf.cond(steps < 9, loop, lambda: (x, tf.constant([1])))

    check(model, x=rng.tensor((2, 3)), steps=steps)


@pytest.mark.grid(shapes="static")
def test_assertions_keep_their_place(check):
    def model(x, flag):
        def guarded():
            with tf.control_dependencies([tf.debugging.assert_positive(x)]):
                return tf.identity(x)

        with tf.control_dependencies([tf.debugging.assert_less(x, 10.0)]):
            return tf.cond(flag, guarded, lambda: x)

    check(model, x=-1.0, flag=False)
    check.raises("an assertion", model, x=-1.0, flag=True)
    check.raises("an assertion", model, x=11.0, flag=False)


@pytest.mark.grid(shapes="static")
def test_assertion_in_a_loop(check):
    def model(n):
        def step(i):
            with tf.control_dependencies([tf.debugging.assert_less(i, 3)]):
                return i + 1

        return tf.while_loop(lambda i: i < n, step, [0])

    check(model, n=3)
    check.raises("an assertion", model, n=4)


@pytest.mark.nightly
def test_maps_and_scans(check, rng):
    def model(x):
        result = tf.map_fn(lambda rows: tf.scan(lambda total, row: total + row, rows), x)
        assert result.op.type == "TensorArrayGatherV3"
        return result, tf.foldr(lambda total, rows: total * rows, x)

    check(model, x=rng.tensor((2, 4, 3)))


@pytest.mark.nightly
def test_per_image_loop_of_a_detector(check, rng):
    def model(boxes, scores):
        def one_image(image):
            kept = tf.image.non_max_suppression(*image, 4, 0.3)
            picked, count = tf.gather(image[0], kept), tf.shape(kept)[0]
            return tf.cond(count < 4, lambda: tf.pad(picked, [[0, 4 - count], [0, 0]]), lambda: picked), count

        return tf.map_fn(one_image, (boxes, scores), fn_output_signature=(tf.float32, tf.int32))

    check(model, boxes=rng.tensor((2, 6, 4), low=0, high=1), scores=rng.tensor((2, 6)))


@pytest.mark.nightly(shapes="static")
def test_tensor_array_ops(check, rng):
    def model(x, lengths, at):
        parts = tf.TensorArray(tf.float32, 3, infer_shape=False, clear_after_read=False).split(x, lengths)
        grown = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False).scatter([1, 0], x[:2])
        grown = grown.write(2, x[3])
        results = [parts.concat(), parts.read(at), grown.size(), grown.gather([2, at]), grown.stack()]
        with tf.control_dependencies(results), tf.control_dependencies([grown.close()]):
            return [tf.identity(result) for result in results]

    check(model, x=rng.tensor((5, 2)), lengths=np.array([2, 0, 3]), at=0)


@pytest.mark.grid(shapes="static")
@pytest.mark.parametrize("use", [lambda a, i: a.read(i), lambda a, i: a.write(i, 1.0).stack()], ids=["read", "write"])
def test_bad_index_into_a_tensor_array(check, use):
    model = lambda x, i: use(tf.TensorArray(tf.float32, 2).unstack(x), i)  # noqa: E731
    check.raises("an index into a list", model, x=[1.0, 2.0], i=2)


@pytest.mark.grid(shapes="static")
def test_write_whose_flow_is_lost_is_refused(check):
    def model(x):
        array = tf.TensorArray(tf.float32, 1, element_shape=[])
        with tf.control_dependencies([array.write(0, x).flow]):
            return array.read(0)

    check.refuses("does not come from its last write", model, x=1.0)


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.grid(shapes="static")
def test_variables_inside(check, rng, use_resource):
    first = rng.tensor((3,))

    def model(x, n):
        weight, scratch = (v1.Variable(first, use_resource=use_resource) for _ in range(2))

        def step(i, h):
            with tf.control_dependencies([h]):
                total = tf.cond(i > 0, lambda: scratch.assign_add(h) * 1, lambda: h)
            return i + 1, total * weight

        with tf.control_dependencies([scratch.assign(x)]):
            return tf.while_loop(lambda i, h: i < n, step, (0, x + 0))[1]

    check(model, x=rng.tensor((3,)), n=3)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("is_true", [False, True])
def test_a_switch_that_is_only_waited_for(check, rng, is_true):
    def model(x):
        first, second = tf.raw_ops.Switch(data=x, pred=is_true)
        with tf.control_dependencies([tf.raw_ops.Switch(data=is_true, pred=is_true)[1]]):
            five = tf.constant(5.0)
        return tf.raw_ops.Merge(inputs=[first + five, second - five])[0]

    check(model, x=rng.tensor((3,)))


@pytest.mark.grid(shapes="dynamic")
def test_a_switch_takes_only_a_scalar(check, rng):
    def model(x, flag):
        no, yes = control_flow_ops.switch(x, flag)
        return control_flow_ops.merge([yes + 1, no - 1])[0]

    check = check.options(shapes={"x": [2], "flag": None})
    check.raises("not a scalar", model, x=rng.tensor((2,)), flag=[False, True])
