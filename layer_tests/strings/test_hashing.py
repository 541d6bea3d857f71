"""The three hashes, held to TensorFlow for every length and every character."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly
from common.texts import MIXED, batches, of_lengths, random_texts, texts
from common.trials import check_each

dynamic = pytest.mark.grid(shapes="dynamic")
PRIME = 2**31 - 1
HASHES = {
    "fast": tf.strings.to_hash_bucket_fast,
    "strong": lambda x, buckets: tf.strings.to_hash_bucket_strong(x, buckets, [-(2**63) + 5, 2**62 + 77]),
    "murmur": tf.strings.to_hash_bucket,
}


@pytest.mark.nightly(target="openvino")
@dynamic
@pytest.mark.parametrize("name", HASHES)
def test_every_length(check, rng, name):
    lengths = rng.permutation([*range(200), 255, 256, 257, 1000])
    trials = [{"x": of_lengths(rng, each)} for each in (lengths, [70], [9, 12], [3, 129])]
    trials += [{"x": texts(["\0a", "a\0\0b"])}, *batches(rng, longest=40)]
    check_each(check, lambda x: HASHES[name](x, PRIME), *trials)


@dynamic
@pytest.mark.nightly
def test_uneven_lengths(check, rng):
    """ONNX reads strings in classes of length, which end at 32, 128, 512 and so on."""
    edges = [32 * 4**power + more for power in range(5) for more in (0, 1)]
    trials = [{"x": of_lengths(rng, rng.permutation([0, *edges[:count]]), MIXED)} for count in range(1, 11)]
    trials += [{"x": of_lengths(rng, [length])} for length in edges]
    check_each(check, lambda x: HASHES["fast"](x, PRIME), *trials)


@dynamic
@pytest.mark.nightly
def test_every_character(check, rng):
    codes = rng.permutation(np.r_[0:0xD800, 0xE000:0x110000])
    rows = texts(["".join(map(chr, row)) + "." for row in codes.reshape(-1, 32).tolist()])
    check_each(check, lambda x: HASHES["fast"](x, PRIME), {"x": rows})


@dynamic
@pytest.mark.nightly
@pytest.mark.parametrize("name", HASHES)
def test_numbers_of_buckets(check, rng, name):
    counts = [1, 2, 1000, 2**16, 2**31, 2**31 + 11, 2**40, 10**18 + 3, 2**63 - 1]
    check_each(check.options(split64=True), lambda x: [HASHES[name](x, n) for n in counts], *batches(rng))


@dynamic
def test_a_bucket_past_32_bits_asks_for_split64(check):
    def wide(x):
        return HASHES["murmur"](x, 2**40)

    check.refuses("--split64", wide, x=["a"]) if check.target == "openvino" else check(wide, x=["a"])


@pytest.mark.nightly
@pytest.mark.parametrize("shape", [(), (2, 0), (1, 1), (40, 3)])
def test_shapes(check, rng, shape):
    x = random_texts(rng, MIXED, int(np.prod(shape)), 40).reshape(shape)
    check(lambda x: [function(x, 1009) for function in HASHES.values()], x=x)


@dynamic
@pytest.mark.nightly
def test_unknown_rank(check, rng):
    check.options(shapes={"x": None})(lambda x: HASHES["fast"](x, 97), x=rng.tensor((2, 3), "string"))


@pytest.mark.nightly(target="onnx")
@dynamic
@pytest.mark.parametrize("dtype", ["int64", *map(nightly, ["int32", "int8", "uint32", "uint64"])])
def test_integer_ids(check, rng, dtype):
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = [sign * 10**power + step for power in range(20) for step in (-1, 0) for sign in (1, -1)]
    drawn = rng.integers(least, greatest, 300, dtype, endpoint=True) >> rng.integers(0, 60, 300).astype(dtype)
    ids = np.array([least, greatest, *(x for x in edges if least <= x <= greatest), *drawn], dtype)
    wide = check.options(split64=["x"] if ids.itemsize == 8 else False)
    check_each(wide, lambda x: HASHES["fast"](tf.as_string(x), PRIME), {"x": ids}, {"x": ids[:0]})


@dynamic
@pytest.mark.grid(target="openvino")
def test_a_wide_id_without_split64_fails(check):
    check.refuses("--split64 x", lambda x: tf.strings.length(tf.as_string(x)), x=np.int64([1, 2**32 + 1]))


@dynamic
@pytest.mark.nightly
def test_small_ids_need_no_flag(check, rng):
    ids = np.int64([-(2**31), 2**31 - 1, 0, *rng.tensor((50,), "int64")])
    check(lambda x: HASHES["fast"](tf.as_string(x), 1000), x=ids)


@pytest.mark.nightly
def test_features_are_hashed_together(check, rng):
    """They differ in shape, hash and buckets, and one is made from the hash of another."""

    def features(a, b, c, ids):
        first, printed = HASHES["fast"](a, 1000), [tf.as_string(ids), tf.as_string(ids[::-1] + 1)]
        rest = [HASHES["fast"](x, 7 + i) for i, x in enumerate([b, c, a, *printed, tf.constant(["fixed"])])]
        return first, rest, HASHES["strong"](b, 50), HASHES["strong"](c, 50), HASHES["fast"](tf.as_string(first), 9)

    def feeds(rows):
        shapes = {"a": (rows,), "b": (rows, 3), "c": ()}
        return {"ids": rng.tensor((rows,), "int32", 0, 10**6)} | {n: rng.tensor(s, "string") for n, s in shapes.items()}

    check_each(check, features, feeds(5), feeds(0), feeds(1))
    check(features, **feeds(2))
