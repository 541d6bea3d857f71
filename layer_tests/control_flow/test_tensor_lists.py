"""The TensorList ops, by themselves and as tf.TensorArray, tf.map_fn and tf.scan use them."""

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from common.gates import nightly
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")
FLOAT = {"element_dtype": tf.float32}


def reserve(count, shape=-1):
    return tf.raw_ops.TensorListReserve(element_shape=shape, num_elements=count, **FLOAT)


def unstack(x):
    return tf.raw_ops.TensorListFromTensor(tensor=x, element_shape=-1)


def stack(items, shape=-1, **attrs):
    return tf.raw_ops.TensorListStack(input_handle=items, element_shape=shape, **FLOAT, **attrs)


def get(items, index, shape=-1):
    return tf.raw_ops.TensorListGetItem(input_handle=items, index=index, element_shape=shape, **FLOAT)


def put(items, index, item, grow=False):
    return tf.raw_ops.TensorListSetItem(input_handle=items, index=index, item=item, resize_if_index_out_of_bounds=grow)


def push(items, item):
    return tf.raw_ops.TensorListPushBack(input_handle=items, tensor=item)


def pop(items):
    return tf.raw_ops.TensorListPopBack(input_handle=items, element_shape=-1, **FLOAT)


def empty(capacity=-1):
    return tf.raw_ops.EmptyTensorList(element_shape=-1, max_num_elements=capacity, **FLOAT)


def add(*lists):
    return tf.raw_ops.AddN(inputs=lists)


