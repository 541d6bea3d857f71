"""The files that `convert` writes, and what it says of them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from graphferry.api.conversion import Conversion
from graphferry.cli.console import byte_count, table
from graphferry.passes.analyses.savings import describe_savings
from graphferry.passes.analyses.wide_ports import narrow_ports_note
from graphferry.targets import OPENVINO, TARGETS, files_of, target_of
from graphferry.targets.openvino import COMPILE_SETTINGS


def default_outputs(model: Path) -> list[Path]:
    path = Path(os.path.abspath(model))
    if path.stem.lower() == "saved_model" and path.is_file():
        path = path.parent
    return [Path(f"{(path.name if path.is_dir() else path.stem) or 'model'}{t.suffix}") for t in TARGETS.values()]


def _describe(path: Path) -> dict[str, Any]:
    files = files_of(path)
    return {
        "target": target_of(path).name,
        "files": list(map(str, files)),
        "bytes": sum(f.stat().st_size for f in files),
    }


def _host_step_lines(conversion: Conversion) -> Iterator[str]:
    typed = {
        port.name: f"{port.dtype} [{', '.join('?' if size is None else str(size) for size in port.shape or ())}]"
        for port in conversion.metadata.inputs
    }
    for step in conversion.translated.host_steps:
        yield f"in place of {step.title}, the file takes their {step.products}:"
        # What a later step decodes is no input of the file.
        yield from table([(name, typed.get(name, "decoded below"), rule) for name, rule in step.describe()], "  ")
        yield f"graphferry.load takes either these or '{step.name}'"


def what_was_written(paths: Sequence[Path], conversion: Conversion) -> tuple[list[str], dict[str, Any]]:
    """As lines, and for JSON."""
    written = list(map(_describe, paths))
    facts: dict[str, Any] = {"ok": True, "written": written}
    if not paths:
        return ["nothing is written, so that the earlier files stay"], facts
    lines = [f"wrote {' and '.join(file['files'])} ({byte_count(file['bytes'])})" for file in written]
    lines += describe_savings(conversion.savings)
    if OPENVINO in map(target_of, paths):
        lines.append(f"under plain OpenVINO, compile with {json.dumps(COMPILE_SETTINGS)}")
        if narrow := conversion.narrow_inputs:
            facts["narrow_inputs"] = narrow
            lines += [narrow_ports_note(str(path), narrow) for path in paths if target_of(path) is OPENVINO]
    if conversion.translated.host_steps:
        facts["inputs"] = [asdict(port) for port in conversion.metadata.inputs]
    return [*lines, *_host_step_lines(conversion)], facts
