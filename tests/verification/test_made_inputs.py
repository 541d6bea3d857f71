"""The inputs that verify makes by itself."""

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry import RunError
from graphferry.frontends.tensorflow.oracle.reference import Reference
from graphferry.frontends.tensorflow.preparing.ports import prepare
from graphferry.frontends.tensorflow.reading.opening import open_source
from graphferry.support.options import SourceOptions
from graphferry.verification.budget import Budget
from graphferry.verification.cost import CostModel
from graphferry.verification.inputs.traits import traits_in_tensorflow, translated_for_verifying
from graphferry.verification.inputs.trials import InputMaker
from tests.graphs import graph_of

INTS, ROWS = ([None], tf.int64), ([None, 2], tf.float32)


def made(function, seed=0, **specs):
    """For each input, its array in each trial."""
    source = open_source(graph_of(lambda **inputs: {"out": function(**inputs)}, **specs))
    source, interface = prepare(source, SourceOptions(outputs="out"))
    reference = Reference(source, {port.name: port.tensor for port in interface.inputs}, interface.outputs)
    graph = translated_for_verifying(source, interface).graph
    budget = Budget(CostModel(graph, [port.name for port in interface.inputs]))
    trials = InputMaker(traits_in_tensorflow(source, interface, graph), reference, budget, seed).trials()
    return {name: [trial.inputs[f"{name}:0"] for trial in trials] for name in specs}


def seen(arrays):
    return set(np.concatenate([array.ravel() for array in arrays]).tolist())


def rows(count):
    return tf.range(count, dtype=tf.float32)


@pytest.mark.parametrize("shape", [[], [1], [None]], ids=str)
def test_every_row_of_a_small_table_is_read(shape):
    assert seen(made(lambda ids: tf.gather(rows(20), ids), ids=(shape, tf.int32))["ids"]) == set(range(20))


@pytest.mark.parametrize(
    ("index", "low", "high"),
    [(lambda i: i, 0, 99_999), (lambda i: i - 1, 1, 100_000), (lambda i: i * 10 + 5, 0, 9_999)],
    ids=["plain", "from-one", "scaled"],
)
def test_both_ends_of_a_range_are_read(index, low, high):
    values = seen(made(lambda ids: tf.gather(rows(100_000), index(ids)), ids=INTS)["ids"])
    assert (min(values), max(values)) == (low, high)


def test_each_column_has_its_own_range():
    def two_tables(ids):
        return tf.gather(rows(7), ids[:, 0]) + tf.gather(rows(5000), ids[:, 1])

    ids = np.concatenate(made(two_tables, ids=([None, 2], tf.int32))["ids"])
    assert ids.max(0).tolist() == [6, 4999]


def test_indices_inside_a_loop():
    def looped(ids):
        return tf.map_fn(lambda row: tf.gather(rows(300), row), ids, fn_output_signature=tf.float32)

    assert max(seen(made(looped, ids=([None, 3], tf.int32))["ids"])) == 299


def test_ids_before_a_modulo_are_large():
    assert max(seen(made(lambda ids: tf.gather(rows(10), ids % 10), ids=INTS)["ids"])) == 2**31 - 1


def test_tied_dimensions_stay_equal_and_free_ones_do_not():
    def messages(nodes, senders, receivers):
        return tf.math.unsorted_segment_sum(tf.gather(nodes, senders), receivers, tf.shape(nodes)[0])

    inputs = made(messages, nodes=ROWS, senders=INTS, receivers=INTS)
    nodes, senders, receivers = ([len(array) for array in arrays] for arrays in inputs.values())
    assert senders == receivers != nodes
    assert 1 in nodes
    assert len(set(senders)) > 3


@pytest.mark.parametrize("validate", [True, False])
def test_row_splits(validate):
    def bags(weights, values, splits):
        ragged = tf.RaggedTensor.from_row_splits(tf.gather(rows(9), values), splits, validate=validate)
        return tf.reduce_sum(ragged, 1)[:, None] * weights

    inputs = made(bags, weights=ROWS, values=INTS, splits=INTS)
    for weights, values, splits in zip(*inputs.values(), strict=True):
        assert (splits[0], splits[-1]) == (0, len(values))
        assert len(weights) == len(splits) - 1 or 1 in (len(weights), len(splits) - 1)  # one row is broadcast
    assert len(seen(map(np.diff, inputs["splits"]))) > 3


