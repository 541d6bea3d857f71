"""Sparse and ragged tensors, made from dense ones."""

import tensorflow as tf

from .table import ANY, FLOAT32, INDEX_TYPES, MATRIX, SUMMABLE, VECTOR, Recipe


def sparse(g, x):
    """Indices, values and shape of the positive elements."""
    indices = g.Where(x > 0)
    return indices, g.GatherNd(x, indices), g.Shape(x, tf.int64)


def to_dense(g, x):
    indices, values, shape = sparse(g, x)
    return g.op(indices, shape, values, g.scalar(x))


def reorder(g, x):
    indices, values, shape = sparse(g, x)
    return g.op(g.ReverseV2(indices, [1]), values, g.ReverseV2(shape, [0]))


def reshape(g, x):
    indices, _, shape = sparse(g, x)
    return g.op(indices, shape, g.pick([-1], [-1, 2], [1, -1, 1]))


def concat(g, x):
    return g.op(*zip(sparse(g, x), sparse(g, g.like(x)), strict=True), g.between(0, 1))


def sparse_bincount(g, x):
    indices, values, shape = sparse(g, x)
    return g.op(indices, g.let(f"{indices}[:, 1]"), shape, g.literal(3, tf.int64), values)


def splits(g, x):
    return g.bounded(x.shape[0], [g.pick(2, 4, 6)], "splits", tf.int64)


def ragged_gather(g, x):
    rows = splits(g, x)
    indices = g.bounded(rows.shape[0] - 1, [g.pick(3, 7)])
    call = f"ops.RaggedGather(params_nested_splits=[{rows}], params_dense_values={x}, indices={indices}"
    return g.let(f"tf.nest.flatten({call}, OUTPUT_RAGGED_RANK=1))")


def ragged_to_tensor(g, x):
    return g.op(g.literal(g.pick(-1, [-1, 3, *x.shape[1:]]), tf.int64), x, g.scalar(x), [splits(g, x)], ["ROW_SPLITS"])


def ragged_range(g, x):
    return g.op(g.between(-1, 1), g.bounded(6, x.shape[:1], "size", tf.int32), g.pick(1, 2), g.index_type())


def ragged_bincount(g, x):
    return g.op(splits(g, x), g.bounded(4, x.shape, "size", tf.int32), 3, x)


def count_options(g):
    return {"binary_output": g.flip(), "minlength": g.pick(-1, 6), "maxlength": g.pick(-1, 2)}


def dense_count(g, x):
    return g.op(g.bounded(4, x.shape, "size", tf.int32), x, **count_options(g))


def sparse_count(g, x):
    indices, values, shape = sparse(g, x)
    return g.op(indices, g.let(f"{indices}[:, 1]"), shape, values, **count_options(g))


def ragged_count(g, x):
    return g.op(splits(g, x), g.bounded(4, x.shape, "size", tf.int32), x, **count_options(g))


def ragged_fill(g, x):
    return g.op(g.bounded(4, x.shape, "sorted", tf.int64), x, g.pick(4, 6), g.scalar(x))


def ragged_map(g, x):
    rows = f"tf.RaggedTensor.from_row_splits({x}, {splits(g, x)}, validate=False)"
    with g.body(x) as row:
        step = g.step_from(row, same_shape=False)
    spec = f"tf.RaggedTensorSpec({[None] * x.rank}, tf.{x.dtype}, 0)"
    return g.let(f"tf.nest.flatten(tf.map_fn(lambda {row}: {step}, {rows}, fn_output_signature={spec}), True)")


def on_sparse(ops, build, types=SUMMABLE):
    return Recipe(ops, types, MATRIX, build, 0.3, nests=False)


def pair(g, x):
    return g.op(*sparse(g, x), *sparse(g, g.like(x)), *[g.literal(0, x.dtype)] * (g.op_name == "SparseAdd"))


def sparse_split(g, x):
    indices, values, shape = sparse(g, x)
    call = f"ops.SparseSplit(split_dim={g.between(0, 1)}, indices={indices}, values={values}, shape={shape}"
    return g.let(f"tf.nest.flatten({call}, num_split=2))")


def sets(g, x):
    sides = zip(g.op_name.removesuffix("SetOperation").split("To"), (x, g.like(x)), strict=True)
    inputs = [part for form, each in sides for part in (sparse(g, each) if form == "Sparse" else [each])]
    return g.op(*inputs, g.pick("a-b", "b-a", "intersection", "union"))


RECIPES = [
    on_sparse("SparseToDense", to_dense),
    on_sparse("SparseReorder", reorder),
    on_sparse("SparseReshape", reshape),
    on_sparse("SparseConcat", concat),
    on_sparse("SparseBincount", sparse_bincount),
    on_sparse("SparseFillEmptyRows", lambda g, x: g.op(*sparse(g, x), g.scalar(x))),
    on_sparse("SparseReduceSum", lambda g, x: g.op(*sparse(g, x), g.axes(x), g.flip())),
    on_sparse("SparseSlice", lambda g, x: g.op(*sparse(g, x), g.several(2, 0, 1), g.several(2, 1, 4))),
    on_sparse("SparseTensorDenseAdd", lambda g, x: g.op(*sparse(g, x), g.like(x))),
    on_sparse("SparseTensorDenseMatMul", lambda g, x: g.op(*sparse(g, x), g.weights(x, x.shape[1], 3)), FLOAT32),
    Recipe("RaggedGather", ANY, (1, 3), ragged_gather, 1.5),
    Recipe("RaggedTensorToTensor", ANY, (1, 2), ragged_to_tensor),
    Recipe("RaggedTensorToSparse", ANY, (1, 2), lambda g, x: g.op([splits(g, x)], x), 0.5),
    Recipe("RaggedTensorToVariant RaggedTensorFromVariant", SUMMABLE, VECTOR, ragged_map, 0.5, nests=False),
    Recipe("RaggedRange", ANY, (1, 2), ragged_range, 0.5),
    Recipe("RaggedBincount", SUMMABLE, VECTOR, ragged_bincount, 0.3),
    Recipe("DenseCountSparseOutput", SUMMABLE, (1, 2), dense_count, 0.3),
    on_sparse("SparseCountSparseOutput", sparse_count),
    Recipe("RaggedCountSparseOutput", SUMMABLE, VECTOR, ragged_count, 0.3),
    Recipe("RaggedFillEmptyRows", SUMMABLE, VECTOR, ragged_fill, 0.3),
    on_sparse("SparseAdd SparseSparseMaximum SparseSparseMinimum", pair),
    on_sparse("SparseDenseCwiseAdd SparseDenseCwiseMul", lambda g, x: g.op(*sparse(g, x), g.like(x))),
    on_sparse("SparseDenseCwiseDiv", lambda g, x: g.op(*sparse(g, x), g.like(x)), FLOAT32),
    on_sparse("SparseSoftmax", lambda g, x: g.op(*sparse(g, x)), FLOAT32),
    on_sparse(
        "SparseReduceMax SparseReduceMaxSparse SparseReduceSumSparse",
        lambda g, x: g.op(*sparse(g, x), g.axes(x), g.flip()),
    ),
    on_sparse("SparseSplit", sparse_split),
    on_sparse("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation", sets, INDEX_TYPES),
    on_sparse("DenseToDenseSetOperation", sets, ["string"]),
    on_sparse("SetSize", lambda g, x: g.op(*sparse(g, x)), INDEX_TYPES),
]
