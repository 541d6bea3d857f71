"""Ragged bags that are summed as one, and those that almost are. Every table differs, so a wrong row shows."""

import numpy as np
import pytest
import tensorflow as tf
from common.numbers import kept_by_fp16

import graphferry
from tests.graphs import graph_of

pytestmark = pytest.mark.grid(shapes="dynamic")

ROWS = [5, 9, 7]
SPECS = {f"{kind}{n}": ([None], tf.int64) for n in range(3) for kind in ("ids", "splits")}


def rows_of(table, ids, n):
    return tf.gather(table, ids, name=f"lookup{n}")


def wrapped_rows(table, ids, n):
    """As in Keras, but for the middle bag."""
    return rows_of(table, ids if n == 1 else tf.where(ids < 0, ids + ROWS[n], ids), n)


def pooled(values, splits, pool=tf.reduce_sum, validate=False):
    return pool(tf.RaggedTensor.from_row_splits(values, splits, validate=validate), axis=1)


def model_of(rng, look_up=rows_of, pool=pooled, join=lambda sums: tf.concat(sums, 0), width=(4,)):
    tables = [kept_by_fp16(rng, (rows, *width)) for rows in ROWS]

    def build(**inputs):
        sums = []
        for n, table in enumerate(tables):
            values = look_up(table, inputs[f"ids{n}"], n)
            with tf.name_scope(f"bag{n}"):
                sums.append(pool(values, inputs[f"splits{n}"]))
        return {"out": join(sums)}

    return graph_of(build, **SPECS)


def request(**changes):
    good = {"ids0": [4, 0, 1], "splits0": [0, 2, 3], "ids1": [8], "splits1": [0, 0, 1]}
    good |= {"ids2": [6, 6, 2, 0], "splits2": [0, 4, 4]}
    return {name: np.int64(numbers) for name, numbers in (good | changes).items()}


NOTHING = {f"ids{n}": [] for n in range(3)}
# Unvalidated splits need only have rises that add up to the number of values. The rise across a seam must not count.
SPLITS = [
    request(),
    request(splits0=[0, 3], splits2=[0, 1, 1, 2, 4]),
    request(splits1=[7, 8, 2], splits2=[-2, 0, 2]),
    request(ids1=[], splits1=[9]),
    request(**NOTHING, splits0=[0], splits1=[0], splits2=[0]),
    request(**NOTHING, splits0=[0, 0], splits1=[3, 3], splits2=[0, 0]),
    *(request(**{f"ids{n}": [], f"splits{n}": []}) for n in range(3)),
    request(splits0=[0, 2, 4], splits1=[0, 0, 0]),  # as many values in all as a good request
    request(splits2=[0, 4, 5]),
    request(),
]
IDS = [request(**{f"ids{n}": [i], f"splits{n}": [0, 1]}) for n, k in enumerate(ROWS) for i in (-1, -k, -k - 1, k)]
IDS += [request(ids1=[number]) for number in (2**31, 2**32 + 1, -(2**63))] + [request()]


@pytest.mark.parametrize("look_up", [rows_of, wrapped_rows, lambda table, ids, n: 2 * rows_of(table, ids, n)])
def test_one_sum_is_left(rng, look_up):
    model = graphferry.convert(model_of(rng, look_up), outputs="out")
    sums = [node for node in model.to_onnx().graph.node if node.op_type == "Expand" and "bag" in node.name]
    assert {node.name.partition("/")[0] for node in sums} == {"bag0"}


@pytest.mark.parametrize("options", [{}, {"check_output": True}, {"split64": True}], ids=str)
def test_splits_and_ids_of_every_kind(check, rng, options):
    check.options(bad_data=True, **options).model(model_of(rng, wrapped_rows), *SPLITS, *IDS, outputs=["out"])


def segment_sum(values, splits, more=0, start=0.0):
    ids = tf.ragged.row_splits_to_segment_ids(splits)
    if start:
        return tf.tensor_scatter_nd_add(tf.fill([tf.size(splits) - 1, 4], start), ids[:, None], values)
    return tf.math.unsorted_segment_sum(values, ids, tf.size(splits) - 1 + more)


VARIANTS = {
    "side by side": {"join": lambda sums: tf.concat(sums, 1)},
    "means": {"pool": lambda x, splits: pooled(x, splits, tf.reduce_mean)},
    "validated": {"pool": lambda x, splits: pooled(x, splits, validate=True)},
    "hashed ids": {"look_up": lambda table, ids, n: rows_of(table, ids % ROWS[n], n)},
    "one table": {"look_up": lambda table, ids, n: tf.gather(np.float32(np.arange(36).reshape(9, 4)), ids)},
    "wrapped by another number": {"look_up": lambda table, ids, n: rows_of(table, tf.where(ids < 0, ids + 3, ids), n)},
    "sums and maxima": {"pool": lambda x, splits: pooled(x, splits) + tf.nn.relu(pooled(x, splits, tf.reduce_max))},
    "values that are read again": {"pool": lambda x, splits: pooled(x, splits) + tf.reduce_sum(x)},
    "a sum of sums": {"pool": lambda x, splits: pooled(x * tf.reduce_sum(pooled(x, splits)), splits)},
    "one segment more": {"pool": lambda x, splits: segment_sum(x, splits, more=1)},
    "from another start": {"pool": lambda x, splits: segment_sum(x, splits, start=1.0)},
    "only the shapes": {"join": lambda sums: tf.concat([sums[0], tf.zeros_like(sums[1]), sums[2]], 0)},
    "scalars": {"width": ()},
    "blocks": {"width": (2, 3)},
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("check_output", [False, True])
def test_near_misses(check, rng, variant, check_output):
    bad_data = check.options(bad_data=True, check_output=check_output)
    # OpenVINO compiles again after each raise, so the checks that raise get fewer bad requests.
    requests = [*SPLITS, *IDS[:4]] if check_output else [*SPLITS[:2], SPLITS[4], SPLITS[9], SPLITS[0], IDS[3]]
    bad_data.model(model_of(rng, **VARIANTS[variant]), *requests, outputs=["out"])


@pytest.mark.nightly(target="openvino")
def test_without_index_checks(check, rng):
    check.options(index_checks=False).model(model_of(rng), *SPLITS[:6], outputs=["out"])


@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
@pytest.mark.parametrize("check_output", [False, True])
def test_bad_data_names_its_own_bag(tmp_path, rng, suffix, check_output):
    graphferry.convert(model_of(rng), outputs="out").save(tmp_path / f"model{suffix}", check_output=check_output)
    run = graphferry.load(tmp_path / f"model{suffix}")
    faults = [("lookup2", {"ids2": [0, 7, 0, 0]}), ("bag1", {"splits1": [0, 1, 2]}), ("bag1", {"splits1": []})]
    if suffix == ".xml":
        faults += [("--split64 splits2", {"splits2": [0, 4, 2**32 + 4]}), ("--split64 ids1", {"ids1": [2**32 + 1]})]
    for named, changes in faults:
        with pytest.raises(graphferry.RunError, match=named):
            run(request(**changes))
