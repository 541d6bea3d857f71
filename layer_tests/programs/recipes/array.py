"""Shapes, slices, joins, padding, filling and diagonals."""

import tensorflow as tf

from .math import unary
from .table import ANY, ANY_RANK, ARRAY, FLOAT32, IMAGE, MATRICES, MATRIX, NUMBERS, REALS, SUMMABLE, VECTOR, Recipe


def reshape(g, x):
    shapes = [
        lambda: [-1],
        lambda: [-1, g.pick(1, 2, 3)],
        lambda: [g.dim(x, 0), -1],
        lambda: [-1, g.dim(x, -1)],
        lambda: [g.dim(x, 0), -1, g.pick(1, 2)],
        lambda: [g.size_of(x, 0) * g.dim(x, 1), *(g.dim(x, axis) for axis in range(2, x.rank))],
        lambda: [g.dim(x, axis) for axis in g.random.sample(range(x.rank), x.rank)],
        lambda: g.Shape(g.like(x), g.index_type()),
    ]
    return g.Reshape(x, shapes[0 if x.rank < 1 else g.pick(0, 1, 2, 3, 4, 6, 7, 5 if x.rank > 1 else 1)]())


def squeeze(g, x):
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    return g.op(x, [g.pick(*ones)]) if ones else g.op(g.let(f"{x}[..., :1]"), [-1])


def subscript(g, x):
    def bound():
        return g.pick("", "", g.between(-3, 4), g.size() if g.flip(0.3) else "")

    def part():
        return g.pick(":", "None", g.between(-1, 1), *[f"{bound()}:{bound()}:{g.pick('', '', 2, -1, -2)}"] * 4)

    parts = [str(part()) for _ in range(g.between(1, min(x.rank, 3)))]
    return g.let(f"{x}[{'..., ' * g.flip(0.3)}{', '.join(parts)}]")


def strided_write(g, x):
    where = [g.between(0, 2)], [g.pick(-1, 2, 100)], [g.pick(1, 2)]
    part = g.Neg(g.StridedSlice(x, *where))
    return g.op(g.Shape(x), *where, part) if g.op_name == "StridedSliceGrad" else g.op(x, *where, part)


def slice_(g, x):
    begin = [g.size() if g.flip(0.1) else g.between(0, min(size, 1)) for size in x.shape]
    return g.op(x, begin, [g.pick(-1, -1, 1, min(size, 2)) for size in x.shape])


def concat(g, x):
    axis = g.axis(x)
    other = [g.pick(1, 2, 7) if i == axis % x.rank else size for i, size in enumerate(x.shape)]
    parts = [x, g.like(x), g.tensor(x.dtype, other) if g.flip() else x][: g.between(2, 3)]
    g.random.shuffle(parts)
    return g.op(axis, parts) if g.op_name == "Concat" else g.op(parts, axis)


def unpack(g, x):
    axis = g.pick(*[axis for axis, size in enumerate(x.shape) if size <= 4] or [0])
    return g.op(x, x.shape[axis], axis)[:3]


def pad(g, x):
    amounts = [[g.size() if g.flip(0.05) else g.pick(0, 0, 1, 2), g.pick(0, 0, 1)] for _ in x.shape]
    if g.op_name == "MirrorPad":
        return g.op(x, amounts, g.pick("REFLECT", "SYMMETRIC"))
    return g.op(x, amounts, g.scalar(x)) if g.op_name == "PadV2" else g.op(x, amounts)


def range_(g, x):
    dtype = x.type if x.dtype in ("int64", "float32") else tf.int32
    start = g.literal(g.pick(0, 0, 1, -2, 2**24 + 1 if dtype.is_integer else 0.5), dtype)
    length, step = g.Cast(g.size_of(x, 0), dtype), g.pick(1, 1, 2, -1)
    return g.op(start, length * step + start, step)


def one_hot(g, x):
    return g.op(g.indices(x, 0), g.dim(x, 0), g.scalar(x), g.scalar(x), g.pick(-1, 0))


def reverse_sequence(g, x):
    return g.op(x, g.indices(x, 1, x.shape[:1]), 1, 0)


def diagonal_range(g):
    low = g.between(-1, 1)
    return g.pick(low, [low, low + 1])


def alignment(g):
    return {"align": g.pick("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT")} if "V3" in g.op_name else {}


def matrix_diag(g, x):
    return g.op(x, g.between(-1, 1), -1, -1, g.scalar(x), **alignment(g))


