"""SavedModels of TensorFlow 2 and 1."""

import shutil

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow.python.distribute.sharded_variable import ShardedVariable

import graphferry
from graphferry import ConversionError, InputError
from tests.sources import IDS, TABLE, Lookup, assert_converts, ids_placeholder, save_lookup, v1

ROWS = {"rows": TABLE[IDS]}
IDS_SPEC = tf.TensorSpec([None], tf.int32)
WORDS = np.array([b"boat", b"car", b"ferry"], object)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save_lookup(tmp_path_factory.mktemp("saved"))


class Nested(Lookup):
    @tf.function(input_signature=[IDS_SPEC])
    def twice(self, ids):
        return {"columns": tf.gather(self.rows(ids)["rows"], [2, 0], axis=1), "again": self.rows(ids)["rows"]}


@pytest.mark.parametrize("part", ["", "saved_model.pb"])
def test_folder_or_file(saved, part):
    assert_converts(saved / part, {"ids": IDS}, ROWS)


def test_under_the_check_fixture(check, saved):
    check.model(saved, {"ids": IDS}, {"ids": IDS[:0]})


def test_text_format(saved, tmp_path):
    shutil.copytree(saved / "variables", tmp_path / "variables")
    proto = SavedModel.FromString((saved / "saved_model.pb").read_bytes())
    (tmp_path / "saved_model.pbtxt").write_text(text_format.MessageToString(proto))
    assert_converts(tmp_path, {"ids": IDS}, ROWS)


def test_renamed_file(saved, tmp_path):
    copy = shutil.copytree(saved, tmp_path / "渡し船 1")
    assert_converts((copy / "saved_model.pb").rename(copy / "model.pb"), {"ids": IDS}, ROWS)


def test_folder_of_versions_means_the_highest(saved, tmp_path, cli):
    save_lookup(tmp_path / "ranker" / "9", -TABLE)
    shutil.copytree(saved, tmp_path / "ranker" / "010")
    assert "reading the highest, 010" in cli("convert", "ranker").stderr
    np.testing.assert_array_equal(graphferry.load("ranker.onnx")({"ids": IDS})["rows"], ROWS["rows"])


def test_highest_version_that_is_unfinished_is_not_passed_over(saved, tmp_path):
    shutil.copytree(saved, tmp_path / "17")
    (tmp_path / "18").mkdir()
    with pytest.raises(InputError, match=r"name one: .*17"):
        graphferry.convert(tmp_path)


def test_nested_calls(tmp_path):
    module = Nested()
    tf.saved_model.save(module, tmp_path, signatures=module.twice)
    assert_converts(tmp_path, {"ids": IDS}, dict(sorted(module.twice(IDS).items())))


def test_signatures(tmp_path):
    module = Nested()
    tf.saved_model.save(module, tmp_path, signatures={"first": module.twice, "second": module.rows})
    with pytest.raises(InputError, match=r"(?s)several signatures.*--signature first or --signature second"):
        graphferry.convert(tmp_path)
    with pytest.raises(InputError, match=r"(?s)no signature 'third'.*--signature first or --signature second"):
        graphferry.convert(tmp_path, signature="third")
    assert_converts(tmp_path, {"ids": IDS}, ROWS, signature="second")
    # Both hold a copy of this node, and the name means the chosen signature's.
    assert_converts(tmp_path, {"ids": IDS}, {"lookup:0": TABLE[IDS]}, signature="second", outputs="lookup")


@pytest.mark.parametrize("keys", [["only"], ["a", "serving_default"]], ids=str)
def test_default_signature(tmp_path, keys):
    module = Nested()
    tf.saved_model.save(module, tmp_path, signatures={**dict.fromkeys(keys, module.twice), keys[-1]: module.rows})
    assert_converts(tmp_path, {"ids": IDS}, ROWS)


class Heads(Lookup):
    """Two lookups and a loop, which the function waits for, behind an op that cannot be converted."""

    @tf.function(input_signature=[IDS_SPEC, tf.TensorSpec([None], tf.string)])
    def serve(self, ids, words):
        tf.Assert(tf.size(words) > 0, [words])
        tf.Assert(tf.size(ids) > 1, [ids], name="enough_ids")
        hashed = tf.gather(self.table, tf.cast(tf.fingerprint(words)[:, 0], tf.int32) % 6)
        hashed = tf.while_loop(lambda n, x: n < 2, lambda n, x: (n + 1, x + self.table[0]), [0, hashed])[1]
        return {"hashed": tf.negative(hashed, "features") * 2, **self.rows(ids)}


