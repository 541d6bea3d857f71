"""TensorFlow 1's ways of saving a model, where a file does not say all that TensorFlow does on loading it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

import graphferry
from graphferry import ConversionError, GraphferryWarning, InputError
from tests.sources import IDS, TABLE, Lookup, assert_converts, graph_def, ids_placeholder, v1

WORDS = np.array([b"oak", b"elm", b"ash"], object)


def lookup(**options):
    table = v1.get_variable("table", TABLE.shape, initializer=v1.ones_initializer(), **options)
    return table, tf.identity(v1.nn.embedding_lookup(table, ids_placeholder()), "rows")


def save_checkpoint(prefix, scale, **options):
    with tf.Graph().as_default(), v1.Session() as session:
        table, rows = lookup()
        session.run(table.assign(TABLE * scale))
        v1.train.Saver(**options).save(session, str(prefix))
        return {"rows:0": session.run(rows, {"ids:0": IDS})}


@pytest.mark.parametrize("more", [v1.train.Saver, lambda: v1.train.AdamOptimizer().minimize(lookup_result())])
def test_a_graph_def_of_a_trained_model_is_refused(more):
    with pytest.raises(ConversionError, match=r"(?s)no trained weights.*checkpoint"):
        graphferry.convert(graph_def(lambda: (lookup(), more())), outputs="rows")


def lookup_result():
    return v1.get_default_graph().get_tensor_by_name("rows:0")


@pytest.mark.parametrize("named", ["best/model", "best\\model", "/gone/run/best/model", "{folder}/best/model"])
def test_a_checkpoint_in_a_subfolder(tmp_path, named):
    save_checkpoint(tmp_path / "model", 1)
    best = save_checkpoint(tmp_path / "best" / "model", 2)
    (tmp_path / "checkpoint").write_text(f"model_checkpoint_path: {named.format(folder=tmp_path)!r}")
    assert_converts(tmp_path, {"ids:0": IDS}, best, outputs="rows")


@pytest.mark.parametrize("named", ["best/model", "../other/model", "{folder}/other/model"])
def test_a_namesake_does_not_stand_in(tmp_path, named):
    save_checkpoint(tmp_path / "run" / "model", 1)
    save_checkpoint(tmp_path / "other" / "model", 2)
    (tmp_path / "run" / "checkpoint").write_text(f"model_checkpoint_path: {named.format(folder=tmp_path)!r}")
    with pytest.raises(InputError, match=r"\.meta file"):
        graphferry.convert(tmp_path / "run", outputs="rows")


def test_a_copied_folder_is_read(tmp_path):
    want = save_checkpoint(tmp_path / "run" / "model", 2)
    assert_converts(shutil.copytree(tmp_path / "run", tmp_path / "copy"), {"ids:0": IDS}, want, outputs="rows")


@pytest.mark.parametrize("given", ["", ".meta", ".index"])
def test_a_checkpoint_without_a_name(tmp_path, given):
    want = save_checkpoint(f"{tmp_path}/", 3)
    assert_converts(tmp_path / given, {"ids:0": IDS}, want, outputs="rows")


def write_saved_model(folder, metas):
    saved = saved_model_pb2.SavedModel(saved_model_schema_version=1, meta_graphs=metas)
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())


def with_signature(x, y, *keys):
    meta = v1.train.export_meta_graph()
    for key in keys:
        meta.signature_def[key].CopyFrom(v1.saved_model.predict_signature_def({"x": x}, {"y": y}))
    return meta


def assert_as_tensorflow_loads_it(folder, x, key="default"):
    want = tf.saved_model.load(str(folder), tags=[]).signatures[key](x=tf.constant(x))
    assert_converts(folder, {"x": x}, want)


@pytest.mark.parametrize("partitioner", [None, v1.fixed_size_partitioner(2)])
def test_the_first_format_of_tf_hub(tmp_path, partitioner):
    with tf.Graph().as_default() as graph, v1.Session() as session:
        _, rows = lookup(partitioner=partitioner)
        serving = with_signature(graph.get_tensor_by_name("ids:0"), rows, "default", "features")
        training = with_signature(graph.get_tensor_by_name("ids:0"), rows * 0, "default")
        training.meta_info_def.tags.append("train")
        session.run(
            [part.assign(np.random.default_rng(i).random(part.shape)) for i, part in enumerate(v1.global_variables())]
        )
        v1.train.Saver().save(session, f"{tmp_path}/variables/variables", write_meta_graph=False, write_state=False)
    write_saved_model(tmp_path, [training, serving])
    assert_as_tensorflow_loads_it(tmp_path, IDS)


def test_a_table_and_no_main_op(tmp_path):
    with tf.Graph().as_default():
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["oak", "elm"], [5, 7]), -1)
        x = v1.placeholder(tf.string, [None])
        write_saved_model(tmp_path, [with_signature(x, table.lookup(x), "default")])
    assert_as_tensorflow_loads_it(tmp_path, WORDS)


@pytest.mark.parametrize("handles", [1, 2])
def test_a_static_table_keeps_its_first_filling(tmp_path, handles):
    raw, kind = tf.raw_ops, {"key_dtype": "string", "value_dtype": "int32", "shared_name": "words"}
    with tf.Graph().as_default(), v1.Session() as session:
        tables = [raw.HashTableV2(**kind) for _ in range(handles)]
        with tf.control_dependencies([raw.LookupTableImportV2(table_handle=tables[0], keys=WORDS[:2], values=[1, 2])]):
            second = raw.InitializeTableV2(table_handle=tables[-1], keys=WORDS[1:], values=[8, 9])
        v1.add_to_collection("legacy_init_op", second)
        x = v1.placeholder(tf.string, [None])
        found = raw.LookupTableFindV2(table_handle=tables[-1], keys=x, default_value=-1)
        write_saved_model(tmp_path, [with_signature(x, found, "default")])
        session.run(second)
        assert_converts(tmp_path, {"x": WORDS}, {"y": session.run(found, {x: WORDS})})


@pytest.mark.parametrize(("keys", "values"), [("int32", "int32"), ("int64", "int64"), ("int32", "float32")])
def test_the_offset_of_a_vocabulary(tmp_path, keys, values):
    (words := Path(tmp_path, "words.txt")).write_text("1\t5\n2\t7\n")
    module = tf.Module()
    reader = tf.lookup.TextFileInitializer(str(words), keys, 0, values, 1, value_index_offset=100)
    module.table = tf.lookup.StaticHashTable(reader, -1)
    serve = tf.function(lambda x: {"y": module.table.lookup(x)}, [tf.TensorSpec([None], keys)], autograph=False)
    tf.saved_model.save(module, str(tmp_path / "saved"), signatures=serve)
    x = np.array([1, 2, 101, 102], keys)
    assert_converts(tmp_path / "saved", {"x": x}, serve(x))


def test_signatures_that_are_left_out_are_named(cli, recwarn):
    module = Lookup()
    count = tf.function(lambda ids: {"rows": tf.size(ids)}, [tf.TensorSpec([None], tf.int32)], autograph=False)
    tf.saved_model.save(module, "m", signatures={"serving_default": module.rows, "alias": module.rows, "count": count})
    assert cli("convert", "m").stderr.strip().endswith("--signature chooses count")
    assert not cli("convert", "m", "--signature", "count").stderr
    with pytest.warns(GraphferryWarning, match="chooses count"):
        graphferry.convert("m")
