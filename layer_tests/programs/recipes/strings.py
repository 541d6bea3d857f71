"""Computed strings. Each conversion of a hash takes seconds, so these are drawn seldom."""

import tensorflow as tf

from .table import ANY_RANK, ARRAY, INDEX_TYPES, MATRIX, VECTOR, Recipe

STRING = ["string"]


def cross(g, x):
    columns = [x, g.like(x, "int64")]
    if g.op_name == "SparseCrossV2":
        return g.op([], [], [], columns, "-")
    if g.op_name == "SparseCrossHashed":
        return g.op([], [], [], columns, 100, False, [1, 2])
    if g.op_name == "RaggedCross":
        return g.op([], [], [], [], [], columns, "DD", True, 100, 7, tf.int64, g.index_type())
    return g.op([], [], [], columns, True, 100, 7, tf.int64, tf.int64)


def ngrams(g, x):
    splits = g.bounded(x.shape[0], [g.pick(2, 4)], "splits", tf.int64)
    return g.op(x, splits, " ", g.pick([2], [1, 3]), "<", ">", g.between(0, 1), g.flip())


def encode(g, x):
    splits, codes = g.UnicodeDecode(x, "UTF-8")
    return g.op(g.ReverseV2(codes, [0]), splits, "UTF-8")


def pattern(g):
    return g.pick("a", "[a-f]+", "a?b", "(r|ö).")


def on_strings(ops, build, ranks=ANY_RANK):
    return Recipe(ops, STRING, ranks, build, 0.1)


RECIPES = [
    on_strings("StringToHashBucketFast StringToHashBucket", lambda g, x: g.op(x, g.pick(7, 64))),
    on_strings("StringToHashBucketStrong", lambda g, x: g.op(x, 7, [1, 2])),
    on_strings("SparseCross SparseCrossV2 SparseCrossHashed RaggedCross", cross, MATRIX),
    on_strings("StringLength", lambda g, x: g.op(x, g.pick("BYTE", "UTF8_CHAR"))),
    on_strings("StringStrip", lambda g, x: g.op(x)),
    on_strings("StringLower StringUpper", lambda g, x: g.op(x, g.pick("", "utf-8"))),
    on_strings("StringJoin", lambda g, x: g.op([x, g.like(x)], g.pick("", "-"))),
    on_strings("ReduceJoin", lambda g, x: g.op(x, g.axis(x), g.flip(), "-"), ARRAY),
    on_strings("UnsortedSegmentJoin", lambda g, x: g.op(x, g.bounded(3, x.shape[:1]), 3, "-"), ARRAY),
    on_strings("Substr", lambda g, x: g.op(x, 0, g.between(0, 3), "UTF8_CHAR")),
    on_strings("StringSplit StringSplitV2", lambda g, x: g.op(x, g.pick("r", "a")), VECTOR),
    on_strings("StringNGrams", ngrams, VECTOR),
    on_strings("UnicodeDecode UnicodeDecodeWithOffsets", lambda g, x: g.op(x, "UTF-8"), VECTOR),
    on_strings("UnicodeEncode", encode, VECTOR),
    on_strings("RegexFullMatch StaticRegexFullMatch", lambda g, x: g.op(x, pattern(g))),
    on_strings("RegexReplace StaticRegexReplace", lambda g, x: g.op(x, pattern(g), g.pick("", "__"), g.flip())),
    Recipe("AsString", INDEX_TYPES, ANY_RANK, lambda g, x: g.op(x), 0.2),
    Recipe("StringToNumber", ["int32"], ANY_RANK, lambda g, x: g.op(g.AsString(x), g.pick(tf.int32, tf.float32)), 0.1),
]
