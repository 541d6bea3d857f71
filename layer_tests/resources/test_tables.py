"""Lookup tables, and the equality of strings."""

import numpy as np
import pytest
import tensorflow as tf
from common.gates import nightly

import graphferry
from graphferry.support.errors import ConversionError

ops, v1 = tf.raw_ops, tf.compat.v1
dynamic = pytest.mark.grid(shapes="dynamic")

WORDS = ["drama", "comédie", "", "a", "ab", "ba", "渡し船", "x" * 300]
STRANGERS = ["dram", "dramas", "Drama", "b", "a\0b", "x" * 299 + "y", "x" * 301]
IDS = [7, 0, -1, 2**31 - 1, -(2**31), 1000]
WIDE_IDS = [7, 2**32 + 7, -(2**32) + 7, 268756944155, 2**63 - 1, -(2**63), -1]


def text(words):
    return np.array([word.encode() for word in words], object)


def table_of(keys, values, default):
    """HashTableV2, InitializeTableV2, LookupTableFindV2 and LookupTableSizeV2."""

    def build(queries):
        types = {"key_dtype": queries.dtype, "value_dtype": tf.constant(values).dtype}
        handle = ops.HashTableV2(**types)
        ops.InitializeTableV2(table_handle=handle, keys=tf.constant(keys, queries.dtype), values=values)
        fallback = tf.constant(default, types["value_dtype"])
        found = ops.LookupTableFindV2(table_handle=handle, keys=queries, default_value=fallback)
        return found, ops.LookupTableSizeV2(table_handle=handle)

    return build


@pytest.mark.nightly
def test_string_keys(check, rng):
    queries = rng.permutation(text(WORDS + STRANGERS)).reshape(3, 5)
    check(table_of(WORDS, rng.tensor([len(WORDS)], "int64"), -1), queries=queries)


@pytest.mark.nightly
@pytest.mark.parametrize("dtype", ["int64", nightly("int32")])
def test_integer_keys(check, rng, dtype):
    check(table_of(IDS, rng.tensor([len(IDS)]), 0.5), queries=np.array([IDS, [8, 1, -2, 6, 2**30, 7]], dtype))


@pytest.mark.nightly
@dynamic
def test_string_values(check):
    check(table_of(IDS, WORDS[:6], "[UNK]"), queries=np.int64([[1000, 3], [0, 7]]))


@pytest.mark.nightly
def test_strings_to_strings(check):
    check(table_of(WORDS, WORDS[::-1], "?"), queries=text(WORDS + STRANGERS))


@dynamic
def test_64_bit_keys_and_values(check):
    queries = np.int64([*WIDE_IDS, 2**33 + 7, 2**32 - 1, 0])
    check.options(split64=True)(table_of(WIDE_IDS, np.int64(WIDE_IDS[::-1]), 5), queries=queries)


@pytest.mark.nightly
def test_64_bit_queries_for_small_keys(check):
    check.options(split64=True)(table_of(IDS, np.arange(6), -1), queries=np.int64(WIDE_IDS))


@pytest.mark.grid(target="openvino", shapes="dynamic")
def test_64_bit_keys_need_split64(check):
    check.refuses("--split64 queries", table_of(WIDE_IDS, np.arange(7), -1), queries=np.int64([7]))


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("keys", "queries"),
    [
        (WORDS, text([]).reshape(0, 2)),
        nightly(WORDS, text(["", ""])),
        nightly(WORDS, text(["ab"]).reshape(())),
        nightly([""], text(["", "a"])),
        nightly(["a", "b", "a"], text(["a"])),
        nightly(IDS, np.int64([])),
        nightly([0], np.int64(0)),
    ],
)
def test_edges(check, keys, queries):
    check(table_of(keys, np.int64([keys.index(key) for key in keys]), -1), queries=queries)


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize("count", [3000, nightly(1_000_000)])
@pytest.mark.parametrize("kind", ["string", "int64"])
def test_many_keys(check, rng, kind, count):
    keys = np.unique(rng.integers(10**11, 10**12, 2 * count))
    keys = text(map("item {}".format, keys)) if kind == "string" else keys
    table = table_of(keys[::2], np.arange(len(keys[::2])), -1)
    check.options(split64=True)(table, queries=rng.permutation(keys)[:50_000])