def concat(items, shape=-1, leading=()):
    leading = tf.constant(leading, tf.int64)
    return tuple(tf.raw_ops.TensorListConcatV2(input_handle=items, element_shape=shape, leading_dims=leading, **FLOAT))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_reading_and_writing(check, rng):
    def build(x, item, index):
        sparse, full = put(reserve(4), index, item), put(unstack(x), index, item)
        picked = tf.raw_ops.TensorListGather(input_handle=full, indices=[2, index, 2], element_shape=-1, **FLOAT)
        grown = put(full, index + 3, item, grow=True)
        unwritten = stack(reserve(index, tf.shape(item))), get(reserve(2), 1, [2, 1]), get(sparse, 3)
        sizes = [tf.raw_ops.TensorListLength(input_handle=items) for items in (sparse, grown)]
        return stack(sparse, num_elements=4), stack(full), get(full, 1), picked, stack(grown), unwritten, sizes

    check_each(check, build, *({"x": rng.tensor((3, 2)), "item": rng.tensor((2,)), "index": i} for i in (1, 0, 2)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_pushing_popping_and_resizing(check, rng):
    def build(x, item, size):
        rest, top = pop(push(push(empty(2), item), item * 2))
        resized = tf.raw_ops.TensorListResize(input_handle=unstack(x), size=size)
        both = tf.raw_ops.TensorListConcatLists(input_a=resized, input_b=rest, **FLOAT)
        return stack(rest), top, stack(resized, tf.shape(item)), stack(both), pop(unstack(x))[1]

    check_each(check, build, *({"x": rng.tensor((3, 2)), "item": rng.tensor((2,)), "size": n} for n in (2, 5, 0)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_scatters(check, rng):
    def build(x, indices):
        given = {"tensor": x, "indices": indices}
        return [
            stack(tf.raw_ops.TensorListScatter(**given, element_shape=-1)),
            stack(tf.raw_ops.TensorListScatterV2(**given, element_shape=[-1], num_elements=7)),
            stack(tf.raw_ops.TensorListScatterIntoExistingList(**given, input_handle=unstack(-x))),
        ]

    check_each(check, build, *({"x": rng.tensor((3, 2)), "indices": i} for i in ([3, 0, 2], [1, 1, 0])))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_elements_of_different_shapes(check, rng):
    def build(x, lengths):
        parts = tf.raw_ops.TensorListSplit(tensor=x, element_shape=[-1, -1], lengths=lengths)
        mixed = put(put(reserve(3), 0, x), 2, x[:1])
        return [
            concat(parts),
            get(parts, 1),
            concat(mixed, leading=[9, 2, 9]),
            get(put(mixed, 1, x[:, :1]), 1),
            concat(put(reserve(2), 1, x)),
            concat(reserve(0), [-1, 2]),
            tuple(tf.raw_ops.TensorListConcat(input_handle=unstack(tf.stack([x, -x])), **FLOAT)),
        ]

    check_each(check, build, *({"x": rng.tensor((5, 2)), "lengths": np.int64(n)} for n in ([1, 3, 1], [5, 0, 0])))


@dynamic
def test_element_shape(check, rng):
    def build(x):
        lists = reserve(2, [-1, 3]), unstack(x), reserve(1, tf.shape(x))
        return [tf.raw_ops.TensorListElementShape(input_handle=items, shape_type=tf.int32) for items in lists]

    check(build, x=rng.tensor((2, 3)))


MISUSES = {
    "read-past-the-end": ("not in", lambda x, n: get(unstack(x), n)),
    "write-past-the-end": ("not in", lambda x, n: stack(put(reserve(3), n, x))),
    "negative-index": ("negative", lambda x, n: stack(put(reserve(3), -n, x, grow=True))),
    "negative-length": ("negative", lambda x, n: stack(reserve(-n, [2]))),
    "stack-of-unlike": ("differ", lambda x, n: stack(push(push(empty(), x[:n]), x[: n - 1]))),
    "item-unlike-declared": ("differ", lambda x, n: stack(put(reserve(1, [2, 2]), 0, x[:n]))),
    "no-shape": ("not fully defined", lambda x, n: stack(unstack(x[n:]))),
    "pop-from-empty": ("empty list", lambda x, n: pop(unstack(x[n:]))[1]),
    "push-into-full": ("full list", lambda x, n: stack(push(empty(n - 3), x))),
    "sum-of-unlike-lengths": ("differ in length", lambda x, n: stack(add(unstack(x), unstack(x[: n - 1])))),
    "sum-of-unlike": ("differ in shape", lambda x, n: stack(add(push(empty(), x), push(empty(), x[: n - 1])))),
    "wrong-count": ("2 elements", lambda x, n: stack(unstack(x[:n]), num_elements=2)),
}


@dynamic
@pytest.mark.parametrize("misuse", MISUSES)
def test_misuse(check, rng, misuse):
    check.raises(*MISUSES[misuse], x=rng.tensor((3, 2)), n=3)


@pytest.mark.nightly
def test_map_fn(check, rng):
    def build(x, y):
        signature = tf.TensorSpec([2], tf.float32), tf.TensorSpec([], tf.int32)
        return tf.map_fn(lambda e: (e[0][:2] * e[1], tf.size(e[0])), (x, y), fn_output_signature=signature)

    check_each(check, build, *({"x": rng.tensor((n, 3)), "y": rng.tensor((n,))} for n in (4, 1, 6)))


@pytest.mark.nightly
def test_map_fn_of_nothing(check, rng):
    def build(x):
        return tf.map_fn(lambda row: row * 2, tf.ensure_shape(x, [None, 3]))

    check_each(check, build, *({"x": rng.tensor((n, 3))} for n in (0, 2, 0)))
    check(build, x=rng.tensor((0, 3)))


@pytest.mark.nightly
def test_nested_map_fn_scan_and_fold(check, rng):
    def build(x):
        return [
            tf.map_fn(lambda row: tf.map_fn(lambda e: e * row, row), x),
            tf.scan(lambda total, row: total * 0.5 + row, x),
            tf.scan(lambda total, row: total - row, x, initializer=x[0], reverse=True),
            tf.foldl(lambda total, row: total * 0.5 + row, x),
        ]

    check_each(check, build, *({"x": rng.tensor((n, 3))} for n in (4, 1, 2)))
    check(build, x=rng.tensor((3, 2)))


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize(
    "dtype",
    [t if t in ("string", "complex64", "bool") else nightly(t) for t in ALL_TYPES],
)
def test_types(check, rng, dtype):
    def build(x):
        sparse = tf.TensorArray(x.dtype, 3).write(1, x[0])
        return tf.map_fn(lambda row: tf.gather(row, [1, 0]), x), sparse.read(1), sparse.stack()

    check(build, x=rng.tensor((3, 2), dtype))


@pytest.mark.nightly
@dynamic
def test_split64(check):
    check(lambda x: tf.map_fn(lambda row: row + 1, x), x=np.int64([[1, 2], [3, 4]]))
    check.options(split64=True)(lambda x: tf.map_fn(lambda row: row + 1, x), x=np.int64([[2**40, -1], [2**32 - 1, 4]]))


@pytest.mark.nightly
def test_decoding_until_an_end_token(check, rng):
    following = tf.constant([0, 3, 0, 4, 2, 1]).numpy()

    @tf.function
    def build(start):
        tokens, token = tf.TensorArray(tf.int32, 0, dynamic_size=True), start
        history = tf.TensorArray(tf.int32, 0, dynamic_size=True, clear_after_read=False).write(0, start)
        for i in tf.range(10):
            token = tf.gather(following, token)
            tokens = tokens.write(i, token)
            history = history.write(i + 1, tf.reduce_sum(history.stack(), 0) + token)
            if tf.reduce_all(tf.equal(token, 0)):
                break
        return tokens.stack(), history.stack()

    check_each(check, build, *({"start": start} for start in ([5, 1], [2, 0], [4, 3])))


@pytest.mark.nightly
def test_writes_in_a_loop(check, rng):
    def build(n, x):
        def step(i, backwards, pushed, same_place, ragged, some):
            row = x * tf.cast(i, tf.float32)
            some = tf.cond(tf.equal(i % 2, 0), lambda: push(some, row), lambda: some)
            ragged = push(ragged, x[:i])
            return i + 1, put(backwards, 4 - i, row), push(pushed, row), put(same_place, 1, row), ragged, some

        results = []
        for holds in (lambda i, *_: i < n, lambda i, *_: i * i < n * n):
            lists = tf.while_loop(holds, step, [0, reserve(5), empty(), reserve(2), empty(), empty()])[1:]
            results += [[stack(lists[k], tf.shape(x)) for k in (0, 1, 2, 4)], concat(lists[3], [-1])]
        return results

    check_each(check, build, *({"n": n, "x": rng.tensor((3,))} for n in (3, 0, 5, 1)))


@dynamic
def test_write_past_the_end_in_a_loop(check, rng):
    def build(n, x):
        return stack(tf.while_loop(lambda i, _: i < n, lambda i, items: (i + 1, put(items, i, x)), [0, reserve(2)])[1])

    check.raises("not in", build, n=3, x=rng.tensor((3,)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_sums_and_zeros_of_lists(check, rng):
    def build(x, index):
        count, zeros = tf.shape(x)[0], tf.raw_ops.ZerosLike(x=unstack(x))
        one, shorter = put(reserve(count), index, x[0]), put(reserve(count), 0, x[1, :1])
        uneven = add(one, shorter, tf.raw_ops.ZerosLike(x=one))
        declared = add(reserve(count, tf.shape(x)[1:]), reserve(count))
        whole = [add(unstack(x), one, reserve(count)), zeros, put(declared, index, x[1])]
        scalars = add(unstack(x[0]), put(reserve(tf.shape(x)[1], np.int32([])), 1, x[1, 0]))
        return [*map(stack, [*whole, scalars]), get(uneven, 0), get(uneven, index)]

    check(build, x=rng.tensor((3, 2)), index=2)


def test_list_in_an_op_for_tensors(check, rng):
    check.refuses(
        "Reshape of a tensor list", lambda x: stack(tf.reshape(tf.reshape(unstack(x), [1]), [])), x=rng.tensor((3, 2))
    )
