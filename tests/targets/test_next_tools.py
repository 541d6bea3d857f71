"""The checks of an ONNX file still fire after the usual optimisers, and when OpenVINO reads it."""

import numpy as np
import onnx
import onnxsim
import onnxslim
import openvino as ov
import pytest

import graphferry
from graphferry.targets.openvino import COMPILE_SETTINGS
from tests.guarded import CASES, traced


def slim(proto):
    return onnxslim.slim(proto)


def simplify(proto):
    return onnxsim.simplify(proto)[0]


@pytest.mark.nightly
@pytest.mark.parametrize("optimise", [slim, simplify])
@pytest.mark.parametrize("case", CASES)
def test_after_an_optimiser(tmp_path, case, optimise):
    function, good, changes = CASES[case]
    source = traced(function, good)
    onnx.save(optimise(graphferry.convert(source).to_onnx()), tmp_path / "model.onnx")
    model = graphferry.load(tmp_path / "model.onnx")
    for change in changes:
        with pytest.raises(graphferry.RunError, match="check the inputs"):
            model(good | change)
    np.testing.assert_array_equal(model(good)["output_0"], source(**good))


@pytest.mark.parametrize("case", ["lookup", "chain", "assertion"])
def test_when_openvino_reads_the_file(tmp_path, case):
    function, good, changes = CASES[case]
    source = traced(function, good)
    graphferry.convert(source).save(file := tmp_path / "model.onnx")
    for change in changes:
        if change.get("ids", np.int32([])).max(initial=0) < 2**31:  # OpenVINO would narrow that before any check
            with pytest.raises(RuntimeError, match=r"\(check \d+\)"):
                ov.compile_model(file, "CPU", COMPILE_SETTINGS)(good | change)
    np.testing.assert_array_equal(ov.compile_model(file, "CPU", COMPILE_SETTINGS)(good)[0], source(**good))
