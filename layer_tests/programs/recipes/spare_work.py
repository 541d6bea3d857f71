"""Work that no result needs: rows that are not read, copies, one-hot products and loop invariants, with near misses."""

from .idioms import attention, layer_norm, usually
from .table import ANY_RANK, FLOAT32, FLOATS, MATRICES, Recipe


def product(g, x, width=None):
    weights = g.weights(x, x.shape[-1], width or g.pick(3, 16, 64, 64))
    if g.flip(0.2):
        rows = "abcde"[: x.rank - 1]
        return g.Einsum([x, weights], f"{rows}i,io->{rows}o")
    if g.flip(0.2):
        flat = g.MatMul(g.Reshape(x, [-1, x.shape[-1]]), weights)
        sizes = [g.dim(x, axis) for axis in range(x.rank - 1)]
        return g.Reshape(flat, [g.pick(sizes[0], -1), *sizes[1:], weights.shape[1]])
    return g.BatchMatMulV2(x, weights)


def reshaped(g, x):
    """Two neighbouring axes are merged, or change their sizes."""
    sizes, axis = [g.dim(x, axis) for axis in range(x.rank)], g.between(0, x.rank - 2)
    sizes[axis : axis + 2] = [-1] if x.rank > 2 and g.flip() else [sizes[axis + 1], sizes[axis]]
    return g.Reshape(x, sizes)


def work(g, x):
    """A few steps, each of which treats some axis place by place and mixes along another."""
    steps = [product] * 6 + [layer_norm, attention, reshaped, reshaped]
    steps += [
        lambda g, x: g.pick(g.Softmax, g.LogSoftmax, g.Tanh)(x),
        lambda g, x: x * g.partner(x),
        lambda g, x: x + product(g, x, x.shape[-1]),
        lambda g, x: g.Transpose(x, g.random.sample(range(x.rank), x.rank)),
        lambda g, x: g.pick(g.Sum, g.Mean, g.Max)(x, [g.axis(x)], x.rank < 3 or g.flip()),
        lambda g, x: g.Cumsum(x, g.axis(x)),
        lambda g, x: g.ConcatV2([x, g.like(x)], g.axis(x)),
        lambda g, x: g.ExpandDims(x, g.axis(x)),
        lambda g, x: g.GatherV2(x, g.indices(x, axis := g.axis(x), (3,)), axis),
    ]
    for _ in range(g.between(1, 3)):
        x = g.pick(*steps)(g, x)
    return x


def some_rows(g, x):
    y = work(g, product(g, x, 64))
    axis = usually(g, g.between(0, y.rank - 2), y.rank - 1)
    picks = [
        lambda: g.let(f"{y}[{':, ' * axis}{g.pick(0, -1, -1, g.size(), '-1:', ':1', ':2', '::2', f':{g.size()}')}]"),
        lambda: g.GatherV2(y, g.indices(y, axis), axis),
        lambda: g.GatherV2(y, g.indices(y, axis or 1, (y.shape[0], *g.pick((), (2,), (7,)))), axis or 1, 1),
        lambda: g.GatherNd(y, g.bounded(min(y.shape[:2]), (g.pick(2, 7), 2))),
    ]
    return [g.pick(picks[0], *picks)(), *usually(g, [], [y])]


def copies(g, x):
    """Beside `x`, a tensor that is repeated along one of its axes."""
    axis = g.between(0, x.rank - 2)
    width, count = g.pick(16, 64, 300), usually(g, g.size_of(x, axis), g.size())
    single = g.input(x.dtype, [*x.shape[:axis], usually(g, 1, x.shape[axis]), *x.shape[axis + 1 : -1], width])
    sizes = [count if each == axis else g.dim(single, each) for each in range(x.rank)]
    spellings = [
        lambda: g.Tile(single, [count if each == axis else 1 for each in range(x.rank)]),
        lambda: g.BroadcastTo(single, sizes),
        lambda: g.let(f"tf.repeat({single}, {count}, {axis})"),
        lambda: g.let(f"tf.repeat({single}, {g.input('int32', [single.shape[axis]], 'size', 4)}, {axis})"),
    ]
    repeated = g.pick(*spellings)()
    if repeated.shape[:-1] != x.shape[:-1] or g.flip(0.3):
        return work(g, product(g, repeated))
    parts = g.random.sample([work(g, repeated) if g.flip(0.3) else repeated, x], 2)
    return product(g, g.ConcatV2(parts, -1))


def one_hot_product(g, x):
    def encoded():
        depth, per_row = g.pick(3, 64, 100, 200), g.pick(1, 2, 3, 7)
        ids = g.bounded(depth, (*x.shape[:-1], per_row))
        hot = g.OneHot(ids, depth, *(g.literal(usually(g, each, 0.5), x.dtype) for each in (1.0, 0.0)))
        if g.flip(0.2):
            hot = g.ConcatV2([hot, hot * g.literal(1.0, x.dtype) if g.flip(0.2) else hot], -2)
            per_row *= 2
        spellings = [
            lambda: g.pick(g.Sum, g.Max, g.Max, g.Mean)(hot, [-2]),
            lambda: g.Reshape(hot, [*(g.dim(ids, axis) for axis in range(x.rank - 1)), per_row * depth]),
            lambda: g.DenseBincount(ids, g.literal(depth, ids.dtype), g.literal([], x.dtype), g.flip()),
        ]
        return g.pick(*spellings)()

    parts = [encoded() for _ in range(g.between(1, 3))] + [x] * g.flip()
    g.random.shuffle(parts)
    return product(g, g.ConcatV2(parts, -1) if len(parts) > 1 else parts[0], g.pick(1, 3, 8))


def projected_lookup(g, x):
    table = g.constant(x.dtype, (g.pick(3, 16), g.pick(16, 64)))
    rows = g.GatherV2(table, g.indices(table, 0, g.pick((7,), (7, 1), (2, 3))), 0)
    return [product(g, rows), *usually(g, [], [rows], [x * g.Max(table, [0, 1])])]


def invariant(g, x):
    start = g.literal(1.0, x.dtype)
    with g.body(start) as carried:
        step = f"tf.reduce_max({g.Tanh(g.pick(work, product)(g, x) * carried)})"
    return g.let(f"tf.while_loop(lambda i, _: i < {g.size()}, lambda i, {carried}: (i + 1, {step}), (0, {start}))[1]")


RECIPES = [
    Recipe("BatchMatMulV2", FLOATS, MATRICES, some_rows, 4, nests=False),
    Recipe("BatchMatMulV2", FLOATS, MATRICES, copies, 2, nests=False),
    Recipe("OneHot", FLOATS, (2, 3), one_hot_product, 2, nests=False),
    Recipe("GatherV2", FLOAT32, ANY_RANK, projected_lookup, nests=False),
    Recipe("StatelessWhile", FLOAT32, MATRICES, invariant, nests=False),
]
