"""Files appear whole or not at all; large ONNX models get external data; weights are halved on request."""

import itertools
import os
import resource
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf

import graphferry
from graphferry import ConversionError, GraphferryWarning, InputError
from graphferry.support import progress
from graphferry.support.options import SaveOptions
from graphferry.targets.onnx import writing
from tests.sources import IDS, SUFFIXES, TABLE, contents, graph_def, ids_placeholder, lookup_graph

LARGE = np.arange(30_000, dtype=np.float32).reshape(-1, 10) / 7


def lookups(**tables):
    def build():
        ids = ids_placeholder()
        for name, table in tables.items():
            tf.gather(tf.constant(table, name=f"{name}_table"), ids, name=name)

    return graphferry.convert(graph_def(build))


def save_both(model, folder):
    model._conversion.save([folder / f"model{suffix}" for suffix in SUFFIXES], SaveOptions())


@pytest.fixture
def earlier(tmp_path):
    save_both(graphferry.convert(lookup_graph()), tmp_path)
    return contents(tmp_path)


@contextmanager
def room_for(size):
    """Writing past this size fails, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("missing", [1, 500])
@pytest.mark.parametrize(
    ("suffix", "table"), [(".onnx", LARGE), (".xml", TABLE + 1), (".bin", LARGE)], ids=["onnx", "xml", "bin"]
)
def test_full_disk(tmp_path, tmp_path_factory, earlier, suffix, table, missing):
    model, name = lookups(rows=table), "model.onnx" if suffix == ".onnx" else "model.xml"
    model.save(whole := tmp_path_factory.mktemp("whole") / name)
    for folder in (tmp_path, tmp_path / "new" / "folder"):
        with (
            pytest.raises(InputError, match="cannot write"),
            room_for(whole.with_suffix(suffix).stat().st_size - missing),
        ):
            model.save(folder / name)
        assert contents(tmp_path) == earlier


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("after", [False, True])
def test_interrupt_at_each_rename(tmp_path, earlier, monkeypatch, links, after):
    model, replace = lookups(rows=TABLE + 1), os.replace
    (tmp_path / "model.onnx").unlink()
    del earlier["model.onnx"]

    def no_link(*paths, **options):
        raise PermissionError

    def interrupted(source, target):
        is_due = next(calls) == due
        if after or not is_due:
            replace(source, target)
        if is_due:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupted)
    monkeypatch.setattr(os, "link", os.link if links else no_link)
    for due in range(3 if links else 5):  # noqa: B007
        calls = itertools.count()
        with pytest.raises(KeyboardInterrupt):
            save_both(model, tmp_path)
        assert contents(tmp_path) == earlier


def test_interrupt_among_the_weights(tmp_path, earlier, monkeypatch):
    def interrupt(step, done, total):
        if step == "writing weights" and done == total // 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(writing, "_CHUNK_BYTES", 1000)
    token = progress.listener.set(interrupt)
    with pytest.raises(KeyboardInterrupt):
        lookups(rows=LARGE).save(tmp_path / "model.onnx")
    progress.listener.reset(token)
    assert contents(tmp_path) == earlier


def test_refusal_by_the_second_target(tmp_path, earlier):
    with pytest.raises(ConversionError, match="--split64"):
        save_both(lookups(rows=np.array([2**40, 1])), tmp_path)
    assert contents(tmp_path) == earlier


def test_folder_in_the_way(tmp_path, earlier):
    (tmp_path / "model.xml").unlink()
    (tmp_path / "model.xml").mkdir()
    with pytest.raises(InputError, match="it is a folder"):
        save_both(lookups(rows=LARGE), tmp_path)
    assert contents(tmp_path) == earlier | {"model.xml": False}
    with pytest.raises(InputError, match="cannot write"):
        lookups(rows=TABLE).save(tmp_path / "model.bin" / "model.onnx")


def test_file_is_what_protobuf_would_write(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_CHUNK_BYTES", 1000)
    model = lookups(rows=LARGE, words=[b"a"] * 5 + [b""], same=tf.constant(1.0, shape=[6, 300]).numpy())
    model.save(tmp_path / "model.onnx")
    assert onnx.load(tmp_path / "model.onnx") == model.to_onnx()


def test_external_data(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "LARGEST_FILE", 100_000)
    model = lookups(first=LARGE, second=-LARGE, small=TABLE)
    with pytest.raises(ConversionError, match="use save"):
        model.to_onnx()
    model.save(tmp_path / "a" / "model.onnx")
    moved = Path(tmp_path / "a").rename(tmp_path / "b")
    assert sorted(contents(moved)) == ["model.onnx", "model.onnx.data"]
    onnx.checker.check_model(moved / "model.onnx")
    results = graphferry.load(moved / "model.onnx")({"ids:0": IDS})
    np.testing.assert_equal(results, {"first:0": LARGE[IDS], "second:0": -LARGE[IDS], "small:0": TABLE[IDS]})
    with pytest.raises(ConversionError, match="2 GB of strings"):
        lookups(words=[b"a" * 60_000, b"b" * 60_000]).save(tmp_path / "words.onnx")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_fp16(tmp_path, suffix):
    fitting = LARGE / 3
    fitting[0, :3] = np.inf, np.nan, 65504
    model = lookups(fits=fitting, huge=TABLE * 1e5)
    with warnings.catch_warnings():
        warnings.simplefilter("error", GraphferryWarning)
        model.save(whole := tmp_path / "whole" / f"model{suffix}")
    with pytest.warns(GraphferryWarning, match="too small for float16, and stay float32: huge_table$"):
        model.save(half := tmp_path / "half" / f"model{suffix}", fp16=True)
    for file, table in ((whole, fitting), (half, fitting.astype(np.float16).astype(np.float32))):
        np.testing.assert_equal(
            graphferry.load(file)({"ids:0": IDS}), {"fits:0": table[IDS], "huge:0": (TABLE * 1e5)[IDS]}
        )
    sizes = [sum(map(len, contents(file.parent).values())) for file in (whole, half)]
    assert sizes[1] < sizes[0] - 0.45 * LARGE.nbytes


@pytest.mark.parametrize("fp16", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_tied_table_is_stored_once(tmp_path, suffix, fp16):
    table = tf.Variable(np.random.default_rng(0).random((3000, 10), np.float32))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def logits(ids):
        return tf.matmul(tf.gather(table, ids), table, transpose_b=True)

    graphferry.convert(logits).save(tmp_path / f"tied{suffix}", fp16=fp16)
    assert max(file.stat().st_size for file in tmp_path.iterdir()) < 1.1 * table.numpy().nbytes / (1 + fp16)
    got = graphferry.load(tmp_path / f"tied{suffix}")({"ids": [0, 2999]})["output_0"]
    np.testing.assert_allclose(got, logits([0, 2999]), rtol=1e-2 if fp16 else 1e-4)
