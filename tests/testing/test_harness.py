"""The harness catches what it is there to catch."""

import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from graphferry.runtime.backends.base import Device
from graphferry.support.errors import Crash, RunError
from graphferry.support.isolation import Worker
from graphferry.testing import Check
from graphferry.verification.execution import Execution, execute
from tests.graphs import graph_of, lookup_then_maths, spoil_row

ROOT = Path(__file__).parents[2]
one_point = pytest.mark.grid(target="onnx", device="CPU", precision="FP32", shapes="static")
FEEDS = {"params": np.arange(6, dtype="float32"), "indices": np.array([1, 2, 3], "int32")}


@pytest.fixture
def spoil(check, monkeypatch, tmp_path):
    """Changes what the runtime answers, on its way to the harness."""
    check._setting.failures, check._setting.record = tmp_path, None
    call = Worker.call

    def install(change):
        def spoilt(self, *arguments, **keywords):
            answer = call(self, *arguments, **keywords)
            if isinstance(answer, Execution) and answer.results:
                change(answer)
            return answer

        monkeypatch.setattr(Worker, "call", spoilt)

    return install


def with_output(change):
    return lambda answer: answer.results[0].update({"output_0:0": change(answer.results[0]["output_0:0"])})


def wrong_inference(answer):
    answer.metadata.outputs[0] = replace(answer.metadata.outputs[0], shape=[4])


FAULTS = {
    "value": (
        with_output(lambda x: np.nextafter(x, np.float32([1, 9, 9]))),
        r"2 of 3 elements differ; at \[1\]",
    ),
    "type": (with_output(lambda x: x.astype("float64")), r"it is float64\[3\]"),
    "shape": (with_output(lambda x: x[None]), r"it is float32\[1, ?3\]"),
    "missing-output": (lambda answer: answer.results[0].clear(), r"the outputs are \[\]"),
    "inferred-shape": (wrong_inference, "the inferred shape"),
    "extra-error": (lambda answer: answer.results.__setitem__(0, RunError("no")), "fails where the source does not"),
}


@one_point
@pytest.mark.parametrize("fault", FAULTS)
def test_it_catches(check, spoil, fault):
    spoil(FAULTS[fault][0])
    with pytest.raises(pytest.fail.Exception, match=FAULTS[fault][1]) as failure:
        check(tf.raw_ops.Gather, **FEEDS)
    assert re.search(r"seed: +\d+\nrepeat: pytest .*test_it_catches", failure.value.msg)
    kept = re.search("kept: +(.*)", failure.value.msg)[1]
    assert sorted(os.listdir(kept)) == ["arrays.npz", "case.json", "graph.pb", "model.onnx"]


@one_point
@pytest.mark.parametrize(
    ("index", "index_checks", "pattern", "message"),
    [(-1, False, "index", "is missing"), (-1, True, "other", "does not match"), (0, True, "index", "raises none")],
)
def test_it_catches_a_wrong_or_missing_error(check, spoil, index, index_checks, pattern, message):
    with pytest.raises(pytest.fail.Exception, match=message):
        check.options(index_checks=index_checks).raises(pattern, tf.raw_ops.Gather, params=[1.0, 2.0], indices=[index])


@one_point
def test_it_catches_bad_data_that_passes_among_good(check, spoil):
    graph = graph_of(lookup_then_maths, ids=([1], tf.int32))
    good, bad = {"ids": np.int32([1])}, {"ids": np.int32([-1])}
    check.options(bad_data=True).model(graph, good, bad, good)
    with pytest.raises(pytest.fail.Exception, match="is missing"):
        check.options(bad_data=True, index_checks=False).model(graph, good, bad)
    with pytest.raises(pytest.fail.Exception, match="rejects every input"):
        check.options(bad_data=True).model(graph, bad)


@one_point
def test_an_op_that_left_the_gpu_is_noted_and_still_compared(check, spoil):
    spoil(lambda answer: answer.off_device.append("Gather ran on CPUExecutionProvider"))
    check(tf.raw_ops.Gather, **FEEDS)
    assert check._setting.fallbacks == ["Gather ran on CPUExecutionProvider"]
    spoil(lambda answer: (answer.off_device.append("Gather ran elsewhere"), with_output(np.negative)(answer)))
    with pytest.raises(pytest.fail.Exception, match="3 of 3 elements differ"):
        check(tf.raw_ops.Gather, **FEEDS)


def test_a_crash_or_hang_ends_one_call_only():
    with closing(Worker()) as worker:
        with pytest.raises(Crash, match="SIGABRT"):
            worker.call(os.abort)
        with pytest.raises(Crash, match="hung"):
            worker.call(time.sleep, 60, timeout=0.2)
        assert worker.call(abs, -3) == 3


OTHER_PROJECT = """
import pytest
import tensorflow as tf

def test_gather(check, rng):
    check(tf.raw_ops.Gather, params=rng.tensor((4, 2)), indices=rng.indices((3,), below=4))

@pytest.mark.grid(target="onnx", shapes="static")
@pytest.mark.parametrize("name", ["<b>wrong", "known"])
def test_hash(check, name):
    check(lambda text: tf.fingerprint(text), text=["a"])
"""


