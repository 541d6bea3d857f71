"""Features that are hashed, looked up or summed as one, and then joined again in many ways, or nearly."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

pytestmark = pytest.mark.grid(precision="FP32", shapes="dynamic")
NAMES = "abcd"
WORDS = np.array(["one", "", "three", "é", "a longer word than the others"], object)
# Each takes four tensors of one rank.
JOINS = {
    "stacked": lambda parts: tf.stack(parts),
    "columns": lambda parts: tf.stack(parts, 1),
    "innermost": lambda parts: tf.stack(parts, -1),
    "last_axis": lambda parts: tf.concat(parts, -1),
    "end_to_end": lambda parts: tf.concat(parts, 0),
    "some_twice": lambda parts: tf.stack([parts[i] for i in (2, 0, 2, 1)], 1),
    "interrupted": lambda parts: tf.stack([*parts[:3], parts[0] * 2, *parts[1:]], 1),
    "flattened": lambda parts: tf.concat([tf.reshape(part, [1, -1, 1]) for part in parts], 2),
    "read_elsewhere": lambda parts: tf.stack(parts[1:], 1) + tf.reduce_sum(parts[1]) + tf.reduce_sum(parts[0]),
}
SIZES = [(3, 3, 3, 3), (3, 2, 4, 3), (0, 0, 0, 0), (0, 1, 1, 1), (1, 1, 1, 1), (2, 2, 2, 5), (5, 5, 5, 5)]


def joins(*at_precommit):
    return pytest.mark.parametrize("join", [name if name in at_precommit else nightly(name) for name in JOINS])


def vocabulary(number):
    keys = WORDS[: number + 2].tolist()
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, np.arange(len(keys)) * 7 + number), -1)


def check_strings(check, rng, steps, join, tail):
    def serve(a, b, c, d):
        return JOINS[join]([step(x) for step, x in zip(steps, (a, b, c, d), strict=True)])

    requests = [{n: rng.choice(WORDS, (size, *tail)) for n, size in zip(NAMES, sizes, strict=True)} for sizes in SIZES]
    specs = [tf.TensorSpec([None, *tail], tf.string)] * len(NAMES)
    check.options(bad_data=True).model(tf.function(serve, specs, autograph=False), *requests)


@pytest.mark.nightly(target="openvino")
@joins("columns")
def test_hashes(check, rng, join):
    steps = [lambda x, buckets=buckets: tf.strings.to_hash_bucket_fast(x, buckets) for buckets in (10, 1000, 7, 10)]
    check_strings(check, rng, steps, join, [1])


@pytest.mark.grid(target="openvino")
@pytest.mark.parametrize("tail", [(), nightly((2,))])
@joins("stacked")
def test_vocabularies(check, rng, join, tail):
    check_strings(check, rng, [vocabulary(number).lookup for number in range(len(NAMES))], join, tail)


@pytest.mark.nightly(target="openvino")
@joins("last_axis")
def test_bags(check, rng, join):
    def serve(values, a, b, c, d):
        bags = (tf.RaggedTensor.from_row_splits(values * i, x, validate=False) for i, x in enumerate((a, b, c, d), 2))
        return JOINS[join]([tf.reduce_sum(bag, 1) for bag in bags])

    def request(sizes):
        count = 6 if all(sizes) else 0
        splits = [np.int64([0, *sorted(rng.integers(count + 1, size=size)[1:]), count][: size + 1]) for size in sizes]
        return {"values": rng.tensor((count, 2)), **dict(zip(NAMES, splits, strict=True))}

    specs = [tf.TensorSpec([None, 2]), *[tf.TensorSpec([None], tf.int64)] * len(NAMES)]
    check.options(bad_data=True).model(tf.function(serve, specs, autograph=False), *map(request, SIZES))
