"""SequenceExamples, and Examples that are parsed one by one."""

import numpy as np
import pytest
import tensorflow as tf
from common.image_files import encoded

pytestmark = pytest.mark.grid(shapes="dynamic")
io = tf.io
CONTEXT = {
    "age": io.FixedLenFeature([], tf.float32),
    "city": io.FixedLenFeature([1], tf.string, ["ümeå"]),
    "tags": io.VarLenFeature(tf.string),
    "clicks": io.RaggedFeature(tf.int64, row_splits_dtype=tf.int32),
}
LISTS = {
    "xy": io.FixedLenSequenceFeature([2], tf.float32),
    "word": io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
    "tags": io.VarLenFeature(tf.int64),
    "seen": io.RaggedFeature(tf.int64),
}


def feature(values):
    field = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0]) if values else int]
    return {} if values is None else {field: {"value": values}}


def record(lists=None, **context):
    steps = {key: {"feature": list(map(feature, each))} for key, each in (lists or {}).items()}
    features = {key: feature(values) for key, values in context.items()}
    message = tf.train.SequenceExample(
        context={"feature": features}, feature_lists={"feature_list": steps} if lists else None
    )
    return message.SerializeToString(deterministic=True)


XY = {"xy": [[1.0, 2], [3.0, 4]]}
STEPS = {**XY, "word": [[b"a"], [b""], [b"b"]], "tags": [[1, 2], [], None, [3]], "seen": [[], [4, 5, 6]]}
FULL = record(STEPS, age=[3.5], city=[b"Oslo"], tags=[b"a", b""], clicks=[7, 0], steps=[1, 2, 3, 4])
GOOD = [FULL, record({"xy": []}, age=[0.0], tags=None), record({**XY, "seen": [[1]]}, age=[1.0], clicks=[])]
ODD = [
    record(age=[1.0]),
    record(XY),
    record({"xy": [[1.0]]}, age=[1.0]),
    record({"xy": [[1, 2]]}, age=[1.0]),
    record({"xy": [None]}, age=[1.0]),
    record({**XY, "tags": [[1.0]]}, age=[1.0]),
    record(XY, age=[1.0], city=None),
    record(XY, age=[1.0, 2.0]),
    record(XY, age=[1.0], steps=[1]),
    FULL + record({"seen": [[9]]}, age=[2.0], clicks=None),
    FULL[:9],
]


def serving(function, shape):
    def flat(x):
        return {f"out{i}": part for i, part in enumerate(tf.nest.flatten(function(x), expand_composites=True))}

    return tf.function(flat).get_concrete_function(tf.TensorSpec(shape, tf.string, "x"))


def check_batches(check, function):
    batches = [GOOD, *([FULL, odd] for odd in ODD), GOOD[1:2], []]
    check.options(bad_data=True).model(serving(function, [None]), *({"x": np.array(each, object)} for each in batches))


def test_a_batch_of_sequence_examples(check):
    check_batches(check, lambda x: io.parse_sequence_example(x, CONTEXT, LISTS))


@pytest.mark.nightly
def test_one_sequence_example(check):
    model = serving(lambda x: io.parse_single_sequence_example(x, CONTEXT, LISTS), [])
    check.options(bad_data=True).model(model, *({"x": np.array(each, object)} for each in [*GOOD, *ODD]))


@pytest.mark.nightly
def test_sequence_examples_that_are_picked_or_parsed_in_a_loop(check):
    def both(x):
        return io.parse_sequence_example(x[::-1], CONTEXT, LISTS), tf.map_fn(path_length, x, tf.float32)

    def path_length(one):
        return tf.reduce_sum(io.parse_single_sequence_example(one, None, LISTS)[1]["xy"])

    check_batches(check, both)


def test_the_first_op_for_sequence_examples(check):
    def parse(x):
        return tf.raw_ops.ParseSequenceExample(
            serialized=x, debug_name=tf.constant([], tf.string), context_dense_defaults=[[0.5]], Ncontext_dense=1,
            context_dense_keys=["age"], context_dense_shapes=[[1]], context_sparse_keys=[], Nfeature_list_sparse=1,
            feature_list_sparse_keys=["tags"], feature_list_sparse_types=[tf.int64], Nfeature_list_dense=1,
            feature_list_dense_keys=["xy"], feature_list_dense_types=[tf.float32], feature_list_dense_shapes=[[2]],
            feature_list_dense_missing_assumed_empty=["xy"],
        )  # fmt: skip

    check_batches(check, parse)


def test_examples_one_by_one(check):
    spec = {**CONTEXT, "steps": io.FixedLenSequenceFeature([2], tf.int64, True, -1)}

    def summary(one):
        parsed = io.parse_single_example(one, spec)
        sums = (tf.reduce_sum(each) for each in (parsed["steps"][:, 1], parsed["clicks"], parsed["tags"].indices))
        return parsed["age"], parsed["city"], tf.stack([*sums, parsed["tags"].dense_shape[0]])

    check_batches(check, lambda x: tf.map_fn(summary, x, (tf.float32, tf.string, tf.int64)))


@pytest.mark.nightly(target="openvino")
def test_the_older_ops_for_examples_that_are_picked(check):
    rules = {"sparse_types": [tf.string], "dense_defaults": [[0.5], [-1.0]], "dense_shapes": [[1], [None]]}
    keys = {"sparse_keys": ["tags"], "dense_keys": ["age", "more"]}

    def parse(x):
        batch = tf.raw_ops.ParseExample(serialized=x[::-1], names=tf.constant([], tf.string), **keys, **rules)
        return batch, tf.raw_ops.ParseSingleExample(serialized=x[0], num_sparse=1, **keys, **rules)

    check.model(serving(parse, [None]), {"x": np.array([*GOOD, record(more=[1.0, 2])], object)})


@pytest.mark.nightly
@pytest.mark.parametrize("one_by_one", [True, False])
def test_images_and_raw_numbers_inside_examples(check, rng, one_by_one):
    spec = dict.fromkeys(["image/encoded", "raw"], io.FixedLenFeature([], tf.string))

    def decode(parsed):
        image = tf.image.resize(io.decode_jpeg(parsed["image/encoded"], 3), (4, 4))
        return image * io.decode_raw(parsed["raw"], tf.float32)

    def function(x):
        if one_by_one:
            return tf.map_fn(lambda one: decode(io.parse_single_example(one, spec)), x, tf.float32)
        return tf.map_fn(decode, io.parse_example(x, spec), tf.float32)

    images = [encoded(rng, "JPEG", 9, 12), encoded(rng, "PNG", 5, 3)]
    records = [record(**{"image/encoded": [each], "raw": [rng.tensor((3,)).tobytes()]}) for each in images]
    check.model(serving(function, [None]), {"x": np.array(records, object)})