def test_cuts_leave_out_what_the_function_waits_for(tmp_path):
    module = Heads()
    tf.saved_model.save(module, tmp_path, signatures=module.serve)
    with pytest.raises(ConversionError, match="Fingerprint"):
        graphferry.convert(tmp_path)
    assert_converts(tmp_path, {"ids": IDS, "words": WORDS}, ROWS, outputs="rows")
    feeds = {"ids": IDS, "features:0": TABLE}
    assert_converts(tmp_path, feeds, {"hashed": TABLE * 2, **ROWS}, inputs="features")
    graphferry.convert(tmp_path, inputs="features").save(tmp_path / "model.onnx")
    with pytest.raises(graphferry.RunError, match="enough_ids"):
        graphferry.load(tmp_path / "model.onnx")(feeds | {"ids": IDS[:1]})


def test_one_output_needs_only_its_own_inputs(tmp_path):
    module = Lookup()
    serve = tf.function(lambda ids, more: {**module.rows(ids), "more": module.rows(more)["rows"]}, [IDS_SPEC] * 2)
    tf.saved_model.save(module, tmp_path, signatures=serve)
    assert_converts(tmp_path, {"ids": IDS}, ROWS, outputs="rows")


def test_no_signature(tmp_path):
    tf.saved_model.save(Lookup(), tmp_path, signatures={})
    with pytest.raises(InputError, match=r"(?s)has no signatures.*signatures=\.\.\."):
        graphferry.convert(tmp_path)


def test_printing_is_left_out(tmp_path):
    class Noisy(Lookup):
        @tf.function(input_signature=[IDS_SPEC])
        def serve(self, ids):
            tf.raw_ops.PrintV2(input=tf.strings.format("{}", ids))
            return self.rows(tf.raw_ops.Print(input=ids, data=[tf.as_string(ids)]))

    module = Noisy()
    tf.saved_model.save(module, tmp_path, signatures=module.serve)
    assert_converts(tmp_path, {"ids": IDS}, ROWS)


def test_changing_a_variable_is_refused(tmp_path):
    class Counting(Lookup):
        @tf.function
        def count(self):
            self.table.assign_add(TABLE, name="count", read_value=False)

        @tf.function(input_signature=[IDS_SPEC])
        def serve(self, ids):
            self.count()
            return tf.gather(self.table, ids)

    module = Counting()
    tf.saved_model.save(module, tmp_path, signatures=module.serve)
    with pytest.raises(ConversionError, match=r"(?s)changes a variable that the next request reads.*--state"):
        graphferry.convert(tmp_path)


def test_tables_and_assets(tmp_path):
    (vocabulary := tmp_path / "words.txt").write_text("ferry\nboat\n")

    class Tables(tf.Module):
        def __init__(self):
            lines = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1)
            self.file = tf.lookup.StaticHashTable(lines, -1)
            self.constant = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["car"], [4]), -1)
            self.stored = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, -1)
            self.stored.insert(["boat"], [7])

        @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
        def serve(self, words):
            return {name: getattr(self, name).lookup(words) for name in ("constant", "file", "stored")}

    module = Tables()
    tf.saved_model.save(module, tmp_path / "model", signatures=module.serve)
    expected = module.serve(WORDS)
    vocabulary.unlink()
    assert_converts(tmp_path / "model", {"words": WORDS}, expected)
    inner = "None_Lookup_1/LookupTableFindV2:0"
    assert_converts(tmp_path / "model", {"words": WORDS}, {inner: expected["file"]}, outputs=inner)


def save_v1(folder, build, tag_sets=(["serve"],), text=False):
    """`build` takes the tags, and returns the inputs, the outputs and the main op."""
    builder = v1.saved_model.Builder(str(folder))
    for position, tags in enumerate(tag_sets):
        with tf.Graph().as_default(), v1.Session() as session:
            inputs, outputs, main_op = build(tags)
            session.run(v1.global_variables_initializer())
            options = {
                "signature_def_map": {"predict": v1.saved_model.predict_signature_def(inputs, outputs)},
                "assets_collection": v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
                "main_op": main_op,
                "strip_default_attrs": True,
            }
            if position:
                builder.add_meta_graph(tags, **options)
            else:
                builder.add_meta_graph_and_variables(session, tags, **options)
    builder.save(as_text=text)
    return folder


@pytest.mark.parametrize("use_resource", [False, True])
def test_tf1_tags(tmp_path, use_resource):
    def build(tags):
        ids, table = ids_placeholder("x"), v1.Variable(TABLE, use_resource=use_resource)
        return {"ids": ids}, {"rows": tf.gather(table, ids if "serve" in tags else ids[::-1])}, None

    save_v1(tmp_path, build, [["eval", "gpu"], ["serve"]])
    assert_converts(tmp_path, {"ids": IDS}, ROWS)
    assert_converts(tmp_path, {"ids": IDS}, {"rows": TABLE[IDS[::-1]]}, tags=["gpu", "eval"])
    with pytest.raises(InputError, match=r"(?s)no graph tagged eval\..*--tags eval,gpu or --tags serve"):
        graphferry.convert(tmp_path, tags="eval")