def matrix_diag_part(g, x):
    return g.op(x, diagonal_range(g), g.scalar(x), **alignment(g))


def matrix_set_diag(g, x):
    if g.op_name == "MatrixSetDiag":
        return g.op(x, g.Neg(g.MatrixDiagPart(x)))
    k = diagonal_range(g)
    return g.op(x, g.Neg(g.MatrixDiagPartV3(x, k, 1)), k, **alignment(g))


def space_to_batch(g, x):
    """Pads each size to an even one, as a dilated convolution does."""
    amounts = [[0, g.size_of(x, axis) % 2] for axis in (1, 2)]
    return g.op(x, [2, 2], amounts) if g.op_name.endswith("ND") else g.op(x, amounts, 2)


def batch_to_space(g, x):
    x, crops = g.Tile(x, [4, 1, 1, 1]), [g.several(2, 0, 1), g.several(2, 0, 1)]
    return g.op(x, [2, 2], crops) if g.op_name.endswith("ND") else g.op(x, crops, 2)


def asserted(g, x):
    holds = g.Size(x) > g.between(0, 1)
    return g.let(f"tf.tuple([{x}], control_inputs=[ops.Assert(condition={holds}, data=[{holds}])])[0]")


def printed(g, x):
    if g.op_name == "Print":
        return g.op(x, [x], first_n=0)
    return g.let(f"tf.tuple([{x}], control_inputs=[ops.PrintV2(input='', end='')])[0]")


def dynamic_slicing(g, x):
    start = g.tensor("int32", (x.rank,))
    if "Update" in g.op_name:
        return g.let(f"xla.dynamic_update_slice({x}, {g.like(x)}[..., :1], {start})")
    return g.let(f"xla.dynamic_slice({x}, {start}, {[g.pick(1, 2)] * x.rank})")