@pytest.mark.nightly
@dynamic
@pytest.mark.parametrize("step", [1, 2**16, 2**31, 2**32, 2**48])
def test_evenly_spaced_keys(check, step):
    keys = np.arange(-4000, 4000) * step
    check.options(split64=True)(table_of(keys[::2], np.arange(4000), -1), queries=keys)


@dynamic
def test_a_key_with_two_values(check):
    check.raises("different values", table_of(["a", "a"], np.int64([1, 2]), 0), queries=text(["a"]))


def saved(folder, resource, function, **specs):
    module = tf.Module()
    module.resource, module.serve = resource, tf.function(function)
    tf.saved_model.save(module, str(folder), signatures=module.serve.get_concrete_function(**specs))
    return folder


@pytest.mark.nightly(target="openvino")
@dynamic
def test_mutable_tables_from_the_checkpoint(check, rng, tmp_path):
    """MutableHashTableV2, MutableHashTableOfTensorsV2 and MutableDenseHashTableV2, by LookupTableImportV2."""
    kinds = tf.lookup.experimental
    names = kinds.MutableHashTable(tf.string, tf.int64, -1)
    rows = kinds.MutableHashTable(tf.int64, tf.float32, [0.5, 1.5])
    dense = kinds.DenseHashTable(tf.int64, tf.float32, 9.0, empty_key=-5, deleted_key=-6, initial_num_buckets=16)
    empty = kinds.MutableHashTable(tf.string, tf.bool, True)
    names.insert(WORDS, np.arange(8))
    rows.insert(np.arange(5), rng.tensor((5, 2)))
    dense.insert(np.arange(6), rng.tensor((6,)))
    dense.remove(np.int64([1]))

    def serve(words):
        ids = names.lookup(words)
        own_default = names.lookup(words, dynamic_default_values=ids - 7)
        return own_default, rows.lookup(ids), dense.lookup(ids), dense.size(), empty[words]

    model = saved(tmp_path, [names, rows, dense, empty], serve, words=tf.TensorSpec([None], tf.string))
    check.model(model, {"words": text(WORDS + STRANGERS)}, {"words": text([])})


@dynamic
def test_vocabulary_files(check, tmp_path):
    """InitializeTableFromTextFileV2, on Windows line ends and a last line without one."""
    file = tmp_path / "vocabulary.csv"
    file.write_bytes("drama, 4,0.5\r\ncomédie,+2 ,1e-3\r\ntwo words,-9,-7\nlast,0,.25".encode())
    line, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER

    def table(default, *columns, **attrs):
        initializer = tf.lookup.TextFileInitializer(str(file), *columns, delimiter=",", **attrs)
        return tf.lookup.StaticHashTable(initializer, default)

    tables = [
        table(-1, tf.string, line, tf.int64, number, value_index_offset=3),
        table(-1, tf.string, 0, tf.int64, 1),
        table(-1.0, tf.string, 0, tf.float32, 2, vocab_size=3),
        table("?", tf.int64, number, tf.string, 0),
    ]

    def serve(words):
        found = [each.lookup(words) for each in tables[:3]]
        return [*found, tables[3].lookup(found[1])]

    model = saved(tmp_path / "model", tables, serve, words=tf.TensorSpec([None], tf.string))
    check.model(model, {"words": text(["drama", "comédie", "two words", "last", "drama, 4,0.5", "last,0,.25", "?"])})


@pytest.mark.parametrize(
    ("content", "message"),
    [("a\t1\n\nb\t2\n", "line 2 .* is empty"), ("a\t1\nb\n", "line 2 .* no column 1"), ("a\t1\nb\tx\n", "no decimal"),
     ("a\t1\n", "vocab_size is 2"), ("a\t1\na\t2\n", "different values")],
)  # fmt: skip
def test_bad_vocabulary_files(tmp_path, content, message):
    (tmp_path / "words.txt").write_text(content)
    with tf.Graph().as_default() as graph:
        handle = ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64)
        attrs = {"key_index": 0, "value_index": 1, "vocab_size": 2}
        ops.InitializeTableFromTextFileV2(table_handle=handle, filename="words.txt", **attrs)
        keys = v1.placeholder(tf.string, [None])
        ops.LookupTableFindV2(table_handle=handle, keys=keys, default_value=np.int64(0), name="found")
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    with pytest.raises(ConversionError, match=message):
        graphferry.convert(tmp_path / "graph.pb", outputs=["found"])


