"""Gathers, scatters, segments, selection, sorting and counting."""

import tensorflow as tf

from .table import ANY, ANY_RANK, ARRAY, FLOAT32, INDEX_TYPES, MATRICES, MATRIX, REALS, SUMMABLE, VECTOR, Recipe

KEYS = INDEX_TYPES * 3 + ["string", "float32"]


def gather(g, x):
    axis = g.axis(x)
    return g.GatherV2(x, g.indices(x, axis), axis)


def batched_gather(g, x):
    batch = g.between(1, x.rank - 1)
    axis = g.between(batch, x.rank - 1)
    return g.op(x, g.indices(x, axis, x.shape[:batch] + g.pick((), (2,), (7,))), axis, batch)


def coordinates(g, x):
    """Rows of indices into the leading axes of `x`, and the shape of what they select."""
    depth, rows, dtype = g.between(1, min(x.rank, 2)), g.pick(1, 3, 7), g.index_type()
    return g.Pack([g.indices(x, axis, [rows], dtype) for axis in range(depth)], -1), (rows, *x.shape[depth:])


def scatter(g, x):
    indices, shape = coordinates(g, x)
    if g.op_name == "ScatterNd":
        return g.op(indices, g.tensor(x.dtype, shape), g.Shape(x, indices.type))
    return g.op(x, indices, g.tensor(x.dtype, shape))


def segments(g, x):
    if g.op_name.startswith("Unsorted"):
        return g.op(x, g.bounded(4, x.shape[: g.pick(1, 1, 2)]), g.pick(4, 6))
    return g.op(x, g.bounded(4, x.shape[:1], "sorted"))


def sparse_segments(g, x):
    length = [g.pick(3, 7)]
    return g.op(x, g.indices(x, 0, length), g.bounded(4, length, "sorted"), *[4] * ("With" in g.op_name))


def partition(g, x):
    return g.DynamicPartition(x, g.bounded(2, x.shape[:1], dtype=tf.int32), 2)


def stitch(g, x):
    """Every row is written, as TensorFlow leaves the others uninitialised."""
    rows, owners = g.Range(0, g.size_of(x, 0), 1), g.bounded(2, x.shape[:1], dtype=tf.int32)
    places = g.DynamicPartition(g.ReverseV2(rows, [0]), owners, 2)
    parts = g.DynamicPartition(x, owners, 2)
    if g.op_name == "DynamicStitch" and g.flip():
        return g.op([rows, places[0]], [x, parts[0]])
    return g.op(places, parts)


def select(g, x):
    if g.op_name == "Select":
        return g.op(g.like(x, "bool") if g.flip() else g.tensor("bool", x.shape[: g.between(0, 1)]), x, g.like(x))
    condition = x > g.partner(x) if x.dtype in REALS and g.flip() else g.partner(x, "bool")
    return g.op(condition, *g.random.sample([x, g.partner(x)], 2))


def boolean_mask(g, x):
    return g.let(f"tf.boolean_mask({x}, {g.tensor('bool', x.shape[:1])})")


def search_sorted(g, x):
    return g.op(g.ReverseV2(g.TopKV2(x, g.dim(x, 1))[0], [1]), g.tensor(x.dtype, (x.shape[0], 3)), g.index_type())


def in_top_k(g, x):
    return g.op(x, g.indices(x, 1, x.shape[:1]), g.between(1, 3))


def bincount(g, x):
    ids = g.bounded(6, x.shape, "size", tf.int32)
    if g.op_name == "Bincount":
        return g.op(ids, g.between(3, 8), x if g.flip() else g.literal([], x.dtype))
    binary = g.flip(0.3)
    return g.op(ids, g.between(3, 8), g.literal([], x.dtype) if binary or g.flip() else x, binary)


def invert_permutation(g, x):
    return g.op(g.bounded(x.shape[0], x.shape[:1], "permutation"))


RECIPES = [
    Recipe("UnravelIndex", ["int32"], ANY_RANK, lambda g, x: g.op(g.bounded(24, (3,), dtype=tf.int32), [2, 3, 4]), 0.1),
    Recipe("Gather", ANY, ARRAY, lambda g, x: g.op(x, g.indices(x, 0))),
    Recipe("GatherV2", ANY, ARRAY, gather, 6),
    Recipe("GatherV2", ANY, MATRICES, batched_gather, 3),
    Recipe("GatherV2", SUMMABLE, ANY_RANK, lambda g, x: gather(g, g.constant(x.dtype, g.pick((8, 4), (64, 64)))), 2),
    Recipe("GatherNd", ANY, ARRAY, lambda g, x: g.op(x, coordinates(g, x)[0]), 2),
    Recipe("TensorScatterUpdate", ANY, ARRAY, scatter),
    Recipe("ScatterNd TensorScatterAdd TensorScatterSub TensorScatterMax TensorScatterMin", SUMMABLE, ARRAY, scatter),
    Recipe("SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin", SUMMABLE, ARRAY, segments, 0.7),
    Recipe("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMax UnsortedSegmentMin", SUMMABLE, ARRAY, segments),
    Recipe("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", FLOAT32, ARRAY, sparse_segments),
    Recipe("SparseSegmentSumWithNumSegments", SUMMABLE, ARRAY, sparse_segments, 0.4),
    Recipe("SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments", FLOAT32, ARRAY, sparse_segments, 0.4),
    Recipe("DynamicPartition", ANY, ARRAY, partition),
    Recipe("DynamicStitch ParallelDynamicStitch", ANY, ARRAY, stitch, 0.7),
    Recipe("Select SelectV2", ANY, ANY_RANK, select, 3),
    Recipe("Where", REALS + ["bool"] * 20, ARRAY, lambda g, x: g.op(x)),
    Recipe("Where", ANY, ARRAY, boolean_mask),
    Recipe("TopKV2", REALS, ARRAY, lambda g, x: g.op(x, g.pick(1, 2, g.dim(x, -1))), 2),
    Recipe("InTopK InTopKV2", FLOAT32, MATRIX, in_top_k, 0.4),
    Recipe("LowerBound UpperBound", SUMMABLE, MATRIX, search_sorted, 0.5),
    Recipe("InvertPermutation", ANY, ARRAY, invert_permutation, 0.5),
    Recipe("Unique UniqueWithCounts", KEYS, VECTOR, lambda g, x: g.op(x, g.index_type())),
    Recipe("UniqueV2 UniqueWithCountsV2", KEYS, (1, 3), lambda g, x: g.op(x, [g.axis(x)], g.index_type()), 0.5),
    Recipe("ListDiff", KEYS, VECTOR, lambda g, x: g.op(x, g.tensor(x.dtype, [g.pick(3, 7)])), 0.5),
    Recipe("Bucketize", SUMMABLE, ANY_RANK, lambda g, x: g.op(x, sorted(n / 2 for n in g.several(3, -4, 8)))),
    Recipe("Bincount DenseBincount", SUMMABLE, (1, 2), bincount, 0.7),
]
