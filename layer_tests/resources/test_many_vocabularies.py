"""OpenVINO looks the strings of all features up in one go."""

import numpy as np
import pytest
import tensorflow as tf
from common.trials import check_each

VOCABULARIES = [["a", "b", "long " * 9], ["b", "", "c"], ["é"], ["c", "a", "d", "b"]]


@pytest.mark.nightly(shapes="static")
def test_each_feature_has_its_own_keys(check):
    def build(first, second, grid):
        tables = [
            tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, np.arange(len(keys)) + 10 * n), -n)
            for n, keys in enumerate(VOCABULARIES)
        ]
        queries = first, second, grid, first[::-1]
        return [table.lookup(each) for table, each in zip(tables, queries, strict=True)]

    words = np.array(["a", "b", "c", "d", "", "é", "long " * 9, "long", "ab"], object)
    requests = [(words, words[::-1], words.reshape(3, 3)), (words[:0], words[:2], words.reshape(3, 3)[:0])]
    check_each(check, build, *(dict(zip(("first", "second", "grid"), each, strict=True)) for each in requests))