def test_row_lengths():
    def bags(values, lengths):
        return tf.reduce_sum(tf.RaggedTensor.from_row_lengths(values, lengths), 1)

    inputs = made(bags, values=ROWS, lengths=INTS)
    assert [array.sum() for array in inputs["lengths"]] == list(map(len, inputs["values"]))
    assert len(seen(inputs["lengths"])) > 2


def test_sorted_segment_ids():
    ids = made(tf.math.segment_sum, data=ROWS, segment_ids=INTS)["segment_ids"]
    assert all((np.diff(array) >= 0).all() for array in ids)
    assert len(seen(ids)) > 5


def test_a_sparse_tensor():
    def pooled(indices, values, shape):
        return tf.nn.safe_embedding_lookup_sparse(tf.ones([30, 2]), tf.SparseTensor(indices, values, shape))

    inputs = made(pooled, indices=([None, 2], tf.int64), values=INTS, shape=([2], tf.int64))
    assert seen(inputs["values"]) == set(range(-1, 30))
    assert all((indices < shape).all() for indices, _, shape in zip(*inputs.values(), strict=True))


@pytest.mark.parametrize("keys", [[b"drama", "comédie".encode()], [10**12, -3, 55]], ids=["string", "int64"])
def test_table_keys_and_misses(keys):
    dtype = tf.string if isinstance(keys[0], bytes) else tf.int64

    def look_up(key):
        pairs = tf.lookup.KeyValueTensorInitializer(tf.constant(keys, dtype), tf.range(len(keys), dtype=tf.int64))
        return tf.lookup.StaticHashTable(pairs, -1).lookup(key)

    assert seen(made(look_up, key=([None], dtype))["key"]) > set(keys)


def test_a_size_stays_small():
    assert max(seen(made(lambda n: tf.range(n), n=([], tf.int32))["n"])) < 100


def test_an_image_is_large_enough_for_its_filters():
    images = made(lambda x: tf.nn.conv2d(x, tf.ones([20, 20, 1, 1]), 1, "VALID"), x=([None, None, None, 1], tf.float32))
    assert len({image.shape for image in images["x"]}) > 3


def test_sizes_that_must_be_multiples_still_vary_apart():
    def skip_connection(x, mask):
        return tf.nn.depth_to_space(tf.nn.space_to_depth(x, 4), 4) * tf.concat([x, mask], 3)

    image = [None, None, None, 1], tf.float32
    shapes = [array.shape for array in made(skip_connection, x=image, mask=image)["x"]]
    assert {np.sign(height - width) for _, height, width, _ in shapes} >= {-1, 1}


def test_the_seed_decides():
    first, again, other = (made(tf.abs, seed, x=ROWS)["x"][-1] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_no_evidence_is_no_pass():
    def picky(x):
        with tf.control_dependencies([tf.debugging.assert_equal(x, 12345.0, "x is not the code")]):
            return x + 1

    with pytest.raises(RunError, match=r"(?s)rejected every input.*x is not the code.*--data"):
        made(picky, x=ROWS)


@pytest.mark.parametrize("batch", [lambda x: -1, lambda x: tf.shape(x)[0]])
def test_input_of_unknown_rank_takes_the_shape_that_the_model_gives_it(batch):
    images = made(lambda x: tf.reshape(x, [batch(x), 28, 28]) * 2, x=(None, tf.float32))["x"]
    assert {image.shape[1:] for image in images} == {(28, 28)}
    assert len({len(image) for image in images}) > 1


def test_input_of_unknown_rank_that_only_a_shape_can_help():
    graph = graph_of(lambda x: {"out": tf.ones([2, 3]) @ x @ tf.ones([8, 2])}, x=(None, tf.float32))
    with pytest.raises(RunError, match=r"--inputs 'x\[batch,8\]'"):
        graphferry.verify(graph)
    assert graphferry.verify(graph, inputs="x[3,8]").ok
