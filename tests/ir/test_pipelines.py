"""What runs, and in which order, is written in the targets' lists and nowhere else."""

import importlib
import pkgutil

from graphferry import targets
from graphferry.targets.common.workarounds import Workaround
from graphferry.targets.onnx import pipeline as onnx
from graphferry.targets.openvino import pipeline as openvino


def test_every_workaround_is_listed_once():
    modules = [importlib.import_module(m.name) for m in pkgutil.walk_packages(targets.__path__, f"{targets.__name__}.")]
    defined = {each: name for m in modules for name, each in vars(m).items() if isinstance(each, Workaround)}
    assert [name for each, name in defined.items() if each not in onnx.WORKAROUNDS + openvino.WORKAROUNDS] == []
    for listed in (onnx.WORKAROUNDS, openvino.WORKAROUNDS):
        assert len(set(listed)) == len(listed)
