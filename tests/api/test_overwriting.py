"""No output overwrites an input, or another output."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf

import graphferry
from graphferry.api.conversion import Conversion
from graphferry.targets import overwriting
from tests.graphs import write_foreign_lookup
from tests.sources import IDS, TABLE, contents, graph_def, ids_placeholder, lookup_graph, save_lookup, v1


def looked_up():
    reader = tf.lookup.TextFileInitializer("words.bin", tf.string, -2, tf.int64, -1)
    tf.identity(tf.lookup.StaticHashTable(reader, -1).lookup(v1.placeholder(tf.string, [None], "words")), "ids")


class Vocabulary(tf.Module):
    def __init__(self):
        self.table = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer("words.bin", "string", -2, "int64", -1), 0)
        self.ids = tf.function(self.table.lookup, [tf.TensorSpec([None], tf.string)])


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in ("m.pb", "g.bin", "g.onnx.data"):
            Path(name).write_bytes(lookup_graph().SerializeToString())
        Path("words.bin").write_text("a\nb\n")
        Path("words.pb").write_bytes(graph_def(looked_up).SerializeToString())
        module = Vocabulary()
        tf.saved_model.save(module, "vocabulary", signatures=module.ids)
        save_lookup("saved")
        with tf.Graph().as_default(), v1.Session() as session:
            tf.gather(v1.get_variable("table", initializer=TABLE), ids_placeholder(), name="rows")
            session.run(v1.global_variables_initializer())
            v1.train.Saver().save(session, "ckpt/m[1]")
        for name in ("m.onnx", "m.xml"):
            graphferry.convert("m.pb").save(name)
        foreign = onnx.load(write_foreign_lookup("foreign.onnx", TABLE))
        onnx.save(foreign, "foreign.onnx", save_as_external_data=True, location="table", size_threshold=0)
        np.savez("ids.npz", ids=IDS)
        assert graphferry.verify("m.pb", data="ids.npz", record="case").ok
    return folder


@pytest.fixture
def folder(originals, tmp_path, cli):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    os.symlink("m.pb", "soft.onnx")
    os.link("m.pb", "hard.onnx")
    os.symlink("m.pb", "link.pb")
    os.symlink("case", "linked")
    shutil.copy("m.pb", "case/model.bin")
    return tmp_path


OVERWRITES = [
    "verify m.pb --report m.pb",
    "verify m.pb --report new/../m.pb",
    "verify link.pb --report m.pb",
    "verify m.pb --report link.pb",
    "verify saved --report saved/saved_model.pb",
    "verify saved --report saved/fingerprint.pb",
    "verify saved/saved_model.pb --report saved/variables/variables.index",
    "verify saved --report saved/variables/variables.data-00000-of-00001",
    "verify ckpt --report ckpt/checkpoint",
    "verify ckpt/m[1] --report ckpt/m[1].meta",
    "verify ckpt/m[1].meta --report ckpt/m[1].data-00000-of-00001",
    "verify m.pb m.onnx --report m.onnx",
    "verify m.pb m.xml --report m.bin",
    "verify m.pb foreign.onnx --report table",
    "verify m.pb --data ids.npz --report ids.npz",
    "verify m.pb --data case/arrays.npz --record linked",
    "verify case/model.bin --record case",
    "convert g.bin",
    "convert g.onnx.data -o g.onnx",
    "convert m.pb -o soft.onnx",
    "convert m.pb -o fine.xml -o hard.onnx",
    "convert words.pb -o words.xml",
    "convert vocabulary -o vocabulary/assets/words.xml",
]
COLLISIONS = [
    "convert m.pb -o a.xml -o a.XML",
    "convert m.pb -o case/a.xml -o linked/a.Xml",
    "convert m.pb -o a.onnx/b.onnx -o a.onnx",
    "verify m.pb --record new --report new",
    "verify m.pb --record new --report new/case.json",
    "verify m.pb --record new --report new/model.bin",
    "verify m.pb m.xml --record new --report new/m.bin",
]


@pytest.mark.parametrize("command", OVERWRITES + COLLISIONS)
def test_refused_before_any_work(cli, folder, monkeypatch, command):
    monkeypatch.delattr(Conversion, "__init__")
    monkeypatch.delattr("graphferry.api.verifying.verify_files")
    before, message = contents(folder), cli(*command.split(), status=2).stderr
    assert ("would overwrite" if command in OVERWRITES else "both need the name") in message
    assert "another name" in message
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("convert g.bin -o another.xml", "another.xml"),
        ("convert m.pb -o m.onnx -o m.xml", "m.xml"),
        ("convert m.pb -o a.xml -o a.xml -o case/../a.xml", "a.xml"),
        ("convert m.pb -o case/a.onnx -o linked/a.onnx", "case/a.onnx"),
        ("convert saved -o saved/model.onnx -o saved/variables/variables.xml", "saved/model.onnx"),
        ("convert ckpt -o ckpt/m[1].xml", "ckpt/m[1].xml"),
    ],
)
def test_harmless_outputs_are_written_again_and_again(cli, folder, command, written):
    for _ in range(2):
        cli(*command.split())
    (rows,) = graphferry.load(written)({"ids": IDS}).values()
    np.testing.assert_array_equal(rows, tf.gather(TABLE, IDS))


def test_a_case_is_recorded_again_from_its_own_files(cli, folder):
    cli("verify", "m.pb", "case/model.onnx", "--data", "ids.npz", "--record", "case", "--report", "case/report.html")
    assert cli("replay", "case", "--json")["ok"]
    assert "model.onnx" in Path("case/report.html").read_text()


def test_names_that_differ_in_case_collide_only_where_the_file_system_says_so(cli, folder, monkeypatch):
    command = ["convert", "m.pb", "-o", "a.onnx", "-o", "A.onnx"]
    cli(*command, status=2 if Path("M.PB").exists() else 0)
    monkeypatch.setattr(overwriting, "_ignores_case", lambda entry: True)
    assert "both need the name" in cli(*command, status=2).stderr


def test_in_python_after_a_change_of_folder(folder, monkeypatch):
    model, before = graphferry.convert("g.bin"), contents(folder)
    monkeypatch.chdir("case")
    with pytest.raises(graphferry.InputError, match=r"the weights of \.\..g\.xml would overwrite"):
        model.save("../g.xml")
    with pytest.raises(graphferry.InputError, match="which is a file of data"):
        graphferry.verify(lookup_graph(), data=[{"ids": IDS}, folder / "ids.npz"], report="../ids.npz")
    assert contents(folder) == before
