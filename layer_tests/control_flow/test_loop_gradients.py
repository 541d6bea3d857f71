"""The lists that a loop's gradient pops, clears and adds to, and loops that almost do the same."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry

ops = tf.raw_ops
pytestmark = pytest.mark.grid(precision="FP32", shapes="dynamic")
WEIGHTS = np.float32([[0.5, -1], [0.25, 0.75]])


def scanned(x):
    return tf.scan(lambda state, row: tf.tanh(state @ WEIGHTS + row), x, tf.reduce_sum(x, 0))


def revisited(x):
    """Elements are read and written twice, or never."""
    count = tf.shape(x)[0]
    given = tf.TensorArray(tf.float32, count, clear_after_read=False).unstack(x)

    def step(i, made):
        return i + 1, made.write(count - 1 - i // 3, tf.sin(given.read(i // 2) * tf.cast(i + 1, "float32")))

    return tf.while_loop(lambda i, _: i < count, step, (0, tf.TensorArray(tf.float32, count).unstack(x * 2)))[1].stack()


def gradient_of(forward, shape):
    def gradient(x):
        y = forward(x)
        return tf.gradients(y, x, grad_ys=tf.cos(y * 3))[0]

    return tf.function(gradient, [tf.TensorSpec(shape)], autograph=False)


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("forward", [nightly(scanned), revisited])
def test_gradients(check, rng, forward):
    requests = [{"x": rng.tensor((steps, batch, 2), low=-1, high=1)} for steps, batch in ((7, 3), (1, 1), (4, 0))]
    check.model(gradient_of(forward, [None, None, 2]), *requests)


def test_no_list_goes_round(tmp_path):
    import onnx

    graphferry.convert(gradient_of(scanned, [None, 3, 2]).get_concrete_function()).save(tmp_path / "model.onnx")
    loops = [node for node in onnx.load(tmp_path / "model.onnx").graph.node if node.op_type == "Loop"]
    ranks = [len(state.type.tensor_type.shape.dim) for loop in loops for state in loop.attribute[0].g.input]
    assert max(ranks) == 2


def listed(x):
    return ops.TensorListFromTensor(tensor=x, element_shape=[-1])


def stacked(items):
    return ops.TensorListStack(input_handle=items, element_shape=[-1], element_dtype=tf.float32)


def read(items, index):
    return ops.TensorListGetItem(input_handle=items, index=index, element_shape=[-1], element_dtype=tf.float32)


def write(items, index, item):
    return ops.TensorListSetItem(input_handle=items, index=index, item=item)


def only(index, item, length, size=-1):
    blank = ops.TensorListReserve(element_shape=[size], num_elements=length, element_dtype=tf.float32)
    return write(blank, index, item)


def pop(items):
    return ops.TensorListPopBack(input_handle=items, element_shape=[], element_dtype=tf.int32)


# From the list, a popped index, a row and a length: the next list, and a row to add up.
STEPS = {
    "clear": lambda items, at, row, n: (write(items, at, tf.zeros_like(row)), read(items, at)),
    "add": lambda items, at, row, n: (tf.add_n([only(at, row, n), items]), row),
    "read_after_clearing": lambda items, at, row, n: (new := write(items, at, tf.zeros_like(row)), read(new, 1)),
    "overwrite": lambda items, at, row, n: (write(items, at, row), read(items, at)),
    "add_and_read": lambda items, at, row, n: (tf.add_n([items, only(at, row, n)]), read(items, at)),
    "add_two": lambda items, at, row, n: (tf.add_n([items, write(only(at, row, n), 0, row)]), row),
    "add_twice": lambda items, at, row, n: (tf.add_n([items, only(at, row, n), only(1, row, n)]), row),
    "add_declared": lambda items, at, row, n: (tf.add_n([items, only(at, row, n, 2)]), row),
    "add_in_one_place": lambda items, at, row, n: (tf.add_n([items, only(1, row, n)]), row),
}


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("pops", [1, nightly(2)])
@pytest.mark.parametrize("name", ["clear", "add", *map(nightly, list(STEPS)[2:])])
def test_loops_that_pop(check, rng, name, pops):
    def run(x, order, row, length, turns):
        def step(i, left, items, total):
            for _ in range(pops):
                left, at = pop(left)
            items, term = STEPS[name](items, at, row, length)
            return i + 1, left, items, total * 0.5 + tf.reduce_sum(term)

        first = 0, ops.TensorListFromTensor(tensor=order, element_shape=tf.zeros([0], tf.int32)), listed(x), 0.0
        _, left, items, total = tf.while_loop(lambda i, *_: i < turns, step, first)
        return stacked(items), total, ops.TensorListStack(input_handle=left, element_shape=[], element_dtype=tf.int32)

    good = {"x": rng.tensor((3, 2)), "order": np.int32([0, 2, 1, 2, 1, 1]), "row": rng.tensor([2])}
    good |= {"length": np.int32(3), "turns": np.int32(3)}
    changes = [{"turns": np.int32(turns)} for turns in (3, 7, 0, 6 // pops)]
    changes += [{"order": np.int32([3] * 6)}, {"length": np.int32(4)}, {"x": good["x"][:0], "turns": np.int32(0)}]
    changes += [{"row": rng.tensor([1])}] if name.startswith("add") else []
    specs = [tf.TensorSpec([None] * np.ndim(array), array.dtype) for array in good.values()]
    check.options(bad_data=True).model(tf.function(run, specs, autograph=False), *(good | each for each in changes))


@pytest.mark.grid(target="onnx")
def test_zeros_of_another_shape_are_refused(check, rng):
    def run(x, order, size):
        def step(i, left, items, total):
            left, at = pop(left)
            return i + 1, left, write(items, at, tf.zeros([size])), total + tf.reduce_sum(read(items, at) + 1)

        first = 0, ops.TensorListFromTensor(tensor=order, element_shape=tf.zeros([0], tf.int32)), listed(x), 0.0
        return tf.while_loop(lambda i, *_: i < 2, step, first)[-1]

    check.refuses("changes the shape", run, x=rng.tensor((3, 2)), order=np.int32([1, 1]), size=np.int32(3))