@pytest.mark.nightly(target="openvino")
@dynamic
def test_first_form_of_the_file_initializer(check, tmp_path):
    (tmp_path / "words.txt").write_text("a\nb\n")
    with tf.Graph().as_default() as graph, v1.Session() as session:
        path = tf.constant(str(tmp_path / "words.txt"))
        graph.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, path)
        handle, words = ops.HashTable(key_dtype=tf.string, value_dtype=tf.int64), v1.placeholder(tf.string, [None])
        filled = ops.InitializeTableFromTextFile(table_handle=handle, filename=path, key_index=-2, value_index=-1)
        graph.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, filled)
        ids = ops.LookupTableFind(table_handle=handle, keys=words, default_value=np.int64(-1))
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"words": words}, {"ids": ids}, filled)
    (tmp_path / "words.txt").unlink()
    check.model(tmp_path / "model", {"words": text(["b", "c", "a"])})


@pytest.mark.nightly(target="openvino")
@dynamic
def test_other_forms_of_the_ops(check):
    def build(queries):
        types, results = {"key_dtype": tf.int64, "value_dtype": tf.int64}, []
        for make, fill in [(ops.HashTable, ops.InitializeTable), (ops.MutableHashTable, ops.LookupTableImport)]:
            handle = make(**types)
            with tf.control_dependencies([fill(table_handle=handle, keys=np.int64(IDS), values=np.arange(6))]):
                results.append(ops.LookupTableFind(table_handle=handle, keys=queries, default_value=np.int64(-1)))
                results.append(ops.LookupTableSize(table_handle=handle))
        handle = ops.AnonymousHashTable(**types)
        with tf.control_dependencies(
            [ops.InitializeTableV2(table_handle=handle, keys=np.int64(IDS), values=np.arange(6))]
        ):
            return results, ops.LookupTableFindV2(table_handle=handle, keys=queries, default_value=np.int64(-1))

    check(build, queries=np.int64([7, 8, 1000]))


@dynamic
def test_fingerprints_are_refused_with_advice(check):
    check.refuses("Fingerprint.*to_hash_bucket_fast", lambda x: tf.fingerprint(x), x=text(WORDS))


def comparisons(a, b):
    return tf.equal(a, b), tf.not_equal(a, "ab"), tf.equal([["a"], [""], ["a"]], b), tf.equal(a[::-1], a)


@pytest.mark.nightly(shapes="static")
@pytest.mark.parametrize("words", [WORDS + STRANGERS, nightly([])], ids=len)
def test_equal_strings(check, words):
    check(comparisons, a=text(words)[:, None], b=text(WORDS + STRANGERS[:3]))


@pytest.mark.nightly
@dynamic
def test_lookup_of_mixed_strings(check):
    def build(a, b):
        return table_of(WORDS, np.arange(8), -1)(tf.concat([a, ["ab", "?"], tf.where(tf.equal(b, ""), "a", b)], 0))

    check(build, a=text(STRANGERS), b=text(WORDS))


@pytest.mark.nightly
@dynamic
def test_lookup_inside_a_loop(check, tmp_path):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(WORDS, np.arange(8)), -1)

    def serve(words):
        def step(i, total):
            return i + 1, total * 2 + table.lookup(words[i]) + tf.cast(words[i] == words[0], tf.int64)

        return tf.while_loop(lambda i, _: i < tf.size(words), step, (0, np.int64(0)))[1]

    model = saved(tmp_path, table, serve, words=tf.TensorSpec([None], tf.string))
    check.model(model, {"words": text(WORDS + STRANGERS)}, {"words": text([])})