@pytest.fixture
def project(pytester):
    pytester.makeconftest('pytest_plugins = ["graphferry.testing"]')
    pytester.makeini("[pytest]\nknown_gaps = gaps.toml")
    pytester.makefile(".toml", gaps='"test_hash[*known" = "hashing is not there"')
    pytester.makepyfile(test_theirs=OTHER_PROJECT)
    return pytester


@pytest.mark.nightly
def test_in_another_project(project, cli, monkeypatch):
    monkeypatch.chdir(project.path)
    options = ["--device", "cpu", "--matrix", "m.html", "--record", "cases", "--require-all-ops", "--seed", "5"]
    result = project.runpytest_inprocess(*options)
    result.assert_outcomes(passed=4, failed=1, xfailed=1)
    result.stdout.fnmatch_lines(
        ["*1  known gap: hashing is not there", "*ops with no passing test*", "*GatherNd on onnx*"]
    )
    page = Path("m.html").read_text()
    assert page.index("Fingerprint</code>") < page.index("Gather</code>")
    assert 'href="#failure-0"' in page
    assert page.count("1 failed</summary>") == 1
    assert "&lt;b&gt;wrong" in page
    assert "<b>" not in page
    assert len(cli("replay", "cases", "--json")["models"]) == 4
    repeat = shlex.split(re.search("repeat: pytest (.*)", result.stdout.str())[1])
    project.runpytest_inprocess(*repeat).assert_outcomes(failed=1)


def collected(project, *options):
    return {line for line in project.runpytest_inprocess("--collect-only", "-q", *options).outlines if "::" in line}


def test_the_grid_is_selected_and_sharded(project, monkeypatch):
    monkeypatch.setenv("TEST_DEVICE", "CPU")
    monkeypatch.setenv("TEST_PRECISION", "FP32;FP16")
    assert collected(project, "--target", "openvino", "--shapes", "dynamic") == {
        f"test_theirs.py::test_gather[openvino-CPU-{precision}-dynamic]" for precision in ("FP32", "FP16")
    }
    first, second = (collected(project, "--shard", share) for share in ("1/2", "2/2"))
    assert first and second and not first & second  # noqa: PT018
    assert first | second == collected(project)


def test_a_missing_gpu_is_one_line_unless_it_was_asked_for(project, monkeypatch):
    monkeypatch.delenv("TEST_DEVICE", raising=False)
    monkeypatch.setattr(Worker, "call", lambda _, find, target: [Device(target.name, "gpu", None)] * 2)
    monkeypatch.setattr(Check, "_check", lambda *_: None)
    result = project.runpytest_inprocess("-k", "gather")
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["not run on a GPU: there is none for onnx or openvino*"])
    assert project.runpytest_inprocess("--device", "GPU").ret == pytest.ExitCode.USAGE_ERROR


@one_point
@pytest.mark.usefixtures("spoil")
def test_a_failure_is_traced_to_one_op(check, monkeypatch):
    def spoilt(self, function, *arguments, **keywords):
        if function is execute and arguments[2]:
            spoil_row(arguments[0], 1)
        return call(self, function, *arguments, **keywords)

    call = Worker.call
    monkeypatch.setattr(Worker, "call", spoilt)
    with pytest.raises(pytest.fail.Exception, match=r"node: +embedding/lookup \(GatherV2\)"):
        check(lambda ids: lookup_then_maths(ids)["scores"], ids=[0, 1, 2])
    assert check._setting.blamed == "GatherV2"


@pytest.mark.grid(target="onnx", device="CPU", precision="FP32", shapes="static")
def test_an_unsupported_op_takes_the_blame_alone(check, tmp_path):
    check._setting.failures = tmp_path
    with pytest.raises(pytest.fail.Exception, match="not supported"):
        check(lambda x: tf.linalg.eigvals(tf.abs(x) + 1), x=[[1.0, 0], [0, 2]])
    assert check._setting.blamed == "Eig"


@pytest.mark.nightly
def test_two_socket_workers(project):
    servers, options = [], []
    try:
        for _ in range(2):
            with socket.create_server(("127.0.0.1", 0)) as probe:
                address = f"127.0.0.1:{probe.getsockname()[1]}"
            command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
            servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            assert any("Entering Accept loop" in line for line in iter(servers[-1].stdout.readline, ""))
            options += ["--tx", f"socket={address}//chdir={project.path}"]
        result = project.runpytest_subprocess("--dist", "load", *options, "--device", "CPU", "--matrix", "m.html")
    finally:
        for server in servers:
            server.kill()
            server.communicate()
    result.assert_outcomes(passed=4, failed=1, xfailed=1)
    assert "2 passed</span>" in Path("m.html").read_text()


@pytest.mark.grid(target="onnx", shapes="dynamic")
def test_a_remembered_answer_outlives_a_change_to_the_array_that_was_fed(check):
    x = np.float32([1, 2, 3])
    check(tf.square, x=x)
    x[0] = 9
    check(tf.square, x=np.float32([1, 2, 3]))