RECIPES = [
    Recipe("Identity Snapshot StopGradient PreventGradient ZerosLike OnesLike", ANY, ANY_RANK, unary, 0.6),
    Recipe("IdentityN", ANY, ANY_RANK, lambda g, x: g.op([x, g.partner(x)]), 0.3),
    Recipe("Placeholder", ANY, ANY_RANK, lambda g, x: g.Identity(g.input(x.dtype, x.shape)), 0.1),
    Recipe("PlaceholderWithDefault", ANY, ANY_RANK, lambda g, x: g.op(g.constant(x.dtype, [3]), [3]), 0.2, False),
    Recipe("Const", ANY, ANY_RANK, lambda g, x: g.Identity(g.constant(x.dtype, g.several(g.between(0, 3), 1, 4)))),
    Recipe("Assert", ANY, ANY_RANK, asserted, 0.5),
    Recipe("Print PrintV2", FLOAT32, ANY_RANK, printed, 0.1),
    Recipe("Shape Size", ANY, ANY_RANK, lambda g, x: g.op(x, g.index_type()), 2),
    Recipe("Rank", ANY, ANY_RANK, unary, 0.3),
    Recipe("ShapeN", ANY, ANY_RANK, lambda g, x: g.op([x, g.partner(x)], g.index_type()), 0.3),
    Recipe("BroadcastArgs", ANY, ARRAY, lambda g, x: g.op(g.Shape(x), g.Shape(g.partner(x))), 0.3),
    Recipe("BroadcastGradientArgs", ANY, ARRAY, lambda g, x: g.op(g.Shape(x), g.Shape(g.partner(x))), 0.3),
    Recipe("ConcatOffset", ANY, ARRAY, lambda g, x: g.op(0, [g.Shape(x), g.Shape(g.like(x))]), 0.3),
    Recipe("EnsureShape", ANY, ARRAY, lambda g, x: g.op(x, [s if g.flip(0.3) else None for s in x.shape]), 0.5),
    Recipe("Reshape", ANY, ANY_RANK, reshape, 6),
    Recipe("ExpandDims", ANY, (0, 4), lambda g, x: g.op(x, g.between(-x.rank - 1, x.rank)), 2),
    Recipe("Squeeze", ANY, ARRAY, squeeze, 1.5),
    Recipe("Transpose", ANY, (2, 5), lambda g, x: g.op(x, g.random.sample(range(x.rank), x.rank)), 4),
    Recipe("BroadcastTo", ANY, (0, 4), lambda g, x: g.op(x, [g.size(), *(g.dim(x, i) for i in range(x.rank))])),
    Recipe("BroadcastTo", ANY, ARRAY, lambda g, x: g.op(g.partner(x), g.Shape(x))),
    Recipe("StridedSlice", ANY, ARRAY, subscript, 5),
    Recipe("StridedSliceGrad TensorStridedSliceUpdate", SUMMABLE, ARRAY, strided_write, 0.6),
    Recipe("Slice", ANY, ARRAY, slice_, 1.5),
    Recipe("Concat ConcatV2", ANY, ARRAY, concat, 3),
    Recipe("Pack", ANY, (0, 4), lambda g, x: g.op([x, g.like(x)][: g.pick(1, 2, 2)], g.between(-1, x.rank)), 2),
    Recipe("Unpack", ANY, ARRAY, unpack),
    Recipe("Split", ANY, ARRAY, lambda g, x: g.op(g.axis(x), x, g.pick(1, 2, 2, 3))),
    Recipe("SplitV", ANY, ARRAY, lambda g, x: g.op(x, g.pick([1, -1], [-1, 0], [g.size(), -1]), g.axis(x), 2)),
    Recipe("Pad PadV2 MirrorPad", ANY, ARRAY, pad, 1.5),
    Recipe("Tile", ANY, ARRAY, lambda g, x: g.op(x, [g.size() if g.flip(0.2) else g.pick(1, 2) for _ in x.shape])),
    Recipe("Fill", ANY, ANY_RANK, lambda g, x: g.op(g.Shape(x) if g.flip() else [g.size(), 2], g.scalar(x))),
    Recipe("Range", ANY, ARRAY, range_, 2),
    Recipe("LinSpace", FLOAT32, ANY_RANK, lambda g, x: g.op(g.scalar(x), g.scalar(x), g.size()), 0.5),
    Recipe("OneHot", REALS, ARRAY, one_hot),
    Recipe("Reverse", ANY, ARRAY, lambda g, x: g.op(x, [g.flip() for _ in x.shape]), 0.3),
    Recipe("ReverseV2", ANY, ARRAY, lambda g, x: g.op(x, g.axes(x))),
    Recipe("ReverseSequence", ANY, MATRICES, reverse_sequence),
    Recipe("Roll", ANY, ARRAY, lambda g, x: g.op(x, [g.pick(-9, -1, g.size())], [g.axis(x)])),
    Recipe("SpaceToDepth", REALS, IMAGE, lambda g, x: g.op(x, 2), 0.5),
    Recipe("DepthToSpace", REALS, IMAGE, lambda g, x: g.op(g.Tile(x, [1, 1, 1, 4]) if x.shape[3] % 4 else x, 2), 0.5),
    Recipe("SpaceToBatch SpaceToBatchND", REALS, IMAGE, space_to_batch, 0.5),
    Recipe("BatchToSpace BatchToSpaceND", REALS, IMAGE, batch_to_space, 0.5),
    Recipe("Diag", NUMBERS, (1, 2), unary, 0.3),
    Recipe("DiagPart", SUMMABLE, VECTOR, lambda g, x: g.op(g.tensor(x.dtype, x.shape * 2)), 0.3),
    Recipe("MatrixDiag", NUMBERS, (1, 3), unary, 0.3),
    Recipe("MatrixDiagPart", NUMBERS, MATRICES, unary, 0.3),
    Recipe("MatrixDiagV2 MatrixDiagV3", NUMBERS, (1, 3), matrix_diag, 0.4),
    Recipe("MatrixDiagPartV2 MatrixDiagPartV3", NUMBERS, MATRICES, matrix_diag_part, 0.4),
    Recipe("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", SUMMABLE, MATRIX, matrix_set_diag, 0.4),
    Recipe("MatrixBandPart", NUMBERS, MATRICES, lambda g, x: g.op(x, *g.several(2, -1, 1)), 0.6),
    Recipe("XlaDynamicSlice XlaDynamicUpdateSlice", SUMMABLE, ARRAY, dynamic_slicing, 0.2),
    Recipe("ConjugateTranspose", NUMBERS, MATRIX, lambda g, x: g.op(x, [1, 0]), 0.3),
    Recipe("DataFormatDimMap", ANY, ANY_RANK, lambda g, x: g.op(g.tensor("int32", (3,)) % 4), 0.2),
    Recipe("DataFormatVecPermute", ANY, IMAGE, lambda g, x: g.op(g.Shape(x)), 0.2),
]
