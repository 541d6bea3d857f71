"""The gather family over drawn shapes, axes, types and dynamic dimensions."""

from functools import partial

import numpy as np
import pytest
import tensorflow as tf
from common import ALL_TYPES
from hypothesis import given
from hypothesis import strategies as st

from graphferry.testing import Rng

pytestmark = pytest.mark.grid(precision="FP32")  # these graphs have no weights

SIZES = st.sampled_from([2, 3, 1, 4, 2, 3, 5, 0])
TYPES, INDEX_TYPES = st.sampled_from(ALL_TYPES), st.sampled_from(["int32", "int64"])
RNGS = st.integers(0, 2**32).map(lambda seed: Rng(np.random.PCG64(seed)))


def shapes(least, most):
    return st.lists(SIZES, min_size=least, max_size=most)


def check_with_some_dimensions_unknown(check, draw, function, **feeds):
    if check.shapes == "dynamic":
        known = {name: [None if draw(st.booleans()) else size for size in x.shape] for name, x in feeds.items()}
        check = check.options(shapes=known)
    check(function, **feeds)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="dynamic")
@given(st.data(), RNGS, TYPES, INDEX_TYPES)
def test_gather_v2(check, data, rng, dtype, index_type):
    batch, outer, inner, picks = (data.draw(shapes(0, 2)) for _ in range(4))
    length = data.draw(st.integers(1, 5))
    params = rng.tensor([*batch, *outer, length, *inner], dtype)
    indices = rng.indices([*batch, *picks], length, index_type)
    axis = len(batch) + len(outer) - params.ndim * data.draw(st.booleans())
    batch_dims = len(batch) - indices.ndim * data.draw(st.booleans())
    gather = partial(tf.raw_ops.GatherV2, axis=axis, batch_dims=batch_dims)
    check_with_some_dimensions_unknown(check, data.draw, gather, params=params, indices=indices)


@pytest.mark.nightly
@given(st.data(), RNGS, TYPES, INDEX_TYPES)
def test_gather_nd(check, data, rng, dtype, index_type):
    shape, picks = data.draw(st.lists(st.integers(1, 4), min_size=1, max_size=4)), data.draw(shapes(0, 2))
    depth = data.draw(st.integers(0, len(shape)))
    indices = rng.integers(0, shape[:depth], (*picks, depth)) if depth else np.zeros((*picks, 0))
    feeds = {"params": rng.tensor(shape, dtype), "indices": indices.astype(index_type)}
    check_with_some_dimensions_unknown(check, data.draw, tf.raw_ops.GatherNd, **feeds)


@pytest.mark.nightly
@given(st.data(), RNGS, TYPES, INDEX_TYPES)
def test_ragged_gather(check, data, rng, dtype, index_type):
    splits = np.cumsum([0, *data.draw(shapes(1, 5))]).astype(data.draw(INDEX_TYPES))
    values = rng.tensor([splits[-1], *data.draw(shapes(0, 2))], dtype)
    indices = rng.indices(data.draw(shapes(0, 2)), len(splits) - 1, index_type)

    def gather(splits, values, indices):
        return tf.raw_ops.RaggedGather(
            params_nested_splits=[splits], params_dense_values=values, indices=indices, OUTPUT_RAGGED_RANK=rank
        )

    rank = indices.ndim
    check_with_some_dimensions_unknown(check, data.draw, gather, splits=splits, values=values, indices=indices)


@pytest.mark.nightly
@given(st.data(), RNGS, TYPES)
def test_partition_then_stitch(check, data, rng, dtype):
    parts, x = data.draw(st.integers(1, 3)), rng.tensor(data.draw(shapes(1, 3)), dtype)

    def there_and_back(x, owners, slots):
        pieces = tf.dynamic_partition(x, owners, parts)
        return pieces, tf.dynamic_stitch(tf.dynamic_partition(slots, owners, parts), pieces)

    feeds = {"x": x, "owners": rng.indices([len(x)], parts), "slots": rng.permutation(len(x)).astype("int32")}
    check_with_some_dimensions_unknown(check, data.draw, there_and_back, **feeds)
