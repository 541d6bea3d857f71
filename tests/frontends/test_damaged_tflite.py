"""A damaged .tflite file ends in a conversion or in a refusal, and never in another exception."""

import contextlib
import struct

import numpy as np
import pytest
from common.lite_files import LiteFile, options, schema

import graphferry
from graphferry import GraphferryError, InputError
from tests.frontends.test_mutated_files import assert_converts_or_is_refused, for_all, mutations  # noqa: F401


def small_model():
    """With most of what the reader knows: scales, a sparse constant, options, a subgraph and a signature."""
    file = LiteFile()
    branch = file.subgraph()
    branch.returns(branch.op("RESHAPE", [branch.input("x", "float32", (1, 2, 2, 2)), branch.constant([4, 2])]))
    x = file.input("x", "int8", (1, 3, 3, 1), (0.5, 1))
    kernel = file.constant(np.arange(8, dtype=np.int8).reshape(2, 2, 2, 1), ([0.1, 0.2], 0))
    settings = options("Conv2D", padding=1, strideW=1, strideH=1, fusedActivationFunction=1)
    y = file.op("CONV_2D", [x, kernel, file.constant([1, 2])], file.tensor("int8", (1, 2, 2, 2), (0.5, 0)), settings)
    call = options("If", thenSubgraphIndex=1, elseSubgraphIndex=1)
    y = file.op("IF", [file.constant(np.True_), file.op("DEQUANTIZE", [y])], None, call)
    sparse = file.constant([1.0, 2.0])
    columns = schema.DimensionMetadataT(1, 0, 1, schema.Int32VectorT([0, 1, 1, 2, 2]), 1, schema.Int32VectorT([1, 0]))
    file.graph.tensors[sparse].shape = [4, 2]
    file.graph.tensors[sparse].sparsity = schema.SparsityParametersT(
        [0, 1], [], [schema.DimensionMetadataT(0, 4), columns]
    )
    y = file.op("ADD", [y, file.op("DENSIFY", [sparse])])
    file.model.signatureDefs = [schema.SignatureDefT([schema.TensorMapT("x", x)], [schema.TensorMapT("y", y)], "serve")]
    return file.returns(y)


@pytest.fixture
def written(tmp_path):
    def write(contents):
        # A new file, since the last one may still be mapped.
        (path := tmp_path / "model.tflite").unlink(missing_ok=True)
        path.write_bytes(contents)
        return path

    return write


def test_mutations(written, for_all):  # noqa: F811
    contents = small_model().contents()
    assert graphferry.convert(written(contents)).outputs == [("y", np.float32, [4, 2])]
    for_all(mutations(contents), lambda data: assert_converts_or_is_refused(written(data)))


@pytest.mark.nightly
@pytest.mark.parametrize("number", [0, 1, 3, 0x7F, 0xFF])
def test_each_byte_changed(written, number):
    contents = small_model().contents()
    for at in range(len(contents)):
        if contents[at] != number:
            assert_converts_or_is_refused(written(contents[:at] + bytes([number]) + contents[at + 1 :]))


def test_a_cut_file_is_refused_or_unchanged(written):
    contents = small_model().contents()
    expected = graphferry.convert(written(contents)).to_onnx()
    for length in [*range(0, len(contents), 37), *range(len(contents) - 12, len(contents))]:
        with contextlib.suppress(InputError):
            assert graphferry.convert(written(contents[:length])).to_onnx() == expected


def changed(change):
    change(file := small_model())
    return file.contents()


def repeated_tensor():
    """Many offsets that lead to one tensor with a long name."""
    file = LiteFile()
    file.tensor(name="n" * 50_000)
    file.graph.tensors += [schema.TensorT() for _ in range(2000)]
    contents = bytearray(file.contents())
    table = schema.Model.GetRootAs(contents).Subgraphs(0)._tab
    start = table.Vector(table.Offset(4))
    for at in range(start + 4, start + 8000, 4):
        struct.pack_into("<I", contents, at, table.Indirect(start) - at)
    return bytes(contents)


DAMAGES = {
    "is empty": lambda: b"",
    "Git LFS pointer": lambda: b"version https://git-lfs.example/spec/v1\n",
    "lacks the mark TFL3": lambda: b"<html>Not found</html>",
    "unpack it": lambda: b"PK\x03\x04 and so on",
    "declares more than it holds": repeated_tensor,
    "schema version 2": lambda: changed(lambda file: setattr(file.model, "version", 2)),
    "has no tensor 99": lambda: changed(lambda file: file.returns(99)),
    "nothing computes": lambda: changed(lambda file: file.graph.operators.reverse()),
    "holds 8 of its": lambda: changed(lambda file: setattr(file.graph.tensors[1], "shape", [2, 2**30, 2**30, 1])),
    "one scale for each channel": lambda: changed(lambda file: setattr(file.graph.tensors[1], "shape", [8, 1, 1, 1])),
    "larger than the limit": lambda: changed(lambda file: setattr(file.graph.tensors[-3], "shape", [2**30, 2**30])),
    "nested more than 32 deep": lambda: changed(
        lambda file: setattr(file.model.subgraphs[1], "operators", [calling_itself(file)])
    ),
}


def calling_itself(file):
    branch = file.graph.operators[2]
    file.model.subgraphs[1].tensors[1] = file.graph.tensors[branch.inputs[0]]
    return schema.OperatorT(branch.opcodeIndex, [1, 0], [2], branch.builtinOptionsType, branch.builtinOptions)


@pytest.mark.parametrize("cause", DAMAGES)
def test_each_damage_has_its_message(written, cause):
    with pytest.raises(GraphferryError, match=cause) as caught:
        graphferry.convert(written(DAMAGES[cause]()))
    assert caught.value.exit_status == 2
