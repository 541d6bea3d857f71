"""LookupTableExportV2. TensorFlow's order changes between runs, so these models sort what it gives."""

import pytest
import tensorflow as tf


@pytest.mark.grid(shapes="dynamic")
def test_a_table_is_read_backwards(check):
    contents = tf.lookup.KeyValueTensorInitializer(["c", "a", "bb"], tf.constant([2, 0, 1], tf.int64))
    table = tf.lookup.StaticHashTable(contents, -1)

    def words_of(ids):
        keys, values = table.export()
        return tf.gather(tf.gather(keys, tf.argsort(values)), ids)

    check(words_of, ids=[2, 2, 0, 1])
