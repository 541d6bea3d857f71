"""Where LiteRT's kernels depart from TensorFlow's: a converted model follows LiteRT, or fails."""

import numpy as np
import pytest
from common.lite_files import Fed, LiteFile, check_op, one_op, options

import graphferry
from graphferry.targets import TARGETS

pytestmark = [pytest.mark.nightly(shapes="static"), pytest.mark.nightly(target="openvino")]

X = Fed(np.arange(15, dtype="float32").reshape(5, 3))


def sliced(begin, end, **masks):
    return "STRIDED_SLICE", [X, Fed(np.int32(begin)), end, [1] * len(end)], "float32", options("StridedSlice", **masks)


def of_type(op, dtype, result=None):
    return op, [Fed(np.array([1, 7], dtype)), Fed(np.array([3, 7], dtype))], result or dtype


def test_a_window_at_the_end(check):
    check_op(check, *sliced([-2, -3], [2, 2], offset=True))
    check_op(check, *sliced([1, -1], [3, 1], offset=True, shrinkAxisMask=2))


@pytest.mark.nightly
def test_an_ellipsis_that_covers_an_axis(check):
    check_op(check, *sliced([0, 1], [0, 3], ellipsisMask=1))


@pytest.mark.nightly
def test_a_dense_layer_of_no_inputs_drops_its_bias(check):
    operands = [Fed(np.ones((2, 0), "float32")), Fed(np.ones((4, 0), "float32")), np.ones(4, "float32")]
    check_op(check, "FULLY_CONNECTED", operands, "float32", options("FullyConnected", keepNumDims=True))


def test_powers_up_to_the_limit(check):
    check_op(check, "POW", [Fed(np.int32([-2, 46340, 0, -1, 3])), Fed(np.int32([31, 2, 0, 99, 19]))], "int32")


def test_a_floor_division_by_a_float_zero(check):
    contents, feeds = one_op("FLOOR_DIV", [X, Fed(np.float32([2, 0, 1]))])
    check.options(bad_data=True).model(contents, feeds, {**feeds, "x1": np.float32([2, 4, 1])})


NO_ANSWER = {
    "past the end": ("does not lie within", *sliced([4, 0], [2, 2], offset=True)),
    "before the start": ("does not lie within", *sliced([-7, 0], [2, 2], offset=True)),
    "too few entries": ("no entry for some axis", *sliced([1], [2], offset=True)),
    "empty ellipsis": ("covers no axis", *sliced([1, 0, 1], [2, 0, 2], ellipsisMask=2)),
    "stray mask": ("masks of this slice", *sliced([1], [2], newAxisMask=3)),
    "overflow": ("overflows int32|32 bits", "POW", [Fed(np.int32([2, 3])), Fed(np.int32([3, 20]))], "int32"),
    "MUL": ("plain int8", *of_type("MUL", "int8")),
    "DIV": ("plain uint8", *of_type("DIV", "uint8")),
    "NOT_EQUAL": ("plain int16", *of_type("NOT_EQUAL", "int16", "bool")),
}


@pytest.mark.grid(device="CPU", precision="FP32", shapes="dynamic")
@pytest.mark.parametrize("case", NO_ANSWER.values(), ids=NO_ANSWER)
def test_what_litert_gets_wrong_fails(check, tmp_path, case):
    contents, feeds = one_op(*case[1:], open_batch=True)
    (source := tmp_path / "model.tflite").write_bytes(contents)
    converted = source.with_suffix(TARGETS[check.target].suffix)

    def convert_and_run():
        graphferry.convert(source).save(converted)
        graphferry.load(converted)(feeds)

    with pytest.raises(graphferry.GraphferryError, match=case[0]):
        convert_and_run()


def test_an_infinity_that_one_kernel_clips_and_the_other_loses(check):
    """The reference kernels clip the product. Without AVX-512, XNNPACK's logarithm of infinity is 88."""
    file = LiteFile()
    logarithm = file.op("LOG", [file.input("x", "float32", (3,))], file.tensor(shape=(3,)))
    operands = [logarithm, file.constant(np.float32([2, -2, 2]))]
    product = file.op("MUL", operands, file.tensor(shape=(3,), name="y"), options("Mul"))
    check.model(file.returns(product).contents(), {"x": np.float32([np.inf, np.inf, 3])})
