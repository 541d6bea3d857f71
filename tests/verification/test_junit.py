"""--junit, for `verify` and `replay`."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
import tensorflow as tf

import graphferry


def scaled(factor, name="y"):
    return tf.function(lambda x: {name: x * factor}, [tf.TensorSpec([2])])


def cases_in(path):
    suite = ElementTree.parse(path).getroot()[0]
    cases = {case.get("name"): case[0] for case in suite}
    assert int(suite.get("tests")) == len(cases)
    assert int(suite.get("failures")) == sum(child.tag == "failure" for child in cases.values())
    return cases


@pytest.fixture
def recorded(cli):
    graphferry.convert(scaled(2.0)).save("right.onnx")
    graphferry.convert(scaled(3.0)).save("wrong<&\x1b.onnx")
    assert graphferry.verify(scaled(2.0), "right.onnx", {"x": [1.0, 2.0]}, record="case", junit="verify.xml").ok


def test_a_case_for_each_file(cli, recorded):
    assert cases_in("verify.xml")["right.onnx"].tag == "system-out"
    cli("replay", "case", "right.onnx", "wrong<&\x1b.onnx", "--junit", "out/replay.xml", status=1)
    right, wrong = cases_in("out/replay.xml").values()
    assert (right.tag, wrong.tag) == ("system-out", "failure")
    assert "different" in wrong.text


def test_it_replaces_no_model(cli, example):
    cli("convert", example, "-o", "model.xml")
    before = Path("model.xml").read_bytes()
    cli("verify", example, "model.xml", "--junit", "model.xml", status=2)
    cli("verify", example, "model.xml", "--record", "case")
    cli("replay", "case", "model.xml", "--junit", "model.xml", status=2)
    cli("replay", "case", "--junit", "case/model.xml", status=2)
    assert Path("model.xml").read_bytes() == Path("case/model.xml").read_bytes() == before
