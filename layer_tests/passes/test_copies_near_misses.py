"""Work on repeated tensors, and on tensors that are almost repeated."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from common.savings import check_cases, savings_in

WIDTH = 32
WIDE = 256  # beside fewer columns, a request with one item for each user would lose by a split
pytestmark = pytest.mark.grid(precision="FP32")


@pytest.fixture
def dense(rng):
    return lambda x: tf.tanh(x @ rng.tensor((x.shape[-1], 24), low=-0.3, high=0.3) + rng.tensor((24,)))


@pytest.fixture
def beside(dense):
    return lambda *parts: dense(tf.concat(parts, -1))


def count(items):
    return tf.shape(items)[0]


@pytest.mark.nightly(shapes="static")
@pytest.mark.nightly(target="openvino")
def test_one_user(check, rng, dense, beside):
    def tiled(user, items):
        return tf.tile(user, [count(items), 1])

    cases = {
        "tile": (lambda user, items: beside(tiled(user, items), items), True),
        "repeat": (lambda user, items: beside(items, tf.repeat(user, count(items), 0), -items), True),
        "broadcast": (lambda user, items: beside(tf.broadcast_to(user[0], [count(items), WIDTH]), items), True),
        "gather": (lambda user, items: beside(tf.gather(user, tf.zeros([count(items)], tf.int32)), items), True),
        "ones": (lambda user, items: beside(user * tf.ones([count(items), 1]), items), check.shapes == "dynamic"),
        "tower": (lambda user, items: tf.nn.softmax(dense(tiled(user, items))) * dense(items), True),
        "crossed": (lambda user, items: dense(tiled(user, items) * items), False),
        "narrow": (lambda user, items: beside(tiled(user[:, :4], items), items), False),
        "columns": (lambda user, items: dense(tf.tile(items[:, :1], [1, WIDTH])), False),
        "across_copies": (lambda user, items: dense(tf.cumsum(tiled(user, items))), False),
        "stacked": (lambda user, items: dense(tf.concat([tiled(user, items), items], 0)), False),
    }
    feeds = {"user": rng.tensor((1, WIDTH), low=-1, high=1), "items": rng.tensor((5, WIDTH), low=-1, high=1)}
    changes = [{"user": np.where(np.arange(WIDTH) == 3, np.nan, feeds["user"])}]
    if check.shapes == "static":
        return check_cases(check, "copies", cases, {}, feeds, *changes)
    changes += [{"items": feeds["items"][:rows]} for rows in (0, 1)]
    return check_cases(check, "copies", cases, {"items": [None, WIDTH]}, feeds, *changes)


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("copied", [lambda x, n: tf.tile(x, [n, 1]), lambda x, n: tf.repeat(x, n, 0)])
def test_several_users_and_counts_that_do_not_fit(check, rng, beside, copied):
    cases = {"joined": (lambda users, items, n: beside(copied(users, n), items), True)}
    feeds = {
        "users": rng.tensor((2, WIDTH), low=-1, high=1),
        "items": rng.tensor((6, WIDE), low=-1, high=1),
        "n": np.int32(3),
    }
    changes = [{"n": np.int32(n)} for n in (2, 0, -1)]
    # A sum would broadcast these.
    changes += [{"items": feeds["items"][:1]}, {"users": feeds["users"][:1], "n": np.int32(1)}]
    changes += [{"items": feeds["items"][:0], "n": np.int32(0)}, {"users": feeds["users"][:1], "n": np.int32(6)}]
    check_cases(check, "copies", cases, {"users": [None, WIDTH], "items": [None, WIDE]}, feeds, *changes)


@pytest.mark.grid(shapes="dynamic")
def test_a_count_for_each_user(check, rng, dense, beside):
    def two_orders(users, items, counts):
        return dense(tf.repeat(users, counts, 0) * tf.repeat(users, counts[::-1], 0))

    cases = {
        "joined": (lambda users, items, counts: beside(dense(tf.repeat(users, counts, 0)), items), True),
        "split": (lambda users, items, counts: beside(tf.repeat(users, counts, 0), items), True),
        "two_orders": (two_orders, False),
    }
    users = rng.tensor((3, WIDTH), low=-1, high=1)
    feeds = {"users": users, "items": rng.tensor((6, WIDE), low=-1, high=1), "counts": np.int32([4, 0, 2])}
    changes = [{"counts": np.int32(counts)} for counts in ([2], [0, 1, 0], [3, 3], [7, -1, 0])]
    changes += [{"counts": np.int32([0, 0, 0]), "items": feeds["items"][:0]}]
    check_cases(
        check, "copies", cases, {"users": [None, WIDTH], "items": [None, WIDE], "counts": [None]}, feeds, *changes
    )


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_a_list_for_each_user(check, rng, dense, beside):
    def spread(users, items):
        return tf.broadcast_to(users[:, None], [tf.shape(items)[0], tf.shape(items)[1], WIDTH])

    def history(users, items):
        """Each item attends to all users' vectors."""
        keys = dense(tf.tile(users[None], [count(items), 1, 1]))
        return tf.nn.softmax(tf.matmul(dense(items), keys, transpose_b=True)) @ keys

    def contracted(users, items):
        matrix = rng.tensor((WIDTH + WIDE, 8), low=-1, high=1)
        return tf.einsum("bnd,dk->bnk", tf.concat([spread(users, items), items], 2), matrix)

    cases = {
        "broadcast": (lambda users, items: beside(spread(users, items), items), True),
        "einsum": (
            contracted,
            True,
        ),
        "history": (history, True),
        "pooled": (lambda users, items: tf.reduce_sum(spread(users, items), 1), False),
    }
    feeds = {"users": rng.tensor((2, WIDTH), low=-1, high=1), "items": rng.tensor((2, 3, WIDE), low=-1, high=1)}
    changes = [{"users": rng.tensor((users, WIDTH), low=-1, high=1)} for users in (1, 3)]
    changes += [{"items": feeds["items"][:, :length]} for length in (0, 1)]
    check_cases(check, "copies", cases, {"users": [None, WIDTH], "items": [None, None, WIDE]}, feeds, *changes)


@pytest.mark.nightly
def test_repeat_vector(check, rng):
    user, items = keras.Input((WIDTH,), name="user"), keras.Input((5, 4), name="items")
    joined = keras.layers.Concatenate()([keras.layers.RepeatVector(5)(user), items])
    model = keras.Model([user, items], keras.layers.Dense(8, "relu")(joined))
    assert savings_in(model)["copies"] == 1
    feeds = [{"user": rng.tensor((users, WIDTH)), "items": rng.tensor((2, 5, 4))} for users in (2, 1)]
    check.options(bad_data=True).model(model, *feeds)
