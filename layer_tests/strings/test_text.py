"""Measuring, cutting, joining and recasing."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.texts import ASCII, MIXED, batches, random_texts, texts
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")
strings = tf.strings


@pytest.mark.nightly(target="openvino")
@dynamic
def test_lengths_and_stripping(check, rng):
    def build(x):
        return strings.length(x), strings.length(x, unit="UTF8_CHAR"), strings.strip(x), strings.upper(x)

    check_each(check, build, *batches(rng, MIXED + " \n\v\f\r\x1c\x85\xa0"))


@pytest.mark.nightly(target="openvino")
@dynamic
def test_joining(check, rng):
    def build(x):
        rows = tf.stack([x, x[::-1]], 1)
        joined = strings.join([rows, "k", rows + "é"], "#")
        ids = tf.range(tf.size(x)) % 3
        return strings.unsorted_segment_join(strings.reduce_join(joined, 1, separator=", "), ids, 4, "|")

    check_each(check, build, *batches(rng, count=20))


@pytest.mark.nightly
@dynamic
def test_segments_that_begin_with_empty_strings(check):
    x = np.array([b"", b"a", b"", b"", b"", b"b", b"", b"c", b""], object)
    ids = np.int32([0, 1, 0, 1, 3, 0, 3, 1, 0])
    check(lambda x, ids: strings.unsorted_segment_join(x, ids, 4, "-"), x=x, ids=ids)


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [(2, 3, 2), (2, 0, 2), (1, 1, 1)])
def test_joining_along_axes(check, rng, shape):
    def build(x, row):
        axes = [(None, "-"), (0, ""), (-1, "é"), ([2, 0], "+"), ([0, 2], "+"), ([], "+")]
        joined = [strings.reduce_join(x, axis, len(separator) == 0, separator) for axis, separator in axes]
        return joined, x + row, row + x, strings.join([x]), strings.unsorted_segment_join(x, [1] * shape[0], 2, "/")

    check(build, x=rng.tensor(shape, "string"), row=rng.tensor(shape[-1:], "string"))


@pytest.mark.nightly
@dynamic
def test_gather_nd_from_joined_rows(check, rng):
    def build(x, indices):
        return tf.gather_nd(strings.reduce_join(x, -1, keepdims=True, separator="-"), indices)

    options = check.options(shapes={"x": [None, 1], "indices": [1, 2]})
    options(build, x=rng.tensor((2, 1), "string"), indices=np.int64([[1, 0]]))


@dynamic
def test_substr(check, rng):
    def build(x, pos, length):
        return strings.length(strings.substr(x, pos, length)), strings.substr(x, pos, length, unit="UTF8_CHAR")

    x = random_texts(rng, MIXED, 300)
    pos = np.int32([rng.integers(-len(each), len(each) + 1) for each in x])
    good = {"x": x, "pos": pos, "length": np.int32(rng.choice([0, 1, 2, 5, 100], 300))}
    bad = [
        {"x": texts(["ab", "é"]), "pos": np.int32(at), "length": np.int32([1, 1])} for at in ([3, 0], [0, 2], [-3, 0])
    ]
    check_each(check.options(bad_data=True), build, good, *bad, good)


@dynamic
@pytest.mark.parametrize("unit", ["BYTE", "UTF8_CHAR"])
@pytest.mark.parametrize("dtype", ["int32", nightly("int64")])
def test_substr_at_each_position(check, unit, dtype):
    words = texts(["ferry", "abc"] if unit == "BYTE" else ["féry日", "ab日"])
    trials = [
        {"x": words, "pos": np.array(pos, dtype), "length": np.array(length, dtype)}
        for pos in range(-5, 6)
        for length in ((-2, -1, 0, 1, 3, 9) if abs(pos) < 3 else (1,))
    ]
    check_each(check.options(bad_data=True), lambda x, pos, length: strings.substr(x, pos, length, unit=unit), *trials)


@dynamic
@pytest.mark.nightly
def test_substr_broadcasts(check):
    check(strings.substr, input=[["ferry"], ["graph"]], pos=[0, 1, -2], len=[2, 9, 1])


@dynamic
def test_an_output_that_is_not_utf8_fails(check):
    check.refuses("not UTF-8", lambda x: strings.substr(x, 0, 1), x=["é"])


@pytest.mark.nightly(target="onnx")
@dynamic
def test_letter_case(check, rng):
    trials = [*batches(rng, "aA ΣΣ\u03c3ς.'\u0301İ\u0131ßẞǅŉﬃ日\U00010400"), {"x": texts([ASCII, "A\0B"])}]
    check_each(check, lambda x: strings.lower(x, "utf-8"), *trials)


@dynamic
@pytest.mark.nightly
def test_letter_case_of_every_character(check, rng):
    codes = rng.permutation(np.r_[1:0xD800, 0xE000:0x1F000])
    rows = texts(["".join(map(chr, row)) for row in np.array_split(codes, 9000)])
    sigmas = random_texts(rng, "a\u0391ΣΣ .:'\u0301\u02b0\u0345ᾳ1", 3000, 6)

    def build(x):
        return [recase(x, encoding) for recase in (strings.lower, strings.upper) for encoding in ("", "utf-8")]

    check_each(check, build, {"x": rows}, {"x": sigmas}, *batches(rng, ASCII))


@pytest.mark.nightly(target="openvino")
@dynamic
def test_code_points(check, rng):
    def build(x):
        codes, offsets = strings.unicode_decode_with_offsets(x, "UTF-8")
        return offsets, codes, strings.unicode_encode(strings.unicode_decode(x, "UTF-8") + 1, "UTF-8")

    check_each(check, build, *batches(rng))


@dynamic
@pytest.mark.parametrize("errors", ["replace", "ignore", "strict"])
def test_characters_that_are_replaced(check, rng, errors):
    def decode(x):
        return strings.unicode_decode_with_offsets(x, "UTF-8", errors, 63, replace_control_characters=True)

    def encode(codes):
        return strings.unicode_encode(codes, "UTF-8", errors, 0x65E5)

    check_each(check.options(bad_data=True), decode, *batches(rng, "a\x01\x1f\x20\x7f\x85é"))
    odd = [-1, 0xD800, 0xDFFF, 0xFDD0, 0xFFFE, 0xFFFF, 0x1FFFF, 0x10FFFF, 0x110000, 2**31 - 1]
    check_each(check.options(bad_data=True), encode, *({"codes": np.int32([[65, code, 233]])} for code in [66, *odd]))


@dynamic
def test_bad_code_points_and_encodings(check):
    check.raises("out of range", lambda x: strings.length(strings.unicode_encode(x, "UTF-8", "strict")), x=[[-1]])
    check.refuses("'UTF-16-BE' is not supported", lambda x: strings.unicode_decode(x, "UTF-16-BE"), x=["ab"])


@pytest.mark.nightly
def test_computed_strings_are_moved_compared_and_looked_up(check, rng):
    def build(x, y):
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "ab", ""], ["x", "yy", "z"]), "?")
        lower = strings.lower(x)
        mixed = tf.concat([lower, y, ["fixed"]], 0)
        return (
            tf.where(tf.equal(lower, y), lower, x),
            tf.equal(lower, "ab"),
            table.lookup(lower) + "!",
            tf.unique_with_counts(mixed),
            tf.tile(tf.transpose(tf.stack([lower, y])), [1, 2])[::-1],
            tf.pad(lower, [[1, 2]], constant_values="pad"),
            tf.tensor_scatter_nd_update(y, [[1]], lower[:1]),
            tf.dynamic_partition(lower, strings.length(y) % 2, 2),
        )

    check(build, x=random_texts(rng, "aAbB", 40, 2), y=random_texts(rng, "ab", 40, 2))


@dynamic
@pytest.mark.nightly
def test_computed_strings_in_branches_and_loops(check, rng):
    def build(x, count):
        chosen = tf.cond(count > 1, lambda: strings.upper(x), lambda: x)
        grown = tf.while_loop(lambda i, _: i < count, lambda i, s: (i + 1, s + tf.as_string(i)), [0, x])[1]
        return chosen, grown, tf.map_fn(lambda s: strings.reduce_join(strings.split(s, "a"), separator="_"), x)

    trials = [{"x": random_texts(rng, "abé", size), "count": np.int32(count)} for size, count in ((4, 3), (2, 0))]
    check_each(check, build, *trials)
