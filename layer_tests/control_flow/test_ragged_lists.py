"""tf.map_fn over ragged rows, which goes through RaggedTensorToVariant and RaggedTensorFromVariant."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.trials import check_each


def ragged(values, splits):
    return tf.RaggedTensor.from_row_splits(values, splits, validate=False)


@pytest.mark.nightly
def test_rows(check, rng):
    def mapped(values, splits):
        rows = ragged(values, splits)
        return tf.map_fn(lambda row: tf.cumsum(row)[::2], rows), tf.map_fn(
            tf.reduce_sum, rows, fn_output_signature=tf.float32
        )

    splits = [[0, 3, 3, 7], [0, 0, 0, 0], [0, 1, 6, 7]] + [[0], [0, 2]] * (check.shapes == "dynamic")
    check_each(check, mapped, *({"values": rng.tensor([each[-1]]), "splits": np.int64(each)} for each in splits))


@pytest.mark.nightly(target="onnx")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("dtype", ["int32", nightly("string")])
def test_dense_dimensions(check, rng, dtype):
    def mapped(values, splits):
        return tf.map_fn(lambda row: tf.concat([row, row[:1]], 0), ragged(values, splits))

    check(mapped, values=rng.tensor((5, 2), dtype), splits=np.int32([0, 2, 2, 5]))


@pytest.mark.nightly
def test_two_ragged_dimensions(check, rng):
    def mapped(values, inner, outer):
        rows = ragged(ragged(values, inner), outer)
        return tf.map_fn(lambda part: part[::-1] * 2, rows), tf.map_fn(lambda part: tf.map_fn(tf.cumsum, part), rows)

    check(mapped, values=rng.tensor([6]), inner=np.int64([0, 1, 1, 4, 6]), outer=np.int64([0, 3, 3, 4]))


@pytest.mark.nightly
def test_ragged_results_of_dense_rows(check):
    spec = tf.RaggedTensorSpec([None], tf.int32, ragged_rank=0)
    check(lambda counts: tf.map_fn(tf.range, counts, fn_output_signature=spec), counts=[2, 0, 3])


def test_bad_splits(check, rng):
    def mapped(values, splits):
        return tf.map_fn(tf.cumsum, ragged(values, splits))

    check.raises("do not end with the values", mapped, values=rng.tensor([3]), splits=np.int64([0, 2, 4]))


def test_dense_dimensions_that_differ(check, rng):
    def mapped(counts):
        spec = tf.RaggedTensorSpec([None, None], tf.int32, ragged_rank=0)
        return tf.map_fn(lambda count: tf.fill([2, count], count), counts, fn_output_signature=spec)

    check(mapped, counts=[3, 3])
    check.raises("differ in their type, rank or dense dimensions", mapped, counts=[3, 2])


@pytest.mark.grid(shapes="dynamic")
def test_dense_dimensions_without_a_row(check, rng):
    """TensorFlow's flat values then have rank 1."""

    def mapped(values, splits):
        return tf.map_fn(tf.negative, ragged(values, splits)).flat_values

    check.refuses("without a row", mapped, values=rng.tensor((0, 2)), splits=np.int64([0]))


@pytest.mark.nightly
def test_ragged_and_dense_rows_together(check, rng):
    def mapped(values, splits, scales):
        def scaled(pair):
            row, scale = pair
            return tf.cond(scale > 0, lambda: tf.sort(row) * scale, lambda: row[:1]), tf.size(row)

        specs = tf.RaggedTensorSpec([None], tf.float32, ragged_rank=0), tf.int32
        return tf.map_fn(scaled, (ragged(values, splits), scales), fn_output_signature=specs)

    check(mapped, values=rng.tensor([7]), splits=np.int64([0, 3, 3, 7]), scales=np.float32([2, 1, -1]))