@pytest.mark.parametrize("text", [False, True])
def test_tf1_assets(tmp_path, text):
    (vocabulary := tmp_path / "words.txt").write_text("ferry\nboat\n")

    def build(tags):
        lines = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1)
        words = v1.placeholder(tf.string, [None])
        return {"words": words}, {"ids": v1.lookup.StaticHashTable(lines, 9).lookup(words)}, v1.tables_initializer()

    save_v1(tmp_path / "model", build, text=text)
    vocabulary.unlink()
    assert_converts(tmp_path / "model", {"words": WORDS}, {"ids": np.array([1, 9, 0])})


def test_tf1_sparse_input_is_three_tensors(tmp_path):
    def build(tags):
        ids = v1.sparse_placeholder(tf.int32, [None, None])
        return {"ids": ids}, {"rows": tf.gather(TABLE, ids.values)}, None

    feeds = {"ids_indices": np.zeros((4, 2), np.int64), "ids_values": IDS, "ids_dense_shape": np.array([1, 4])}
    assert_converts(save_v1(tmp_path, build), feeds, ROWS)


def test_tf1_main_op_runs_after_the_restore(tmp_path):
    def build(tags):
        ids, table = ids_placeholder(), v1.Variable(TABLE * 0)
        return {"ids": ids}, {"rows": tf.gather(table, ids)}, tf.group(table.assign(TABLE))

    assert_converts(save_v1(tmp_path, build), {"ids": IDS}, ROWS)


def test_tf1_main_op_that_inserts_into_a_table_is_refused(tmp_path):
    def build(tags):
        words, table = (
            v1.placeholder(tf.string, [None]),
            tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, 0),
        )
        v1.Variable(0)
        return {"words": words}, {"ids": table.lookup(words)}, tf.group(table.insert(["boat"], [7]))

    with pytest.raises(ConversionError, match="it runs LookupTableInsertV2"):
        graphferry.convert(save_v1(tmp_path, build))


MAIN_OPS = {
    "adds": lambda table: table.assign_add(TABLE),
    "reads first": lambda table: table.assign(table * 2),
    "branches": lambda table: tf.cond(tf.constant(1) > 0, lambda: table.assign(TABLE * 2)[0], lambda: TABLE[0]),
}


@pytest.mark.parametrize("main_op", MAIN_OPS)
def test_tf1_main_op_that_computes_a_variable_is_refused(tmp_path, main_op):
    def build(tags):
        ids, table = ids_placeholder(), v1.Variable(TABLE, name="table")
        return {"ids": ids}, {"rows": tf.gather(table, ids)}, tf.group(MAIN_OPS[main_op](table))

    with pytest.raises(ConversionError, match="init op does more to 'table'"):
        graphferry.convert(save_v1(tmp_path, build))


@pytest.mark.parametrize("skip_saver", [False, True])
def test_sharded_variable_and_no_saver(tmp_path, skip_saver):
    module = tf.Module()
    module.table = ShardedVariable([tf.Variable(TABLE[:4]), tf.Variable(TABLE[4:])])
    module.scale = tf.Variable(3.0)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def serve(ids):
        return {"rows": tf.nn.embedding_lookup(module.table, ids) * module.scale, "whole": module.table + 1}

    tf.saved_model.save(module, tmp_path, serve, tf.saved_model.SaveOptions(experimental_skip_saver=skip_saver))
    loaded = tf.saved_model.load(tmp_path)
    assert_converts(tmp_path, {"ids": IDS}, dict(sorted(loaded.signatures["serving_default"](ids=IDS).items())))


def test_mutable_tables_and_no_saver(tmp_path):
    module, tables = tf.Module(), tf.lookup.experimental
    module.tables = [
        tables.MutableHashTable(tf.int64, tf.float32, -1),
        tables.DenseHashTable(tf.int64, tf.float32, 0, -1, -2),
    ]
    for number, table in enumerate(module.tables):
        table.insert([1, 2 + number], [5.0, 6.0 + number])
    serve = tf.function(lambda ids: tf.stack([t.lookup(ids) for t in module.tables]), [tf.TensorSpec([3], tf.int64)])
    tf.saved_model.save(module, tmp_path, serve, tf.saved_model.SaveOptions(experimental_skip_saver=True))
    ids = np.int64([1, 2, 3])
    expected = tf.saved_model.load(tmp_path).signatures["serving_default"](ids=ids)["output_0"].numpy()
    assert expected.max() == 7
    assert_converts(tmp_path, {"ids": ids}, {"output_0": expected})
