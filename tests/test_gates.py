"""Rules for our own tests of bad data and of guards."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = [*(ROOT / "layer_tests").rglob("test_*.py"), *(ROOT / "tests").glob("test_*.py")]
EXPECTS_AN_ERROR = re.compile(r"\.(raises|refuses)\b|bad_data=True")


def is_nightly(decorator):
    text = ast.unparse(decorator)
    return "nightly" in text and not text.startswith("pytest.mark.parametrize('dtype'")


def test_every_test_that_expects_an_error_gates_a_commit():
    late = [
        f"{file.name}::{node.name}"
        for file in FILES
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.FunctionDef)
        and any(map(is_nightly, node.decorator_list))
        and EXPECTS_AN_ERROR.search(ast.unparse(node))
    ]
    assert not late, "only further dtypes of such a test may be nightly"


def test_no_pattern_matches_every_error():
    anything = re.compile(r"""\.(raises|refuses)[(,]\s*r?"(\.\*)?",""")
    assert not [file.name for file in FILES if anything.search(file.read_text(encoding="utf-8"))]
