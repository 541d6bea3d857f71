"""Tables past 2 GB and chains of 100,000 nodes. Run with -s to see the figures."""

import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from tests.sources import SUFFIXES, TABLE, graph_def, v1

ROWS, WIDTH = 4_500_000, 128
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
# VmHWM is this process's own peak. getrusage would count the parent's memory at the fork.
PEAK_OF_CONVERSION = """
import sys, graphferry
graphferry.convert(sys.argv[1]).save(sys.argv[2])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def chain(length, op):
    graph = graph_def(lambda: v1.placeholder(tf.float32, [3 if op == "MatMul" else None, 3], "n0"))
    for number in range(1, length + 1):
        inputs = [f"n{number - 1}", "n0"][: 1 if op == "Identity" else 2]
        graph.node.add(name=f"n{number}", op=op, input=inputs, attr={"T": {"type": "DT_FLOAT"}})
    return graph


@pytest.mark.nightly
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_chain_longer_than_the_recursion_limit(tmp_path, suffix):
    graphferry.convert(chain(1500, "AddV2")).save(tmp_path / f"model{suffix}")
    ones = np.ones_like(TABLE)
    np.testing.assert_array_equal(graphferry.load(tmp_path / f"model{suffix}")({"n0:0": ones})["n1500:0"], ones * 1501)


@pytest.mark.nightly
@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("op", ["AddV2", "Identity", "MatMul"])
def test_time_grows_linearly(tmp_path, op, suffix):
    seconds = {}
    for length in (10, 12_500, 100_000):
        graph, start = chain(length, op), time.process_time()
        graphferry.convert(graph).save(tmp_path / f"model{suffix}")
        seconds[length] = round(time.process_time() - start, 2)
    print(f"\n{op} to {suffix}, CPU seconds by nodes: {seconds}")
    # Eight times the nodes; quadratic time would be 64 times.
    assert seconds[100_000] < 16 * seconds[12_500]


@pytest.fixture(scope="module", params=["aligned", "unaligned", "sliced"])
def large(request, tmp_path_factory):
    folder, module = tmp_path_factory.mktemp("large"), tf.Module()
    if request.param == "unaligned":
        module.flag = tf.Variable(True)
    module.table = tf.Variable(tf.range(ROWS, dtype=tf.float32)[:, None] + tf.range(WIDTH, dtype=tf.float32))
    serve = tf.function(lambda ids: {"rows": tf.gather(module.table, ids)}, [tf.TensorSpec([None], tf.int64)])
    tf.saved_model.save(module, folder, serve)
    if request.param == "sliced":
        shutil.rmtree(folder / "variables")
        policy = tf.train.experimental.MaxShardSizePolicy(2**30)
        options = tf.train.CheckpointOptions(experimental_sharding_callback=policy)
        tf.train.Checkpoint(module).write(f"{folder}/variables/variables", options)
    module.table = None
    del serve
    yield folder
    shutil.rmtree(folder)


def assert_lean(source, file, rows):
    ids, weights, start = np.array([0, rows // 2, rows - 1]), rows * WIDTH * 4, time.monotonic()
    try:
        peak = 1024 * int(subprocess.check_output([sys.executable, "-c", PEAK_OF_CONVERSION, source, file]))
        print(f"\n{file.name}: {time.monotonic() - start:.1f} s, {peak >> 20} MiB for {weights >> 20} MiB of weights")
        assert peak < 1.3 * weights + (200 << 20)
        run = graphferry.load(file)
        (result,) = run({"ids" if source.is_dir() else "ids:0": ids}).values()
        np.testing.assert_array_equal(result, ids[:, None] + np.arange(WIDTH))
    finally:
        shutil.rmtree(file.parent)


@pytest.mark.nightly
@on_linux
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_table_past_two_gigabytes(large, tmp_path, suffix):
    assert_lean(large, tmp_path / f"model{suffix}", ROWS)


@pytest.mark.nightly
@on_linux
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_large_frozen_graph(tmp_path, suffix):
    table = np.add.outer(np.arange(2**19, dtype=np.float32), np.arange(WIDTH, dtype=np.float32))
    graph = graph_def(lambda: tf.gather(table, v1.placeholder(tf.int64, [None], "ids")))
    (tmp_path / "graph.pb").write_bytes(graph.SerializeToString())
    assert_lean(tmp_path / "graph.pb", tmp_path / f"model{suffix}", len(table))
