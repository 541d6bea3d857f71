"""Features that are joined, and those that almost are. Every table differs, so a neighbour's row would show."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

from tests.graphs import graph_of

ROWS = [5, 9, 7, 11, 6, 13, 8, 10, 12]


def tables_of(rng, widths):
    return [rng.tensor((rows, *np.atleast_1d(width).astype(int))) for rows, width in zip(ROWS, widths, strict=False)]


def features(rng, count, shape=(3,), dtype="int64"):
    return {f"c{n}": rng.indices(shape, ROWS[n], dtype) for n in range(count)}


def wrapped(ids, rows):
    """As Keras does."""
    return tf.where(ids < 0, ids + rows, ids)


def look_up(tables, ids, step=wrapped):
    pairs = enumerate(zip(tables, ids.values(), strict=False))
    return [tf.gather(table, step(x, table.shape[0]), name=f"lookup{n}") for n, (table, x) in pairs]


LAYOUTS = {
    "vectors": ((3,), lambda rows: tf.concat(rows, -1)),
    "columns, flattened": ((3, 1), lambda rows: tf.concat([tf.reshape(x, [-1, 4]) for x in rows], 1)),
    "columns, as fields": ((3, 1), lambda rows: tf.concat(rows, 1)),
    "sequences": ((2, 3), lambda rows: tf.concat(rows, -1)),
    "stacked and joined": ((3,), lambda rows: [tf.stack(rows, 1), tf.concat(rows[::-1], 1), rows[1]]),
    "stacked first and last": ((4,), lambda rows: [tf.stack(rows, 0), tf.stack(rows, 2)]),
    "joined along the batch": ((4,), lambda rows: tf.concat(rows, 0)),
    "rows folded into the batch": ((4,), lambda rows: tf.concat([tf.reshape(x, [-1, 2]) for x in rows], 1)),
    "rows as blocks": ((3,), lambda rows: [tf.concat([tf.reshape(x, [-1, 2, 2]) for x in rows], a) for a in (1, 2)]),
    "other parts between": ((3,), lambda rows: tf.concat([*rows[:2], -rows[0], *rows[2:], rows[0]], 1)),
    "a batch of one": ((1,), lambda rows: tf.concat(rows, 1)),
    "scalars": ((), lambda rows: tf.concat(rows, 0)),
    "an empty batch": ((0,), lambda rows: tf.concat(rows, 1)),
}


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(check, rng, layout):
    (shape, join), tables = LAYOUTS[layout], tables_of(rng, [4] * 4)
    shapes = {f"c{n}": [None, 1] for n in range(4)} if shape == (3, 1) else {}
    check.options(shapes=shapes)(lambda **ids: join(look_up(tables, ids)), **features(rng, 4, shape))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize(
    "widths", [[4, 8, 12] * 3, [3, 5, 3, 3, 5, 5], nightly([4, 4, 8, 8]), nightly([1] * 4)], ids=str
)
def test_widths(check, rng, widths):
    tables = tables_of(rng, widths)
    check(lambda **ids: tf.concat(look_up(tables, ids), 1), **features(rng, len(widths)))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_tables_of_other_ranks_and_types(check, rng):
    vectors, blocks = tables_of(rng, [()] * 3), tables_of(rng, [(2, 3)] * 3)
    others = [[table.astype(dtype) for table in blocks] for dtype in ("int64", "float16")]

    def build(**ids):
        return [tf.stack(look_up(tables, ids), 1) for tables in (vectors, blocks, *others)]

    check(build, **features(rng, 3))


STEPS = {
    "none": lambda x, n: x,
    "modulo": lambda x, n: (x * 7 - 40) % n,
    "clipped": lambda x, n: tf.clip_by_value(x * 3 - 4, 0, n - 1),
    "unknown ids go to 0": lambda x, n: tf.where((x > 1) & (x < n - 2), x + 1, 0),
    "cast": lambda x, n: wrapped(tf.cast(x, tf.int32) - n, n),
    "from floats": lambda x, n: tf.cast(tf.cast(x, tf.float32) * 0.75, tf.int64),
    "operands swapped": lambda x, n: (n - 1 - x if n % 2 else x - 0) // 2,
    "two inputs": lambda x, n: tf.minimum(x, tf.reverse(x, [0])),
    "a vector of constants": lambda x, n: x * [1, 0, 1],
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.grid(shapes="dynamic")
def test_steps(check, rng, step):
    tables = tables_of(rng, [4] * 6)
    check(lambda **ids: tf.concat(look_up(tables, ids, STEPS[step]), 1), **features(rng, 6))


@pytest.mark.nightly(target="onnx", shapes="static")
@pytest.mark.nightly(target="openvino", shapes="dynamic")
def test_features_of_two_kinds_take_turns(check, rng):
    tables, ids = tables_of(rng, [4] * 7), features(rng, 7)
    ids.update({name: ids[name].astype("int32") for name in ("c0", "c2", "c4")})
    check(lambda **ids: tf.concat(look_up(tables, ids), 1), **ids)


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 0, 0, -2)], ids=str)
def test_columns_of_one_input(check, rng, order):
    tables = tables_of(rng, [4] * 4)

    def build(ids):
        cuts = ([ids[:, i] for i in order], [tf.gather(ids, i % 4, axis=1) for i in order], [ids[i] for i in order])
        return [tf.concat(look_up(tables, dict(enumerate(columns))), 1) for columns in cuts]

    check.options(shapes={"ids": [4, 4] if check.shapes == "static" else [None, 4]})(build, ids=rng.indices((4, 4), 5))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_tables_with_other_readers(check, rng):
    tables = tables_of(rng, [4] * 5)

    def build(history, turns, **ids):
        first, second, third, *rest = map(tf.constant, tables)
        rows = look_up([first, second, third, *rest, second], {**ids, "again": ids["c0"]})
        body = lambda i, total: (i + 1, total + tf.gather(third, i))  # noqa: E731
        looped = tf.while_loop(lambda i, total: i < turns, body, (0, tf.zeros([4])))[1]
        return [tf.concat(rows, 1), tf.matmul(rows[0], first, transpose_b=True), tf.gather(second, history), looped]

    check(build, history=rng.indices((2, 5), 9), turns=3, **features(rng, 5))


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_ids_that_come_from_other_lookups(check, rng):
    maps, tables = [rng.permutation(rows) for rows in ROWS[:4]], tables_of(rng, [4] * 4)

    def build(**ids):
        mapped = dict(enumerate(look_up(maps, ids)))
        chained = {**ids, "c1": tf.gather(maps[0], ids["c0"])}
        return tf.concat([*look_up(tables, mapped), *look_up(tables, chained)], 1)

    check(build, **features(rng, 4))


def _model(build, ids):
    specs = {name: ([None] * x.ndim, x.dtype) for name, x in ids.items()}
    return graph_of(lambda **inputs: {"out": build(**inputs)}, **specs)


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("join", ["concat", "add", "apart", "concat in a branch"])
@pytest.mark.parametrize("check_output", [False, True])
def test_batches_that_differ(check, rng, join, check_output):
    tables, good = tables_of(rng, [4] * 4), features(rng, 4, (2,))

    def build(**ids):
        rows = look_up(tables, ids)
        if join == "concat in a branch":
            return tf.cond(tf.equal(tf.size(ids["c0"]), 2), lambda: tf.concat(rows, 1), lambda: tf.concat(rows, 0))
        return sum(rows) if join == "add" else tf.concat(rows, int(join == "concat"))

    # The second has as many ids in all as a good request.
    sizes = [(1, 2, 2, 2), (1, 3, 2, 2), (2, 2, 0, 2), (0, 2, 2, 2), (0, 0, 0, 1), (0, 0, 0, 0), (3, 1, 1, 1)]
    trials = [{name: np.arange(size) for name, size in zip(good, each, strict=True)} for each in sizes]
    bad_data = check.options(bad_data=True, check_output=check_output)
    bad_data.model(_model(build, good), good, *trials, good, outputs=["out"])


@pytest.mark.grid(shapes="dynamic")
@pytest.mark.parametrize("tail", [(), (1,)], ids=["vectors", "columns"])
def test_one_of_many_batches_differs(check, rng, tail):
    tables, good = tables_of(rng, [4] * 9), features(rng, 9, (2, *tail))
    specs = dict.fromkeys(good, ([None, *tail], tf.int64))
    model = graph_of(lambda **ids: {"out": tf.concat(look_up(tables, ids), -1)}, **specs)
    changes = [
        {0: 0},
        {8: 0},
        {4: 1},
        {3: 0, 5: 4},
        {0: 1, 1: 3},
        dict.fromkeys(range(8), 0),
        dict.fromkeys(range(9), 0),
    ]
    trials = [{f"c{n}": np.ones((each.get(n, 2), *tail), "int64") for n in range(9)} for each in changes]
    check.options(bad_data=True).model(model, good, *trials, good, outputs=["out"])


@pytest.mark.parametrize("count", [3, 9])
@pytest.mark.parametrize("options", [{}, {"check_output": True}, {"split64": ["c1"]}, {"split64": True}], ids=str)
@pytest.mark.grid(shapes="dynamic")
def test_bad_ids_among_good_requests(check, rng, count, options):
    tables, good = tables_of(rng, [4] * count), features(rng, count)
    model = _model(lambda **ids: tf.concat(look_up(tables, ids), 1), good)
    numbers = [-1, -9, -10, 8, 9, 2**24 + 1, 2**31, 2**32 + 1, -(2**32), 2**63 - 1, -(2**63)]
    trials = [{**good, "c1": np.int64([0, number, 1])} for number in numbers]
    check.options(bad_data=True, **options).model(model, *trials, good, outputs=["out"])


@pytest.mark.parametrize("count", [3, 9])
@pytest.mark.parametrize("check_output", [False, True])
def test_a_bad_id_names_its_own_node(check, rng, count, check_output):
    tables, ids = tables_of(rng, [4] * count), features(rng, count)
    ids["c2"][1] = ROWS[2]  # the other tables have such a row
    check.options(check_output=check_output).raises(
        r"(?s)\[0, 7\).*lookup2", lambda **ids: tf.concat(look_up(tables, ids), 1), **ids
    )


@pytest.mark.grid(target="openvino")
@pytest.mark.parametrize("check_output", [False, True])
@pytest.mark.parametrize(
    ("step", "number", "cause"),
    [
        (lambda x, n: x % n, 2**32 + 1, "--split64 c2"),
        (lambda x, n: tf.minimum(x + 2, n - 1), 2**31 - 1, "does not fit"),
    ],
    ids=["input", "sum"],
)
def test_a_guard_names_its_own_feature(check, rng, step, number, cause, check_output):
    tables, ids = tables_of(rng, [4] * 9), features(rng, 9)
    ids["c2"][1] = number
    check.options(check_output=check_output).refuses(
        f"(?s){cause}.*lookup2", lambda **ids: tf.concat(look_up(tables, ids, step), 1), **ids
    )


@pytest.mark.nightly(target="openvino")
@pytest.mark.nightly(shapes="static")
def test_wide_ids_are_hashed_when_split(check, rng):
    tables = tables_of(rng, [4] * 4)
    ids = {f"c{n}": rng.integers(-(2**62), 2**62, 3) for n in range(4)}
    check.options(split64=True)(lambda **ids: tf.concat(look_up(tables, ids, lambda x, n: x % n), 1), **ids)


@pytest.mark.grid(shapes="dynamic")
def test_a_table_with_more_rows_than_a_float_counts(check, rng):
    large = np.arange(2**24 + 2, dtype="uint8")
    tables, ids = [large, large[:9].copy(), large[1:8].copy()], features(rng, 3)
    ids["c0"][0] = 2**24 + 1
    check(lambda **ids: tf.stack(look_up(tables, ids), 1), **ids)
