"""Each module of workarounds names the releases that need it, and a test that exists."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODULES = sorted(ROOT.glob("converter/graphferry/targets/*/workarounds/[!_]*.py"))


@pytest.mark.parametrize("module", MODULES, ids=lambda path: f"{path.parts[-3]}/{path.stem}")
def test_a_workaround_names_its_releases_and_its_test(module):
    docstring = ast.get_docstring(ast.parse(module.read_bytes()))
    file, test = re.search(r"^Needed for: .+\nTest: ([\w/.]+)(?:::(\w+))?$", docstring, re.MULTILINE).groups()
    assert f"def {test or 'test_'}" in (ROOT / file).read_text(encoding="utf-8")
