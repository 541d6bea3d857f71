"""Checkpoints as models, and our reader of their tensors beside TensorFlow's."""

import mmap
import shutil

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from graphferry import ConversionError, InputError
from graphferry.frontends.tensorflow.reading import checkpoint
from graphferry.frontends.tensorflow.reading.checkpoint import Checkpoint
from graphferry.ir import dtypes
from tests.sources import IDS, TABLE, assert_converts, ids_placeholder, save_lookup, v1

FEEDS, ROWS = {"ids:0": IDS}, {"rows:0": TABLE[IDS]}


def save(prefix, build, *, step=None, text=False, **saver_options):
    """The initializers give zeros, so that only a restored value is right."""
    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        values = build()
        session.run(v1.global_variables_initializer())
        for variable, value in values:
            variable.load(value, session)
        saver = v1.train.Saver(**saver_options)
        path = saver.save(session, str(prefix), step)
        if text:
            saver.export_meta_graph(f"{path}.meta", as_text=True)
    return prefix


def lookup(use_resource=True, value=TABLE):
    table = v1.Variable(TABLE * 0, name="table", use_resource=use_resource)
    tf.identity(tf.gather(table, ids_placeholder()), "rows")
    return [(table, value)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    save(folder / "model.ckpt", lambda: lookup(value=-TABLE), step=20)
    save(folder / "model.ckpt", lookup, step=100)
    # Its `checkpoint` file still names the first folder.
    return folder.rename(folder.with_name("moved"))


@pytest.mark.parametrize(
    "name", ["", *(f"model.ckpt-100{end}" for end in ("", ".meta", ".index", ".data-00000-of-00001"))]
)
def test_by_folder_prefix_or_file(saved, name):
    assert_converts(saved / name, FEEDS, ROWS)


def test_folder_without_a_latest_lists_its_checkpoints(saved, tmp_path):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("checkpoint"))
    with pytest.raises(InputError, match=r"name one: .*model.ckpt-100.meta, .*model.ckpt-20.meta"):
        graphferry.convert(tmp_path)


def test_ref_variables_and_a_text_meta_graph(tmp_path):
    assert_converts(save(tmp_path / "model", lambda: lookup(use_resource=False), text=True), FEEDS, ROWS)


def test_saved_under_other_names(tmp_path):
    names = {}

    def build():
        values = lookup()
        names["renamed"] = values[0][0]
        return values

    assert_converts(save(tmp_path / "model", build, var_list=names, reshape=True), FEEDS, ROWS)


def test_variable_that_was_not_saved(tmp_path):
    kept = []

    def build():
        kept.append(v1.Variable(1.0))
        return lookup()

    with pytest.raises(ConversionError, match=r"(?s)no stored value.*node: table"):
        graphferry.convert(save(tmp_path / "model", build, var_list=kept))


@pytest.mark.parametrize("use_resource", [False, True])
def test_partitioned_variable_in_several_shards(tmp_path, use_resource):
    def build():
        devices = iter(range(10**6))
        with v1.device(lambda op: f"/cpu:{next(devices) % 2}" if op.type in ("VariableV2", "VarHandleOp") else ""):
            partitioner = v1.fixed_size_partitioner(3)
            table = v1.get_variable("table", TABLE.shape, partitioner=partitioner, use_resource=use_resource)
        tf.identity(tf.nn.embedding_lookup(table, ids_placeholder()), "rows")
        return zip(table, np.split(TABLE, 3), strict=True)

    save(tmp_path / "model", build, sharded=True)
    assert len(list(tmp_path.glob("model.data-*"))) > 1
    assert_converts(tmp_path, FEEDS, ROWS)


def test_saved_model_whose_variable_is_cut_into_shards(tmp_path):
    module = tf.Module()
    module.table = tf.Variable(TABLE)
    serve = tf.function(lambda ids: {"rows": tf.gather(module.table, ids)}, [tf.TensorSpec([None], tf.int32)])
    tf.saved_model.save(module, tmp_path, signatures=serve)
    shutil.rmtree(tmp_path / "variables")
    options = tf.train.CheckpointOptions(experimental_sharding_callback=tf.train.experimental.MaxShardSizePolicy(30))
    tf.train.Checkpoint(module).write(str(tmp_path / "variables" / "variables"), options)
    assert len(list(tmp_path.glob("variables/*.data-*"))) > 2
    assert_converts(tmp_path, {"ids": IDS}, {"rows": TABLE[IDS]})


