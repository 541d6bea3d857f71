"""The commands and the code of docs/recommender.md run, and print what the page shows."""

import re
import shlex
from pathlib import Path

import pytest
import tensorflow as tf

from fixtures import models
from graphferry.targets.openvino import COMPILE_SETTINGS

PAGE = (Path(__file__).parents[2] / "docs" / "recommender.md").read_text(encoding="utf-8")


def blocks(language):
    return [
        text for kind, text in re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE) if kind == language
    ]


@pytest.mark.nightly
def test_the_page(cli, capsys):
    name, folder = blocks("sh")[0].split()[-2:]
    models.build(name, Path(folder))
    for block in blocks("console"):
        commands = re.findall(r"^\$ graphferry (.*)", block, re.MULTILINE)
        printed = "".join(cli(*shlex.split(command)).stdout for command in commands)
        # Versions and rounding errors vary, and "..." stands for what is left out.
        for line in block.splitlines():
            assert line.startswith("$") or re.split(r"\.\.\.|\d+\.\d", line)[0] in printed

    names = {}
    exec("\n".join(blocks("python")), names)
    printed, model = capsys.readouterr().out, tf.saved_model.load(folder)
    plain = model.signatures["serving_default"](**{name: tf.constant(x) for name, x in names["feeds"].items()})
    parsed = model.signatures["examples"](tf.constant([names["example"].SerializeToString()]))
    items = f"{plain['items'].numpy()}\n"
    assert printed == f"{items}{blocks('')[0]}{items}{items}{parsed['items'].numpy()}\n"
    assert names["settings"] == COMPILE_SETTINGS
