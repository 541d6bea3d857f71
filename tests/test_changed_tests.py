"""What ci/precommit --changed chooses."""

from pathlib import Path

import pytest

from ci.changed_tests import Selection, affected_by

PACKAGE = Path("converter/graphferry")


def test_a_translator_affects_the_tests_of_its_ops():
    affected = affected_by([PACKAGE / "frontends/tensorflow/ops/indexing/stitch.py", Path("tests/cli/test_new.py")])
    assert not affected.everything
    selection = Selection(affected, {"a/test_a.py::stitch": "Const DynamicStitch", "a/test_a.py::add": "AddV2"})
    tests = ["a/test_a.py::stitch", "a/test_a.py::add", "tests/cli/test_new.py::test"]
    assert list(map(selection.has_test, tests)) == [True, False, True]
    assert list(map(selection.has_file, ["a/test_a.py", "a/test_b.py"])) == [True, False]


def test_a_shared_body_affects_every_op_that_is_built_on_it():
    affected = affected_by([PACKAGE / "frontends/tensorflow/ops/sparse_ragged/sparse.py"])
    assert {"SparseToDense", "SparseAdd"} <= affected.ops


def test_a_translator_of_stablehlo_affects_its_ops():
    affected = affected_by([PACKAGE / "frontends/stablehlo/ops/indexing.py"])
    assert not affected.everything
    assert "stablehlo.scatter" in affected.ops


@pytest.mark.parametrize("file", [PACKAGE / "ir/builder.py", PACKAGE / "deleted.py", "conftest.py", "pyproject.toml"])
def test_anything_else_affects_everything(file):
    assert affected_by([Path(file)]).everything
