"""Run each converter as a whole process, and measure it."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_SCRIPTS = Path(sys.executable).parent
# A child starts with its parent's peak memory, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU time
    mebibytes: float


@dataclass(frozen=True)
class Converter:
    name: str
    suffix: str
    command: tuple[str | Path, ...]  # with {model} and {file} to fill in

    def convert(self, model: Path, file: Path) -> Cost | None:
        """None if it cannot convert this model."""
        command = [str(part).format(model=model, file=file) for part in self.command]
        done = subprocess.run([sys.executable, "-S", "-c", _MEASURE, *command], capture_output=True, text=True)
        return Cost(*map(float, done.stdout.split())) if done.returncode == 0 else None


def _ours(name: str, suffix: str) -> Converter:
    return Converter(name, suffix, (_SCRIPTS / "graphferry", "convert", "{model}", "-o", "{file}"))


ONNX, IR = _ours("onnx", ".onnx"), _ours("ir", ".xml")
TF2ONNX = Converter(
    "tf2onnx",
    ".onnx",
    (sys.executable, "-m", "tf2onnx.convert", "--saved-model", "{model}", "--output", "{file}", "--opset", "18"),
)
OVC = Converter("ovc", ".xml", (_SCRIPTS / "ovc", "{model}", "--output_model", "{file}", "--compress_to_fp16=False"))
