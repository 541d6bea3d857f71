"""Every command and program in the docs runs as it is written."""

import inspect
import json
import re
import shlex
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import openvino
import pytest
import tensorflow as tf

import graphferry
from fixtures import models
from graphferry.frontends.tensorflow.registry import OPS

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
# These install, or run a whole suite.
RUN_BY_CI = (
    "python3 -m venv",
    "pip install",
    "gunicorn",  # by test_server_recipe.py
    "ci/",
    "export $(ci/",
    "pytest ",
    "python -m layer_tests.",
    "python -m tests.",
)
# Each has a test of its own, which checks what it prints or builds.
TESTED_ELSEWHERE = {
    "recommender.md": "tests/docs/test_recommender_page.py",
    "op-notes.md": "tests/api/test_generation.py",
    "adding-an-op.md": "tests/docs/test_pages.py",
    "layer-tests.md": "tests/docs/test_pages.py",
}


def blocks(page, *languages):
    text = PAGES[page].read_text(encoding="utf-8")
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


def save_graph(path, function, **specs):
    with tf.Graph().as_default() as graph:
        function(*(tf.compat.v1.placeholder(dtype, shape, name) for name, (dtype, shape) in specs.items()))
    Path(path).write_bytes(graph.as_graph_def().SerializeToString())


def what_the_reader_has(page):
    """Make the files, and give the variables, that a page takes for granted."""
    example = graphferry.convert("fixtures/gather_v2.pbtxt")
    example.save("model.xml")
    example.save("out/gather.onnx")
    names = {"graphferry": graphferry, "json": json, "keras": keras, "tf": tf}
    if page == "runtimes.md":
        names["openvino"] = openvino
    elif page == "state.md":
        switches = {"x": (tf.float32, [2]), "keep_prob": (tf.float32, []), "is_training": (tf.bool, [])}
        save_graph("model.pb", lambda x, keep, training: tf.where(training, x * keep, x), **switches)
    elif page == "exactness.md":
        save_graph("model.pb", tf.equal, user_id=(tf.int64, [None]), item_ids=(tf.int64, [None]))
        example.save("checked.onnx", check_output=True)
        names["session"] = session = onnxruntime.InferenceSession("checked.onnx")
        sizes = {port.name: [size if isinstance(size, int) else 1 for size in port.shape] for port in example.inputs}
        names["inputs"] = {port.name: np.zeros(sizes[port.name], port.dtype) for port in example.inputs}
        assert [port.name for port in session.get_inputs()] == list(sizes)
    elif page == "custom-ops.md":
        graph = tf.compat.v1.GraphDef()
        graph.node.add(name="x", op="Placeholder").attr["dtype"].type = tf.float32.as_datatype_enum
        graph.node.add(name="y", op="Acme>Leak", input=["x"]).attr["alpha"].f = 0.25
        Path("model.pb").write_bytes(graph.SerializeToString())
        Path("ops.py").write_text(blocks(page, "python")[0][1])
    elif page == "sources.md":
        keras.Sequential([keras.Input([2]), keras.layers.Dense(1)]).save("model.keras")
        names["serve"] = tf.function(lambda ids: ids + 1)
    return names


def run_command(line, cli):
    words = shlex.split(line, comments=True)
    if words[:3] == ["python", "-m", "fixtures.models"]:
        models.build(words[3], Path(words[4]))
    else:
        assert words[0] == "graphferry", f"no test runs: {line}"
        cli(*words[1:])


def commands_of(code):
    commands = [command.strip() for line in code.splitlines() for command in line.split("&&")]
    return [each for each in commands if not each.startswith((*RUN_BY_CI, ". .venv", "python -m benchmarks"))]


RUNNABLE = [page for page in sorted(PAGES) if page not in TESTED_ELSEWHERE and blocks(page, "sh", "python")]


@pytest.mark.nightly
@pytest.mark.parametrize("page", RUNNABLE)
def test_a_page(page, cli):
    Path("fixtures").symlink_to(ROOT / "fixtures")
    names = what_the_reader_has(page)
    for language, code in blocks(page, "sh", "python"):
        if language == "python":
            exec(code, names)
        for command in commands_of(code) if language == "sh" else ():
            run_command(command, cli)


def test_the_translator_is_the_real_one():
    ((_, code),) = blocks("adding-an-op.md", "python")
    assert code in inspect.getsource(OPS.find("InvertPermutation").function)


@pytest.mark.nightly
def test_the_layer_test_and_the_recipe(pytester):
    (_, test), (_, recipe) = blocks("layer-tests.md", "python")
    pytester.makeconftest('pytest_plugins = ["graphferry.testing"]')
    pytester.makepyfile(test)
    pytester.runpytest_subprocess("--device", "CPU").assert_outcomes(passed=12)
    assert any(recipe.strip() in file.read_text() for file in ROOT.glob("layer_tests/programs/recipes/*.py"))


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    text = PAGES[page].read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], anchor
