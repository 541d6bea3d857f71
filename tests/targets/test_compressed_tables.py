"""Tables under --fp16 and --int8-tables: their values, their size in the file and in memory, and what verify says."""

import subprocess
import sys
import warnings

import numpy as np
import onnx
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from fixtures.models import save_function
from graphferry import GraphferryWarning, RunError
from tests.api.test_scale import on_linux
from tests.graphs import graph_of
from tests.sources import SUFFIXES

IDS = ([None], tf.int64)
# The pages of a mapped file count too, since a server reads every row in the end.
_MEMORY_OF_A_LOADED_MODEL = """
import sys, numpy, graphferry
def resident(): return int(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmRSS")))
held = []
for path in sys.argv[2:]:
    before = resident()
    held.append(run := graphferry.load(path))
    for start in range(0, int(sys.argv[1]), 1024):
        run({port.name: numpy.arange(start, start + 1024) for port in run.inputs})
    print(resident() - before)
"""


def table_of(*shape, seed=0):
    """Rows differ in size, so that one scale for all would show."""
    rng = np.random.default_rng(seed)
    sizes = 10 ** rng.uniform(-3, 1, (shape[0], *[1] * (len(shape) - 1)))
    return np.float32(rng.standard_normal(shape) * sizes)


def converted(file, build, options, **specs):
    graph = graph_of(lambda **inputs: {"out": build(**inputs)}, **specs)
    graphferry.convert(graph, outputs="out").save(file, **options)
    run = graphferry.load(file)
    return lambda **feeds: run(feeds)["out:0"]


def size_of(file):
    return (file.with_suffix(".bin") if file.suffix == ".xml" else file).stat().st_size


