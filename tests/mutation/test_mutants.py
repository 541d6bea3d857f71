"""verify catches small wrong changes to converted models, and passes the right files."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import graphferry
from tests.mutation import campaign
from tests.mutation.mutants import KINDS


@pytest.mark.nightly
def test_verify_catches_95_percent_of_the_mutants(pytestconfig):
    score = campaign.run(pytestconfig.getoption("seed"))
    assert all(score.effective[kind] >= 10 for kind in KINDS), str(score)
    assert score.share >= 0.95, str(score)
    assert not score.false_alarms, str(score)


@pytest.mark.nightly
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_threshold_that_random_inputs_do_not_cross(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    campaign.pricing(tmp_path / "pricing", np.random.default_rng(0))
    for lead in (0.5, 0.475, 0.525):
        model = graphferry.convert("pricing").to_onnx()
        (tensor,) = (each for each in model.graph.initializer if each.name.startswith("add/y/"))
        tensor.CopyFrom(numpy_helper.from_array(np.float32(lead), tensor.name))
        onnx.save(model, f"{lead}.onnx")
    report = graphferry.verify("pricing", ["0.5.onnx", "0.475.onnx", "0.525.onnx"], seed=seed)
    assert [model["ok"] for model in report.to_dict()["models"]] == [True, False, False]
