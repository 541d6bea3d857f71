"""Random programs give TensorFlow's answer or a documented error, on every request."""

import os
import time
from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import tensorflow as tf

from graphferry.frontends.tensorflow.frontend import TensorFlowFrontend
from graphferry.targets import TARGETS
from programs.campaign import Campaign
from programs.generator import generate, reaches
from programs.judge import Failure
from programs.program import Placeholder, Program, Statement
from programs.recipes import RECIPES, WITHOUT_RECIPE
from programs.rounding import Probe, run_eagerly
from programs.shrinker import shrink

PRECOMMIT_SEEDS = range(50, 66)
NIGHTLY_SHARES = 16
NIGHTLY_SECONDS = float(os.environ.get("TEST_PROGRAM_SECONDS", "960"))


@pytest.fixture
def campaign(pytestconfig):
    asked = (pytestconfig.getoption("target") or " ".join(TARGETS)).lower()
    with closing(Campaign([target for target in TARGETS if target in asked])) as campaign:
        yield campaign


def require_no_findings(campaign):
    if campaign.findings:
        reports = [finding.report for finding in campaign.findings.values()]
        pytest.fail("\n\n".join([*reports, campaign.summary()]), pytrace=False)
    assert campaign.tally["outputs compared"] > 0


def test_fixed_seeds(campaign):
    for seed in PRECOMMIT_SEEDS:
        campaign.run(seed)
    require_no_findings(campaign)
    assert not campaign.lost
    assert campaign.tally["errors compared"] > 0
    assert campaign.tally["undefined requests"] < campaign.tally["requests"] / 5


@pytest.mark.nightly
@pytest.mark.parametrize("share", range(NIGHTLY_SHARES))
def test_new_seeds(campaign, pytestconfig, share):
    end = time.monotonic() + NIGHTLY_SECONDS / NIGHTLY_SHARES
    for seed in count(pytestconfig.getoption("seed") * 10**7 + share, NIGHTLY_SHARES):
        campaign.run(seed)
        if time.monotonic() > end and campaign.tally["outputs compared"]:
            break
    print(campaign.summary())
    require_no_findings(campaign)


@pytest.mark.nightly
@pytest.mark.parametrize("share", range(4))
def test_each_op_on_int64(campaign, pytestconfig, share):
    """With values past 2**31, and with small ones whose results outgrow that; split and not."""
    first = pytestconfig.getoption("seed") * 4
    for op in sorted({op for recipe in RECIPES for op in recipe.ops.split()})[share::4]:
        for seed in range(first, first + 4):
            campaign.run(("int64", op, seed))
    require_no_findings(campaign)


def test_each_op_has_a_recipe_or_a_reason():
    supported = {op for family in TensorFlowFrontend().supported_ops().values() for op in family}
    with_recipe = {op for recipe in RECIPES for op in recipe.ops.split()}
    assert with_recipe == supported - set(WITHOUT_RECIPE)
    assert set(WITHOUT_RECIPE) <= supported


@pytest.mark.nightly
def test_each_recipe_reaches_its_ops():
    assert [op for op in sorted({op for recipe in RECIPES for op in recipe.ops.split()}) if not reaches(op)] == []


def test_a_seed_gives_one_program():
    assert generate(3)[0].source(".onnx") == generate(3)[0].source(".onnx") != generate(4)[0].source(".onnx")


def reserved_by_batch_norm():
    x, one = tf.ones([1, 2, 2, 1]), tf.ones([1])
    outputs = Probe().FusedBatchNormV3(x=x, scale=one, offset=one, mean=2 * one, variance=3 * one, is_training=False)
    return [output.numpy().item() for output in outputs[3:5]]


@pytest.mark.nightly
def test_unwritten_outputs_do_not_steer_a_seed(campaign):
    assert campaign.call(reserved_by_batch_norm) == [2, 3]


def chain(*calls, data):
    """A program that passes `x0` through these calls, in which {} stands for the value so far."""
    names = ["x0", *(f"v{i + 1}" for i in range(len(calls)))]
    statements = tuple(Statement((names[i + 1],), call.format(names[i])) for i, call in enumerate(calls))
    return Program((Placeholder("x0", "float32", (None,)),), statements, (names[-1],), ({"x0": np.float32(data)},))


@pytest.mark.parametrize(("square", "is_stable"), [(4.0, False), (5.0, True)])
def test_noise_shows_a_near_tie(square, is_stable):
    program = chain("ops.Sqrt(x={})", "ops.Floor(x={})", data=[square])
    floors = {float(run_eagerly(program, program.requests[0], direction).values["v2"][0]) for direction in (0, 1, -1)}
    assert (len(floors) == 1) == is_stable


def test_a_failure_shrinks_to_a_script_that_runs(tmp_path, monkeypatch, capsys):
    def blames_abs(program, built, targets):
        has_abs = any("Abs" in statement.expression for statement in program.statements)
        return [Failure("onnx", "wrong answer", "", 0)] * has_abs, None

    program = chain("ops.Neg(x={})", "ops.Square(x={})", "ops.Abs(x={})", "ops.Exp(x={})", data=[1, 2, 3, 4])
    program = replace(program, requests=program.requests * 3)
    small, _ = shrink(program, Failure("onnx", "wrong answer", "", 0), blames_abs)
    assert [str(statement) for statement in small.statements] == ["v3 = ops.Abs(x=x2)"]
    monkeypatch.chdir(tmp_path)
    exec(small.source(".onnx"), {})
    assert capsys.readouterr().out == "{'out_v3:0': array([1., 4.], dtype=float32)}\n"
