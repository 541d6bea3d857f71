"""The guide's server, as it is written, on loopback."""

import json
import re
import shlex
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import graphferry
from tests.graphs import TABLE

GUIDE = (Path(__file__).parents[2] / "docs" / "guide.md").read_text(encoding="utf-8")
CODE = re.search(r"from fastapi[^`]*", GUIDE)[0]
COMMAND = re.search(r"^gunicorn .*", GUIDE, re.MULTILINE)[0]


def post(port, inputs):
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("POST", "/predict", json.dumps(inputs), {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, json.load(response)


@pytest.mark.nightly
@pytest.mark.parametrize("suffix", [".onnx", ".xml"])
def test_good_and_bad_requests(tmp_path, suffix):
    serve = tf.function(lambda ids: {"rows": tf.gather(TABLE, ids) * 2}, [tf.TensorSpec([None], tf.int64)])
    graphferry.convert(serve).save(tmp_path / "out" / f"model{suffix}")
    (tmp_path / "server.py").write_text(CODE.replace(".onnx", suffix), encoding="utf-8")
    good = [{"ids": [number % 4] * (1 + number % 3)} for number in range(24)]
    bad = [({"ids": [0, 4]}, "an index is not in"), ({"ids": [[0]]}, "has the shape"), ({"id": [0]}, "is missing")] * 8
    # The test opens the socket, so that no other program can have its port.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, command = listener.getsockname()[1], COMMAND.replace("127.0.0.1:8000", f"fd://{listener.fileno()}")
        arguments = [sys.executable, "-m", *shlex.split(command)]
        with subprocess.Popen(arguments, cwd=tmp_path, pass_fds=[listener.fileno()]) as server:
            try:
                mixed = [each for pair in zip(good, bad, strict=True) for each in (pair[0], pair[1][0])]
                with ThreadPoolExecutor(4) as clients:
                    answers = list(clients.map(lambda inputs: post(port, inputs), mixed))
            finally:
                server.terminate()
    for inputs, (status, answer) in zip(good, answers[::2], strict=True):
        assert status == 200
        np.testing.assert_array_equal(answer["rows"], serve(**inputs)["rows"])
    for (_, cause), (status, answer) in zip(bad, answers[1::2], strict=True):
        assert status == 400
        assert cause in answer["detail"]
