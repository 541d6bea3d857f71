"""A model answers with its own weights, and no file of the user's is lost or copied unasked."""

import os
import shutil
from pathlib import Path

import numpy as np
import openvino as ov
import pytest
import tensorflow as tf

import graphferry
from graphferry import InputError, RunError
from graphferry.targets.onnx import writing
from tests.graphs import TABLE, lookup_then_maths, spoil_row, write_graph
from tests.sources import contents

IDS = {"ids": np.int32([3, 0])}
WEIGHTS = {"m.xml": "m.bin", "m.onnx": "m.onnx.data"}
ROWS = np.arange(4000, dtype="float32").reshape(4, 1000)


@pytest.fixture(params=WEIGHTS)
def two_conversions(request, cli, monkeypatch):
    """A model here and one in other/, which differ in their weights alone."""
    monkeypatch.setattr(writing, "LARGEST_FILE", 10_000)
    for folder, table in (("other", -ROWS), (".", ROWS)):
        graph = write_graph(Path("g.pb"), lambda ids, t=table: {"y": tf.gather(t, ids)}, ids=([None], tf.int32))
        graphferry.convert(graph).save(Path(folder, request.param))
    return request.param, WEIGHTS[request.param]


def test_another_conversions_weights_are_refused(two_conversions):
    model, weights = two_conversions
    shutil.copyfile(f"other/{weights}", weights)
    with pytest.raises(InputError, match="not the file that was written with"):
        graphferry.load(model)
    shutil.copyfile(f"other/{model}", model)
    np.testing.assert_array_equal(graphferry.load(model)(IDS)["y:0"], tf.gather(-ROWS, IDS["ids"]))


def test_weights_that_are_copied_over_a_loaded_model_change_no_answer(two_conversions):
    model, weights = two_conversions
    os.utime(weights, (0, 0))
    loaded = graphferry.load(model)
    shutil.copyfile(f"other/{weights}", weights)
    if model == "m.xml":
        np.testing.assert_array_equal(loaded(IDS)["y:0"], tf.gather(ROWS, IDS["ids"]))
    else:
        with pytest.raises(RunError, match="has been written to"):
            loaded(IDS)


def test_converting_again_leaves_a_loaded_model_as_it_was(two_conversions):
    model, _ = two_conversions
    loaded = graphferry.load(model)
    write_graph(Path("g.pb"), lambda ids: {"y": tf.gather(ROWS + 1, ids)}, ids=([None], tf.int32))
    graphferry.convert("g.pb").save(model)
    np.testing.assert_array_equal(loaded(IDS)["y:0"], tf.gather(ROWS, IDS["ids"]))


@pytest.fixture
def graph(cli):
    return write_graph(Path("g.pb"), lookup_then_maths, ids=([None], tf.int32))


def test_an_ir_that_openvino_has_saved_again_loads(graph):
    graphferry.convert(graph).save("m.xml")
    ov.save_model(ov.Core().read_model("m.xml"), "again.xml", compress_to_fp16=True)
    got = graphferry.load("again.xml")(IDS)["scores:0"]
    np.testing.assert_allclose(got, lookup_then_maths(**IDS)["scores"], atol=1e-3)


@pytest.mark.parametrize("xml", [None, "<notes/>"])
def test_an_unrelated_bin_is_kept(cli, graph, xml):
    Path("m.bin").write_text("firmware")
    if xml:
        Path("m.xml").write_text(xml)
    before = contents(Path())
    assert "belongs to no earlier model" in cli("convert", graph, "-o", "m.xml", status=2).stderr
    assert contents(Path()) == before
    Path("m.bin").unlink()
    for _ in range(2):
        cli("convert", graph, "-o", "m.xml")


def test_a_file_that_fails_replaces_none(cli, graph, monkeypatch):
    cli("convert", graph, "-o", "m.onnx")
    before, write = contents(Path()), writing.write

    def write_wrongly(model, path, weights):
        write(model, path, weights)
        spoil_row(path, 3)

    monkeypatch.setattr(writing, "write", write_wrongly)
    found = cli("convert", graph, "-o", "m.onnx", "-o", "m.xml", "--verify", "--json", status=1)
    assert found["written"] == []
    assert [model["file"] for model in found["verification"]["models"]] == ["m.onnx", "m.xml"]
    shutil.rmtree(".graphferry")
    assert contents(Path()) == before
    cli("convert", graph, "-o", "new.onnx", "--verify", status=1)
    assert TABLE.tobytes() not in Path("new.onnx").read_bytes()


def test_given_data_is_kept_only_when_asked(cli, graph):
    cli("convert", graph, "-o", "m.onnx")
    spoil_row(Path("m.onnx"), 3)
    np.savez("real.npz", **IDS)
    before = contents(Path())
    assert "--record" in cli("verify", graph, "m.onnx", "--data", "real.npz", status=1).stdout
    assert contents(Path()) == before
    assert "case/failures/" in cli("verify", graph, "m.onnx", "--data", "real.npz", "--record", "case", status=1).stdout
    assert not Path(".graphferry").exists()


def test_every_damage_to_recorded_arrays_is_named(cli, graph):
    from graphferry.verification.recording.cases import read_case

    cli("verify", graph, "--data", _saved(IDS), "--record", "case")
    whole, refused = Path("case/arrays.npz").read_bytes(), 0
    for position in range(0, len(whole), 3):
        Path("case/arrays.npz").write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            read_case(Path("case"))
        except InputError:
            refused += 1
    assert refused
    Path("case/arrays.npz").write_bytes(whole[:70] + bytes(20) + whole[90:])
    assert "damaged" in cli("replay", "case", status=2).stderr


def _saved(arrays):
    np.savez("data.npz", **arrays)
    return "data.npz"