def test_training_graph_asks_for_its_outputs(tmp_path):
    def build():
        values = lookup()
        rows = v1.get_default_graph().get_tensor_by_name("rows:0")
        tf.argmax(rows, 1, name="best")
        loss = tf.reduce_sum(tf.square(rows - v1.placeholder(tf.float32, [None, 3], "labels")), name="loss")
        v1.summary.scalar("summary", loss)
        v1.train.AdagradOptimizer(0.1).minimize(loss, v1.train.create_global_step())
        return values

    save(tmp_path / "model", build)
    with pytest.raises(InputError, match=r"(?s)trains a model.*ends in best:0, loss:0\n.*--outputs"):
        graphferry.convert(tmp_path)
    assert_converts(tmp_path, FEEDS, ROWS, outputs="rows")


def test_weights_without_a_graph(tmp_path):
    tf.train.Checkpoint(table=tf.Variable(TABLE)).save(tmp_path / "model")
    with pytest.raises(InputError, match=r"(?s)holds weights only.*export a SavedModel"):
        graphferry.convert(tmp_path)


def test_checkpoint_of_another_graph(saved, tmp_path):
    save(tmp_path / "model", lambda: [(v1.Variable([0.0], name="table"), [1.0])])
    shutil.copy(saved / "model.ckpt-100.meta", tmp_path / "model.meta")
    with pytest.raises(ConversionError, match=r"is float32\[6, ?3\], but its stored value is float32\[1\]"):
        graphferry.convert(tmp_path)


def write(prefix, arrays, slices=None):
    names = [name for name, _ in arrays]
    tensors = [tf.constant(array, tf.as_dtype(array.dtype)) for _, array in arrays]
    tf.raw_ops.SaveV2(
        prefix=str(prefix), tensor_names=names, shape_and_slices=slices or [""] * len(names), tensors=tensors
    )
    return Checkpoint(str(prefix))


@pytest.mark.parametrize("dtype", sorted(map(dtypes.name, dtypes.ALL)))
def test_every_type_reads_as_in_tensorflow(tmp_path, rng, dtype):
    # The first tensor's single byte leaves the others unaligned.
    arrays = [("a", np.array(True)), *((f"t{shape}", rng.tensor(shape, dtype)) for shape in [(), (0, 2), (1,), (3, 5)])]
    ours = write(tmp_path / "model", arrays)
    for name, array in arrays:
        (theirs,) = tf.raw_ops.RestoreV2(
            prefix=str(tmp_path / "model"), tensor_names=[name], shape_and_slices=[""], dtypes=[array.dtype]
        )
        read = ours.read(name.encode())
        np.testing.assert_array_equal(read, np.asarray(theirs.numpy(), array.dtype), strict=True)
        assert read.flags.aligned


def test_long_and_binary_strings(tmp_path):
    strings = np.array([b"", b"\0", b"\xff\0", b"x" * 127, b"y" * 128, b"z" * 70_000], object)
    assert write(tmp_path / "model", [("s", strings)]).read(b"s").tolist() == strings.tolist()


def test_index_of_many_blocks(tmp_path):
    arrays = [(f"{n:04}/{'layer/' * 40}", np.array(n, np.int32)) for n in range(1500)]
    ours = write(tmp_path / "model", arrays)
    assert (tmp_path / "model.index").stat().st_size > 2**18
    assert [ours.read(name.encode()) for name, _ in arrays] == list(range(1500))


@pytest.mark.parametrize("dtype", ["float32", "string"])
def test_any_part_of_a_sliced_tensor(tmp_path, rng, monkeypatch, dtype):
    monkeypatch.setattr(checkpoint, "_LARGE_BYTES", 64)
    whole = rng.tensor((9000, 4), dtype)
    # These starts need one, two and three bytes in a slice's key.
    cuts = [(0, 63), (63, 1), (64, 8128), (8192, 808)]
    parts = [("t", whole[at : at + n, side : side + 2]) for at, n in cuts for side in (0, 2)]
    ours = write(tmp_path / "model", parts, [f"9000 4 {at},{n}:{side},2" for at, n in cuts for side in (0, 2)])
    np.testing.assert_array_equal(ours.read(b"t"), whole)
    np.testing.assert_array_equal(ours.read(b"t", [(60, 10), (1, 2)]), whole[60:70, 1:3])
    np.testing.assert_array_equal(ours.read(b"t", [(64, 8128), (2, 2)]), whole[64:8192, 2:])


def test_missing_part(tmp_path):
    with pytest.raises(InputError, match="do not cover it"):
        write(tmp_path / "model", [("t", TABLE[:3])], ["6 3 0,3:-"]).read(b"t")


def test_weights_are_mapped_and_not_copied(tmp_path):
    array = Checkpoint(f"{save_lookup(tmp_path)}/variables/variables").read(b"table/.ATTRIBUTES/VARIABLE_VALUE")
    np.testing.assert_array_equal(array, TABLE)
    while isinstance(array, np.ndarray):
        array = array.base
    assert isinstance(array.obj, mmap.mmap)
