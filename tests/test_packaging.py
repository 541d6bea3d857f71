"""The package as users install it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# The dependencies come from this environment, so that the tests need no network.
PIP_INSTALL = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, **keywords):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def convert_with(installed, example):
    place = {"cwd": installed.parent, "env": {**os.environ, "PYTHONPATH": str(installed)}}
    assert str(installed) in run(sys.executable, "-c", "import graphferry; print(graphferry.__file__)", **place)
    return run(installed / "bin" / "graphferry", "convert", example, **place)


@pytest.mark.nightly
def test_the_wheel(example, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert {"graphferry/py.typed", "graphferry/support/templates/page.html"} < set(zipfile.ZipFile(wheel).namelist())
    run(*PIP_INSTALL, "--no-compile", "--target", tmp_path / "installed", wheel)
    assert "wrote gather_v2.xml" in convert_with(tmp_path / "installed", example)


def copy_into_a_repository(clone):
    shutil.copytree(ROOT / "converter", clone / "converter")
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, clone)
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *command, cwd=clone)


@pytest.mark.nightly
def test_a_git_url(example, tmp_path):
    copy_into_a_repository(clone := tmp_path / "clone")
    run(*PIP_INSTALL, "--target", tmp_path / "installed", f"git+{clone.as_uri()}")
    assert "wrote gather_v2.onnx" in convert_with(tmp_path / "installed", example)


TELEMETRY = ("OPENVINO_TELEMETRY_OPTOUT", "ORT_DISABLE_TELEMETRY")


@pytest.mark.parametrize(
    ("given", "kept"), [({}, "1 1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "1 0")], ids=["unset", "set"]
)
def test_telemetry_is_off_before_a_runtime_is_imported(given, kept):
    script = (
        "import os, sys, graphferry; assert not {'openvino', 'onnxruntime'} & sys.modules.keys();"
        f"print(*map(os.environ.get, {TELEMETRY}))"
    )
    environment = {name: value for name, value in os.environ.items() if name not in TELEMETRY}
    assert run(sys.executable, "-c", script, env=environment | given).strip() == kept


@pytest.mark.nightly
def test_the_pre_commit_hook(cli, example, tmp_path):
    """pre-commit installs graphferry and its dependencies itself."""
    hooks, project = tmp_path / "hooks", tmp_path
    copy_into_a_repository(hooks)
    revision = run("git", "rev-parse", "HEAD", cwd=hooks).strip()
    config = (ROOT / "docs" / "guide.md").read_text().split("```yaml\n")[1].split("```")[0]
    config = config.replace("URL-OF-THIS-REPOSITORY", str(hooks)).replace("TAG-OR-COMMIT", revision)
    (project / ".pre-commit-config.yaml").write_text(config)
    cli("verify", example, "--record", "cases/model")

    def run_hook():
        run("git", "add", ".pre-commit-config.yaml", "cases", "model.onnx")
        environment = {**os.environ, "PRE_COMMIT_HOME": str(tmp_path / "cache")}
        return subprocess.run(
            [sys.executable, "-m", "pre_commit", "run"], capture_output=True, text=True, env=environment
        )

    run("git", "init")
    cli("convert", example, "-o", "model.onnx")
    assert "Passed" in run_hook().stdout
    cli("convert", example, "-o", "model.onnx", "--outputs", "params")
    failed = run_hook()
    assert failed.returncode == 1
    assert "FAILED: 0 of 1" in failed.stdout
