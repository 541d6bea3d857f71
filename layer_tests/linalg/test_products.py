"""Matrix products, Einsum and BiasAdd."""

import itertools

import pytest
import tensorflow as tf
from common.gates import nightly

FLAGS = list(itertools.product([False, True], repeat=2))


def swapped(x, flag):
    return tf.linalg.matrix_transpose(x) if flag else x


def mat_muls(x, y):
    return [tf.raw_ops.MatMul(a=swapped(x, s), b=swapped(y, t), transpose_a=s, transpose_b=t) for s, t in FLAGS]


def batch_mat_muls(x, y, op="BatchMatMulV2"):
    return [getattr(tf.raw_ops, op)(x=swapped(x, s), y=swapped(y, t), adj_x=s, adj_y=t) for s, t in FLAGS]


@pytest.mark.nightly
@pytest.mark.parametrize("sizes", [(2, 3, 4), (0, 3, 4), *map(nightly, [(2, 0, 4), (2, 3, 0)])], ids=str)
def test_mat_mul(check, rng, sizes):
    weights = rng.tensor(sizes[1:])

    def products(x, y):
        return mat_muls(x, y), tf.nn.relu(tf.nn.bias_add(x @ weights, tf.ones(sizes[2])))

    check(products, x=rng.tensor(sizes[:2]), y=rng.tensor(sizes[1:]))


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((2, 1, 3, 4), (5, 4, 2)),
        nightly((0, 3, 4), (1, 4, 2)),
        nightly((2, 3, 0), (2, 0, 2)),
        nightly((3, 4), (2, 4, 2)),
        nightly((3, 4), (0, 4, 2)),
        nightly((2, 0, 4), (4, 2)),
    ],
    ids=str,
)
def test_batches_broadcast(check, rng, first, second):
    check(batch_mat_muls, x=rng.tensor(first), y=rng.tensor(second))


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize(
    "dtype",
    [
        "int32",
        "complex64",
        *(nightly(name) for name in ("float16", "bfloat16", "float64", "int64")),
    ],
)
def test_types(check, rng, dtype):
    def products(x, y):
        return mat_muls(x[0], y[0]), batch_mat_muls(x, y, "BatchMatMul"), tf.einsum("abc,acd->db", x, y)

    reach = {"int32": (None, None), "int64": (-9000, 9000)}.get(dtype, (-1, 1))
    check(products, x=rng.tensor((2, 3, 4), dtype, *reach), y=rng.tensor((2, 4, 5), dtype, *reach))


@pytest.mark.grid(shapes="dynamic")
def test_bytes_multiply_into_int32(check, rng):
    def product(x, y):
        return tf.raw_ops.BatchMatMulV3(x=x, y=y, Tout=tf.int32)

    check(product, x=rng.tensor((2, 3, 40), "int8"), y=rng.tensor((40, 5), "uint8"))


@pytest.mark.nightly
@pytest.mark.grid(shapes="dynamic")
def test_empty_product_after_a_full_one(check, rng):
    with tf.Graph().as_default() as graph:
        x, y = (tf.compat.v1.placeholder(tf.float32, [None] * 3, name) for name in "xy")
        tf.matmul(x, y, name="z")
    trials = [{"x": rng.tensor((2, 3, inner)), "y": rng.tensor((2, inner, 4))} for inner in (5, 0)]
    check.model(graph.as_graph_def(), *trials)


@pytest.mark.nightly
def test_unknown_rank(check, rng):
    def layer(x, y):
        return tf.raw_ops.MatMul(a=x, b=y, transpose_b=True), tf.nn.bias_add(tf.raw_ops.BatchMatMulV2(x=x, y=y), y[0])

    check.options(shapes={"x": None})(layer, x=rng.tensor((2, 3)), y=rng.tensor((3, 3)))


def test_sizes_that_do_not_fit(check, rng):
    cause = "cannot be multiplied|inner dimensions|MatMul dimension mismatch|Matmul input shapes are incompatible"
    check.raises(cause, tf.raw_ops.MatMul, a=rng.tensor((2, 3)), b=rng.tensor((1, 2)))
    check.raises("batch dimensions", tf.raw_ops.BatchMatMul, x=rng.tensor((2, 2, 3)), y=rng.tensor((1, 3, 2)))
    check.raises("differ in length", tf.raw_ops.BiasAdd, value=rng.tensor((2, 3)), bias=rng.tensor((1,)))
    check.raises("labelled 'b'", lambda x, y: tf.einsum("ab,ab->ab", x, y), x=rng.tensor((2, 3)), y=rng.tensor((2, 1)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.grid(shapes="dynamic")
def test_bias_add(check, rng):
    def sums(x, bias):
        formats = [
            tf.raw_ops.BiasAdd(value=y, bias=bias, data_format=f) for y in (x, x[..., 0, :]) for f in ("NHWC", "NCHW")
        ]
        return formats, tf.raw_ops.BiasAddV1(value=x, bias=bias)

    check(sums, x=rng.tensor((2, 3, 4, 3)), bias=rng.tensor((3,)))


SIZES = {"a": 2, "b": 3, "c": 4, "d": 5, "e": 2, "f": 1}
EQUATIONS = {
    "attention": ["abc,cde->abde", "aecd,abcd->acbe", "acbe,aecd->abcd", "abcd,cde->abe", "abc,cd->abd"],
    "one operand": ["ab->ba", "abc->b", "ab->", "aa->a", "aa->", "abab->ba", "aaa->a", "a->aa", "ab->bab"],
    "vectors": ["a,a->", "a,b->ba", "ab,b->a", "b,ab->a", "ab,ab->ab", "ab,ab->a", ",a->a", "abc,cd->d", "ab,cb->ca"],
    "ellipses": ["...ab,...bc->...ac", "...a,ab->...b", "a...,a...->...", "a...b->b...a", "...aa->...a"],
}


@pytest.mark.nightly
@pytest.mark.parametrize("batch", [2, nightly(0)])
@pytest.mark.parametrize("group", ["attention", *map(nightly, [*EQUATIONS][1:])])
def test_einsum(check, rng, group, batch):
    # The second ellipsis is longer than the first, and each broadcasts against the other.
    operands = {
        equation: [t.replace("...", dots) for t, dots in zip(equation.split("->")[0].split(","), ("ef", "dfd"))]  # noqa: B905
        for equation in EQUATIONS[group]
    }
    sizes = SIZES | {"a": batch}
    terms = sorted({term for pair in operands.values() for term in pair})

    def sums(**inputs):
        return [tf.raw_ops.Einsum(inputs=[inputs[f"x{t}"] for t in pair], equation=e) for e, pair in operands.items()]

    check(sums, **{f"x{term}": rng.tensor([sizes[label] for label in term], low=-1, high=1) for term in terms})
