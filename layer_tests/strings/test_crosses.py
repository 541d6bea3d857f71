"""Crosses of sparse, ragged and dense columns."""

import numpy as np
import pytest
import tensorflow as tf
from common.texts import MIXED, random_texts
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")


def columns(rng, rows, wide=False):
    """Two ragged columns with empty rows, and two dense ones."""
    word_lengths, id_lengths = rng.integers(0, 4, (2, rows))
    ids, dense_ids = (
        rng.integers(-(2**63), 2**63, shape) if wide else rng.tensor(shape, "int64")
        for shape in ((id_lengths.sum(),), (rows, 2))
    )
    return {
        "words": random_texts(rng, MIXED, word_lengths.sum(), 30),
        "word_lengths": word_lengths,
        "ids": ids,
        "id_lengths": id_lengths,
        "dense": random_texts(rng, MIXED, rows).reshape(rows, 1),
        "dense_ids": dense_ids,
    }


def check_cross(check, rng, cross, wide=False):
    def build(words, word_lengths, ids, id_lengths, dense, dense_ids):
        words, ids = (tf.RaggedTensor.from_row_lengths(*pair) for pair in ((words, word_lengths), (ids, id_lengths)))
        return cross(words, ids, dense, dense_ids)

    check_each(check.options(split64=wide), build, *(columns(rng, rows, wide) for rows in (9, 1, 0, 30)))


def hashed(sparse, dense, strong, buckets=1000):
    parts = {name: [getattr(x, name) for x in sparse] for name in ("indices", "values")}
    shapes = [x.dense_shape for x in sparse]
    return tf.raw_ops.SparseCrossHashed(
        **parts, shapes=shapes, dense_inputs=dense, num_buckets=buckets, strong_hash=strong, salt=[-3, 2**40]
    )


@pytest.mark.nightly(target="openvino")
@dynamic
def test_hashed_crosses(check, rng):
    def cross(words, ids, dense, dense_ids):
        sparse = [words.to_sparse(), ids.to_sparse()]
        return (
            tf.sparse.cross_hashed([*sparse, dense, dense_ids], 1009),
            tf.ragged.cross_hashed([dense_ids, words, sparse[1]], 77, hash_key=5),
            hashed(sparse, [dense, dense_ids], strong=False),
        )

    check_cross(check, rng, cross)


@pytest.mark.nightly(target="openvino")
@dynamic
def test_joined_crosses(check, rng):
    check_cross(check, rng, lambda words, ids, dense, _: tf.sparse.cross([words.to_sparse(), dense], separator="é-"))


@dynamic
@pytest.mark.nightly
@pytest.mark.parametrize("wide", [False, True])
def test_other_forms(check, rng, wide):
    def cross(words, ids, dense, dense_ids):
        sparse = [words.to_sparse(), ids.to_sparse()]
        return (
            tf.sparse.cross([sparse[1], dense_ids, dense]),
            tf.sparse.cross([dense_ids, sparse[0]], separator=""),
            tf.ragged.cross([ids, dense, sparse[0]]),
            tf.ragged.cross_hashed([ids.with_row_splits_dtype(tf.int32)], 10),
            tf.sparse.cross_hashed([dense, dense], 0 if wide else 64, hash_key=-9),
            hashed(sparse, [dense], strong=True, buckets=0 if wide else 999),
        )

    check_cross(check, rng, cross, wide)


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [(3, 1), (1, 1), (3, 2), (3, 0)])
def test_dense_columns(check, rng, shape):
    def cross(a, b):
        return tf.sparse.cross_hashed([a, b], 100), tf.ragged.cross([a, b])

    check(cross, a=rng.tensor(shape, "string"), b=rng.tensor((shape[0], 1), "int64"))


@dynamic
def test_bad_columns(check):
    def dense(a, b):
        return tf.sparse.cross_hashed([a, b], 10)

    def sparse(indices):
        return dense(tf.SparseTensor(indices, np.int64([4, 5]), [2, 1]), tf.constant([[1], [2]], tf.int64))

    check.raises("differ in batch size", dense, a=np.int64([[1], [2]]), b=np.int64([[1]]))
    check.refuses("unsorted", sparse, indices=np.int64([[1, 0], [0, 0]]))


@dynamic
def test_hashed_crosses_of_two_columns(check, rng):
    def cross(words, ids, dense, dense_ids):
        return (
            tf.sparse.cross_hashed([ids.to_sparse(), dense_ids], 1009),
            tf.ragged.cross_hashed([dense_ids, ids], 77, hash_key=5),
            hashed([ids.to_sparse()], [dense_ids], strong=False),
        )

    check_cross(check, rng, cross)