@pytest.mark.nightly
def test_rows_of_wide_integers(check):
    def mapped(values, splits):
        return tf.map_fn(lambda row: row[::-1], ragged(values, splits))

    check(mapped, values=np.int64([5, 2**24 + 1, -7, 2**31 - 1]), splits=np.int64([0, 1, 4]))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_packing_without_a_loop(check, rng):
    def repacked(values):
        rows = tf.raw_ops.RaggedTensorToVariant(rt_nested_splits=[], rt_dense_values=values, batched_input=True)
        options = {"input_ragged_rank": 0, "output_ragged_rank": 1, "Tvalues": values.dtype}
        return tf.nest.flatten(tf.raw_ops.RaggedTensorFromVariant(encoded_ragged=rows, **options))

    check(repacked, values=rng.tensor((3, 2, 4)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
def test_more_rows_than_one_block(check, rng):
    def mapped(values, splits):
        return tf.map_fn(lambda row: tf.gather([5, 6, 7], row)[::2], ragged(values, splits))

    def request(count):
        splits = np.cumsum([0, *rng.integers(0, 4, count)])
        return {"values": rng.indices([splits[-1]], 3), "splits": splits}

    good, bad = [request(count) for count in (600, 256, 257, 0, 1)], request(600)
    bad["values"][-1] = 3
    check_each(check.options(bad_data=True), mapped, *good, bad, good[0])


DENSE_RESULTS = {
    "scalar": (tf.reduce_sum, tf.int32),
    "vector": (lambda row: tf.stack([tf.size(row), tf.reduce_sum(row)]), tf.int32),
    "string": (lambda row: tf.gather(["a", "bc"], tf.size(row) % 2), tf.string),
    "open length": (lambda row: tf.range(2 + tf.reduce_sum(row) // 100), tf.int32),
}


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("in_a_branch", [False, True])
@pytest.mark.parametrize("result", DENSE_RESULTS)
def test_dense_results_beside_more_ragged_ones_than_one_block(check, rng, result, in_a_branch):
    dense, dtype = DENSE_RESULTS[result]

    def mapped(values, splits):
        def run(offset):
            signature = (tf.RaggedTensorSpec([None], tf.int32, 0), dtype)
            rows = ragged(values, splits)
            first, second = tf.map_fn(lambda row: (row[::2] + offset, dense(row)), rows, fn_output_signature=signature)
            return first.values, first.row_splits, second

        return tf.cond(tf.size(splits) > 300, lambda: run(1), lambda: run(2)) if in_a_branch else run(0)

    def request(count):
        splits = np.cumsum([0, *rng.integers(0, 4, count)])
        return {"values": rng.indices([splits[-1]], 3), "splits": splits}

    check_each(check.options(bad_data=True), mapped, *map(request, (600, 256, 257, 0, 1, 512)))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("reads", [False, True])
def test_rows_that_are_written_out_of_order_and_twice(check, reads):
    ranks = {"input_ragged_rank": 0, "Tvalues": tf.int32}

    def written(places):
        def step(i, total, items):
            row = tf.range(i % 3) + total
            if reads:
                item = items.read(places[tf.maximum(i - 1, 0)])
                before = tf.raw_ops.RaggedTensorFromVariant(encoded_ragged=item, output_ragged_rank=0, **ranks)
                row = tf.concat([row, tf.reshape(before[1], [-1])[:1]], 0)
            return i + 1, total + i, items.write(places[i], packed(row))

        items = tf.TensorArray(tf.variant, 200, clear_after_read=False).write(places[0], packed(places[:2]))
        _, total, items = tf.while_loop(lambda i, *_: i < tf.size(places), step, (0, 0, items))
        rows = tf.raw_ops.RaggedTensorFromVariant(encoded_ragged=items.stack(), output_ragged_rank=1, **ranks)
        return total, tf.nest.flatten(rows)

    def packed(row):
        return tf.raw_ops.RaggedTensorToVariant(rt_nested_splits=[], rt_dense_values=row, batched_input=False)

    check(written, places=np.arange(550, dtype="int32") * 7 % 200)
