"""Seeded mutations of valid files end in a conversion or in a refusal, and never in another exception."""

import contextlib
import shutil

import pytest
import tensorflow as tf
from common.gates import nightly
from google.protobuf import text_format
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import graphferry
from graphferry import GraphferryError, InputError
from graphferry.frontends.tensorflow.reading import checkpoint_index, frozen
from tests.forging import DATA, GRAPH, INDEX, KEY, with_entry
from tests.sources import TABLE, Lookup, graph_def, ids_placeholder, save_lookup

pytestmark = pytest.mark.filterwarnings("ignore::graphferry.GraphferryWarning")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save_lookup(tmp_path_factory.mktemp("original"))


@pytest.fixture
def saved(original, tmp_path):
    return shutil.copytree(original, tmp_path / "saved")


@st.composite
def mutations(draw, data):
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 3))):
        at, new = draw(st.randoms()).randrange(len(data) + 1), draw(st.binary(max_size=3))
        data[at : at + draw(st.sampled_from([len(new)] * 8 + [0, 1, len(data)]))] = new
    return bytes(data)


@pytest.fixture(params=[50, nightly(1000)])
def for_all(request):
    def run(strategy, test):
        options = settings(
            max_examples=request.param, database=None, deadline=None, suppress_health_check=list(HealthCheck)
        )
        seed(request.config.getoption("seed"))(options(given(strategy)(test)))()

    return run


def assert_converts_or_is_refused(source):
    """A graph has no checksum, so a changed one may be another valid model."""
    with contextlib.suppress(GraphferryError):
        model = graphferry.convert(source)
        assert len(model.to_onnx().graph.output) == len(model.to_openvino().outputs) > 0


@pytest.mark.parametrize("name", [INDEX, DATA])
def test_mutated_checkpoint_is_refused_or_unchanged(original, saved, for_all, name):
    expected = graphferry.convert(original).to_onnx()

    def test(data):
        (saved / name).unlink()
        (saved / name).write_bytes(data)
        with contextlib.suppress(InputError):
            assert graphferry.convert(saved).to_onnx() == expected

    for_all(mutations((original / name).read_bytes()), test)


def test_mutated_entry_is_refused_or_unchanged(original, saved, for_all):
    expected = graphferry.convert(original).to_onnx()

    def test(data):
        with_entry(original, saved, lambda entry: data)
        with contextlib.suppress(GraphferryError):
            assert graphferry.convert(saved).to_onnx() == expected

    for_all(mutations(checkpoint_index.read_index(original / INDEX)[KEY]), test)


@pytest.mark.parametrize("name", [GRAPH, "graph.pb", "graph.pbtxt"])
def test_mutated_graph_converts_or_is_refused(saved, for_all, monkeypatch, name):
    monkeypatch.setattr(frozen, "_LARGE_BYTES", TABLE.nbytes)
    graph = graph_def(lambda: tf.gather(tf.Variable(TABLE), ids_placeholder()[1:]) * 2)
    (saved / "graph.pb").write_bytes(graph.SerializeToString(deterministic=True))
    (saved / "graph.pbtxt").write_text(text_format.MessageToString(graph))

    def test(data):
        (saved / name).write_bytes(data)
        assert_converts_or_is_refused(saved / name)

    for_all(mutations((saved / name).read_bytes()), test)


def places(message):
    """Each value in a message: its container, its key there, and the name of its field."""
    for field, value in message.ListFields():
        if field.message_type and field.message_type.GetOptions().map_entry:
            items = [(value, key, value[key]) for key in sorted(value)]
        else:
            items = (
                [(value, *pair) for pair in enumerate(value)] if field.is_repeated else [(message, field.name, value)]
            )
        for container, key, item in items:
            yield container, key, field.full_name, item
            if hasattr(item, "ListFields"):
                yield from places(item)


def change_a_field(message, random):
    """Drop a value, or give it that of another field of its kind, or an odd number. The file still parses."""
    found = list(places(message))
    container, key, field, item = random.choice(found)
    new = random.choice([other for _, _, name, other in found if name == field])
    if type(item) is int and random.random() < 0.5:
        new = random.choice([-2, -1, 0, 1, 2, 3, 7, 9, 20, 21, 2**31 - 1])
    is_field = hasattr(container, "ListFields")
    if random.random() < 0.2:
        container.ClearField(key) if is_field else container.__delitem__(key)
    elif hasattr(item, "ListFields"):
        item.ParseFromString(new.SerializeToString())
    else:
        with contextlib.suppress(ValueError):
            setattr(container, key, new) if is_field else container.__setitem__(key, new)


class Varied(Lookup):
    def __init__(self):
        super().__init__()
        self.words = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), 0)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def serve(self, words):
        rows = self.rows(self.words.lookup(words))["rows"]
        rows = tf.cond(tf.size(words) > 1, lambda: tf.concat([rows, rows[:1]], 0), lambda: rows)
        return tf.while_loop(lambda n, x: n < 3, lambda n, x: (n + 1, x @ self.table[:3]), [0, rows])[1]


def test_changed_fields_convert_or_are_refused(tmp_path, for_all):
    module = Varied()
    tf.saved_model.save(module, tmp_path, module.serve)
    whole = SavedModel.FromString((tmp_path / GRAPH).read_bytes())
    whole.meta_graphs[0].ClearField("object_graph_def")
    whole.meta_graphs[0].meta_info_def.ClearField("stripped_op_list")
    graphferry.convert(tmp_path).to_openvino()

    def test(random):
        proto = SavedModel.FromString(whole.SerializeToString())
        for _ in range(2):
            change_a_field(proto.meta_graphs[0], random)
        (tmp_path / GRAPH).write_bytes(proto.SerializeToString())
        assert_converts_or_is_refused(tmp_path)

    for_all(st.randoms(use_true_random=True), test)
