"""Splitting into tokens, and n-grams."""

import numpy as np
import pytest
import tensorflow as tf
from common.texts import batches, random_texts
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")
ops = tf.raw_ops
PIECES = "aab,, \t\né"


@pytest.mark.nightly(target="openvino")
@dynamic
def test_splitting(check, rng):
    def build(x):
        indices, words, _ = ops.StringSplit(input=x, delimiter=", ", skip_empty=False)
        return indices, tf.strings.length(words), tf.strings.ngrams(tf.strings.split(x), [1, 2], pad_values="#")

    check_each(check, build, *batches(rng, PIECES))


@dynamic
@pytest.mark.nightly
@pytest.mark.parametrize("separator", ["", ",", "aa", "é", "aba", ", "])
def test_split_v2(check, rng, separator):
    def build(x):
        return [ops.StringSplitV2(input=x, sep=separator, maxsplit=most) for most in (-1, 0, 1, 2)]

    check_each(check, build, *batches(rng, PIECES, 500))


@dynamic
@pytest.mark.nightly
@pytest.mark.parametrize("delimiter", ["", ",", "a \t"])
def test_split_v1(check, rng, delimiter):
    def build(x):
        return [ops.StringSplit(input=x, delimiter=delimiter, skip_empty=skip) for skip in (True, False)]

    check_each(check, build, *batches(rng, PIECES.removesuffix("é")))


@pytest.mark.nightly
@pytest.mark.parametrize("x", ["a bé c", "", [["a b", ""], ["c", " é "]]])
def test_splitting_other_ranks(check, x):
    check(lambda x: (tf.strings.split(x), tf.strings.unicode_split(x, "UTF-8")), x=x)


@dynamic
@pytest.mark.nightly
@pytest.mark.parametrize("widths", [[1], [3], [2, 4], [3, 1, 2]])
@pytest.mark.parametrize("keep_short", [False, True])
def test_ngrams(check, rng, widths, keep_short):
    def build(data, splits):
        options = {"ngram_widths": widths, "preserve_short_sequences": keep_short, "left_pad": "<", "right_pad": "é>"}
        return [
            ops.StringNGrams(data=data, data_splits=splits, separator=separator, pad_width=pad, **options)
            for pad, separator in ((0, " "), (1, ""), (-1, "__"), (5, "-"))
        ]

    rows = [rng.integers(0, 6, 20), [0, 0], [1], []]
    trials = [{"data": random_texts(rng, "abé", sum(x), 3), "splits": np.cumsum([0, *x])} for x in rows]
    check_each(check, build, *trials)


@dynamic
def test_bad_arguments(check):
    def ngrams(splits):
        options = {"separator": "", "left_pad": "", "right_pad": "", "pad_width": 0, "preserve_short_sequences": False}
        return ops.StringNGrams(data=["a", "b"], data_splits=splits, ngram_widths=[2], **options)[1]

    check.raises("row splits", ngrams, splits=[0, 3])
    check.refuses("separator is known only at run time", lambda x, y: tf.strings.split(x, y), x=["a,b"], y=",")