def assert_rounded_to_int8(got, want, width, share=1 / 240):
    got, want = (np.float64(array).reshape(-1, width) for array in (got, want))
    assert (np.abs(got - want) <= share * np.abs(want).max(axis=1, keepdims=True)).all()
    assert (got != want).any()


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("count", [1, 9], ids=["alone", "joined"])
def test_values_sizes_and_checks(tmp_path, suffix, count):
    tables, file = [table_of(9000 // count + n, 8, seed=n) for n in range(count)], tmp_path / f"model{suffix}"
    tables[0][5] = 0
    feeds = {f"c{n}": np.arange(len(tables[0])) + n for n in range(count)}

    def build(**ids):
        return tf.concat([tf.gather(tables[n], x, name=f"lookup{n}") for n, x in enumerate(ids.values())], 1)

    want, sizes = build(**feeds).numpy(), {}
    for flag in (None, "fp16", "int8_tables"):
        run = converted(file, build, {flag: True} if flag else {}, **dict.fromkeys(feeds, IDS))
        sizes[flag] = size_of(file)
        if flag == "int8_tables":
            assert_rounded_to_int8(run(**feeds), want, 8)
        else:
            np.testing.assert_array_equal(run(**feeds), np.float32(np.float16(want)) if flag else want, strict=True)
        assert run(**dict.fromkeys(feeds, np.int64([]))).shape == (0, 8 * count)
        with pytest.raises(RunError, match="node: lookup0"):
            run(**{**feeds, "c0": feeds["c0"] + 1})
    whole = sum(table.nbytes for table in tables)
    assert sizes[None] - sizes["fp16"] > 0.49 * whole
    assert sizes[None] - sizes["int8_tables"] > 0.7 * whole


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("shape", [(40_000,), (5000, 8), nightly((5000, 2, 4))], ids=str)
def test_lookups_in_every_place(tmp_path, suffix, shape):
    array, ids = table_of(*shape), np.int64([[3, 599, 0], [1, 1, 8]])

    def build(ids, unranked):
        table = tf.constant(array)
        step = lambda i, rows: (i + 1, tf.concat([rows, tf.gather(table, ids[i])], 0))  # noqa: E731
        start, invariants = (
            (0, tf.gather(table, ids[0, 1])[None]),
            (tf.TensorShape([]), tf.TensorShape([None, *shape[1:]])),
        )
        looped = tf.while_loop(lambda i, _: i < tf.shape(ids)[0], step, start, invariants)[1]
        chosen = tf.cond(ids[0, 0] > 0, lambda: tf.gather(table, ids[1]), lambda: looped)
        return tf.concat([tf.reshape(x, [-1]) for x in (looped, chosen, tf.gather(table, unranked))], 0)

    options, file = {"fp16": True, "int8_tables": len(shape) > 1}, tmp_path / f"model{suffix}"
    run = converted(file, build, options, ids=([None, 3], tf.int64), unranked=(None, tf.int64))
    got, want = run(ids=ids, unranked=ids), build(tf.constant(ids), ids).numpy()
    if len(shape) > 1:
        assert_rounded_to_int8(got, want, 8)
    else:
        np.testing.assert_array_equal(got, np.float16(want))
    assert size_of(file) < (0.3 if len(shape) > 1 else 0.5) * array.nbytes + 20_000


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_rows_of_every_size_and_float16_tables(tmp_path, suffix):
    wild, ids = table_of(600, 8) * np.float32(np.geomspace(1e-30, 1e35, 600))[:, None], np.arange(600)
    for table in (wild, np.float16(np.random.default_rng(0).standard_normal((600, 8)))):
        run = converted(tmp_path / f"m{suffix}", lambda ids, t=table: tf.gather(t, ids), {"int8_tables": True}, ids=IDS)
        assert run(ids=ids).dtype == table.dtype
        assert_rounded_to_int8(run(ids=ids), table, 8, 1 / 127)


def _tied(table, ids):
    return tf.concat([tf.gather(table, ids), tf.reduce_max(table * tf.cast(ids[0], table.dtype), 0)[None]], 0)


NEAR_MISSES = {
    "small": (table_of(511, 8), tf.gather),
    "narrow": (table_of(2000, 3), tf.gather),
    "integers": (np.int32(table_of(600, 8) * 1000), tf.gather),
    "another reader": (table_of(600, 8), _tied),
    "columns": (table_of(8, 600), lambda table, ids: tf.gather(table, ids, axis=1)),
    "an infinity": (np.where(table_of(600, 8) > 9, np.inf, table_of(600, 8)), tf.gather),
    "a NaN": (np.where(table_of(600, 8) > 9, np.nan, table_of(600, 8)), tf.gather),
}


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_what_int8_leaves_exact(tmp_path, case):
    (table, read), ids = NEAR_MISSES[case], np.arange(1, 500)
    with pytest.warns(GraphferryWarning) as caught:
        run = converted(tmp_path / "m.onnx", lambda ids: read(tf.constant(table), ids), {"int8_tables": True}, ids=IDS)
    assert "changes nothing" in str(caught[-1].message)
    assert ("not stored as int8" in str(caught[0].message)) == (not np.isfinite(table).all())
    np.testing.assert_array_equal(run(ids=ids), read(tf.constant(table), ids))


def test_a_joined_table_that_overflows_stays_float32(tmp_path):
    tables, feeds = [table_of(20, 4), table_of(21, 4) * 1e6, table_of(22, 4)], dict.fromkeys("abc", np.arange(20))

    def build(**ids):
        return tf.concat(list(map(tf.gather, map(tf.constant, tables, [None] * 3, [None] * 3, "xyz"), ids.values())), 1)

    with pytest.warns(GraphferryWarning, match="stay float32: x, y, z$"):
        run = converted(tmp_path / "m.onnx", build, {"fp16": True}, **dict.fromkeys(feeds, IDS))
    np.testing.assert_array_equal(run(**feeds), build(**feeds))


@pytest.mark.nightly
@on_linux
@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_tables_stay_small_in_memory(tmp_path, suffix):
    table, files = tf.Variable(np.tile(table_of(2**10, 64), (2**9, 1))), []
    save_function(tmp_path / "model", lambda ids: tf.gather(table, ids), [table], ids=IDS)
    model = graphferry.convert(tmp_path / "model")
    for number, options in enumerate([{"int8_tables": True}, {"fp16": True}, {"int8_tables": True}]):
        files.append(tmp_path / f"{number}{suffix}")
        model.save(files[-1], **options)
    # The first pays for starting the runtime.
    printed = subprocess.check_output([sys.executable, "-c", _MEMORY_OF_A_LOADED_MODEL, str(2**19), *files])
    _, half, quarter = np.array(printed.split(), int) * 1024 / table.numpy().nbytes
    assert half < 0.55
    assert quarter < 0.3


@pytest.mark.nightly
def test_verify_reports_the_cost_and_still_finds_a_fault(cli, tmp_path):
    table, weights = tf.Variable(table_of(600, 16)), np.random.default_rng(1).standard_normal((16, 64), np.float32)

    def score(ids):
        return {"score": tf.reduce_sum(tf.tanh(tf.gather(table, ids) @ weights), 1)}

    save_function(tmp_path / "model", score, [table], ids=IDS)
    with warnings.catch_warnings():
        warnings.simplefilter("error", GraphferryWarning)
        report = cli("verify", "model", "--int8-tables", "--record", "case", "--json")
    for model in report["models"]:
        error = model["outputs"][0]["largest_error"]
        cost = f"with the int8 tables of {model['file']}, outputs are off: 'score' by up to {error:.3g}"
        assert cost in report["warnings"]
    cli("replay", "case")

    file = onnx.load("case/model.onnx")
    (levels,) = (tensor for tensor in file.graph.initializer if tensor.data_type == onnx.TensorProto.INT8)
    levels.raw_data = levels.raw_data[16:] + levels.raw_data[:16]
    onnx.save(file, "case/model.onnx")
    assert [model["ok"] for model in cli("replay", "case", "--json", status=1)["models"]] == [False, True]
